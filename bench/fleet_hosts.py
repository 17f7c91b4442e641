"""Recordings of an imagined fleet, with known sums, and a Dask cluster on loopback. The tests use them too."""

import contextlib
import json
import random
import struct
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EVENTS = ("cycles", "instructions")
FUNCTIONS, STACKS, LOAD_ADDRESS = 300, 1500, 0x10000000
# IP, TID, TIME, CALLCHAIN, PERIOD and IDENTIFIER
SAMPLE_TYPE = 1 | 2 | 4 | 32 | 256 | 1 << 16

Sums = Counter[tuple[str, str]]  # by path and event


def _record(kind: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body


def _padded(text: str) -> bytes:
    return text.encode() + bytes(8 - len(text.encode()) % 8)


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
        self.chains = [struct.pack(f"<Qq{len(path)}Q", len(path) + 1, -512, *map(addresses.get, reversed(path)))
                       for path in paths]
        self.weights = [1 / (1 + chance.randrange(STACKS)) for _ in paths]

    def record(self, path: Path, seed: int, host: str, samples: int = 4400, ipc: float = 1.5) -> Sums:
        """Writes a perf.data, of about 1 MB by default, and returns its sums."""
        chance = random.Random(seed)
        periods = [chance.randrange(900_000, 1_100_000)]
        periods.append(int(periods[0] * ipc * chance.uniform(0.95, 1.05)))
        task = struct.pack("<II", 100, 100)
        data = [_record(3, task + _padded("service")),
                _record(1, task + struct.pack("<3Q", LOAD_ADDRESS, 1 << 20, 0) + _padded(str(self.binary)))]
        sums: Sums = Counter()
        for number, stack in enumerate(chance.choices(range(STACKS), self.weights, k=samples)):
            event, chain = number % 2, self.chains[stack]
            data.append(_record(9, struct.pack("<Q8s8sQQ", event + 1, chain[16:24], task, 10 ** 9 + number * 10 ** 6,
                                               periods[event]) + chain))
            sums[self.paths[stack], EVENTS[event]] += periods[event]
        path.write_bytes(_perf_data(b"".join(data), host))
        return sums


def _perf_data(data: bytes, host: str) -> bytes:
    header_size, attr_size, hostname_feature = 104, 64 + 16, 3
    ids = struct.pack("<2Q", 1, 2)
    attrs = b"".join(struct.pack("<IIQQQ32xQQ", 0, 64, event, 10 ** 6, SAMPLE_TYPE, header_size + 8 * event, 8)
                     for event in range(len(EVENTS)))
    data_at = header_size + len(ids) + len(attrs)
    name = struct.pack("<I", len(_padded(host))) + _padded(host)
    header = struct.pack("<8s9Q24x", b"PERFILE2", header_size, attr_size, header_size + len(ids), len(attrs), data_at,
                         len(data), 0, 0, 1 << hostname_feature)
    return header + ids + attrs + data + struct.pack("<2Q", data_at + len(data) + 16, len(name)) + name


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
