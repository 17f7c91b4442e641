"""Prints one table for the benchmarks named on the command line, or for all of them."""

import importlib
import sys
from pathlib import Path

from harness import ROOT, Row


def main() -> None:
    sys.path.append(str(ROOT / "tests"))  # for perf_data
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    names = sys.argv[1:] or known
    if not set(names) <= set(known):
        sys.exit(f"the benchmarks are: {' '.join(known)}")
    rows: list[Row] = []
    for name in names:
        print(f"running {name}", file=sys.stderr)
        rows += importlib.import_module(f"bench_{name}").rows()
    table = [["Work", "stackmeter", "Peer", "Floor", "Ratio", "Target"]]
    table += [[r.work, r.ours, r.peer, r.floor, r.ratio, r.target + ("" if r.met else " (short)")] for r in rows]
    widths = [max(map(len, column)) for column in zip(*table)]
    table.insert(1, ["-" * width for width in widths])
    for line in table:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths)) + " |")


if __name__ == "__main__":
    main()
