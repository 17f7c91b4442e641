"""A path inside a recording never makes us open a FIFO or device, or write outside the cache."""

import contextlib
import ctypes
import os
import shutil
import sys
import textwrap

import pytest
from harness import WORKLOADS, run
from placed import BASE, PID, Recording, build_id, code_addresses, output, program, recording_of
from recording import needs_counting, truth

IN_OPEN = 0x20
ID = "ab" * 20
KERNEL = 0xffffffff81000000


@pytest.fixture(params=["fifo", "terminal"])
def trap(request, tmp_path):
    """Puts something at a path on which a read would wait for ever. The test fails if that is even opened."""
    with contextlib.ExitStack() as stack:
        special = tmp_path / "fifo"
        os.mkfifo(special)
        if request.param == "terminal":
            ends = os.openpty()
            for end in ends:
                stack.callback(os.close, end)
            special = os.ttyname(ends[1])
        libc = ctypes.CDLL(None)
        watcher = stack.enter_context(open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0))
        assert libc.inotify_add_watch(watcher.fileno(), os.fsencode(special), IN_OPEN) >= 0

        def place(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.symlink_to(special)
            return path
        yield place
        assert watcher.read(4096) is None


def folded(data, *options):
    return run("report", data, "--format", "folded", *options, timeout=60).stdout


def sampled(binary):
    return recording_of(binary, code_addresses(binary, 50)).write(binary.parent / "data")


def test_a_mapped_file_and_its_places_in_the_cache(trap, tmp_path):
    for name in ("elf", "debug", "vdso"):
        trap(tmp_path / "cache/.build-id" / ID[:2] / ID[2:] / name)
    trap(tmp_path / "cache/.build-id" / ID[:2] / f"{ID[2:]}.debug")
    data = Recording().map(trap(tmp_path / "app"), build_id=ID).sample("a", BASE).write(tmp_path / "data")
    assert folded(data, "--buildid-dir", tmp_path / "cache") == "a;[app] 1\n"


def test_a_perf_map_and_a_jitdump(trap, tmp_path):
    trap(tmp_path / f"perf-{PID}.map")
    recording = Recording().map("//anon", 0x1000, 0x1000).map(trap(tmp_path / f"jit-{PID}.dump"), BASE, 4096)
    data = recording.sample("a", 0x1000).write(tmp_path / "data")
    assert folded(data, "--symfs", tmp_path) == f"a;[perf-{PID}.map] 1\n"


def test_the_kernels_files_in_a_recordings_folder(trap, tmp_path):
    for name in ("kallsyms", "kcore", "modules"):
        trap(tmp_path / "recording/kcore_dir" / name)
    recording = Recording(release="other").map("[kernel.kallsyms]_text", KERNEL, 4096, KERNEL, kernel=True)
    recording.sample("a", KERNEL).write(tmp_path / "recording/data")
    assert folded(tmp_path / "recording").startswith("a;[kernel")
    trap(tmp_path / "recording/data.0")
    assert "data.0" in run("report", tmp_path / "recording", status=None, timeout=60).stderr


def test_a_debug_link(trap, tmp_path):
    (tmp_path / "app.dbg").write_text("soon replaced")
    output("objcopy", "--strip-debug", "--add-gnu-debuglink=app.dbg", program("gcc"), "app", cwd=tmp_path)
    for name in ("app.dbg", ".debug/app.dbg"):
        trap(tmp_path / name)
    assert ";churn " in folded(sampled(tmp_path / "app"))


def test_a_link_to_shared_dwarf(trap, tmp_path):
    (tmp_path / "link").write_bytes(os.fsencode(trap(tmp_path / "common.debug")) + b"\0" + bytes.fromhex(ID))
    output("objcopy", "--add-section", ".gnu_debugaltlink=link", program("gcc"), "app", cwd=tmp_path)
    assert ";churn" in folded(sampled(tmp_path / "app"))


def test_split_dwarf_where_it_was_compiled_and_the_source(trap, tmp_path):
    (tmp_path / "source").mkdir()
    shutil.copy(WORKLOADS / "inlined.c", tmp_path / "source")
    output("gcc", "-O2", "-g", "-gsplit-dwarf", "-c", "inlined.c", cwd=tmp_path / "source")
    output("gcc", "source/inlined.o", "-o", "app", cwd=tmp_path)
    for name in ("inlined.c", "inlined.dwo"):
        trap(tmp_path / "source" / name)
    result = run("annotate", "churn", sampled(tmp_path / "app"), timeout=60)
    assert "source was not found" in result.stdout + result.stderr


def test_a_link_to_shared_dwarf_inside_split_dwarf(trap, tmp_path):
    output("gcc", "-O2", "-g", "-gsplit-dwarf", "-c", WORKLOADS / "inlined.c", cwd=tmp_path)
    output("gcc", "inlined.o", "-o", "app", cwd=tmp_path)
    output("objcopy", "--dump-section", ".debug_abbrev.dwo=abbrev", "inlined.dwo", cwd=tmp_path)
    # DW_AT_abstract_origin as DW_FORM_ref_sup4, in place of DW_FORM_ref4.
    (tmp_path / "abbrev").write_bytes((tmp_path / "abbrev").read_bytes().replace(b"\x31\x13", b"\x31\x1c"))
    (tmp_path / "link").write_bytes(os.fsencode(trap(tmp_path / "common.debug")) + b"\0" + bytes.fromhex(ID))
    output("objcopy", "--update-section", ".debug_abbrev.dwo=abbrev", "--add-section", ".gnu_debugaltlink.dwo=link",
           "--add-section", ".gnu_debugaltlink=link", "inlined.dwo", cwd=tmp_path)
    assert ";churn" in folded(sampled(tmp_path / "app"))


@needs_counting
def test_a_program_that_names_itself_with_dots_stays_in_the_cache(tmp_path):
    script = textwrap.dedent("""
        import os, subprocess, sys, time
        fd = os.memfd_create("/../../../escaped", 0)
        os.write(fd, open(sys.argv[1], "rb").read())
        child = subprocess.Popen([f"/proc/self/fd/{fd}", "-r", "100000"], pass_fds=[fd])
        while int(open(f"/proc/{child.pid}/stat").read().rsplit(")", 1)[1].split()[11]) < 40 and child.poll() is None:
            time.sleep(0.05)
        child.kill()""")
    home = tmp_path / "a/b/c/home"
    home.mkdir(parents=True)
    run("record", "-e", "cpu-clock:u", "-o", home / "data", "--", sys.executable, "-c", script, truth(),
        env=os.environ | {"HOME": str(home)})
    entry = home / ".debug/.build-id" / build_id(truth())[:2] / build_id(truth())[2:]
    assert (entry / "elf").resolve(strict=True).is_relative_to(home / ".debug")
    assert not list(tmp_path.rglob("escaped*"))
