"""Writes and reads .mm_profdata by the format's description, sharing no code with the product."""

import json
import struct
from collections import Counter, defaultdict

INSTANT, INTEGER = 2**48 - 1, 2**48 - 2
METADATA, FIRST_STRING = 100_000_001, 100_000_003
MAGICS = b"MMES", b"MMSD", b"MMSI"
UNITS = {"wall-time": "ns", "instructions:u": "instructions"}


class Writer:
    def __init__(self, counter="wall-time", unit=None, version=9, pid=7, start_time=10**18, cmd="rustc a.rs "):
        self.version, self.id = version, "Q" if version == 9 else "I"
        self.streams = [bytearray(magic + struct.pack("<I", version)) for magic in MAGICS]
        self.known = {}
        units = [[unit or UNITS.get(counter, "count"), 1]]
        self.map(METADATA, self.string(json.dumps({"start_time": start_time, "process_id": pid, "cmd": cmd,
                                                   "counter": {"name": counter, "units": units}})))

    def next_id(self):
        return FIRST_STRING + len(self.streams[1])

    def string(self, *parts):
        """A string made of texts and of references to ids."""
        if parts not in self.known:
            self.known[parts] = self.next_id()
            for part in parts:
                self.streams[1] += part.encode() if isinstance(part, str) else struct.pack(f"<B{self.id}", 0xFE, part)
            self.streams[1].append(0xFF)
        return self.known[parts]

    def map(self, virtual, string):
        self.streams[2] += struct.pack(f"<2{self.id}", virtual, string - FIRST_STRING)

    def event(self, label, first, second, kind="Query", thread=1):
        label = self.string(label) if isinstance(label, str) else label
        self.streams[0] += struct.pack(f"<2{self.id}4I", self.string(kind), label, thread, first % 2**32,
                                       second % 2**32, first >> 32 << 16 | second >> 32)
        return self

    def save(self, path, page=262144):
        """The streams take turns, a page at a time."""
        with open(path, "wb") as file:
            file.write(b"MMPD" + struct.pack("<I", self.version))
            for at in range(0, max(map(len, self.streams)), page):
                for tag, stream in enumerate(self.streams):
                    if part := stream[at:at + page]:
                        file.write(struct.pack("<BI", tag, len(part)) + part)
        return path


def read(path):
    """The metadata and the (kind, label, thread, first, second) of a version 9 file, as strictly as measureme."""
    data, at, streams = path.read_bytes(), 8, [bytearray() for _ in MAGICS]
    assert data[:8] == b"MMPD\x09\0\0\0"
    while at < len(data):
        tag, length = struct.unpack_from("<BI", data, at)
        assert 0 < length <= 262144 and at + 5 + length <= len(data)
        streams[tag] += data[at + 5:at + 5 + length]
        at += 5 + length
    assert [stream[:8] for stream in streams] == [magic + data[4:8] for magic in MAGICS]
    index = dict(struct.iter_unpack("<QQ", streams[2][8:]))

    def text(id):
        start = id - FIRST_STRING if id >= FIRST_STRING else index[id]
        return streams[1][start:streams[1].index(0xFF, start)].decode()

    return json.loads(text(METADATA)), [
        (text(kind), text(label), thread, first + (high >> 16 << 32), second + ((high & 0xFFFF) << 32))
        for kind, label, thread, first, second, high in struct.iter_unpack("<QQ4I", streams[0][8:])]


def self_values(events):
    """Self by label, nesting by values alone, as measureme's `summarize` does."""
    values, stacks = Counter(), defaultdict(list)
    for _, label, thread, start, end in reversed(events):
        if end < INTEGER:
            stack, label = stacks[thread], label.split("\x1e")[0]
            while stack and not (stack[-1][1] <= start and end <= stack[-1][2]):
                stack.pop()
            if stack:
                values[stack[-1][0]] -= end - start
            values[label] += end - start
            stack.append((label, start, end))
    return dict(values)
