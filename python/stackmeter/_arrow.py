"""A profile as a table of self counts by call path. docs/fleet.md describes the columns."""

from __future__ import annotations

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _native

if TYPE_CHECKING:
    from ._profile import Profile

SCHEMA_VERSION = 1
METADATA_KEY = b"stackmeter"
ORIGIN_LABELS = ("host", "cpu_model", "kernel", "arch")

HASH = pa.binary(16)
SCHEMA = pa.schema([
    ("recording", pa.string()),
    *((name, pa.string()) for name in ORIGIN_LABELS),
    ("time", pa.timestamp("us", "UTC")),
    ("labels", pa.map_(pa.string(), pa.string())),
    ("path_hash", HASH),
    ("frames", pa.list_(pa.string())),
    ("modules", pa.list_(pa.string())),
    ("flags", pa.list_(pa.uint8())),
    ("event", pa.string()),
    ("unit", pa.string()),
    ("value", pa.int64()),
    ("samples", pa.int64()),
    ("scale", pa.float64()),
    ("previous", pa.list_(pa.struct([("path_hash", HASH), ("count", pa.int64())]))),
])


class _Tree:
    """The call tree, with a hash for each node that depends only on the frames down to it."""

    def __init__(self, profile: Profile) -> None:
        with profile._lock:
            tree = _native.analysis_tree(profile._handle)
        self.names, self.modules, self.flags, parents, frames, self.weights, self.transitions = tree
        self.parents, self.frames = parents.tolist(), frames.tolist()
        keys = [f"{name}\0{module}\0{flags}".encode()
                for name, module, flags in zip(self.names, self.modules, self.flags)]
        self.hashes = hashes = [bytes(HASH.byte_width)]
        for parent, frame in zip(self.parents[1:], self.frames[1:]):
            hashes.append(blake2b(hashes[parent] + keys[frame], digest_size=HASH.byte_width).digest())

    def path_columns(self, nodes: Sequence[int]) -> dict[str, Any]:
        parents, frames = self.parents, self.frames
        flat, offsets = array("i"), array("i", [0])
        for node in nodes:
            path = []
            while node:
                path.append(frames[node])
                node = parents[node]
            flat.extend(reversed(path))
            offsets.append(len(flat))
        places, starts = (pa.Array.from_buffers(pa.int32(), len(numbers), [None, pa.py_buffer(numbers)])
                          for numbers in (flat, offsets))
        columns = {"path_hash": pa.array([self.hashes[node] for node in nodes], HASH)}
        for name, by_frame in ("frames", self.names), ("modules", self.modules), ("flags", self.flags.tolist()):
            values = pa.array(by_frame, SCHEMA.field(name).type.value_type)
            columns[name] = pa.ListArray.from_arrays(starts, values.take(places))
        return columns

    def previous_paths(self, group: int) -> dict[int, list[tuple[bytes, int]]]:
        """For each node, where the group's sample before was taken, and how often."""
        counts: dict[int, Counter[bytes]] = defaultdict(Counter)
        for node, source, transition_group, count in zip(*self.transitions):
            if transition_group == group:
                counts[node][self.hashes[source]] += count
        return {node: list(sources.items()) for node, sources in counts.items()}


def _event_table(tree: _Tree, index: int, event: dict[str, Any], is_leader: bool, shared: dict[str, Any]) -> Any:
    if event["decimals"] or event["total"] >= 2 ** 63:
        raise ValueError(f"the table holds whole numbers below 2^63, which those of {event['name']} are not")
    values, samples = tree.weights[index]
    previous = tree.previous_paths(event["group"]) if is_leader else {}
    nodes = [node for node, (value, count) in enumerate(zip(values, samples)) if value or count or node in previous]
    if not nodes:  # pyarrow cannot repeat a map no times
        return SCHEMA.empty_table()
    columns = tree.path_columns(nodes)
    columns["value"] = pa.array([values[node] for node in nodes], pa.int64())
    columns["samples"] = pa.array([samples[node] for node in nodes], pa.int64())
    constants = shared | {"event": event["name"], "unit": event["unit"], "scale": float(event["scale"])}
    if is_leader:
        columns["previous"] = pa.array([previous.get(node, []) for node in nodes], SCHEMA.field("previous").type)
    return pa.table([columns[field.name] if field.name in columns
                     else pa.repeat(pa.scalar(constants.get(field.name), field.type), len(nodes))
                     for field in SCHEMA], schema=SCHEMA)


def to_arrow(profile: Profile, labels: Mapping[str, str], recording: str | None = None, source: str | None = None,
             ) -> Any:
    """A label named like one of ORIGIN_LABELS replaces what the recording says."""
    notes, tree = profile._notes, _Tree(profile)
    origin = {name: labels.get(name, profile.origin.get(name)) for name in ORIGIN_LABELS}
    own = {name: value for name, value in labels.items() if name not in ORIGIN_LABELS}
    microseconds = notes["origin"]["wall_time_ns"] // 1000 or int((profile._modified or 0) * 1e6)
    shared = origin | {"recording": recording, "time": microseconds or None}
    tables, groups = [SCHEMA.empty_table()], set()
    for index, event in enumerate(notes["events"]):
        is_leader = event["weight"] == "delta" and event["group"] not in groups
        if is_leader:
            groups.add(event["group"])
        tables.append(_event_table(tree, index, event, is_leader, shared | {"labels": sorted(own.items())}))
    metadata = {"schema": SCHEMA_VERSION, "source": source, "labels": shared | own, "notes": notes}
    return pa.concat_tables(tables).replace_schema_metadata({METADATA_KEY: json.dumps(metadata)})
