"""Writes FOLDER/perf.data, a long trace with samples for the benchmark, and the binary that --symfs FOLDER finds."""

import argparse
from pathlib import Path

from .machine import Machine
from .program import Program, build_static

parser = argparse.ArgumentParser(prog="ptgen", description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--megabytes", type=float, default=1, help="of trace")
parser.add_argument("--cpus", type=int, default=1, help="buffers, each with a busy thread")
arguments = parser.parse_args()

arguments.folder.mkdir(parents=True, exist_ok=True)
program = Program(build_static("branchy.c", arguments.folder.resolve() / "branchy", "-fno-pie"), "/branchy")
# perf's defaults: a sync point every 16 KiB, and 4000 samples a second, at three ticks an instruction.
machine = Machine([(program, None)] + [(program, "worker")] * (arguments.cpus - 1), cpus=arguments.cpus, psb=16384,
                  chunk=1 << 21, period=199999, repeat=82, slice=140000)
size = sum(len(trace.data) for trace in machine.traces)
machine.write(arguments.folder / "perf.data", tiles=int(arguments.megabytes * 2**20 // size) + 1)
