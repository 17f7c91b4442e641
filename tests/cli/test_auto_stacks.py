"""Stacks that are unwound while recording, which is the default."""

import collections
import ctypes
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from harness import STACKMETER, compiled, needs_perf, report, rows, run
from recording import needs_counting

pytestmark = needs_counting
CLOCK = "-e", "cpu-clock:u"
OMIT = "-O2", "-fomit-frame-pointer"


def samples_by_stack(path):
    return {stack: sum(row["self"]["samples"].values()) for stack, row in rows(report(path, "--no-inline")).items()}


def share(stacks, pattern, among="."):
    chosen = {stack: count for stack, count in stacks.items() if re.search(among, stack)}
    assert sum(chosen.values()) > 20
    return sum(count for stack, count in chosen.items() if re.search(pattern, stack)) / sum(chosen.values())


def recorded(folder, *arguments):
    said = run("record", "-o", folder / "data", *arguments).stderr
    assert "lost" not in said
    return folder / "data", said


def test_code_without_frame_pointers_has_whole_stacks_and_the_file_has_none_of_their_contents(tmp_path):
    path, _ = recorded(tmp_path, "--", compiled("deep_stacks.c", *OMIT))
    assert share(samples_by_stack(path), r"^\w+;(_start;.*;main|\w*clone3?;start_thread);narrow_then_wide;spin",
                 among="narrow_then_wide;spin") == 1
    secret = b"abcdefghijklmnop"
    assert secret not in path.read_bytes()
    (tmp_path / "copies").mkdir()
    copies, _ = recorded(tmp_path / "copies", "--call-graph", "dwarf", "--", compiled("deep_stacks.c", *OMIT))
    assert secret in copies.read_bytes() and 5 * path.stat().st_size < copies.stat().st_size


def test_frame_pointers_lead_past_the_copy(tmp_path):
    stacks = samples_by_stack(recorded(tmp_path, *CLOCK, "--", compiled("deep_stacks.c"))[0])
    shallow = {stack.removesuffix(";spin") for stack in stacks if stack.endswith("narrow_then_wide;spin")}
    assert len(shallow) == 2 and "truncated" not in str(shallow)
    assert {stack for stack in stacks if stack.endswith(";wide;spin")} == {stack + ";wide;spin" for stack in shallow}


def test_a_stack_that_cannot_be_known_is_marked_and_never_borrowed(tmp_path):
    path, _ = recorded(tmp_path, *CLOCK, "--", compiled("deep_stacks.c", *OMIT), "twins")
    stacks = samples_by_stack(path)
    for twin in "left", "right":
        whole, cut = (share(stacks, pattern, among=f"leaf_of_{twin}")
                      for pattern in (f";main;{twin};descend", r"^\w+;\[truncated\];descend"))
        assert whole > 0.3 and cut > 0.3 and whole + cut == pytest.approx(1)
    assert "deeper than the largest copy" in run("report", path).stderr


def test_small_buffers_get_smaller_copies_and_the_advice_helps(tmp_path):
    def cut_share(*options):
        path, _ = recorded(tmp_path, *CLOCK, *options, "--", compiled("deep_stacks.c", *OMIT), "twins")
        return share(samples_by_stack(path), "truncated"), run("report", path).stderr

    small, said = cut_share("--mmap-pages", "512K")
    assert "Raise 'ulimit -l' or --mmap-pages" in said and small > cut_share("--mmap-pages", "4M")[0] + 0.2


@needs_perf
@pytest.mark.parametrize("options", [(), ("-z",), ("--sampling", "leader")], ids=["plain", "compressed", "leader"])
def test_perf_reads_the_same_chains(tmp_path, options):
    path, _ = recorded(tmp_path, "-e", "cpu-clock:u,page-faults:u", *options, "--", compiled("deep_stacks.c", *OMIT))
    text = subprocess.check_output(["perf", "script", "-i", path, "--no-inline", "-F", "event,ip,sym"], text=True)
    theirs = collections.Counter(";".join(line.split()[1] for line in sample.splitlines()[:0:-1])
                                 for sample in text.strip().split("\n\n") if "cpu-clock" in sample)
    ours = {stack: row["self"]["samples"]["cpu-clock:u"] for stack, row in rows(report(path, "--no-inline")).items()}
    for end in "main;narrow_then_wide;spin", "start_thread;narrow_then_wide;spin":
        counts = [sum(count for stack, count in side.items() if stack.endswith(end)) for side in (ours, theirs)]
        assert counts[0] == counts[1] > 5


