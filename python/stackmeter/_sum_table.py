"""A table from Profile.to_arrow() as the columns of the library's sm_sum_table."""

import itertools
import json
import os
from array import array
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ._arrow import METADATA_KEY

ELSEWHERE = 2 ** 31 - 1


def needed_columns(notes: dict[str, Any]) -> list[str]:
    """Only a group's leader has previous paths."""
    has_leader = any(event["weight"] == "delta" for event in notes["events"])
    return ["frames", "modules", "flags", "event", "value", "samples"] + ["path_hash", "previous"] * has_leader


def _packed(numbers: Any, kind: Any = pa.int32()) -> bytes:
    """The library reads them as unsigned, so it refuses a negative one as too large."""
    if numbers.null_count:
        raise ValueError("the table has nulls, or rows of an event that its metadata lacks")
    if numbers.type != kind:
        numbers = numbers.cast(kind)
    if not len(numbers):
        return b""
    return bytes(numbers.buffers()[1].slice(numbers.offset * kind.byte_width, len(numbers) * kind.byte_width))


def _texts(texts: list[str]) -> Any:
    """As pa.array(), which loads pandas if it is there: a sixth of a small fleet report's memory."""
    encoded = [text.encode() for text in texts]
    offsets = array("i", itertools.accumulate(map(len, encoded), initial=0))
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


class Columns:
    def __init__(self, table: Any, group: str, by: str) -> None:
        metadata = json.loads((table.schema.metadata or {}).get(METADATA_KEY, "null"))
        if not metadata:
            raise ValueError("the table lacks the metadata that to_arrow() gave it")
        self.notes: dict[str, Any] = metadata["notes"]
        self.source: str = metadata["source"] or "a table"
        self.root: str | None = None

        frames, modules, flags, events, values, samples, *of_leaders = (
            column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            for column in table.select(needed_columns(self.notes)).columns)
        names, modules = frames.flatten().dictionary_encode(), modules.flatten().dictionary_encode()
        self.names: list[str] = names.dictionary.to_pylist()
        self.modules: list[str] = modules.dictionary.to_pylist()
        self.threads: list[str] = []
        self.frames = _packed(names.indices), _packed(modules.indices), _packed(flags.flatten(), pa.uint8())
        events = pc.index_in(events, _texts([event["name"] for event in self.notes["events"]]))
        self.rows = (_packed(frames.value_lengths()), _packed(events), _packed(values, pa.int64()),
                     _packed(samples, pa.int64()))

        self.transitions = b"", b"", b""
        if of_leaders:
            hashes, previous = of_leaders
            sources, counts = previous.flatten().flatten()
            self.transitions = (_packed(pc.list_parent_indices(previous)),
                                _packed(pc.index_in(sources, hashes).fill_null(ELSEWHERE)),
                                _packed(counts, pa.int64()))
        if group:
            self._set_apart(group.encode(errors="replace").decode(), by)

    def _set_apart(self, group: str, by: str) -> None:
        """Puts the group into the names that the view tells its rows apart by."""
        self.threads = [*self.names, ""]
        if by == "group":
            self.threads = [group] * len(self.threads)
        elif by == "function":
            self.names = [f"{group}: {name}" for name in self.names]
        elif by == "module":
            self.modules = [f"{group.replace('/', '_')}: {os.path.basename(module) or '[unknown]'}"
                            for module in self.modules]
        elif by in ("path", "thread"):
            self.root = group
            self.threads = [f"{group}: {thread}" if thread else group for thread in self.threads]
        else:
            raise ValueError(f"groups can be kept apart by path, function, module, thread or group, not by {by}")
