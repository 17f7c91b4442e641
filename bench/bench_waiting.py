"""What the recording of waiting adds to a recording of time on a CPU, and what `top` costs."""

import contextlib
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, STACKMETER, Command, Row

ROUNDS = 15
CLIENT = ["taskset", "-c", "1"]  # where the scheduler puts it changes the rate by more than we do
SERVER = ["taskset", "-c", "0"]
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"))
AS_USER = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"] * (os.geteuid() == 0)


def output_of(command: Command, folder: Path) -> str:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


@contextlib.contextmanager
def server(command: Command, folder: Path) -> Iterator[int]:
    """The pid of a server, which listens on no network."""
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(1)
            yield process.pid
        finally:
            process.terminate()


def recorders(folder: Path, as_user: bool, *target: str) -> list[Command]:
    """Our recorder without waiting, and with its defaults."""
    record = [*AS_USER * as_user, "env", f"HOME={folder}", str(folder / "stackmeter"), "record", "-N", "-o",
              f"{as_user}.data", *target]
    return [[*record, "--no-off-cpu", "--"], [*record, "--"]]


def cost(name: str, fronts: list[Command], load: Command, rate: str, folder: Path, target: float) -> Row:
    """`rate` finds the load's own figure, in work a second. Ratios are taken within a round, as the machine drifts."""
    def measured(front: Command) -> float:
        return float(re.findall(rate, output_of([*front, *load], folder))[-1])

    added = [measured(fronts[0]) / measured(fronts[1]) - 1 for _ in range(ROUNDS)]
    error = 1.25 * statistics.stdev(added) / ROUNDS**0.5  # of a median
    return Row(f"what waiting adds to {name}", f"{statistics.median(added):+.1%} ± {2 * error:.1%}", "--no-off-cpu",
               "", f"{target:+.0%}", statistics.median(added) < target)


def costs(name: str, pid: int, load: Command, rate: str, folder: Path) -> Iterator[Row]:
    for as_user in sorted({False, bool(AS_USER)}):
        yield cost(name + ", unprivileged" * as_user, recorders(folder, as_user, "-p", str(pid)), load, rate, folder,
                   0.03)


def own_cost(folder: Path, *arguments: str | int) -> tuple[float, float]:
    """The share of a core that stackmeter itself takes, and its peak MB."""
    result = subprocess.run(["/usr/bin/time", "-f", "%e %U %S %M", STACKMETER, *map(str, arguments)], cwd=folder,
                            capture_output=True, text=True, check=True)
    elapsed, user, kernel, peak = map(float, result.stderr.split()[-4:])
    return (user + kernel) / elapsed, peak / 1024


def own_costs(name: str, pid: int, endless_load: Command, folder: Path) -> Iterator[Row]:
    """These vary far less than a server's rate does."""
    record = ("record", "-N", "-o", "own.data", "-p", pid, "--duration", 6)
    with server(endless_load, folder):
        added = own_cost(folder, *record)[0] - own_cost(folder, *record, "--no-off-cpu")[0]
        share, peak = own_cost(folder, "top", "-p", pid, "-n", 10)
    yield Row("  and to the recorder's own time", f"{added:+.1%} of a core", "--no-off-cpu", "", "", True)
    yield Row(f"top on {name}", f"{share:.1%} of a core, {peak:.0f} MB", "", "", "3%", share < 0.03)


def redis(folder: Path) -> Iterator[Row]:
    load = [*CLIENT, "redis-benchmark", "-s", "redis.sock", "-q", "-t", "set", "-n"]
    command = [*AS_USER, *SERVER, "redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", ""]
    with server(command, folder) as pid:
        yield from costs("Redis", pid, [*load, "120000"], r"([\d.]+) requests per second", folder)
        yield from own_costs("Redis", pid, [*load, "1000000000"], folder)


def postgres(folder: Path) -> Iterator[Row]:
    output_of([*AS_USER, POSTGRES / "initdb", "-N", "-U", "bench", "db"], folder)
    bench: Command = [*CLIENT, POSTGRES / "pgbench", "-h", folder, "-U", "bench", "postgres"]
    with server([*AS_USER, *SERVER, POSTGRES / "postgres", "-D", "db", "-h", "", "-k", folder], folder) as pid:
        output_of([*bench, "-i", "-s", "4"], folder)
        yield from costs("pgbench", pid, [*bench, "-n", "-c", "4", "-t", "600"], r"tps = ([\d.]+)", folder)
        yield from own_costs("pgbench", pid, [*bench, "-n", "-c", "4", "-T", "100"], folder)


def ping_pong(folder: Path) -> Iterator[Row]:
    count = 100_000
    output_of(["cc", "-O2", "-pthread", ROOT / "tests/workloads/waiting.c", "-o", "waiting"], folder)
    timed = (f"start=$(date +%s%N); taskset -c 0 ./waiting pingpong {count}; "
             f"echo $(({count}000000000 / ($(date +%s%N) - start)))")
    yield cost("a pipe ping-pong on one CPU", recorders(folder, False), ["sh", "-c", timed], r"\d+", folder, 0.5)
    size = (folder / "False.data").stat().st_size
    output_of(["perf", "record", "-o", "perf.data", "-g", "-e", "context-switches", "-c", "1", "--switch-events", "--",
               "sh", "-c", timed], folder)
    theirs = (folder / "perf.data").stat().st_size
    yield Row("  its file", f"{size / 1e6:.1f} MB", f"perf, each switch {theirs / 1e6:.1f} MB", f"{size / theirs:.3f}",
              "1/10", 10 * size < theirs)


def rows() -> Iterator[Row]:
    folder = Path(tempfile.mkdtemp(dir="/var/tmp"))  # on a disk, and open to the unprivileged user
    folder.chmod(0o777)
    try:
        shutil.copy(STACKMETER, folder)
        for part in (redis, postgres, ping_pong):
            yield from part(folder)
    finally:
        shutil.rmtree(folder)
