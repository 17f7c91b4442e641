"""The cost of counting a command that does nothing."""

import statistics
import subprocess
import time
from collections.abc import Iterator

from harness import STACKMETER, Command, Row

RUNS = 60


def seconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def rows() -> Iterator[Row]:
    # In turn, so that both meet the same noise.
    pairs = [(seconds([STACKMETER, "stat", "--", "true"]), seconds(["perf", "stat", "--", "true"]))
             for _ in range(RUNS)]
    ours, perf = (statistics.median(side) for side in zip(*pairs))
    yield Row("stat -- true", f"{ours * 1e3:.1f} ms", f"perf stat {perf * 1e3:.1f} ms", f"{perf / ours:.1f}x", "1x",
              ours <= perf)
