"""Reading `perf script` text, beside the time that perf took to print it."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import STACKMETER, Cost, Row, cached, faster, measure
from recordings import node_recording


def rows() -> Iterator[Row]:
    script: list[str | Path] = ["perf", "script", "--no-inline", "-i", node_recording()]

    def print_text(path: Path) -> None:
        with open(path, "wb") as text:
            subprocess.run(script, check=True, stdout=text, stderr=subprocess.DEVNULL)

    text = cached("node.txt", print_text)
    megabytes = text.stat().st_size / 2**20
    peer = measure(script, runs=1)  # to /dev/null, so that no disk slows it
    ours = measure([STACKMETER, "report", text])
    row = faster(f"perf script text, {megabytes:.0f} MB", ours, "perf script", peer, 15)
    row.floor = f"{measure(['wc', '-l', text]).seconds:.3f} s"
    yield row
    yield memory_row(text, ours)


def memory_row(text: Path, once: Cost) -> Row:
    """The same stacks three times over make the same tree."""
    thrice = measure(["sh", "-c", 'cat "$1" "$1" "$1" | "$0" report -', STACKMETER, text], runs=1)
    ratio = thrice.peak_mb / once.peak_mb
    return Row("the same text three times over, memory", f"{thrice.peak_mb:.0f} MB", f"once {once.peak_mb:.0f} MB",
               f"{ratio:.2f}x", "<1.2x", ratio < 1.2)
