"""Per-path ratios against a known truth, on emulated CPUs under Linux's own drivers, beside perf's frequency mode."""

import json
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, STACKMETER, Row

CPUS = ("icelake", "zen4")  # the first has a counter for each default event, and the second must multiplex
PHASES_US = (200, 2000, 20_000, 100_000)
RUNS = {"ours": 10, "perf": 2}
EVENTS = "cycles,instructions,branches,branch-misses,cache-references,cache-misses"
TRUTH = {("chase", "ipc"): 0.25, ("chase", "cache_miss_rate"): 100 / 200, ("chase", "branch_miss_rate"): 1 / 64,
         ("crunch", "ipc"): 2, ("crunch", "cache_miss_rate"): 1 / 200, ("crunch", "branch_miss_rate"): 10 / 64}


@dataclass
class Result:
    recorder: str
    phase: int
    ratio: tuple[str, str]
    error: float
    is_covered: bool


def results_of(cpu: str) -> list[Result]:
    recorders = {"ours": "./stackmeter record -N", "perf": f"perf record -N -g -F 1666 -e {EVENTS}"}
    runs = [(name, phase, run) for name in recorders for phase in PHASES_US for run in range(RUNS[name])]
    results = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(STACKMETER, folder)
        subprocess.run(["cc", "-O1", "-fno-omit-frame-pointer", ROOT / "tests/workloads/phases.c", "-o",
                        folder / "phases"], check=True)
        (folder / "script").write_text("".join(
            f"{recorders[name]} -q -o {name}-{phase}-{run}.data ./phases {phase} 3000\n" for name, phase, run in runs))
        subprocess.run(["env", "PMU_VM_TIMEOUT=3600", ROOT / "tests/tools/x86-vm/pmu-vm", cpu, "--with", "perf",
                        folder, "sh", "-e", "script"], check=True, stdout=subprocess.DEVNULL)
        for name, phase, run in runs:
            report = subprocess.run([STACKMETER, "report", "--by", "function", "--format", "json", "--symfs", folder,
                                     folder / f"{name}-{phase}-{run}.data"], capture_output=True, check=True).stdout
            metrics = {row["frames"][0]: row["total"]["metrics"] for row in json.loads(report)["rows"]}
            for (function, metric), truth in TRUTH.items():
                found = metrics[function][metric]
                results.append(Result(name, phase, (function, metric), (found["value"] or 0) / truth - 1,
                                      found["low"] is not None and found["low"] <= truth <= found["high"]))
    return results


def worst_bias(results: list[Result], of_ipc: bool) -> tuple[float, float]:
    """The mean error of the ratio for which that is largest, and its standard error."""
    series = [[result.error for result in results if result.ratio == ratio]
              for ratio in TRUTH if (ratio[1] == "ipc") == of_ipc]
    worst = max(series, key=lambda errors: abs(statistics.mean(errors)))
    return statistics.mean(worst), statistics.stdev(worst) / len(worst) ** 0.5


def rows() -> Iterator[Row]:
    with ThreadPoolExecutor(len(CPUS)) as pool:
        results = [result for part in pool.map(results_of, CPUS) for result in part]
    for phase in PHASES_US:
        ours, perf = ([result for result in results if (result.recorder, result.phase) == (name, phase)]
                      for name in RUNS)
        for name, of_ipc, target in (("IPC", True, 0.02), ("a miss rate", False, 0.05)):
            bias, error = worst_bias(ours, of_ipc)
            yield Row(f"{phase / 1000:g} ms phases: worst bias of {name}", f"{bias:+.1%} ± {error:.1%}",
                      f"perf {worst_bias(perf, of_ipc)[0]:+.1%}", "", f"{target:.0%}", abs(bias) < target)
        covered, perf_covered = (statistics.mean(result.is_covered for result in side) for side in (ours, perf))
        yield Row(f"{phase / 1000:g} ms phases: intervals that cover", f"{covered:.0%}", f"perf {perf_covered:.0%}", "",
                  "90 to 98%", 0.9 <= covered <= 0.98)
