"""Spins in innerLoop under outerCall for the given number of seconds."""

import sys
import time


def innerLoop(count: int) -> int:
    total = 0
    for i in range(count):
        total = (total * 31 + i) & 0xffff
    return total


def outerCall(seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        innerLoop(100000)


print("ready", flush=True)
outerCall(float(sys.argv[1]))
