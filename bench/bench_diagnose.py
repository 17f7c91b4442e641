"""How often diagnose is right on each emulated core, and how often it finds something in a balanced program."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bottleneck_truths import ROUGH_TRUTHS, TRUTHS
from harness import ROOT, STACKMETER, Row

RUNS = 20
# The workload's name for each core, its machine, and its CPU there.
CORES = [("skylake", "skylake", 0), ("icelake", "icelake", 0), ("goldencove", "sapphirerapids", 0),
         ("goldencove", "alderlake", 0), ("gracemont", "alderlake", 1), ("zen4", "zen4", 0), ("zen2", "zen2", 0)]


def bottlenecks(path: Path) -> dict[str, list[str]]:
    return {finding["frames"][-1]: finding["bottleneck"][:2] for finding in json.loads(path.read_text())["findings"]}


def rows_of(core: str, machine: str, cpu: int) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(STACKMETER, folder)
        subprocess.run(["cc", "-O1", "-g", ROOT / "tests/workloads/bottlenecks.c", "-o", folder / "app"], check=True)
        (folder / "script").write_text("".join(
            f"./stackmeter diagnose -q -o {kind}{run}.json taskset -c {cpu} ./app {core} 7000 500 {kind}\n"
            for kind in ("", "balanced") for run in range(RUNS)))
        subprocess.run(["env", "PMU_VM_TIMEOUT=3600", ROOT / "tests/tools/x86-vm/pmu-vm", machine, folder, "sh", "-e",
                        "script"], check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        found = [bottlenecks(folder / f"{run}.json") for run in range(RUNS)]
        false = sum(bool(bottlenecks(folder / f"balanced{run}.json")) for run in range(RUNS))
    truths = ROUGH_TRUTHS if core == "zen2" else TRUTHS
    right = sum(each == truths for each in found)
    wrong = sum(any(path != truths.get(name, [])[:len(path)] for name, path in each.items()) for each in found)
    return [Row(f"diagnose on {machine}, CPU {cpu}", f"{right} of {RUNS} right, {wrong} wrong", "", "", "19 right",
                right >= RUNS - 1),
            Row("  findings in a balanced program", f"{false} of {RUNS}", "", "", "1", false <= 1)]


def rows() -> Iterator[Row]:
    with ThreadPoolExecutor(2) as pool:
        for pair in pool.map(lambda core: rows_of(*core), CORES):
            yield from pair
