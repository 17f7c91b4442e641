"""Recordings whose samples lie at chosen addresses, and what binutils and LLVM say of those addresses."""

import collections
import functools
import os
import re
import subprocess
import tempfile
from pathlib import Path

import perf_data
from harness import WORKLOADS, compiled, report, scratch
from perf_data import IP, PERIOD, TID, TIME, Event, SampleId, Writer

BASE = 0x7F0000000000
PID = 3999999


def output(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


class Recording:
    """One process. Each sample's thread is named after its label, so a report tells the samples apart."""

    def __init__(self, pid=PID, host=os.uname().nodename, release=os.uname().release, arch=os.uname().machine,
                 monotonic=True):
        flags = [perf_data.SAMPLE_ID_ALL] + [perf_data.USE_CLOCKID] * monotonic
        self.writer = Writer([Event("cpu-clock", IP | TID | TIME | PERIOD, flags, period=1, clock=monotonic)],
                             {perf_data.HOST: host, perf_data.RELEASE: release, perf_data.ARCH: arch})
        self.pid, self.records, self.threads = pid, [], 0

    def map(self, path, start=BASE, size=1 << 32, offset=0, build_id=None, inode=0, kernel=False):
        pid = -1 if kernel else self.pid
        self.records.append(self.writer.mmap2(SampleId(pid, pid), path, start, size, offset,
                                              bytes.fromhex(build_id or ""), inode))
        return self

    def sample(self, label, address, time=1, period=1):
        self.threads += 1
        self.records += [self.writer.comm(SampleId(self.pid, self.threads), label),
                         self.writer.sample(0, 0, address, self.pid, self.threads, time, 0, period,
                                            misc=perf_data.KERNEL if address >> 63 else perf_data.USER)]
        return self

    def write(self, path):
        return self.writer.save(path, self.records)


def names(path, *options, **run_options):
    """Each label's frames, and the warnings about symbols."""
    document = report(path, *options, **run_options)
    frames = {row["frames"][0]: row["frames"][1:] for row in document["rows"] if any(row["self"]["samples"].values())}
    return frames, [text for text in document["warnings"] if not re.search(r"% of|^No call paths", text)]


def build_id(binary):
    return re.search(r"Build ID: (\w+)", output("readelf", "-n", binary))[1]


def symbols(binary):
    """Name to address and size, of functions."""
    return {name: (int(start, 16), int(size, 16))
            for start, size, name in re.findall(r"^(\w+) (\w+) [tTwW] (.*)$", output("nm", "-S", binary), re.M)}


def code_addresses(binary, most=1500):
    every = sorted({at for start, size in symbols(binary).values() for at in range(start, start + size)})
    return every[::len(every) // most + 1]


def recording_of(binary, addresses, path=None, checked=True, **machine):
    """Samples at addresses of the binary, labelled in hexadecimal and weighing their place in the list."""
    recording = Recording(**machine)
    for offset, start, size in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", output("readelf", "-lW", binary)):
        recording.map(path or binary, BASE + int(start, 16), int(size, 16), int(offset, 16),
                      build_id(binary) if checked else None, os.stat(binary).st_ino)
    for place, address in enumerate(addresses, 1):
        recording.sample(f"{address:x}", BASE + address, period=place)
    return recording


def llvm_chains(binary, addresses):
    """For each address, the mangled function and the line of each frame, outermost first."""
    text = output("llvm-symbolizer", "--no-demangle", "--obj", binary, input="\n".join(map(hex, addresses)))
    chains = []
    for block in text.strip().split("\n\n"):
        lines = block.split("\n")
        places = [place.rsplit(":", 2) for place in lines[1::2]]
        chains.append([(name, os.path.basename(file), int(line))
                       for name, (file, line, _) in zip(lines[::2], places)][::-1])
    return chains


def assert_agrees_with_llvm(data, witness, addresses, *options, **run_options):
    chains = llvm_chains(witness, addresses)
    assert any(len(chain) > 1 for chain in chains)
    frames, warnings = names(data, "--no-demangle", *options, **run_options)
    assert not warnings, warnings
    for address, chain in zip(addresses, chains):
        ours = frames[f"{address:x}"]
        assert ours[1:] == [name for name, _, _ in chain[1:]], (address, chain, ours)

    wanted, got = collections.Counter(), collections.Counter()
    for weight, chain in enumerate(chains, 1):
        wanted["self", chain[-1][1:]] += weight
        wanted.update({("total", frame[1:]): weight for frame in chain})
    for row in report(data, "--by", "line", *options, **run_options)["rows"]:
        if place := re.fullmatch(r"(.*):(\d+)", row["frames"][0]):
            for scope in ("self", "total"):
                got[scope, (os.path.basename(place[1]), int(place[2]))] += sum(row[scope]["events"].values())
    wanted = collections.Counter({key: weight for key, weight in wanted.items() if key[1][1]})
    assert +got == wanted, (got - wanted, wanted - got)


@functools.cache
def program(language, *flags):
    """tests/workloads/inlined.* with debug information and frame pointers."""
    if language in ("gcc", "clang"):
        return compiled("inlined.c", "-O2", *flags, compiler=language)
    if language in ("g++", "clang++"):
        return compiled("inlined.cc", "-O2", *flags, compiler=language)
    binary = Path(tempfile.mkdtemp(dir=scratch().name)) / "inlined"
    if language == "rustc":
        output("rustc", "-O", "-g", "-Cforce-frame-pointers", *flags, WORKLOADS / "inlined.rs", "-o", binary)
    else:
        output("go", "build", "-ldflags=-B 0x" + "5a" * 20, *flags, "-o", binary, WORKLOADS / "inlined.go")
    return binary
