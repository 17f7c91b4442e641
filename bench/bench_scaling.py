"""Ten times the samples, threads, mappings or depth, on generated recordings."""

import random
from collections.abc import Iterator
from pathlib import Path

from harness import STACKMETER, Row, cached, measure
from perf_data import CALLCHAIN, IP, PERIOD, SAMPLE_ID_ALL, TID, TIME, Event, SampleId, Writer

BASE = {"samples": 100_000, "threads": 1_000, "mappings": 10_000, "depth": 12}


def generate(path: Path, samples: int, threads: int, mappings: int, depth: int) -> None:
    """A pipe-mode recording of 2,000 distinct stacks. Code keeps being mapped while it runs."""
    chance = random.Random(1)
    stacks = [[0x10010 + 0x1000 * chance.randrange(200) for _ in range(depth)] for _ in range(2000)]
    writer = Writer([Event("cycles", IP | TID | TIME | CALLCHAIN | PERIOD, [SAMPLE_ID_ALL])], attr_size=64)
    chains = [writer.sample_tail(0, stack) for stack in stacks]
    with open(path, "wb") as file:
        file.write(writer.pipe_header())
        for tid in range(1, threads + 1):
            file.write(writer.comm(SampleId(1, tid), "worker"))
        for i in range(mappings):
            file.write(writer.mmap(SampleId(1, 1, (i >= 200) * i * samples // mappings), f"/absent/{i % 200}",
                                   0x10000 + 0x1000 * i, 0x1000))
        for time in range(1, samples + 1):
            which = chance.randrange(len(stacks))
            tid = 1 + (which * 7 + time // 50_000) % threads
            file.write(writer.sample(0, 0, stacks[which][0], 1, tid, time, 0, 1000, chains[which]))


def recording(sizes: dict[str, int]) -> Path:
    return cached("scaling-" + "-".join(map(str, sizes.values())), lambda path: generate(path, **sizes))


def rows() -> Iterator[Row]:
    base = measure([STACKMETER, "report", recording(BASE)], runs=5)
    for name, size in BASE.items():
        cost = measure([STACKMETER, "report", recording({**BASE, name: 10 * size})], runs=5)
        ratio = cost.seconds / base.seconds
        yield Row(f"Ten times the {name} ({10 * size:,})", f"{cost.seconds:.3f} s, {cost.peak_mb:.0f} MB",
                  f"itself {base.seconds:.3f} s, {base.peak_mb:.0f} MB", f"{ratio:.1f}x", "at most 11x", ratio <= 11)
