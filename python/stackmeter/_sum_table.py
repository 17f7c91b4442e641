"""A table from Profile.to_arrow() as the columns of the library's sm_sum_table."""

import json
import os
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ._arrow import METADATA_KEY

COLUMNS = ["path_hash", "frames", "modules", "flags", "event", "value", "samples", "previous"]
THREAD_FLAG = 1
ELSEWHERE = 2 ** 31 - 1


def _packed(numbers: Any, kind: Any = pa.uint32()) -> bytes:
    if numbers.null_count:
        raise ValueError("the table has nulls, or rows of an event that its metadata lacks")
    numbers = numbers.cast(kind)
    if not len(numbers):
        return b""
    return bytes(numbers.buffers()[1].slice(numbers.offset * kind.byte_width, len(numbers) * kind.byte_width))


class Columns:
    def __init__(self, table: Any, group: str, by: str) -> None:
        metadata = json.loads((table.schema.metadata or {}).get(METADATA_KEY, "null"))
        if not metadata:
            raise ValueError("the table lacks the metadata that to_arrow() gave it")
        self.notes: dict[str, Any] = metadata["notes"]
        self.source: str = metadata["source"] or "a table"
        self.root: str | None = None

        hashes, frames, modules, flags, events, values, samples, previous = (
            table[name].combine_chunks() for name in COLUMNS)
        names, modules = frames.flatten().dictionary_encode(), modules.flatten().dictionary_encode()
        self.names: list[str] = names.dictionary.to_pylist()
        self.modules: list[str] = modules.dictionary.to_pylist()
        flags, depths = flags.flatten(), frames.value_lengths()
        self.frames = _packed(names.indices), _packed(modules.indices), _packed(flags, pa.uint8())

        # A row's thread is the first frame of its path, if that is one.
        starts = pc.if_else(pc.greater(depths, 0), pc.subtract(pc.cumulative_sum(depths), depths), None)
        is_thread = pc.bit_wise_and(flags.take(starts), THREAD_FLAG).cast(pa.bool_())
        threads = pc.if_else(is_thread, names.take(starts).dictionary_decode(), None).fill_null("").dictionary_encode()
        self.threads: list[str] = threads.dictionary.to_pylist()
        events = pc.index_in(events, pa.array([event["name"] for event in self.notes["events"]], pa.string()))
        self.rows = (_packed(depths), _packed(threads.indices), _packed(events), _packed(values, pa.uint64()),
                     _packed(samples, pa.uint64()))

        sources, counts = previous.flatten().flatten()
        self.transitions = (_packed(pc.list_parent_indices(previous)),
                      _packed(pc.index_in(sources, hashes).fill_null(ELSEWHERE)), _packed(counts, pa.uint64()))
        if group:
            self._set_apart(group.encode(errors="replace").decode(), by)

    def _set_apart(self, group: str, by: str) -> None:
        """Puts the group into the names that the view tells its rows apart by."""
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
