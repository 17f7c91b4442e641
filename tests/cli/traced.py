"""Generated Intel PT recordings, and reading what stackmeter and perf make of them."""

import collections
import functools
import json
import platform
import re
import subprocess
from pathlib import Path

import pytest
from harness import compiled, run, scratch
from ptgen.machine import Machine
from ptgen.program import Kernel, Program, build_static

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="libipt and the traced programs are for x86-64")


def folder():
    path = Path(scratch().name) / "traced"
    path.mkdir(exist_ok=True)
    return path


@functools.cache
def branchy(*flags):
    path = folder() / ("branchy" + "".join(flags))
    return Program(build_static("branchy.c", path, "-fno-pie", *flags), bits=32 if "-m32" in flags else 64)


@functools.cache
def kernel(*flags):
    return Kernel(folder() / ("kernel" + "".join(flags)), *flags)


def threads(count):
    return [(branchy(), None)] + [(branchy(), "worker")] * (count - 1)


def processes():
    """They have different code at the same addresses."""
    return [(branchy(), None), (branchy("-O1"), None), (branchy("-O1"), "worker")]


SHARING = {"cpus": 2, "slice": 419}
GAPS = ((900, 1040), (2300, 2515))
CASES = {
    "basic": lambda: Machine(threads(1)),
    "threads": lambda: Machine(threads(3), **SHARING),
    "per_thread": lambda: Machine(threads(2), per_thread=True, **SHARING),
    "processes": lambda: Machine(processes(), **SHARING),
    "libraries": lambda: Machine([(Program(compiled("linked.c", "-Wl,-z,lazy")), None)], period=1511, psb=4096),
    "32_bit": lambda: Machine([(branchy("-m32"), None), (branchy(), None)], kernel=kernel(), slice=911, period=431),
    "cyc": lambda: Machine(threads(3), cyc=True, **SHARING),
    "long_tnt": lambda: Machine(threads(1), long_tnt=True),
    "transactions": lambda: Machine(threads(1), transactions=101),
    "overflow": lambda: Machine(threads(1), gaps=GAPS),
    "lost": lambda: Machine(threads(1), gaps=GAPS, lost=True),
    "split_packets": lambda: Machine(threads(1), split_packets=True, chunk=13),
    "kernel": lambda: Machine(threads(1), kernel=kernel(), period=431),
    "text_poke": lambda: Machine(threads(1), kernel=kernel(), patched=kernel("-DPATCHED"), period=431),
    "cpu_wide": lambda: Machine(processes(), kernel=kernel(), cpu_wide=True, period=431, **SHARING),
    "skid": lambda: Machine(threads(1), skid=9),
    "timeless": lambda: Machine(threads(2), per_thread=True, timed=False, **SHARING),
    "snapshots_joined": lambda: Machine(threads(1), snapshot=(700, 500), psb=128),
    "snapshots_apart": lambda: Machine(threads(3), snapshot=(400, 2500), psb=64, repeat=3, **SHARING),
    "in_samples": lambda: Machine(threads(1), aux_sample=512, psb=128),
    "in_samples_apart": lambda: Machine(threads(3), aux_sample=192, psb=64, period=811, repeat=3, **SHARING),
    "in_samples_timeless": lambda: Machine(threads(2), aux_sample=256, psb=128, per_thread=True, timed=False,
                                           **SHARING),
}


@functools.cache
def case(name):
    """The machine that ran, which holds the truth, and the path of its recording."""
    try:
        machine = CASES[name]()
    except OSError as error:
        pytest.skip(str(error))
    return machine, machine.write(folder() / f"{name}.data")


def script(path, letters, *options):
    """The samples, with addresses as numbers, and the warnings."""
    result = run("script", "--format", "jsonl", f"--itrace={letters}", *options, path)
    samples = [json.loads(line) for line in result.stdout.splitlines()]
    for sample in samples:
        sample.update({key: int(sample[key], 16) for key in ("ip", "addr") if key in sample})
        sample["callchain"] = [int(address, 16) for address in sample.get("callchain", [])]
        sample["pairs"] = [(int(b["from"], 16), int(b["to"], 16)) for b in sample.get("branches", [])]
    return samples, result.stderr


def of_event(samples, name):
    return [sample for sample in samples if sample["event"].split(":")[0] == name]


def by_thread(pairs):
    grouped = collections.defaultdict(list)
    for tid, item in pairs:
        grouped[tid].append(item)
    return dict(grouped)


def decoded_branches(samples):
    return by_thread((s["tid"], (s["ip"], s["addr"])) for s in of_event(samples, "branches"))


def true_branches(machine):
    return {thread.tid: [branch[:2] for branch in thread.branches] for thread in machine.threads}


def stacks(path):
    return [(s["tid"], s["ip"], s["pairs"], s["callchain"]) for s in script(path, "L16G16")[0]]


def true_stacks(machine):
    return [(s.tid, s.ip, [b[:2] for b in s.branches], [s.ip, *s.callers]) for s in machine.samples]


def perf(*arguments):
    return subprocess.run(["perf", *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def perf_branches(path):
    text = perf("script", "-i", path, "--itrace=b", "-F", "tid,event,ip,addr")
    return by_thread((int(tid), (int(source, 16), int(target, 16)))
                     for tid, source, target in re.findall(r"(?m)^ *(\d+) +branches\S* +(\w+) => +(\w+)$", text))
