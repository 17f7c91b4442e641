"""Writes perf.data files, from the layout in perf_event_open(2) and perf's format document."""

import struct

IP, TID, TIME, READ, CALLCHAIN, CPU, PERIOD, BRANCH_STACK, REGS_USER, STACK_USER, IDENTIFIER = (
    1 << bit for bit in (0, 1, 2, 4, 5, 7, 8, 11, 12, 13, 16))
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN
KERNEL_CONTEXT, USER_CONTEXT = 2**64 - 128, 2**64 - 512
ENCODINGS = {"cycles": (0, 0), "instructions": (0, 1), "cache-misses": (0, 3), "cpu-clock": (1, 0),
             "page-faults": (1, 2)}
INHERIT, EXCLUDE_KERNEL, FREQ, SAMPLE_ID_ALL, WRITE_BACKWARD = 1, 5, 10, 18, 27
GROUP_WITH_TIMES = 15
CODE = 0x10000


class Recording:
    """Records are kept in the order they are added. Event N has the ids 100 * (N + 1) + CPU."""

    def __init__(self, *events, fields=USUAL, flags=(), order="<", arch="x86_64", branch_type=0, registers=0,
                 copy_size=0):
        self.events, self.fields, self.order, self.arch = events, fields, order, arch
        self.flags, self.branch_type, self.registers = (SAMPLE_ID_ALL, *flags), branch_type, registers
        self.copy_size, self.records, self.functions = copy_size, [], {}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def add(self, kind, body, misc=2):
        self.records.append(self.pack("IHH", kind, misc, 8 + len(body)) + body)

    def side_band(self, kind, body, time, pid, misc=2):
        self.add(kind, body + self.pack("iiQIIQ", pid, pid, time, 0, 0, 100), misc)

    @staticmethod
    def padded(text):
        raw = text if isinstance(text, bytes) else str(text).encode()
        return raw + bytes(8 - len(raw) % 8)

    def name(self, text, pid=7, tid=None, time=0, is_exec=False):
        self.side_band(3, self.pack("ii", pid, tid or pid) + self.padded(text), time, pid, 2 | is_exec << 13)

    def map(self, path, start, size, offset=0, pid=7, time=0):
        self.side_band(1, self.pack("iiQQQ", pid, pid, start, size, offset) + self.padded(path), time, pid,
                       1 if pid == -1 else 2)

    def fork(self, pid, parent, time, tid=None):
        self.side_band(7, self.pack("iiiiQ", pid, parent, tid or pid, parent, time), time, pid)

    def address(self, function):
        """Each function is a mapping of its own, so that a frame is named [function] with no binary at hand."""
        if function not in self.functions:
            self.functions[function] = CODE * (len(self.functions) + 1)
            self.map(f"/absent/{function}", self.functions[function], CODE)
        return self.functions[function] + 16

    def sample(self, stack, event=0, period=1000, time=1, pid=7, tid=None, cpu=0, totals=None, times=(0, 0),
               branches=(), registers=(), copy=b"", kernel=()):
        """`stack` is "outer;inner", or addresses from the newest on."""
        chain = [self.address(name) for name in stack.split(";")][::-1] if isinstance(stack, str) else list(stack)
        body = self.pack("QQiiQII", 100 * (event + 1) + cpu, [*kernel, *chain][0], pid, tid or pid, time, cpu, 0)
        if self.fields & PERIOD:
            body += self.words([period])
        if self.fields & READ:
            body += self.words([len(totals), *times])
            body += b"".join(self.words([total, 100 * (i + 1) + cpu]) for i, total in enumerate(totals))
        if self.fields & CALLCHAIN:
            chain = [*([KERNEL_CONTEXT, *kernel] if kernel else []), *([] if copy else [USER_CONTEXT, *chain])]
            body += self.words([len(chain), *chain])
        if self.fields & BRANCH_STACK:
            body += self.words([len(branches), *(word for branch in branches for word in (*branch, 0))])
        if self.fields & REGS_USER:
            body += self.words([2, *registers])
        if self.fields & STACK_USER:
            body += self.words([len(copy)]) + copy + self.words([len(copy)])
        self.add(9, body, 1 if kernel else 2)

    def attr(self, name):
        kind, config = ENCODINGS[name.split(":")[0]]
        # Bit fields are filled from the low end on a little-endian machine, and from the high end on a big-endian one.
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in self.flags)
        return self.pack("IIQQQQQIIQQQQI", kind, 128, config, 1000, self.fields, GROUP_WITH_TIMES, flags, 0, 0, 0, 0,
                         self.branch_type, self.registers, self.copy_size).ljust(128, b"\0")

    def string(self, text):
        return self.pack("I", len(self.padded(text))) + self.padded(text)

    def to_bytes(self):
        ids = [self.words([100 * (i + 1) + cpu for cpu in range(4)]) for i in range(len(self.events))]
        table = b"".join(self.attr(name) + self.words([104 + 32 * i, 32]) for i, name in enumerate(self.events))
        data, table_at = b"".join(self.records), 104 + 32 * len(ids)
        names = self.pack("II", len(ids), 128) + b"".join(
            self.attr(name) + self.pack("I", 4) + self.string(name) + own for name, own in zip(self.events, ids))
        features = {3: self.string("elsewhere"), 6: self.string(self.arch), 12: names}
        at, index = table_at + len(table) + len(data) + 16 * len(features), b""
        for content in features.values():
            index += self.words([at, len(content)])
            at += len(content)
        header = self.words([0x32454c4946524550, 104, 144, table_at, len(table), table_at + len(table), len(data), 0, 0,
                             sum(1 << bit for bit in features), 0, 0, 0])
        return header + b"".join(ids) + table + data + index + b"".join(features.values())

    def save(self, path):
        path.write_bytes(self.to_bytes())
        return path


def unfinish(path):
    """Makes a file what a killed recorder leaves: no size of the records, no features, and no bits for them."""
    content = bytearray(path.read_bytes())
    start, size = struct.unpack_from("<QQ", content, 40)
    content[48:56], content[72:104] = bytes(8), bytes(32)
    path.write_bytes(content[:start + size])


def compress(path):
    """Wraps each of the kernel's records in a compressed one, as a zstd frame of one raw block. Drops the features."""
    content = path.read_bytes()
    at, size = struct.unpack_from("<QQ", content, 40)
    head, end, records = content[:at], at + size, b""
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", content, at)
        size += struct.unpack_from("<Q", content, at + 8)[0] if kind == 71 else 0  # a trace follows
        if kind < 64:
            records += struct.pack("<IHHIH", 81, 0, 17 + size, 0xFD2FB528, 0x5000)
            records += (size << 3 | 1).to_bytes(3, "little")
        records += content[at:at + size]
        at += size
    path.write_bytes(head[:48] + struct.pack("<Q", len(records)) + head[56:] + records)
