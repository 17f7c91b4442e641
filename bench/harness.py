"""What every benchmark uses. A file bench_NAME.py defines `def rows() -> Iterator[Row]`."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
STACKMETER = BUILD / "stackmeter"
DATA = Path(os.environ.get("STACKMETER_BENCH_DATA", ROOT / "build-bench"))

Command = Sequence[str | Path]


@dataclass
class Row:
    """One line of the table. `ours` and `peer` carry their units; `target` is met or not."""

    work: str
    ours: str
    peer: str
    ratio: str
    target: str
    met: bool
    floor: str = ""


@dataclass
class Cost:
    seconds: float
    peak_mb: float


def measure(command: Command, runs: int = 3, output: Path | None = None) -> Cost:
    """The best wall time of several runs, and the peak resident memory."""
    best, peak = float("inf"), 0.0
    DATA.mkdir(parents=True, exist_ok=True)
    memory = DATA / f"peak-{os.getpid()}"
    for _ in range(runs):
        with open(output or os.devnull, "wb") as sink:
            start = time.perf_counter()
            # Through time(1), as a child of this process would start with our own peak.
            subprocess.run(["/usr/bin/time", "-f", "%M", "-o", memory, *command], check=True, cwd=DATA,
                           stdin=subprocess.DEVNULL, stdout=sink, stderr=subprocess.DEVNULL)
            best = min(best, time.perf_counter() - start)
        peak = max(peak, int(memory.read_text().split()[-1]) / 1024)
    memory.unlink()
    return Cost(best, peak)


def faster(work: str, ours: Cost, peer_name: str, peer: Cost, target: float) -> Row:
    """A row that wants us `target` times as fast as the peer."""
    ratio = peer.seconds / ours.seconds
    return Row(work, f"{ours.seconds:.3f} s", f"{peer_name} {peer.seconds:.3f} s", f"{ratio:.1f}x", f"{target:g}x",
               ratio >= target)


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """An input that is made once and kept between runs."""
    path, done = DATA / name, DATA / f"{name}.done"
    if not done.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        make(path)
        done.touch()
    return path
