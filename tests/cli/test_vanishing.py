"""Binaries and JIT maps that are gone after the run, or never had a path, are kept while their process lives."""

import os
import platform
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import compiled, run
from recording import needs_counting, needs_nobody, public_folder, run_as_nobody, running, share_of

pytestmark = [needs_counting, pytest.mark.skipif(platform.machine() != "x86_64", reason="generates x86-64 code")]
CONTAINER = ["unshare", "-rpfm", "--kill-child", "sh", "-c", 'mount -t tmpfs none /tmp && exec "$@"', "-"]
needs_namespaces = pytest.mark.skipif(subprocess.run([*CONTAINER, "true"], capture_output=True).returncode != 0,
                                      reason="needs user namespaces")
SAMPLING = ["-e", "cpu-clock:u", "-F", "2000"]
NO_ID = "-Wl,--build-id=none"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current one has the programs. The cache starts empty, so that no test finds what another kept."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "cache"))
    install(tmp_path)


def install(folder, *flags):
    shutil.copy(compiled("vanishing.c", *flags), Path(folder) / "vanishing")
    shutil.copy(compiled("vanishing.c", "-DPLUGIN", "-shared", "-fPIC", *flags), Path(folder) / "plugin.so")


def command(mode, milliseconds=120):
    return ["./vanishing", mode, str(milliseconds), "./plugin.so"]


def profile(*words):
    return run("run", *SAMPLING, "--format", "folded", "--", *words).stdout


def reported(*options):
    return run("report", "perf.data", "--format", "folded", *options).stdout


def attach(pid, *options):
    run("record", *SAMPLING, "-p", pid, "--duration", "0.15", *options)


@pytest.mark.parametrize("mode, function, flags", [
    ("memfd", "plugin_spin", ()), ("closed-memfd", "plugin_spin", (NO_ID,)), ("tmpfile", "plugin_spin", (NO_ID,)),
    ("unpacked", "plugin_spin", ()), ("fexecve", "own_spin", (NO_ID,)),
    ("remapped", "own_spin", ()), ("remapped-to-file", "own_spin", ()), ("remapped-library", "plugin_spin", (NO_ID,))])
def test_a_binary_keeps_its_names_and_stacks(mode, function, flags):
    install(".", *flags)
    assert share_of(profile(*command(mode)), f";main;{function}$") > 0.8


@pytest.mark.parametrize("mode, function", [("memfd", "plugin_spin"), ("unpacked", "plugin_spin"),
                                            ("remapped", "own_spin"), ("remapped-library", "plugin_spin")])
def test_also_when_attached_to(mode, function):
    with running(*command(mode, 60000)) as pid:
        attach(pid)
    assert share_of(reported(), f";main;{function}$") > 0.8


@needs_nobody
@pytest.mark.parametrize("mode, flags", [("memfd", (NO_ID,)), ("closed-memfd", ()), ("unpacked", (NO_ID,)),
                                         ("unpacked", ("-fuse-ld=gold",))])
def test_without_privilege_it_comes_from_a_descriptor_or_from_memory(mode, flags, monkeypatch):
    monkeypatch.setenv("PERF_BUILDID_DIR", f"{public_folder().name}/cache-{mode}")
    install(public_folder().name, *flags)
    stacks = run_as_nobody("run", *SAMPLING, "--format", "folded", "--", *command(mode)).stdout
    assert share_of(stacks, ";main;plugin_spin$") > 0.8


@pytest.mark.parametrize("mode", ["map", "dump", "jit-in-memfd", "jit-in-bss", "jit-over-library",
                                  "jit-over-loaded-library"])
def test_generated_code_is_named_although_its_program_removes_the_names(mode):
    assert share_of(profile(*command(mode)), ";generated_loop$") > 0.8


@needs_namespaces
@pytest.mark.parametrize("mode", ["map", "dump"])
def test_a_bundle_has_the_files_of_two_containers_that_ended_meanwhile(mode):
    contained = [*CONTAINER, *command(mode)]
    run("record", *SAMPLING, "-N", "--bundle", "--", "sh", "-c", '"$@"; "$@"', "-", *contained,
        env=os.environ | {"LEAVE_MAP": "1"})
    assert share_of(reported(), ";generated_loop$", among="^vanishing") > 0.8


@needs_namespaces
def test_the_map_of_an_attached_container_is_cached():
    with running(*CONTAINER, *command("map", 60000)) as outer:
        attach(Path(f"/proc/{outer}/task/{outer}/children").read_text().strip())
    assert share_of(reported(), ";generated_loop$") > 0.8


@needs_namespaces
def test_a_program_that_only_a_container_had():
    stacks = profile(*CONTAINER, "sh", "-c", "cp vanishing /tmp && /tmp/vanishing own 120")
    assert share_of(stacks, ";main;own_spin$", among="^vanishing") > 0.8


@pytest.fixture
def nameless():
    """The pid and the map of a process that writes none. Its code is at 0x10000000."""
    with running(*command("nameless", 60000)) as pid:
        path = Path(f"/tmp/perf-{pid}.map")
        yield pid, path
        path.unlink(missing_ok=True)


def test_the_map_of_an_earlier_process_is_not_used(nameless):
    pid, path = nameless
    path.write_text("10000000 100 earlier\n")
    os.utime(path, (path.stat().st_mtime - 60,) * 2)
    attach(pid, "--bundle")
    result = run("report", "perf.data", "--format", "folded")
    assert share_of(result.stdout, rf"\[perf-{pid}.map\]$") > 0.8
    assert "have the program that generates it write a perf map" in result.stderr


@pytest.mark.parametrize("during, added, name", [("10000000 100 recorded\n", "10000000 100 reused\n", "recorded"),
                                                 ("20 10 other\n10000000 100 flu", "shed\n", "flushed")])
def test_what_is_written_later_only_fills_gaps(nameless, during, added, name):
    pid, path = nameless
    path.write_text(during)
    attach(pid)
    path.write_text(during + added)
    assert share_of(reported(), f";{name}$") > 0.8
    path.write_text("10000000 100 of_a_later_process_with_that_pid\n")
    assert "later" not in reported()


def test_programs_that_were_never_sampled_give_up_their_descriptors():
    """With 128 descriptors 16 are held, and a build makes more programs than that before its test runs."""
    script = """for i in $(seq 24); do (cat idle; echo $i) >idle$i; chmod +x idle$i; ./idle$i & done; wait
                ./vanishing unpacked 120 ./plugin.so"""
    idle = b"int usleep(int); int main() { usleep(50000); }"
    subprocess.run(["cc", "-xc", "-", "-oidle", NO_ID], input=idle, check=True)
    stacks = run("run", "-e", "cpu-clock:u", "-F", "200", "--format", "folded", "--", "sh", "-c", script,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))).stdout
    assert share_of(stacks, ";main;plugin_spin$", among="^vanishing") > 0.7
