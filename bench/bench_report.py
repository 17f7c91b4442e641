"""From a recording to the default report, beside perf, samply and the floor."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, DATA, STACKMETER, Command, Cost, Row, cached, faster, measure
from recordings import dwarf_recording, leader_recording, node_recording, second_recording


def perf_report(path: Path) -> Command:
    return ["perf", "report", "-i", path, "--stdio", "--no-children", "--no-inline", "-g", "folded,0,caller,period",
            "-s", "comm"]


def samply() -> Path | None:
    if found := shutil.which("samply"):
        return Path(found)
    if not shutil.which("micromamba"):
        print("no samply row: it needs samply, or micromamba to install it", file=sys.stderr)
        return None
    return cached("samply", lambda path: subprocess.run(
        ["micromamba", "create", "-q", "-y", "-p", path, "-c", "conda-forge", "samply"], check=True,
        stdout=subprocess.DEVNULL)) / "bin" / "samply"


def against_perf(kind: str, path: Path, target: float, peer_runs: int) -> tuple[Row, Cost, Cost]:
    ours, perf = measure([STACKMETER, "report", "--no-inline", path], runs=7), measure(perf_report(path), peer_runs)
    row = faster(f"{kind}, {path.stat().st_size / 1e6:.0f} MB", ours, "perf report", perf, target)
    row.floor = f"{measure([BUILD / 'floor', path]).seconds:.3f} s"
    return row, ours, perf


def rows() -> Iterator[Row]:
    subprocess.run(["ninja", "--quiet", "-C", BUILD, "floor"], check=True, stdout=subprocess.DEVNULL)
    for kind, path in [("Frame pointers, two events", node_recording()), ("Leader-sampled", leader_recording())]:
        row, ours, perf = against_perf(kind, path, 30, 2)
        yield row
        yield faster("  with inlined frames, which perf leaves out", measure([STACKMETER, "report", path], runs=5),
                     "perf report", perf, 15)
        share = ours.peak_mb / perf.peak_mb
        yield Row("  peak memory", f"{ours.peak_mb:.0f} MB", f"perf report {perf.peak_mb:.0f} MB", f"{share:.2f}",
                  "1/3", share <= 1 / 3)
    row, ours, _ = against_perf("DWARF stacks", dwarf_recording(), 20, 1)
    yield row
    if program := samply():
        theirs = measure([program, "import", "--save-only", "-o", DATA / "samply.json", dwarf_recording()], runs=2)
        yield faster("  the same", ours, "samply import", theirs, 3)
    yield against_perf("One second", second_recording(), 3, 5)[0]
