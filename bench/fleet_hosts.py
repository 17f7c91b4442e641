"""Recordings of an imagined fleet, with known sums, and a Dask cluster on loopback. The tests use them too."""

import contextlib
import json
import random
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from perf_data import CALLCHAIN, HOST, IDENTIFIER, IP, PERIOD, TID, TIME, USER_CONTEXT, Event, SampleId, Writer

ROOT = Path(__file__).resolve().parents[1]
EVENTS = ("cycles", "instructions")
FUNCTIONS, STACKS, LOAD_ADDRESS = 300, 1500, 0x10000000
PID = 100

Sums = Counter[tuple[str, str]]  # by path and event


def _writer(host: str) -> Writer:
    return Writer([Event(name, IDENTIFIER | IP | TID | TIME | PERIOD | CALLCHAIN, ids=[id], period=10 ** 6)
                   for id, name in enumerate(EVENTS, 1)], {HOST: host}, attr_size=64)


class Service:
    """A real binary, and call paths through it with a long tail of rare ones."""

    def __init__(self, folder: Path) -> None:
        self.binary = folder / "service"
        source = "".join(f"int step{i}(int x) {{ return x * {i + 2}; }}\n" for i in range(FUNCTIONS))
        subprocess.run(["cc", "-g", "-shared", "-fPIC", "-x", "c", "-", "-o", self.binary], check=True,
                       input=(source + "int main(void) { return 0; }\n").encode())
        symbols = subprocess.run(["nm", "--defined-only", self.binary], check=True, capture_output=True, text=True)
        addresses = {line.split()[2]: LOAD_ADDRESS + int(line.split()[0], 16) + 4
                     for line in symbols.stdout.splitlines()}
        chance, paths = random.Random(1), [["main"]]
        while len(paths) < STACKS:
            parent = chance.choice(paths[-12:] if chance.random() < 0.9 else paths)
            paths.append(parent[:chance.randint(20, 30)] + [f"step{chance.randrange(FUNCTIONS)}"])
        self.paths = [";".join(["service", *path]) for path in paths]
        self.leaves = [addresses[path[-1]] for path in paths]
        writer = _writer("")
        self.chains = [writer.sample_tail(0, [USER_CONTEXT, *(addresses[name] for name in reversed(path))])
                       for path in paths]
        self.weights = [1 / (1 + chance.randrange(STACKS)) for _ in paths]

    def record(self, path: Path, seed: int, host: str, samples: int = 4400, ipc: float = 1.5) -> Sums:
        """Writes a perf.data, of about 1 MB by default, and returns its sums."""
        chance = random.Random(seed)
        periods = [chance.randrange(900_000, 1_100_000)]
        periods.append(int(periods[0] * ipc * chance.uniform(0.95, 1.05)))
        writer, who = _writer(host), SampleId(PID, PID)
        records = [writer.comm(who, "service"), writer.mmap(who, self.binary, LOAD_ADDRESS, 1 << 20)]
        sums: Sums = Counter()
        for number, stack in enumerate(chance.choices(range(STACKS), self.weights, k=samples)):
            event = number % 2
            records.append(writer.sample(event, event + 1, self.leaves[stack], PID, PID, 10 ** 9 + number * 10 ** 6, 0,
                                         periods[event], self.chains[stack]))
            sums[self.paths[stack], EVENTS[event]] += periods[event]
        writer.save(path, records)
        return sums


def fleet_python() -> str | None:
    """An interpreter with Dask, or None if this machine cannot get one."""
    result = subprocess.run([ROOT / "packaging" / "fleet-python"], stdout=subprocess.PIPE, text=True)
    if result.returncode == 77:
        return None
    result.check_returncode()
    return result.stdout.strip()


class Cluster:
    """A scheduler and single-threaded workers, each a process with no nanny to restart it."""

    def __init__(self, stack: contextlib.ExitStack, python: str, folder: Path, env: Mapping[str, str]) -> None:
        self._stack, self._python, self._folder, self._env = stack, python, folder, env
        self._log = folder / "cluster.log"
        self.workers: list[subprocess.Popen[bytes]] = []
        self._joined = 0
        contact = folder / "scheduler.json"
        self._start("scheduler", "--port", "0", "--scheduler-file", str(contact))
        self._await("Scheduler at", 1)
        while not contact.exists() or not contact.read_text().endswith("}"):
            time.sleep(0.05)
        self.address: str = json.loads(contact.read_text())["address"]

    def _start(self, role: str, *options: str) -> subprocess.Popen[bytes]:
        with open(self._log, "ab") as log:
            process = subprocess.Popen(
                [self._python, "-m", f"distributed.cli.dask_{role}", *options, "--host", "127.0.0.1", "--no-dashboard",
                 "--dashboard-address", "127.0.0.1:0"], env=self._env, cwd=self._folder, stdout=log, stderr=log)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process

    def _await(self, words: str, times: int) -> None:
        deadline = time.monotonic() + 180
        while self._log.read_text().count(words) < times:
            if time.monotonic() > deadline:
                raise TimeoutError(self._log.read_text())
            time.sleep(0.1)

    def add_workers(self, count: int) -> None:
        self.workers += [self._start("worker", self.address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0",
                                     "--local-directory", str(self._folder)) for _ in range(count)]
        self._joined += count
        self._await("Registered to", self._joined)


@contextlib.contextmanager
def cluster(python: str, folder: Path, env: Mapping[str, str], workers: int) -> Iterator[Cluster]:
    with contextlib.ExitStack() as stack:
        started = Cluster(stack, python, folder, env)
        started.add_workers(workers)
        yield started
