"""How `fleet` scales with files and workers, on a cluster that is already running."""

import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from fleet_hosts import Cluster, Service, cluster, fleet_python
from harness import BUILD, STACKMETER, Row, cached

FEW, MANY = 100, 1000
SMALL_FILES, STACKS_EACH = 202, 1000


def make_recordings(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    service = Service(folder)
    for number in range(MANY):
        service.record(folder / f"{number:04}.data", number, f"host{number}")


def peak_mb(running: Cluster) -> float:
    return max(int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker.pid}/status").read_text())[0])
               for worker in running.workers) / 1024


def make_distinct_stacks(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    choose = random.Random(1)
    names = [f"function_{number}" for number in range(3000)]
    for number in range(SMALL_FILES):
        lines = (f"main;{';'.join(choose.choices(names, k=8))} {choose.randint(1, 99)}\n" for _ in range(STACKS_EACH))
        (folder / f"{number:03}.folded").write_text("".join(lines))


def cpu_and_memory(env: dict[str, str], *arguments: str | Path) -> tuple[float, float]:
    """Seconds of all its processes, and the peak megabytes of the largest."""
    result = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", STACKMETER, *arguments], env=env, check=True,
                            capture_output=True, text=True)
    user, system, peak = map(float, result.stderr.split()[-3:])
    return user + system, peak / 1024


def beside_report(env: dict[str, str]) -> Iterator[Row]:
    files = sorted(cached("distinct", make_distinct_stacks).glob("*.folded"))
    with tempfile.TemporaryDirectory() as dataset:
        cpu_and_memory(env, "fleet", "ingest", *files, "-o", dataset)
        costs = zip(("s of CPU", "MB"), cpu_and_memory(env, "fleet", "report", dataset),
                    cpu_and_memory(env, "report", *files))
    for unit, ours, peer in costs:
        yield Row(f"fleet report, {SMALL_FILES} small files", f"{ours:.1f} {unit}", f"report {peer:.1f} {unit}",
                  f"{ours / peer:.1f}x", "at most 3x", ours / peer <= 3)


def rows() -> Iterator[Row]:
    python = fleet_python()
    if not python:
        return
    files = sorted(cached("fleet", make_recordings).glob("*.data"))
    env = os.environ | {"STACKMETER_PYTHON": python, "PYTHONPATH": str(BUILD / "python")}
    yield from beside_report(env)
    with tempfile.TemporaryDirectory() as folder, cluster(python, Path(folder), env, 1) as running:
        dataset = Path(folder, "dataset")

        def seconds(*arguments: str | Path) -> float:
            start = time.perf_counter()
            subprocess.run([STACKMETER, "fleet", *arguments, "--scheduler", running.address], env=env, check=True,
                           capture_output=True)
            return time.perf_counter() - start

        def ingest(count: int) -> float:
            shutil.rmtree(dataset, ignore_errors=True)
            return seconds("ingest", *files[:count], "-o", dataset)

        ingest(2)
        one_worker = ingest(MANY)
        first = running.workers.pop()
        first.terminate()
        first.wait()
        running.add_workers(2)
        ingest(4)
        few, few_report, few_mb = ingest(FEW), seconds("report", dataset), peak_mb(running)
        many, many_report, many_mb = ingest(MANY), seconds("report", dataset), peak_mb(running)
        stored_mb = sum(path.stat().st_size for path in dataset.rglob("*.parquet")) / 1e6

    for work, small, large in ("ingest", few, many), ("report", few_report, many_report):
        yield Row(f"fleet {work}, {MANY:,} files of 1 MB", f"{large:.1f} s", f"{FEW} files {small:.1f} s",
                  f"{large / small:.1f}x", "at most 11x", large / small <= 11)
    yield Row(f"fleet worker memory, {MANY:,} files ({stored_mb:.0f} MB stored)", f"{many_mb:.0f} MB",
              f"{FEW} files {few_mb:.0f} MB", f"{many_mb / few_mb:.2f}x", "at most 1.25x", many_mb / few_mb <= 1.25)
    yield Row("fleet ingest, two workers", f"{many:.1f} s", f"one worker {one_worker:.1f} s",
              f"{one_worker / many:.2f}x", "1.6x", one_worker / many >= 1.6)