def test_short_processes_whose_programs_are_gone(tmp_path):
    shutil.copy(compiled("deep_stacks.c", *OMIT), tmp_path / "app")
    script = "for i in $(seq 40); do ./app wide 4000000; done; rm app"
    path, _ = recorded(tmp_path, *CLOCK, "-F", 4000, "--", "sh", "-c", f"cd {tmp_path}; {script}")
    assert share(samples_by_stack(path), "^app;(_start|\\w*clone3?);", among="narrow_then_wide;spin") == 1


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["build id", "none"])
def test_a_program_that_is_overwritten_in_place(tmp_path, flags):
    shutil.copy(compiled("deep_stacks.c", *OMIT, *flags), tmp_path / "original")
    script = "cp original app; ./app wide 30000000; sleep 0.3; : >app; rm app; cp original app; ./app twins"
    path, _ = recorded(tmp_path, *CLOCK, "--", "sh", "-c", f"cd {tmp_path}; {script}")
    assert share(samples_by_stack(path), ";main;left;descend", among="leaf_of_left") > 0.3


def test_an_events_own_kind_of_stack_is_not_mixed_with_the_default_unasked(tmp_path):
    _, said = recorded(tmp_path, "-e", "cpu-clock/max-stack=4/u", "true")
    assert "as an event has a call-graph or max-stack term" in said
    assert "max-stack needs --call-graph fp" in run("record", "-o", tmp_path / "data", "--call-graph", "auto", "-e",
                                                    "cpu-clock/max-stack=4/u", "true", status=2).stderr


def test_a_running_process(tmp_path):
    with subprocess.Popen([compiled("deep_stacks.c", *OMIT), "wide", str(10 ** 11)]) as process:
        try:
            path, _ = recorded(tmp_path, *CLOCK, "-p", process.pid, "--duration", 0.3)
        finally:
            process.kill()
    assert share(samples_by_stack(path), "_start;.*;main;narrow_then_wide;spin", among="spin") == 1


def test_every_hit_is_too_fast_for_copies_unless_they_are_asked_for(tmp_path):
    note = "stacks follow frame pointers, as samples may come too fast"
    assert note in recorded(tmp_path, "-e", "page-faults:u", "-c", 1, "--", "true")[1]
    path, said = recorded(tmp_path, "-e", "page-faults:u", "-c", 1, "--call-graph", "auto", "--", "true")
    assert note not in said and share(samples_by_stack(path), "^true;_start;.*;_dl_") > 0.5


def test_when_unwinding_falls_behind_samples_keep_their_weight_and_are_marked(tmp_path):
    attach, detach, any_thread = 16, 17, 0x40000000
    ptrace = ctypes.CDLL(None).ptrace
    command = [STACKMETER, "record", "-o", tmp_path / "data", *CLOCK, "-F", "4000", "--mmap-pages", "512K", "--",
               "sh", "-c", f"read go; {compiled('deep_stacks.c', *OMIT)} wide 900000000; echo done"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True) as recorder:
        threads = []
        while not threads and recorder.poll() is None:
            threads = [int(comm.parent.name) for comm in Path(f"/proc/{recorder.pid}/task").glob("*/comm")
                       if comm.read_text() == "unwind\n"]
        while not (tmp_path / "data").exists():
            time.sleep(0.01)
        stalled = not ptrace(attach, threads[0], 0, 0)
        ctypes.CDLL(None).waitpid(threads[0], None, any_thread)
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        recorder.stdout.readline()
        ptrace(detach, threads[0], 0, 0)
        said = recorder.stderr.read()
    if not stalled:
        pytest.skip("needs ptrace")
    skipped, samples = map(int, re.search(r"could not keep up .* so (\d+) of (\d+) samples", said).groups())
    stacks = samples_by_stack(tmp_path / "data")
    assert sum(stacks.values()) == samples and stacks["deep_stacks;[truncated];spin"] >= 0.95 * skipped > 0
    assert "could not keep up" in run("report", tmp_path / "data").stderr
