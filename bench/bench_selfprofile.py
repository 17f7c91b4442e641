"""How fast self-profiles are read, and what a region costs."""

import json
import os
import random
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, DATA, STACKMETER, Row, cached, measure

EVENTS, QUERIES, THREADS = 4_000_000, 450, 8
METADATA, FIRST_STRING, PAGE = 100_000_001, 100_000_003, 262144


def write_profile(path: Path) -> None:
    """Shaped like rustc's: an id of its own for every invocation, nested hashing, and tens of thousands of paths."""
    chance = random.Random(1)
    events, strings, index = (bytearray(magic + b"\x09\0\0\0") for magic in (b"MMES", b"MMSD", b"MMSI"))

    def add(text: str) -> int:
        strings.extend(text.encode() + b"\xff")
        return len(strings) - len(text) - 1

    counter = {"name": "wall-time", "units": [["ns", 1]]}
    index += struct.pack("<QQ", METADATA, add(json.dumps({"start_time": 1, "process_id": 1, "cmd": "rustc ",
                                                          "counter": counter})))
    query, hashing = FIRST_STRING + add("Query"), FIRST_STRING + add("IncrementalResultHashing")
    names = [add(f"query_number_{number}") for number in range(QUERIES)]
    callees = [chance.sample(range(QUERIES), 3) for _ in names]
    clock = invocations = 0

    def emit(kind: int, invocation: int, thread: int, start: int) -> None:
        nonlocal clock
        clock += chance.randrange(50, 2000)
        events.extend(struct.pack("<QQ4I", kind, invocation, thread, start % 2**32, clock % 2**32,
                                  start >> 32 << 16 | clock >> 32))

    def invoke(name: int, thread: int, depth: int) -> None:
        nonlocal invocations
        start, invocation = clock, invocations
        invocations += 1
        index.extend(struct.pack("<QQ", invocation, names[name]))
        for _ in range(chance.randrange(4) if depth < 5 else 0):
            invoke(chance.choice(callees[name]), thread, depth + 1)
        if chance.random() < 0.5:
            emit(hashing, invocation, thread, clock)
        emit(query, invocation, thread, start)

    while len(events) < 32 * EVENTS:
        root = chance.randrange(64)
        invoke(root, root % THREADS, 0)
    with path.open("wb") as file:
        file.write(b"MMPD\x09\0\0\0")
        for tag, stream in enumerate((events, strings, index)):
            for at in range(0, len(stream), PAGE):
                file.write(struct.pack("<BI", tag, len(stream[at:at + PAGE])) + stream[at:at + PAGE])


def reading() -> Row:
    profile = cached("queries.mm_profdata", write_profile)
    ours = measure([STACKMETER, "report", "--by", "function", "--format", "json", profile], runs=5)
    rate = EVENTS / ours.seconds / 1e6
    peer, ratio = "summarize is not installed", ""
    if shutil.which("summarize"):
        theirs = measure(["summarize", "summarize", "--json", profile])
        peer, ratio = f"summarize {EVENTS / theirs.seconds / 1e6:.1f}M/s", f"{theirs.seconds / ours.seconds:.1f}x"
    return Row(f"query table of {EVENTS // 10**6}M self-profile events", f"{rate:.0f}M/s, {ours.peak_mb:.0f} MB", peer,
               ratio, "10M/s", rate >= 10, f"cat {EVENTS / measure(['cat', profile]).seconds / 1e6:.0f}M/s")


def region_cost(counter: str | None) -> tuple[float, float]:
    with tempfile.TemporaryDirectory(dir=DATA) as directory:
        settings = {"STACKMETER_REGION_OUTPUT": directory if counter else "", "STACKMETER_REGION_SUBTRACT": "0",
                    "STACKMETER_REGION_COUNTERS": counter or ""}
        region, readings = subprocess.run([BUILD / "bench" / "region_cost"], env=os.environ | settings, check=True,
                                          stdout=subprocess.PIPE).stdout.split()
    return float(region), float(readings)


def rows() -> Iterator[Row]:
    yield reading()
    subprocess.run(["ninja", "-C", BUILD, "bench/region_cost"], check=True, stdout=subprocess.DEVNULL)
    for counter in ("wall-time", "page-faults:u"):
        region, readings = region_cost(counter)
        yield Row(f"a region of {counter}, written to disk", f"{region:.0f} ns", f"two readings {readings:.0f} ns",
                  f"{region - readings:+.0f} ns", "+30 ns", region - readings <= 30)
    region, _ = region_cost(None)
    yield Row("a region while regions are off", f"{region:.1f} ns", "", "", "5 ns", region <= 5)
