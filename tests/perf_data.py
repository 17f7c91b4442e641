"""Writes perf.data for tests and benchmarks, from perf_event_open(2) and perf's format document alone.

`Writer` encodes records and files. `Recording` fills in what most tests do not care about.
"""

import functools
import io
import itertools
import operator
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from mmap import MAP_PRIVATE, PROT_EXEC, PROT_READ
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

# A sample's fields
IP, TID, TIME, READ, CALLCHAIN, CPU, PERIOD, RAW, BRANCH_STACK, REGS_USER, STACK_USER, IDENTIFIER, AUX_DATA = (
    1 << bit for bit in (0, 1, 2, 4, 5, 7, 8, 10, 11, 12, 13, 16, 20))
ADDR, WEIGHT, DATA_SRC, WEIGHT_STRUCT = (1 << bit for bit in (3, 14, 15, 24))
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN
KERNEL_CONTEXT, USER_CONTEXT = 2**64 - 128, 2**64 - 512
# The places of an event's flags
INHERIT, EXCLUDE_KERNEL, EXCLUDE_HV, WANTS_MMAP, WANTS_COMM, FREQ, WANTS_TASK, PRECISE_IP = 1, 5, 6, 8, 9, 10, 13, 15
SAMPLE_ID_ALL, WANTS_MMAP2, WANTS_EXEC, USE_CLOCKID, WANTS_SWITCH, WRITE_BACKWARD = 18, 23, 24, 25, 26, 27
# Read formats
WITH_ID, GROUP_WITH_TIMES = 4, 15
# Kinds of record: the kernel's, then perf's
MMAP, LOST, COMM, EXIT, FORK, SAMPLE, MMAP2, AUX, ITRACE_START, SWITCH, SWITCH_CPU_WIDE, KSYMBOL, TEXT_POKE = (
    1, 2, 3, 4, 7, 9, 10, 11, 12, 14, 15, 17, 20)
ATTR, ROUND, ID_INDEX, AUXTRACE_INFO, AUXTRACE, TIME_CONV, FEATURE, COMPRESSED = 64, 68, 69, 70, 71, 79, 80, 81
# A record's `misc`
KERNEL, USER, IS_EXEC, IS_SWITCH_OUT, HAS_BUILD_ID, IS_PREEMPTED = 1, 2, 1 << 13, 1 << 13, 1 << 14, 1 << 14
IS_DATA, IS_EXACT = 1 << 13, 1 << 14
# Features
HOST, RELEASE, ARCH, CPU_COUNTS, CPUID, EVENT_NAMES, PMU_NAMES, AUXTRACE_INDEX = 3, 4, 6, 7, 9, 12, 16, 18

MAGIC, HEADER_SIZE = int.from_bytes(b"PERFILE2", "little"), 104
ENCODINGS = {"cycles": (0, 0), "instructions": (0, 1), "cache-misses": (0, 3), "branch-misses": (0, 5),
             "cpu-clock": (1, 0), "page-faults": (1, 2), "context-switches": (1, 3), "dummy": (1, 9),
             "offcpu-time": (1, 10)}

Text = str | bytes | Path


@dataclass
class Event:
    name: str
    fields: int
    flags: Sequence[int] = ()
    ids: Sequence[int] = ()
    period: int = 1000
    encoding: tuple[int, int] | None = None  # type and config, if the name does not tell them
    read_format: int = 0
    branch_type: int = 0
    registers: int = 0
    copy_size: int = 0
    clock: int = 0
    aux_size: int = 0


class SampleId(NamedTuple):
    """Who and when a record is about."""

    pid: int
    tid: int
    time: int = 0
    cpu: int = 0
    id: int = 0


def padded(data: bytes, unit: int = 8) -> bytes:
    return data + bytes(-len(data) % unit)


def terminated(text: Text) -> bytes:
    return padded((text if isinstance(text, bytes) else str(text).encode()) + b"\0")


