"""The reference Intel PT recordings, which another generator made, against their truth files."""

import re
import subprocess

import pytest
from harness import SHARED, needs_shared, report
from traced import by_thread, decoded_branches, needs_x86, of_event, script

pytestmark = [needs_shared, needs_x86]

FOLDER = SHARED / "intel-pt"
EXACT = ["basic", "threads", "perthread", "overflow", "lost", "kernel"]


def decode(name, letters):
    return script(FOLDER / "cases" / name / "perf.data", letters, "--symfs", FOLDER / "symfs")[0]


def truth(name, kind):
    return (FOLDER / "cases" / name / f"truth.{kind}").read_text().splitlines()


def true_branches(name):
    return by_thread((int(tid), (int(source, 16), int(target, 16)))
                     for tid, source, target, _ in map(str.split, truth(name, "branches")))


def compared_samples(name):
    for sample, line in zip(decode(name, "L16G16"), truth(name, "samples"), strict=True):
        (tid, time, ip), branches, callers = map(str.split, re.split(" [LG]", line))
        assert (sample["tid"], sample["time"], sample["ip"]) == (int(tid), int(time), int(ip, 16))
        yield ((sample["pairs"], sample["callchain"]),
               ([tuple(int(address, 16) for address in branch.split("/")) for branch in branches],
                [int(address, 16) for address in [ip, *callers]]))


@pytest.mark.parametrize("name", EXACT + ["skid"])
def test_branches(name):
    assert decoded_branches(decode(name, "b")) == true_branches(name)


@pytest.mark.parametrize("name", EXACT)
def test_instructions(name):
    got = by_thread((s["tid"], s["ip"]) for s in of_event(decode(name, "i1i"), "instructions"))
    assert got == by_thread((int(tid), int(ip, 16)) for tid, ip in map(str.split, truth(name, "steps")))


@pytest.mark.parametrize("name", EXACT + ["auxsample"])
def test_stacks(name):
    for got, want in compared_samples(name):
        assert got == want


def test_disjoint_samples_give_prefixes():
    compared = list(compared_samples("auxsparse"))
    assert all(ours == true[:len(ours)] for got, want in compared for ours, true in zip(got, want))
    assert sum(got[0] == want[0] for got, want in compared) >= 20


def test_skid_is_trimmed_where_the_trace_allows():
    steps = [line.split()[1] for line in truth("skid", "steps")]
    for number, (got, want) in enumerate(compared_samples("skid"), 1):
        event = number * 211 - 1
        assert got == want or steps[event] in steps[event + 1:event + 10]


def test_real_hardware_gives_perfs_branches_and_times(tmp_path):
    path = FOLDER / "real/hello/perf.data"
    assert "cannot be followed through /hello" in script(path, "b")[1]
    # perf's answer shows where the program's only branches are: two system calls.
    subprocess.run(["cc", "-nostdlib", "-static", "-x", "assembler", "-", "-o", tmp_path / "hello"], check=True,
                   input=b".globl _start\n_start: .skip 25, 0x90\nsyscall\n.skip 10, 0x90\nsyscall\n")
    samples, warnings = script(path, "be", "--symfs", tmp_path)
    theirs = re.findall(r"(\d+)\.(\d+):.* (\w+) => +(\w+)", (FOLDER / "real/hello/perf.b.txt").read_text())
    assert decoded_branches(samples) == {223991: [(int(source, 16), int(target, 16)) for *_, source, target in theirs]}
    assert all(abs(s["time"] - int(seconds + ns)) < 10 for s, (seconds, ns, *_) in zip(samples, theirs))
    assert not warnings


def test_a_real_kernel_trace_keeps_its_samples_and_names_what_is_missing():
    path = FOLDER / "real/echo/perf.data"
    decoded, plain = report(path), report(path, "--no-itrace")
    assert all(event in decoded["events"] for event in plain["events"] if event["samples"])
    warnings = " ".join(decoded["warnings"])
    assert "--kcore" in warnings and "damaged" not in warnings
