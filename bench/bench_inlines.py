"""What inlined frames cost, on programs with full debug information."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import DATA, ROOT, STACKMETER, Row, cached, measure
from recordings import dwarf_recording, record, second_recording

WORKLOADS = ROOT / "tests" / "workloads"
MOST = 3


def compiled_recording(name: str, compiler: list[str], source: str, call_graph: str, least_mb: int) -> Path:
    def make(path: Path) -> None:
        subprocess.run([*compiler, WORKLOADS / source, "-o", DATA / name], check=True)
        record(path, f"--call-graph {call_graph} -F 9999 -e cpu-clock", f"./{name}", least_mb)
    return cached(f"{name}.data", make)


def cost(work: str, recording: Path) -> Row:
    inlined = measure([STACKMETER, "report", recording], runs=5).seconds
    plain = measure([STACKMETER, "report", "--no-inline", recording], runs=5).seconds
    return Row(f"inlined frames: {work}", f"{inlined:.3f} s", f"--no-inline {plain:.3f} s",
               f"{inlined / plain:.1f}x the time", f"at most {MOST}x", inlined <= MOST * plain)


def rows() -> Iterator[Row]:
    yield cost("C++ templates, 300 MB of DWARF stacks",
               compiled_recording("inlined-cc", ["g++", "-O2", "-g"], "inlined.cc", "dwarf", 300))
    yield cost("Rust, frame pointers",
               compiled_recording("inlined-rs", ["rustc", "-O", "-g", "-Cforce-frame-pointers"], "inlined.rs", "fp", 5))
    yield cost("clang, with libc's compressed DWARF", dwarf_recording())
    yield cost("one second of node, likewise", second_recording())
