"""A million memory samples, beside perf mem and perf c2c."""

import random
import shutil
from collections.abc import Iterator
from pathlib import Path

import memory_data as m
import perf_data as p
from harness import STACKMETER, Row, cached, faster, measure

SAMPLES, THREADS, HEAP = 1_000_000, 8, 0x7f0000000000
BATCH, NUMA_NODES = 1000, 14  # the samples that a recorder takes from one buffer at a time, and a feature


def generate(path: Path, function_count: int, heap_size: int) -> None:
    """Eight threads in functions of our own command, with a fifth of the samples on 40 contended lines. Without
    stacks, as perf mem records by default."""
    binary = Path(shutil.copy(STACKMETER, path.with_suffix("")))
    accesses, dice = m.Accesses(binary, fields=m.FIELDS & ~p.CALLCHAIN), random.Random(1)
    writer = accesses.writer
    writer.features |= {p.CPU_COUNTS: writer.pack("II", 4, 4),
                        NUMA_NODES: writer.pack("IIQQ", 1, 0, 1 << 20, 1 << 20) + writer.string("0-3")}
    accesses.map("//anon", HEAP, heap_size)
    names = sorted(name for name in accesses.at if name.startswith("sm_") and "writer" not in name)
    functions = dice.sample(names, function_count)
    for step in range(SAMPLES):
        if step % (BATCH * THREADS) == 0:
            accesses.records.append(writer.record(p.ROUND))
        thread, function = step // BATCH % THREADS, functions[int(dice.random()**3 * len(functions))]
        if dice.random() < 0.2:
            address, source = HEAP + 64 * dice.randrange(40) + 8 * thread, m.CONTENDED_LOAD
        else:
            address = HEAP + 8 * dice.randrange(heap_size // 8)
            source = m.LOAD | m.NO_SNOOP | dice.choice([m.LFB, m.L2, m.L3, m.DRAM])
        is_store = dice.random() < 0.25
        accesses.add(function, address, m.PLAIN_STORE if is_store else source,
                     0 if is_store else dice.randrange(30, 400), thread)
    accesses.save(path)


def beside_perf(spread: str, path: Path) -> Iterator[Row]:
    for view, tool in ("data", "mem"), ("level", "mem"), ("cacheline", "c2c"):
        ours = measure([STACKMETER, "report", "--by", view, path], runs=5)
        theirs = measure(["perf", tool, "report", "-i", path, "--stdio", *["-s", "mem"] * (view == "level")], runs=1)
        work, name = f"a million memory samples {spread}, by {view}", f"perf {tool}" + " -s mem" * (view == "level")
        yield faster(work, ours, name, theirs, 10)
        yield Row(f"{work}: memory", f"{ours.peak_mb:.0f} MB", f"{name} {theirs.peak_mb:.0f} MB",
                  f"{ours.peak_mb / theirs.peak_mb:.2f}x", "under 1x", ours.peak_mb < theirs.peak_mb)


def rows() -> Iterator[Row]:
    yield from beside_perf("on 16 MB", cached("memory-wide.data", lambda path: generate(path, 300, 16 << 20)))
    yield from beside_perf("on 4 KB", cached("memory-narrow.data", lambda path: generate(path, 6, 4096)))
