"""From the cluster's sums to profiles."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from .notes import Notes
from .pprof import Frame, Writer
from .sums import Sums

THREAD_FLAG = 1
MEAN_DECIMALS = 3
ELSEWHERE = [("[unknown]", "", 0)]


class Bucket(NamedTuple):
    output: int
    group: str
    block: int


@dataclass
class Output:
    descriptor: int
    blocks: int = 0
    divisor: int = 1

    @property
    def decimals(self) -> int:
        return MEAN_DECIMALS if self.divisor > 1 else 0

    def stored(self, value: int) -> int:
        return value if self.divisor == 1 else int(value * 10 ** self.decimals + self.divisor // 2) // self.divisor


def _rows(table: Any) -> Iterator[tuple[Any, ...]]:
    for batch in table.to_batches(1 << 14):
        yield from zip(*(column.to_pylist() for column in batch.columns))


def _in_group(frames: list[Frame], group: str, by: str) -> tuple[list[Frame], str]:
    """A stack and its thread's name, changed so that the view keeps groups apart."""
    thread = frames[0][0] if frames and frames[0][2] & THREAD_FLAG else ""
    if not group:
        return frames, thread
    if by == "group":
        return frames, group
    if by == "function":
        return [(f"{group}: {name}", module, flags) for name, module, flags in frames], thread
    if by == "module":
        prefix = group.replace("/", "_")
        return [(name, f"{prefix}: {os.path.basename(module) or '[unknown]'}", flags)
                for name, module, flags in frames], thread
    return [(group, "", 0), *frames], f"{group}: {thread}" if thread else group


class _Profile:
    """One output being written."""

    def __init__(self, file: BinaryIO, output: Output, notes: Notes, counts: Any) -> None:
        self.places = {name: place for place, name in enumerate(notes.events)}
        totals: dict[str, int] = defaultdict(int)
        for name, value in _rows(counts.select(["event", "value"])):
            totals[name] += output.stored(value)
        self.groups = {name: self.places[event["leader"] or name] for name, event in notes.events.items()}
        events = [event | {"total": totals[name], "decimals": output.decimals, "group": self.groups[name],
                           "has_counted": event["has_counted"] and output.divisor == 1}
                  for name, event in notes.events.items()]
        self.writer = Writer(file, {
            "blocks": output.blocks, "duration_ns": notes.duration_ns // output.divisor, "origin": notes.origin,
            "has_call_paths": notes.has_call_paths, "events": events, "warnings": notes.warning_texts()})
        self.stacks: dict[tuple[str, bytes], bytes] = {}


def _write_moves(profile: _Profile, moves: Any, buckets: list[Bucket]) -> None:
    numbers: dict[tuple[str, bytes], int] = {}
    counts: dict[int, dict[tuple[int, int], int]] = defaultdict(lambda: defaultdict(int))
    for bucket, path, event, source, count in _rows(moves):
        to, origin = (numbers.setdefault((buckets[bucket].group, end), len(numbers)) for end in (path, source))
        counts[to][profile.groups[event], origin] += count
    for key, number in numbers.items():
        labels = [("stack", number)]
        for (group, origin), count in counts[number].items():
            labels += [("move.group", group), ("move.from", origin), ("move.count", count)]
        profile.writer.sample(profile.stacks.get(key) or profile.writer.stack(ELSEWHERE, ""), {}, labels)


def _write_counts(profile: _Profile, output: Output, counts: Any, buckets: list[Bucket],
                  paths: dict[bytes, list[Frame]], by: str) -> None:
    keys = counts.group_by(["bucket", "path_hash"]).aggregate(
        [(name, "list") for name in ("event", "value", "samples")])
    for bucket, path, events, values, samples in _rows(
            keys.select(["bucket", "path_hash", "event_list", "value_list", "samples_list"])):
        _, group, block = buckets[bucket]
        if (group, path) not in profile.stacks:
            profile.stacks[group, path] = profile.writer.stack(*_in_group(paths[path], group, by))
        profile.writer.sample(profile.stacks[group, path],
                              {profile.places[event]: (output.stored(value), count)
                               for event, value, count in zip(events, values, samples)}, [("block", block)])


def write_outputs(total: Sums, outputs: list[Output], buckets: list[Bucket], by: str) -> None:
    frames: dict[Frame, Frame] = {}
    paths = {path: [frames.setdefault(frame, frame) for frame in zip(*lists)] for path, *lists in _rows(total.paths)}
    for number, output in enumerate(outputs):
        own = pa.array([index for index, bucket in enumerate(buckets) if bucket.output == number], pa.int32())
        counts, moves = (table.filter(pc.is_in(table["bucket"], own)) for table in (total.counts, total.moves))
        with open(output.descriptor, "wb") as file:
            profile = _Profile(file, output, total.notes[number], counts)
            _write_counts(profile, output, counts, buckets, paths, by)
            _write_moves(profile, moves, buckets)
