"""Ten times the samples, threads, mappings or depth, on generated recordings."""

import random
import struct
from collections.abc import Iterator
from pathlib import Path

from harness import STACKMETER, Row, cached, measure

BASE = {"samples": 100_000, "threads": 1_000, "mappings": 10_000, "depth": 12}
FIELDS = 0x127  # ip, tid, time, call chain, period
SAMPLE_ID_ALL = 1 << 18


def record(kind: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body


def generate(path: Path, samples: int, threads: int, mappings: int, depth: int) -> None:
    """A pipe-mode recording of 2,000 distinct stacks. Code keeps being mapped while it runs."""
    chance = random.Random(1)
    stacks = [[0x10010 + 0x1000 * chance.randrange(200) for _ in range(depth)] for _ in range(2000)]
    chains = [struct.pack(f"<{depth + 1}Q", depth, *stack) for stack in stacks]
    attr = struct.pack("<IIQQQQQ", 0, 64, 0, 1000, FIELDS, 0, SAMPLE_ID_ALL).ljust(64, b"\0")
    with open(path, "wb") as file:
        file.write(b"PERFILE2" + struct.pack("<Q", 16) + record(64, attr))
        for tid in range(1, threads + 1):
            file.write(record(3, struct.pack("<ii8siiQ", 1, tid, b"worker", 1, tid, 0)))
        for i in range(mappings):
            file.write(record(1, struct.pack("<iiQQQ16siiQ", 1, 1, 0x10000 + 0x1000 * i, 0x1000, 0,
                                             b"/absent/%d" % (i % 200), 1, 1, (i >= 200) * i * samples // mappings)))
        for time in range(1, samples + 1):
            which = chance.randrange(len(stacks))
            head = struct.pack("<QiiQQ", stacks[which][0], 1, 1 + (which * 7 + time // 50_000) % threads, time, 1000)
            file.write(record(9, head + chains[which]))


def recording(sizes: dict[str, int]) -> Path:
    return cached("scaling-" + "-".join(map(str, sizes.values())), lambda path: generate(path, **sizes))


def rows() -> Iterator[Row]:
    base = measure([STACKMETER, "report", recording(BASE)], runs=5)
    for name, size in BASE.items():
        cost = measure([STACKMETER, "report", recording({**BASE, name: 10 * size})], runs=5)
        ratio = cost.seconds / base.seconds
        yield Row(f"Ten times the {name} ({10 * size:,})", f"{cost.seconds:.3f} s, {cost.peak_mb:.0f} MB",
                  f"itself {base.seconds:.3f} s, {base.peak_mb:.0f} MB", f"{ratio:.1f}x", "at most 11x", ratio <= 11)
