"""Each view with our defaults, beside the command of perf that gives the same, on two unlike programs."""

import functools
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, DATA, STACKMETER, Cost, Row, cached, faster, measure
from recordings import dwarf_recording, go_recording, leader_recording, node_recording, second_recording


# perf names inlined frames through addr2line, which takes minutes. It goes without them, and we do not.
PERF_REPORT = ["report", "--stdio", "--no-inline"]
PERF_PATHS = [*PERF_REPORT, "--no-children", "-g", "folded,0,caller,period", "-s", "comm"]
# Our arguments, perf's, and the target.
VIEWS: list[tuple[list[str], list[str], float]] = [
    (["report"], PERF_PATHS, 30),
    (["report", "--format", "folded"], PERF_PATHS, 30),
    (["report", "--format", "html"], PERF_PATHS, 30),
    (["report", "--by", "function"], [*PERF_REPORT, "--children", "-g", "none", "-s", "sym"], 30),
    (["report", "--by", "function", "--no-children"], [*PERF_REPORT, "--no-children", "-g", "none", "-s", "sym"], 5),
    (["script"], ["script", "--no-inline"], 25),
]


@functools.cache
def perf(path: Path, *arguments: str) -> Cost:
    return measure(["perf", *arguments, "-i", path], runs=2)


def samply() -> Path | None:
    if found := shutil.which("samply"):
        return Path(found)
    if not shutil.which("micromamba"):
        print("no samply row: it needs samply, or micromamba to install it", file=sys.stderr)
        return None
    return cached("samply", lambda path: subprocess.run(
        ["micromamba", "create", "-q", "-y", "-p", path, "-c", "conda-forge", "samply"], check=True,
        stdout=subprocess.DEVNULL)) / "bin" / "samply"


def against_perf(kind: str, path: Path, target: float) -> tuple[Row, Cost]:
    ours = measure([STACKMETER, "report", path], runs=7)
    row = faster(f"{kind}, {path.stat().st_size / 1e6:.0f} MB", ours, "perf", perf(path, *PERF_PATHS), target)
    row.floor = f"{measure([BUILD / 'floor', path]).seconds:.3f} s"
    return row, ours


def views(kind: str, path: Path) -> Iterator[Row]:
    row, report = against_perf(kind, path, VIEWS[0][2])
    yield row
    peak = perf(path, *PERF_PATHS).peak_mb
    yield Row("  peak memory", f"{report.peak_mb:.0f} MB", f"perf {peak:.0f} MB", f"{report.peak_mb / peak:.2f}", "1/3",
              report.peak_mb <= peak / 3)
    for ours, theirs, target in VIEWS[1:]:
        yield faster("  " + " ".join(ours), measure([STACKMETER, *ours, path], runs=5), "perf",
                     perf(path, *theirs), target)
    for name, words, reports in ("pprof", ["report", "--format", "pprof"], 1), ("diff", ["diff", str(path)], 2):
        seconds = measure([STACKMETER, *words, path]).seconds
        yield Row(f"  {name}, for each input", f"{seconds / reports:.3f} s", f"report {report.seconds:.3f} s",
                  f"{seconds / reports / report.seconds:.1f}x", "at most 2x", seconds <= 2 * reports * report.seconds)


def rows() -> Iterator[Row]:
    subprocess.run(["ninja", "--quiet", "-C", BUILD, "floor"], check=True, stdout=subprocess.DEVNULL)
    yield from views("node, two events", node_recording())
    yield from views("Go", go_recording())
    yield against_perf("node, leader-sampled", leader_recording(), 30)[0]
    row, ours = against_perf("g++, DWARF stacks", dwarf_recording(), 25)
    yield row
    if program := samply():
        theirs = measure([program, "import", "--save-only", "-o", DATA / "samply.json", dwarf_recording()], runs=2)
        yield faster("  the same", ours, "samply import", theirs, 5)
    yield against_perf("One second of node", second_recording(), 3)[0]
