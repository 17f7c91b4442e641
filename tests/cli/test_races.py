"""The threaded paths under ThreadSanitizer, which ends a program with status 66 at a race."""

import functools
import os
import platform
import random
import shutil
import subprocess

import perf_data
import pytest
import traced
from harness import ROOT, compiled, run
from placed import BASE, PID, code_addresses, program
from recording import needs_counting

BUILD = ROOT / "build-tsan"
KERNEL = 0xffffffff81000000


@functools.cache
def build():
    subprocess.run(["make", "-s", "tsan"], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)


def watched(*command, **settings):
    build()
    # The runtime cannot start where addresses are randomized widely.
    fixed = ["setarch", platform.machine(), "-R"]
    fixed *= subprocess.run([*fixed, "true"], capture_output=True).returncode == 0
    result = subprocess.run([*fixed, *map(str, command)], capture_output=True, text=True, timeout=300,
                            env=os.environ | {"TSAN_OPTIONS": "halt_on_error=1"} | settings)
    assert result.returncode == 0 and "ThreadSanitizer" not in result.stderr, result.stderr
    return result.stdout


def assert_threads_change_nothing(*arguments):
    alone = run(*arguments, "--jobs", 1).stdout
    assert alone and watched(BUILD / "stackmeter", *arguments, "--jobs", 4) == alone


def busy_recording(folder, fields):
    """Several chunks of samples, in programs with inlined functions, in generated code and in the kernel."""
    choose = random.Random(1)
    recording = perf_data.Recording("cycles", "instructions", fields=perf_data.USUAL | fields, registers=0x1c0)
    recording.name("app", pid=PID)
    recording.map("[kernel.kallsyms]_text", KERNEL, 0x1000, KERNEL, pid=-1)
    recording.map("//anon", 0x1000, 0x1000, pid=PID)
    (folder / f"perf-{PID}.map").write_text("1000 100 generated\n")
    (folder / "kallsyms").write_text(f"{KERNEL:x} T _text\n{KERNEL + 16:x} T work\n{KERNEL + 99:x} T _etext\n")
    addresses = [0x1010]
    for number, language in enumerate(["gcc", "g++"] * 2):
        shutil.copy(program(language), folder / f"app{number}")
        recording.map(f"/app{number}", BASE + (number << 24), 1 << 20, pid=PID)
        addresses += [BASE + (number << 24) + address for address in code_addresses(program(language), 60)]
    stacks = [choose.choices(addresses, k=5) for _ in range(400)]
    for time in range(1, 12000):
        stack = choose.choice(stacks)
        recording.sample(stack, event=0 if fields & perf_data.READ else time % 2, time=time * 1000, pid=PID,
                         cpu=time % 3, totals=[time, 3 * time], kernel=[KERNEL + 20] * (time % 7 == 0),
                         branches=[stack[:2], stack[2:4]], registers=[0x7010, 0x7000, stack[0]],
                         copy=recording.words(stack[1:]) if fields & perf_data.STACK_USER else b"")
        recording.add(200, bytes(256))
    return recording.save(folder / "data"), "--symfs", folder, "--kallsyms", folder / "kallsyms"


@pytest.mark.parametrize("fields, view", [
    (0, "path"), (0, "line"), (perf_data.READ, "path"), (perf_data.BRANCH_STACK, "branch"),
    (perf_data.REGS_USER | perf_data.STACK_USER, "path")], ids=["stacks", "lines", "leader", "branches", "unwinding"])
def test_perf_data(tmp_path, fields, view):
    assert_threads_change_nothing("report", *busy_recording(tmp_path, fields), "--by", view, "--format", "csv")


@pytest.mark.parametrize("packed", [False, True])
def test_text(tmp_path, packed):
    text = run("script", *busy_recording(tmp_path, 0)).stdout
    path = tmp_path / "text"
    path.write_text(text * ((3 << 20 if packed else 13 << 20) // len(text) + 1))
    if packed:
        subprocess.run(["gzip", "-1", path], check=True)
    assert_threads_change_nothing("report", f"{path}.gz" if packed else path, "--format", "csv")


@traced.needs_x86
@pytest.mark.parametrize("case", ["cpu_wide", "in_samples_apart"])
def test_traces(case):
    assert_threads_change_nothing("report", traced.case(case)[1], "--format", "csv")


@pytest.mark.parametrize("counters", ["wall-time", "wall-time,page-faults:u"])
def test_regions_while_another_thread_flushes(tmp_path, counters):
    build()
    library = BUILD / "packaging"
    scenes = compiled("regions.c", "-fsanitize=thread", f"-I{ROOT / 'include'}", f"-L{library}",
                      f"-Wl,-rpath,{library}", "-lstackmeter")
    watched(scenes, "threads", 10000, STACKMETER_REGION_OUTPUT=str(tmp_path), STACKMETER_REGION_COUNTERS=counters)
    assert "outer" in run("report", tmp_path).stdout


@pytest.mark.parametrize("fields", [0, perf_data.READ], ids=["stacks", "leader"])
def test_every_format_has_the_same_bytes_for_any_number_of_jobs(tmp_path, fields):
    recording = busy_recording(tmp_path, fields)
    for name in "table", "json", "csv", "folded", "html", "svg", "pprof", "speedscope", "chrome", "firefox":
        contents = set()
        for jobs in 1, 2, 5:
            run("report", *recording, "--format", name, "--jobs", jobs, "-o", tmp_path / "out")
            contents.add((tmp_path / "out").read_bytes())
        assert len(contents) == 1, name


# Several processes at once, so that more than one thread reads, unwinds and polls waiting threads.
WORK = "for i in 1 2 3; do (sleep 0.1; head -c 9000000 /dev/urandom | gzip | cksum) & done; wait"


@needs_counting
@pytest.mark.parametrize("command", [["run"], ["run", "--mem"], ["record", "-z"], ["diagnose", "--runs", "1"]],
                         ids=" ".join)
def test_live(tmp_path, command):
    data = tmp_path / "perf.data"
    keeping = {"run": ["--data", data], "record": ["-o", data]}.get(command[0], [])
    shown = watched(BUILD / "stackmeter", *command, *keeping, "--", "sh", "-c", WORK)
    assert "gzip" in (run("report", data, "--by", "comm").stdout if keeping else shown)


@needs_counting
def test_top():
    build()
    with subprocess.Popen(["sh", "-c", f"for round in 1 2 3 4; do {WORK}; done"], stdout=subprocess.DEVNULL) as work:
        assert "gzip" in watched(BUILD / "stackmeter", "top", "-p", work.pid, "-n", 2, "-d", 0.7)
