"""Intel PT packets, as in chapter 33 of volume 3 of Intel's Software Developer's Manual."""

import collections
import struct

FIRST_TSC, TICKS_PER_CRYSTAL, MTC_PERIOD, BUS_RATIO = 1 << 32, 100, 3, 24  # a 2.4 GHz TSC and a 24 MHz crystal
TIP, PGE, PGD, FUP = 0x0D, 0x11, 0x01, 0x1D


def pack(layout, *values):
    return struct.pack("<" + layout, *values)


class Encoder:
    """One buffer, with its own clock."""

    def __init__(self, options):
        self.options = options
        self.data, self.cuts, self.losses, self.tsc_packets = bytearray(), [0], [], []
        self.tsc = self.cycles_told = FIRST_TSC
        self.outcomes, self.last_ip, self.last_psb, self.reported = 1, 0, 0, 0
        self.returns = collections.deque(maxlen=64)
        self.bits, self.in_transaction = 64, False

    def flush(self):
        if self.outcomes >= 128:
            self.data += b"\x02\xa3" + pack("Q", self.outcomes)[:6]
        elif self.outcomes > 1:
            self.data.append(self.outcomes << 1)
        self.outcomes = 1

    def put(self, packet):
        self.flush()
        if len(self.data) - self.cuts[-1] >= self.options.chunk:
            self.cuts.append(len(self.data))
        self.data += packet

    def cycles(self):
        """Cycle-accurate mode puts a CYC before each packet of a branch or of time."""
        count, self.cycles_told = self.tsc - self.cycles_told, self.tsc
        if self.options.cyc and count:
            packet, count = bytearray([count << 3 & 255 | (count > 31) << 2 | 3]), count >> 5
            while count:
                packet.append(count << 1 & 255 | (count > 127))
                count >>= 7
            self.put(packet)

    def outcome(self, taken):
        if self.outcomes == 1:
            self.cycles()
        self.outcomes = self.outcomes << 1 | taken
        if self.outcomes >> (47 if self.options.long_tnt else 6):
            self.flush()

    def address(self, opcode, ip):
        self.cycles()
        words = 0 if not ip else 1 if ip >> 16 == self.last_ip >> 16 else 2 if ip >> 32 == self.last_ip >> 32 else 3
        self.put(bytes([opcode | words << 5]) + pack("Q", ip)[:2 * words])
        self.last_ip = ip or self.last_ip

    def mode(self, bits, always=False):
        if always or bits != self.bits:
            self.put(bytes([0x99, 1 if bits == 64 else 2]))
        self.bits = bits

    def transaction(self, ip, inside, aborted=False):
        self.in_transaction = inside
        self.put(bytes([0x99, 0x20 | inside | aborted << 1]))
        self.address(FUP, ip)

    def tick(self, ticks):
        period, end = TICKS_PER_CRYSTAL << MTC_PERIOD, self.tsc + ticks
        for count in range(self.tsc // period + 1, end // period + 1) if self.options.timed else ():
            self.tsc = count * period
            self.cycles()
            self.put(bytes([0x59, count & 255]))
        self.tsc = end

    def sync(self, ip=0):
        """PSB, TSC, TMA, CBR, PIP, MODE, a FUP while tracing is on, and PSBEND."""
        self.put(b"\x02\x82" * 8)
        if self.options.timed:
            self.tsc_packets.append((len(self.data) + 1, self.tsc))
            self.data += b"\x19" + pack("Q", self.tsc)[:7]
            self.data += b"\x02\x73" + pack("HxH", self.tsc // TICKS_PER_CRYSTAL & 0xFFFF, self.tsc % TICKS_PER_CRYSTAL)
        self.data += bytes([2, 3, BUS_RATIO, 0])
        if self.options.kernel:
            self.data += b"\x02\x43" + pack("Q", 0x1234500)[:6]
        if self.options.transactions:
            self.data += bytes([0x99, 0x20 | self.in_transaction])
        self.mode(self.bits, always=True)
        self.last_ip, self.last_psb, self.cycles_told = 0, len(self.data), self.tsc
        self.returns.clear()
        if ip:
            self.address(FUP, ip)
        self.put(b"\x02\x23")
