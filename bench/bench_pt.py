"""Decoding 100 MB of generated Intel PT, beside perf."""

import platform
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, STACKMETER, Cost, Row, cached, faster, measure

MEGABYTES = 100


def recording(megabytes: int, buffers: int) -> list[str | Path]:
    """The options that read a recording of so much trace."""
    def make(folder: Path) -> None:
        subprocess.run([sys.executable, "-m", "ptgen", folder, f"--megabytes={megabytes}", f"--cpus={buffers}"],
                       cwd=ROOT / "tests", check=True)

    folder = cached(f"pt-{megabytes}mb-{buffers}", make)
    return ["-i", folder / "perf.data", "--symfs", folder]


def ours(letters: str, source: list[str | Path], runs: int = 2) -> Cost:
    return measure([STACKMETER, "script", f"--itrace={letters}", *source], runs)


def perf(letters: str, source: list[str | Path], fields: str) -> Cost:
    return measure(["perf", "script", f"--itrace={letters}", "-F", fields, *source], runs=1)


def rows() -> Iterator[Row]:
    if platform.machine() != "x86_64":
        print("skipped: libipt is for x86-64", file=sys.stderr)
        return
    for buffers, target in ((1, 1.0), (4, 1.5)):
        source = recording(MEGABYTES, buffers)
        # Both decode the whole trace, and keep both stacks, whichever letter asks.
        yield faster(f"Intel PT: add stacks (L and G), {MEGABYTES} MB in {buffers} buffer{'s' * (buffers > 1)}",
                     ours("LG", source), "perf", perf("LG", source, "+brstack"), target)

    source = recording(MEGABYTES, 1)
    printing = ours("b", source, runs=1)
    # We print names too, which would take perf minutes more.
    yield faster(f"Intel PT: print every branch, {MEGABYTES} MB", printing, "perf (no names)",
                 perf("b", source, "tid,time,ip,addr"), 3)

    short, long = (ours("LG", recording(size, 1), runs=1).peak_mb for size in (MEGABYTES, 3 * MEGABYTES))
    yield Row(f"Intel PT: memory for {3 * MEGABYTES} MB of trace", f"{long:.1f} MB",
              f"{short:.1f} MB for {MEGABYTES} MB", f"{long / short:.2f}x", "at most 1.2x", long <= 1.2 * short)
