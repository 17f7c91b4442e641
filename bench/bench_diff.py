"""How often verdicts and intervals are right on real runs of a workload whose page faults are known."""

import itertools
import json
import os
import random
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness import DATA, ROOT, STACKMETER, Row, cached

RUNS = 5
TRIALS = int(os.environ.get("STACKMETER_BENCH_TRIALS", 10))
RESHUFFLES = 5 * TRIALS
# Sixty visits to each function, and over 100 samples of each event in `faulter`.
WORKLOAD = "-r 60 -p 250 -s 20000"
EVENTS = "cpu-clock,page-faults,minor-faults"
FOLDER = DATA / "diff"


def stackmeter(*arguments: str | Path) -> Any:
    command: list[str | Path] = [STACKMETER, arguments[0], "--format", "json", *arguments[1:]]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def flags_anything(document: Any) -> bool:
    changes = [change for row in document["rows"] for scope in ("self", "total") for change in row[scope].values()]
    return any(change["verdict"] != "unclear" for change in changes + document["events"] + document["metrics"])


def blames_faulter(document: Any) -> bool:
    def rise(row: Any) -> float:
        faults = next(change for name, change in row["self"].items() if name.startswith("page-faults"))
        return float(faults["change"]) if faults["verdict"] == "higher" else 0

    worst = max(document["rows"], key=rise)
    return rise(worst) > 0 and worst["frames"][-1] == "faulter"


def share_row(work: str, hits: int, count: int, target: str, met: bool) -> Row:
    return Row(work, f"{hits} of {count}", "known truth", f"{hits / count:.0%}", target, met)


def false_alarm_row(recordings: list[Path]) -> Row:
    """Deals ten neighbouring runs of the unchanged program to the two sides, in many ways."""
    generator = random.Random(1)
    deals = []
    for _ in range(RESHUFFLES):
        first = generator.randrange(len(recordings) - 2 * RUNS + 1)
        deals.append(generator.sample(recordings[first:first + 2 * RUNS], 2 * RUNS))
    with ThreadPoolExecutor(2) as pool:
        flagged = sum(pool.map(
            lambda deal: flags_anything(stackmeter("diff", "--base", *deal[:RUNS], "--new", *deal[RUNS:])), deals))
    return share_row("diff: unchanged program flagged", flagged, len(deals), "<=7%", flagged <= 0.07 * len(deals))


def coverage_row(work: str, estimates: list[Any], truth: float) -> Row:
    covered = sum(estimate["low"] is not None and estimate["low"] <= truth <= estimate["high"]
                  for estimate in estimates)
    return share_row(work, covered, len(estimates), "none", True)


def coverage_rows(recordings: list[Path]) -> Iterator[Row]:
    """Every fault is a minor one, so that ratio is 1. The true rate of faults moves with the machine's state."""
    reports = [stackmeter("report", "--by", "function", "-m", r"minor=minor\-faults / page\-faults",
                          "-m", r"rate=page\-faults / cpu\-clock", path) for path in recordings]
    places = [row for report in reports for row in report["rows"] if row["frames"] in (["faulter"], ["shared"])]
    yield coverage_row("report: 95% interval holds a known ratio",
                       [row["self"]["metrics"]["minor"] for row in places], 1)

    totals = [row["total"] for row in places if row["frames"] == ["faulter"]]
    faults, time = (sum(value for total in totals for name, value in total["events"].items() if name.startswith(event))
                    for event in ("page-faults", "cpu-clock"))
    yield coverage_row("report: one run's interval holds the rate of all runs",
                       [total["metrics"]["rate"] for total in totals], faults / time)


def rows() -> Iterator[Row]:
    truth = cached("truth-diff", lambda path: subprocess.run(
        ["cc", "-O1", "-fno-omit-frame-pointer", "-pthread", ROOT / "tests/workloads/truth.c", "-o", path], check=True))
    FOLDER.mkdir(exist_ok=True)
    found = sum(blames_faulter(stackmeter("compare", "--runs", str(RUNS), "-e", EVENTS, "--keep",
                                          FOLDER / str(trial), f"{truth} {WORKLOAD}", f"{truth} {WORKLOAD} -x 20"))
                for trial in range(TRIALS))
    yield share_row("compare: 20% more faults found and placed", found, TRIALS, ">=90%", found >= 0.9 * TRIALS)
    unchanged = [FOLDER / str(trial) / f"base-{run + 1}.data"
                 for trial, run in itertools.product(range(TRIALS), range(RUNS))]
    yield false_alarm_row(unchanged)
    yield from coverage_rows(unchanged)
