"""Samples in Python, beside our own default report of the same recording."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from fleet_hosts import fleet_python
from harness import BUILD, STACKMETER, Row, measure
from recordings import dwarf_recording, leader_recording, node_recording

# Importing pandas alone takes longer than a report, so the clock starts after the imports.
SCRIPT = """
import re, sys, time, pandas, pyarrow.compute, stackmeter
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
before, start = peak(), time.perf_counter()
samples = stackmeter.samples(sys.argv[1])
result = {}
print(time.perf_counter() - start, peak() - before)
"""
WAYS = {"Arrow batches": "sum(batch.num_rows for batch in samples.batches())", "an Arrow table": "samples.to_arrow()",
        "a DataFrame": "samples.to_pandas()", "a loop": "sum(sample.period for sample in samples)"}


def seconds_and_mb(python: str, way: str, path: Path) -> list[float]:
    output = subprocess.check_output([python, "-c", SCRIPT.format(WAYS[way]), path],
                                     env=os.environ | {"PYTHONPATH": str(BUILD / "python")})
    return [float(word) for word in output.split()]


def rows() -> Iterator[Row]:
    python = fleet_python()
    if not python:
        print("no rows of samples: they need pyarrow and pandas", file=sys.stderr)
        return
    for path in node_recording(), leader_recording(), dwarf_recording():
        report = measure([STACKMETER, "report", path], runs=5)
        for way in WAYS:
            seconds, megabytes = min(seconds_and_mb(python, way, path) for _ in range(5))
            ratio = seconds / report.seconds
            yield Row(f"{path.name} as {way}", f"{seconds:.3f} s, {megabytes:.0f} MB",
                      f"report {report.seconds:.3f} s, {report.peak_mb:.0f} MB", f"{ratio:.2f}x the time",
                      "none" if way == "a loop" else "2x", way == "a loop" or ratio <= 2)
