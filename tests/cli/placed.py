"""Recordings whose samples lie at chosen addresses, and what binutils and LLVM say of those addresses."""

import collections
import functools
import os
import re
import struct
import subprocess
import tempfile
from pathlib import Path

from harness import WORKLOADS, compiled, report, scratch

BASE = 0x7F0000000000
PID = 3999999
USER, KERNEL = 2, 1


def output(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


class Recording:
    """One process. Each sample's thread is named after its label, so a report tells the samples apart."""

    def __init__(self, pid=PID, host=os.uname().nodename, release=os.uname().release, arch=os.uname().machine,
                 monotonic=True):
        self.pid, self.features, self.monotonic = pid, {3: host, 4: release, 6: arch}, monotonic
        self.records, self.threads = [], 0

    def add(self, kind, misc, body):
        self.records.append(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)

    def map(self, path, start=BASE, size=1 << 32, offset=0, build_id=None, inode=0, kernel=False):
        pid = -1 if kernel else self.pid
        which = (struct.pack("<B3x20s", len(build_id) // 2, bytes.fromhex(build_id)) if build_id
                 else struct.pack("<QQQ", 0, inode, 0))
        self.add(10, (KERNEL if kernel else USER) | (1 << 14 if build_id else 0),
                 struct.pack("<iiQQQ", pid, pid, start, size, offset) + which + struct.pack("<II", 5, 2)
                 + padded(str(path)) + struct.pack("<iiQ", pid, pid, 0))
        return self

    def sample(self, label, address, time=1, period=1):
        self.threads += 1
        self.add(3, 0, struct.pack("<ii", self.pid, self.threads) + padded(label)
                 + struct.pack("<iiQ", self.pid, self.threads, 0))
        self.add(9, KERNEL if address >> 63 else USER,
                 struct.pack("<QiiQQ", address, self.pid, self.threads, time, period))
        return self

    def write(self, path):
        flags = 1 << 18 | self.monotonic << 25  # sample_id_all, use_clockid
        attribute = struct.pack("<IIQQQQQ44xi32x16x", 1, 128, 0, 1, 0x107, 0, flags, self.monotonic)
        data = b"".join(self.records)
        start = 104 + len(attribute)
        table, texts = b"", b""
        for text in map(padded, self.features.values()):
            table += struct.pack("<QQ", start + len(data) + 16 * len(self.features) + len(texts), 4 + len(text))
            texts += struct.pack("<I", len(text)) + text
        header = struct.pack("<8s6Q16xQ24x", b"PERFILE2", 104, len(attribute), 104, len(attribute), start, len(data),
                             sum(1 << bit for bit in self.features))
        Path(path).write_bytes(header + attribute + data + table + texts)
        return path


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