class Writer:
    """Each kind of record has a method that returns its bytes. `features` holds a text or the bytes of each."""

    def __init__(self, events: Sequence[Event], features: Mapping[int, str | bytes] = {}, order: str = "<",
                 attr_size: int = 128) -> None:
        self.events, self.order, self.attr_size = events, order, attr_size
        self.features = {number: self.string(content) if isinstance(content, str) else content
                         for number, content in features.items()}
        self._sample_heads = [_sample_head(order, event.fields) for event in events]

    def pack(self, layout: str, *values: Any) -> bytes:
        return struct.pack(self.order + layout, *values)

    def words(self, values: Sequence[int]) -> bytes:
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text: str) -> bytes:
        return self.pack("I", len(terminated(text))) + terminated(text)

    def record(self, kind: int, body: bytes = b"", misc: int = 0) -> bytes:
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    # Samples

    def sample(self, event: int, id: int, ip: int, pid: int, tid: int, time: int, cpu: int, period: int,
               tail: bytes = b"", misc: int = USER, address: int = 0) -> bytes:
        """Leaves out the fields that the event does not have."""
        head, chosen = self._sample_heads[event]
        size = head.size + len(tail)
        return head.pack(*chosen((SAMPLE, misc, size, id, ip, pid, tid, time, address, cpu, period))) + tail

    def sample_tail(self, event: int, chain: Sequence[int] = (), totals: Sequence[tuple[int, int]] = (),
                    times: Sequence[int] = (0, 0), branches: Sequence[Sequence[int]] = (),
                    registers: Sequence[int] = (), copy: bytes = b"", aux: bytes = b"", raw: bytes = b"",
                    weight: int = 0, source: int = 0) -> bytes:
        """The fields of varying size, which many samples can share. `totals` has each counter's value and id."""
        fields, tail = self.events[event].fields, b""
        if fields & READ:
            tail += self.words([len(totals), *times, *itertools.chain(*totals)])
        if fields & CALLCHAIN:
            tail += self.words([len(chain), *chain])
        if fields & RAW:
            raw += bytes(-(len(raw) + 4) % 8)
            tail += self.pack("I", len(raw)) + raw
        if fields & BRANCH_STACK:
            tail += self.words([len(branches), *(word for branch in branches for word in (*branch, 0)[:3])])
        if fields & REGS_USER:
            tail += self.words([2, *registers])  # 2 is the 64-bit ABI
        if fields & STACK_USER:
            tail += self.words([len(copy)]) + copy + self.words([len(copy)])
        if fields & (WEIGHT | WEIGHT_STRUCT):
            tail += self.words([weight])
        if fields & DATA_SRC:
            tail += self.words([source])
        if fields & AUX_DATA:
            tail += self.words([len(aux)]) + aux
        return tail

    # The kernel's other records

    def side_band(self, who: SampleId, kind: int, body: bytes, misc: int = 0) -> bytes:
        fields = self.events[0].fields if SAMPLE_ID_ALL in self.events[0].flags else 0
        parts = [(TID, self.pack("ii", who.pid, who.tid)), (TIME, self.pack("Q", who.time)),
                 (CPU, self.pack("I4x", who.cpu)), (IDENTIFIER, self.pack("Q", who.id))]
        return self.record(kind, padded(body) + b"".join(part for field, part in parts if fields & field), misc)

    def comm(self, who: SampleId, name: Text, is_exec: bool = False) -> bytes:
        return self.side_band(who, COMM, self.pack("ii", who.pid, who.tid) + terminated(name), IS_EXEC * is_exec)

    def mmap(self, who: SampleId, path: Text, start: int, size: int, offset: int = 0) -> bytes:
        """The kernel's own code has the pid -1."""
        body = self.pack("iiQQQ", who.pid, who.tid, start, size, offset) + terminated(path)
        return self.side_band(who, MMAP, body, KERNEL if who.pid == -1 else USER)

    def mmap2(self, who: SampleId, path: Text, start: int, size: int, offset: int = 0, build_id: bytes = b"",
              inode: int = 0, protection: int = PROT_READ | PROT_EXEC,
              flags: int = MAP_PRIVATE) -> bytes:
        identity = self.pack("B3x20s", len(build_id), build_id) if build_id else self.words([0, inode, 0])
        body = (self.pack("iiQQQ", who.pid, who.tid, start, size, offset) + identity
                + self.pack("II", protection, flags) + terminated(path))
        misc = HAS_BUILD_ID * bool(build_id) | IS_DATA * (not protection & PROT_EXEC)
        return self.side_band(who, MMAP2, body, (KERNEL if who.pid == -1 else USER) | misc)

    def task(self, who: SampleId, kind: int, parent: int) -> bytes:
        """A FORK or an EXIT."""
        return self.side_band(who, kind, self.pack("iiiiQ", who.pid, parent, who.tid, parent, who.time))

    def lost(self, who: SampleId, count: int) -> bytes:
        return self.side_band(who, LOST, self.words([who.id, count]))

    def switch(self, who: SampleId, is_out: bool = False, is_preempted: bool = False) -> bytes:
        return self.side_band(who, SWITCH, b"", IS_SWITCH_OUT * is_out | IS_PREEMPTED * is_preempted)

    def switch_cpu_wide(self, who: SampleId, other_pid: int, other_tid: int, is_out: bool = False) -> bytes:
        return self.side_band(who, SWITCH_CPU_WIDE, self.pack("ii", other_pid, other_tid), IS_SWITCH_OUT * is_out)

    def bpf_symbol(self, who: SampleId, name: str, start: int, size: int) -> bytes:
        return self.side_band(who, KSYMBOL, self.pack("QIHH", start, size, 1, 0) + terminated(name))

    def text_poke(self, who: SampleId, address: int, old: bytes, new: bytes) -> bytes:
        return self.side_band(who, TEXT_POKE, self.pack("QHH", address, len(old), len(new)) + old + new, KERNEL)

    def itrace_start(self, who: SampleId) -> bytes:
        return self.side_band(who, ITRACE_START, self.pack("ii", who.pid, who.tid))

    def aux(self, who: SampleId, offset: int, size: int, is_truncated: bool = False) -> bytes:
        return self.side_band(who, AUX, self.words([offset, size, is_truncated]))

    # perf's own records

    def time_conv(self, shift: int, multiplier: int, zero: int) -> bytes:
        return self.record(TIME_CONV, self.pack("5QBB6x", shift, multiplier, zero, 0, 0, 1, 0))

    def id_index(self, places: Sequence[tuple[int, int]]) -> bytes:
        """`places` has the CPU and thread of each buffer, in the order of every event's ids."""
        entries = [self.pack("QQqq", id, buffer, *places[buffer])
                   for event in self.events for buffer, id in enumerate(event.ids)]
        return self.record(ID_INDEX, self.words([len(entries)]) + b"".join(entries))

    def auxtrace_info(self, kind: int, values: Sequence[int]) -> bytes:
        return self.record(AUXTRACE_INFO, self.pack("I4x", kind) + self.words(values))

    def auxtrace(self, trace: bytes, offset: int, reference: int, buffer: int, cpu: int, tid: int) -> bytes:
        trace = padded(trace)
        return self.record(AUXTRACE, self.pack("QQQIii4x", len(trace), offset, reference, buffer, tid, cpu)) + trace

    # Files

    def attr(self, event: Event) -> bytes:
        kind, config = event.encoding or ENCODINGS[event.name.split(":")[0]]
        # Bit fields are filled from the low end on a little-endian machine, and from the high end on a big-endian one.
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in set(event.flags))
        return self.pack("II5Q24xQQIi16xI12x", kind, self.attr_size, config, event.period, event.fields,
                         event.read_format, flags, event.branch_type, event.registers, event.copy_size, event.clock,
                         event.aux_size)[:self.attr_size]

    def name_events(self) -> None:
        """Without this feature, a reader names each event after its encoding."""
        self.features[EVENT_NAMES] = self.pack("II", len(self.events), self.attr_size) + b"".join(
            self.attr(event) + self.pack("I", len(event.ids)) + self.string(event.name) + self.words(event.ids)
            for event in self.events)

    def write(self, file: BinaryIO, records: Iterable[bytes]) -> None:
        """The form that perf writes to a file. If it has the feature AUXTRACE_INDEX, that is filled in."""
        file.write(bytes(HEADER_SIZE))
        attrs, features = [], dict(sorted(self.features.items()))
        for event in self.events:
            attrs.append(self.attr(event) + self.words([file.tell() if event.ids else 0, 8 * len(event.ids)]))
            file.write(self.words(event.ids))
        attrs_at = file.tell()
        file.writelines(attrs)
        data_at = file.tell()
        if AUXTRACE_INDEX in features:
            features[AUXTRACE_INDEX] = self._write_indexed(file, records)
        else:
            file.writelines(records)
        data_end = file.tell()
        starts = itertools.accumulate(map(len, features.values()), initial=data_end + 16 * len(features))
        file.writelines(self.words([at, len(content)]) for at, content in zip(starts, features.values()))
        file.writelines(features.values())
        file.seek(0)
        file.write(self.words([MAGIC, HEADER_SIZE, self.attr_size + 16, attrs_at, data_at - attrs_at, data_at,
                               data_end - data_at, 0, 0, sum(1 << number for number in features)]))

    def _write_indexed(self, file: BinaryIO, records: Iterable[bytes]) -> bytes:
        index = []
        for record in records:
            kind, _, size = struct.unpack_from(self.order + "IHH", record)
            if kind == AUXTRACE:
                index += [file.tell(), size]
            file.write(record)
        return self.words([len(index) // 2, *index])

    def save(self, path: Path, records: Iterable[bytes]) -> Path:
        with open(path, "wb") as file:
            self.write(file, records)
        return path

    def pipe_header(self) -> bytes:
        """What comes before the records in the form that perf writes to a pipe."""
        return b"".join([self.words([MAGIC, 16]),
                         *(self.record(ATTR, self.attr(event) + self.words(event.ids)) for event in self.events),
                         *(self.record(FEATURE, self.words([number]) + content)
                           for number, content in self.features.items())])


@functools.cache
def _sample_head(order: str, fields: int) -> tuple[struct.Struct, Callable[[tuple[int, ...]], tuple[int, ...]]]:
    """The layout of a sample up to its period, and what picks its values from those of every field."""
    every = [(IDENTIFIER, "Q"), (IP, "Q"), (TID, "i"), (TID, "i"), (TIME, "Q"), (ADDR, "Q"), (CPU, "I4x"),
             (PERIOD, "Q")]
    present = {place: layout for place, (field, layout) in enumerate(every, 3) if fields & field}
    return struct.Struct(order + "IHH" + "".join(present.values())), operator.itemgetter(0, 1, 2, *present)


class Recording:
    """Records are kept in the order they are added. Event N has the ids 100 * (N + 1) + CPU."""

    CODE = 0x10000

    def __init__(self, *events: str, fields: int = USUAL, flags: Sequence[int] = (), order: str = "<",
                 arch: str = "x86_64", **attr: Any) -> None:
        self.writer = Writer([Event(name, fields, (SAMPLE_ID_ALL, *flags), range(100 * number, 100 * number + 4),
                                    read_format=GROUP_WITH_TIMES, **attr) for number, name in enumerate(events, 1)],
                             {HOST: "elsewhere", ARCH: arch}, order)
        self.writer.name_events()
        self.pack, self.words = self.writer.pack, self.writer.words
        self.records: list[bytes] = []
        self.functions: dict[str, int] = {}

    def add(self, kind: int, body: bytes, misc: int = USER) -> None:
        self.records.append(self.writer.record(kind, body, misc))

    def name(self, text: Text, pid: int = 7, tid: int | None = None, time: int = 0, is_exec: bool = False) -> None:
        self.records.append(self.writer.comm(SampleId(pid, tid or pid, time, id=100), text, is_exec))

    def map(self, path: Text, start: int, size: int, offset: int = 0, pid: int = 7, time: int = 0) -> None:
        self.records.append(self.writer.mmap(SampleId(pid, pid, time, id=100), path, start, size, offset))

    def fork(self, pid: int, parent: int, time: int, tid: int | None = None) -> None:
        self.records.append(self.writer.task(SampleId(pid, tid or pid, time, id=100), FORK, parent))

    def address(self, function: str) -> int:
        """Each function is a mapping of its own, so that a frame is named [function] with no binary at hand."""
        if function not in self.functions:
            self.functions[function] = self.CODE * (len(self.functions) + 1)
            self.map(f"/absent/{function}", self.functions[function], self.CODE)
        return self.functions[function] + 16

    def sample(self, stack: str | Iterable[int], event: int = 0, period: int = 1000, time: int = 1, pid: int = 7,
               tid: int | None = None, cpu: int = 0, totals: Sequence[int] | None = None, kernel: Sequence[int] = (),
               copy: bytes = b"", **tail: Any) -> None:
        """`stack` is "outer;inner", or addresses from the newest on."""
        user = [self.address(name) for name in stack.split(";")][::-1] if isinstance(stack, str) else list(stack)
        chain = [*([KERNEL_CONTEXT, *kernel] if kernel else []), *([] if copy else [USER_CONTEXT, *user])]
        counters = [(total, 100 * number + cpu) for number, total in enumerate(totals or (), 1)]
        self.records.append(self.writer.sample(
            event, 100 * (event + 1) + cpu, [*kernel, *user][0], pid, tid or pid, time, cpu, period,
            self.writer.sample_tail(event, chain, counters, copy=copy, **tail), KERNEL if kernel else USER))

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        self.writer.write(file, self.records)
        return file.getvalue()

    def save(self, path: Path) -> Path:
        return self.writer.save(path, self.records)


def unfinish(path: Path) -> None:
    """Makes a file what a killed recorder leaves: no size of the records, no features, and no bits for them."""
    content = bytearray(path.read_bytes())
    start, size = struct.unpack_from("<QQ", content, 40)
    content[48:56], content[72:104] = bytes(8), bytes(32)
    path.write_bytes(content[:start + size])


def compress(path: Path) -> None:
    """Wraps each of the kernel's records in a compressed one, as a zstd frame of one raw block. Drops the features."""
    content = path.read_bytes()
    at, size = struct.unpack_from("<QQ", content, 40)
    head, end, records = content[:at], at + size, b""
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", content, at)
        size += struct.unpack_from("<Q", content, at + 8)[0] if kind == AUXTRACE else 0  # a trace follows
        if kind < ATTR:
            records += struct.pack("<IHHIH", COMPRESSED, 0, 17 + size, 0xFD2FB528, 0x5000)
            records += (size << 3 | 1).to_bytes(3, "little")
        records += content[at:at + size]
        at += size
    path.write_bytes(head[:48] + struct.pack("<Q", len(records)) + head[56:] + records)
