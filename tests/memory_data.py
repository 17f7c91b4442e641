"""Writes memory samples of a real binary, as the kernel's PEBS and IBS drivers give them, or as an Arm SPE trace.

The sources are from perf_event_open(2), and the packets from the Arm Architecture Reference Manual, "SPE".
"""

import re
import struct
import subprocess
from collections.abc import Iterable, Sequence
from mmap import MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE
from pathlib import Path

import perf_data as p

BASE, PID = 0x555500000000, 4000000
LOAD, STORE, LOCKED = 2, 4, 2 << 24
NO_SNOOP, HITM, PEER = 2 << 19, 16 << 19, 2 << 38
REMOTE = 1 << 37


def hit(bit: int, number: int) -> int:
    """A level, both as its old bit and as its number."""
    return (2 | bit) << 5 | number << 33


L1, LFB, L2, L3, DRAM = hit(8, 1), hit(0x10, 12), hit(0x20, 2), hit(0x40, 3), hit(0x80, 13)
CONTENDED_LOAD, PLAIN_STORE = LOAD | L3 | HITM, STORE | L1 | 1 << 19
FIELDS = p.USUAL | p.ADDR | p.WEIGHT | p.DATA_SRC


def _output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def addresses(binary: Path) -> dict[str, int]:
    """Of its functions and variables, once loaded."""
    return {name: BASE + int(start, 16) for start, name in re.findall(r"^(\w+) \w (.*)$", _output("nm", binary), re.M)}


def loading(writer: p.Writer, who: p.SampleId, binary: Path) -> list[bytes]:
    """The records of an exec. Variables that start as zero get anonymous memory, as from the kernel."""
    records = [writer.comm(who, binary.name, is_exec=True)]
    for *numbers, flags in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) (\w+) (...)", _output("readelf", "-lW", binary)):
        offset, start, stored, size = (int(number, 16) for number in numbers)
        first, middle, end = start & -4096, start + stored + 4095 & -4096, start + size + 4095 & -4096
        protection = PROT_READ | PROT_WRITE * ("W" in flags) | PROT_EXEC * ("E" in flags)
        records.append(writer.mmap2(who, binary, BASE + first, middle - first, offset & -4096,
                                    inode=binary.stat().st_ino, protection=protection))
        if end > middle:
            records.append(writer.mmap2(who, "//anon", BASE + middle, end - middle, BASE + middle,
                                        protection=protection))
    return records


class Accesses:
    """Loads and stores of one process. Event 0 has the loads, and event 1, if there is one, the stores."""

    def __init__(self, binary: Path, names: Sequence[str] = ("cpu/mem-loads,ldlat=30/P", "cpu/mem-stores/P"),
                 fields: int = FIELDS) -> None:
        flags = [p.SAMPLE_ID_ALL, p.PRECISE_IP + 1]
        self.writer = p.Writer([p.Event(name, fields, flags, [100 + number], encoding=(4, 0x1cd + number))
                                for number, name in enumerate(names)], {p.ARCH: "x86_64"})
        self.writer.name_events()
        self.at = addresses(binary)
        self.records = loading(self.writer, p.SampleId(PID, PID, id=100), binary)

    def map(self, path: str, start: int, size: int, pid: int = PID, flags: int = MAP_PRIVATE) -> None:
        self.records.append(self.writer.mmap2(p.SampleId(pid, pid, len(self.records), id=100), path, start, size,
                                              protection=PROT_READ | PROT_WRITE, flags=flags))

    def add(self, stack: str, address: int, source: int, latency: int = 0, thread: int = 0, times: int = 1,
            pid: int = PID) -> None:
        """`stack` is "outer;inner"."""
        chain = [self.at[name] + 4 for name in reversed(stack.split(";"))]
        event = min(source & STORE != 0, len(self.writer.events) - 1)
        tail = self.writer.sample_tail(event, [p.USER_CONTEXT, *chain], weight=latency, source=source)
        for _ in range(times):
            self.records.append(self.writer.sample(event, 100 + event, chain[0], pid, pid + thread, len(self.records),
                                                   thread % 4, 1000, tail, p.USER | p.IS_EXACT, address))

    def save(self, path: Path) -> Path:
        return self.writer.save(path, self.records)


SPE_TYPE, SPE_PERIOD, NEOVERSE_N1 = 9, 4096, "0x00000000410fd0c0"
SPE_L1, SPE_L2, SPE_PEER, SPE_SYSTEM_CACHE, SPE_DRAM = 0x0, 0x8, 0x9, 0xb, 0xe


def spe_record(pc: int, address: int, source: int, latency: int, time: int, context: int | None = None,
               is_store: bool = False) -> bytes:
    retired_and_looked_up, missed_l1, non_secure = 0x16, 8, 1 << 63
    return b"".join([struct.pack("<BQ", 0xb0, pc | non_secure),
                     b"" if context is None else struct.pack("<BI", 0x65, context),
                     struct.pack("<BBBH", 0x49, is_store, 0x52, retired_and_looked_up | missed_l1 * bool(source)),
                     struct.pack("<BHBHBQ", 0x99, 1, 0x98, latency, 0xb2, address),
                     b"" if is_store else struct.pack("<BB", 0x43, source), struct.pack("<BQ", 0x71, time)])


def spe_file(path: Path, binary: Path, traces: Sequence[bytes], switches: Iterable[tuple[int, int, int]] = ()) -> Path:
    """A trace for each CPU, whose ticks are nanoseconds. `switches` has each CPU, time, and thread that came on."""
    fields, cpus = p.IDENTIFIER | p.IP | p.TID | p.TIME | p.CPU, range(len(traces))
    writer = p.Writer([p.Event("arm_spe_0/ts_enable=1/", fields, [p.SAMPLE_ID_ALL], [100 + cpu for cpu in cpus],
                               SPE_PERIOD, (SPE_TYPE, 1)),
                       p.Event("dummy:u", fields, [p.SAMPLE_ID_ALL, p.WANTS_SWITCH], [200 + cpu for cpu in cpus], 1)],
                      {p.ARCH: "aarch64", p.CPUID: NEOVERSE_N1, p.AUXTRACE_INDEX: b""})
    writer.name_events()
    arm_spe = 4
    return writer.save(path, [
        writer.time_conv(0, 1, 0), writer.id_index([(cpu, PID) for cpu in cpus]),
        writer.auxtrace_info(arm_spe, [SPE_TYPE, 1]), *loading(writer, p.SampleId(PID, PID, 1, id=200), binary),
        *(writer.comm(p.SampleId(PID, PID + thread, 2, id=200), f"worker{thread}") for thread in range(1, 4)),
        *(writer.switch(p.SampleId(PID, tid, time, cpu, 200 + cpu)) for cpu, time, tid in switches),
        *(writer.auxtrace(trace, 0, 1, cpu, cpu, PID) for cpu, trace in enumerate(traces))])
