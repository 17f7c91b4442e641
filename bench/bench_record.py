"""What recording costs, beside perf record."""

import json
import os
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import DATA, ROOT, STACKMETER, Command, Row, cached, faster, measure
from recordings import compiling

ROUNDS = 7
NOISE = 1.02  # between medians of equal runs


def build(program: Path) -> None:
    subprocess.run(["cc", "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", ROOT / "tests/workloads/truth.c", "-o",
                    program], check=True)


def workload_seconds(recorder: Command, workload: Command) -> float:
    """As the workload's own shell sees it, so that starting and finishing the recorder do not count."""
    timed = ["bash", "-c", 'TIMEFORMAT="elapsed %R"; time "$@" >/dev/null', "bash", *workload]
    errors = subprocess.run([*recorder, *timed], cwd=DATA, capture_output=True, text=True, check=True).stderr
    return float(errors.split("elapsed ")[1].split()[0])


def median_seconds(recorders: list[Command], workload: Command) -> list[float]:
    runs = [[workload_seconds(recorder, workload) for recorder in recorders] for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*runs)]


def slowdown(name: str, options: list[str], workload: Command, ours: str, theirs: str) -> Row:
    """`ours` and `theirs` are each recorder's kind of call graph."""
    common = ["-o", "record.data", *options, "--call-graph"]
    recorders: list[Command] = [[], [STACKMETER, "record", *common, ours, "--"],
                                ["perf", "record", "-B", "--no-bpf-event", *common, theirs, "--"]]
    alone, under_ours, under_perf = median_seconds(recorders, workload)
    return Row(f"workload under record, {name}", f"{under_ours / alone - 1:+.1%}",
               f"perf {under_perf / alone - 1:+.1%}",
               f"{under_perf / under_ours:.2f}x", "1x", under_ours <= under_perf * NOISE, f"{alone:.3f} s alone")


def default_slowdown() -> Row:
    alone, ours = median_seconds([[], [STACKMETER, "record", "-o", "record.data", "--"]], compiling())
    return Row("g++ under record's defaults", f"{ours / alone - 1:+.1%}", "", "", "+5%", ours < 1.05 * alone,
               f"{alone:.3f} s alone")


def losses(name: str, options: list[str], workload: Command) -> Row:
    said = subprocess.run([STACKMETER, "record", "-o", "record.data", "-e", "cpu-clock", "-F", "10000", *options, "--",
                           *workload], cwd=DATA, capture_output=True, text=True, check=True).stderr
    discarded = said.split("the kernel discarded ")[-1].split()[0] if "discarded" in said else "0"
    dump = subprocess.run(["perf", "script", "-i", "record.data", "--show-lost-events", "-G", "-F", "event"], cwd=DATA,
                          capture_output=True, text=True, check=True).stdout
    lost = sum(int(line.split()[-1]) for line in dump.splitlines() if "PERF_RECORD_LOST" in line)
    report = subprocess.run([STACKMETER, "report", "--format", "json", "--top", "1", "record.data"], cwd=DATA,
                            capture_output=True, check=True).stdout
    samples = json.loads(report)["events"][0]["samples"]
    return Row(f"record at 10 kHz on two CPUs, {name}", f"{lost} of {samples} lost to full buffers", "", "",
               "0 lost", not lost, f"{discarded} discarded by the kernel")


def rows() -> Iterator[Row]:
    truth = cached("record-truth", build)
    home, os.environ["HOME"] = os.environ.get("HOME", "/"), str(DATA / "record-home")  # for the build-id cache
    os.makedirs(os.environ["HOME"], exist_ok=True)
    try:
        yield faster("record -- true", measure([STACKMETER, "record", "-o", "record.data", "--", "true"], runs=5),
                     "perf", measure(["perf", "record", "-o", "record.data", "--", "true"]), 10)
        workload: Command = [truth, "-t", "2", "-r", "8"]
        clock = ["-e", "cpu-clock", "-F", "4000"]
        yield slowdown("two events at 4 kHz", ["-e", "cpu-clock,page-faults", "-F", "4000"], workload, "fp", "fp")
        yield slowdown("dwarf at 4 kHz", clock, workload, "dwarf", "dwarf")
        yield slowdown("auto at 4 kHz, against dwarf", clock, workload, "auto", "dwarf")
        yield slowdown("auto at 4 kHz on g++, against dwarf", clock, compiling(), "auto", "dwarf")
        yield default_slowdown()
        yield losses("auto", [], [truth, "-t", "2", "-r", "40"])
        yield losses("fp", ["--call-graph", "fp"], [truth, "-t", "2", "-r", "40"])
        yield losses("dwarf", ["--call-graph", "dwarf"], [truth, "-t", "2", "-r", "40"])
    finally:
        shutil.rmtree(os.environ["HOME"])
        os.environ["HOME"] = home
        for leftover in DATA.glob("record.data*"):
            leftover.unlink()
