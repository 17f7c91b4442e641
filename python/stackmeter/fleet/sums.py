"""What the workers compute for a report: sums by call path, for each bucket of recordings."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .cluster import batches
from .dataset import Dataset
from .notes import Notes

FILES_IN_MEMORY = 4
PATH_COLUMNS = ["path_hash", "frames", "modules", "flags"]
COUNT_KEYS = ["bucket", "path_hash", "event"]
MOVE_KEYS = ["bucket", "path_hash", "event", "source"]


@dataclass
class Sums:
    paths: Any  # PATH_COLUMNS, each path once
    counts: Any  # COUNT_KEYS, value, samples
    moves: Any  # MOVE_KEYS, count
    notes: dict[int, Notes] = field(default_factory=dict)  # by the file that they go to


def _summed(tables: list[Any], keys: list[str]) -> Any:
    table = pa.concat_tables(tables)
    values = [name for name in table.column_names if name not in keys]
    grouped = table.group_by(keys, use_threads=False).aggregate([(name, "sum") for name in values])
    return pa.table({name: grouped[name if name in keys else f"{name}_sum"] for name in keys + values})


def _distinct_paths(tables: list[Any]) -> Any:
    """Takes from each table only what is new, as lists of names are costly to copy."""
    known, parts = pa.array([], tables[0].schema.field("path_hash").type), []
    for table in tables:
        hashes = pc.unique(table["path_hash"])
        new = hashes.filter(pc.invert(pc.is_in(hashes, known)))
        parts.append(table.take(pc.index_in(new, table["path_hash"].combine_chunks())))
        known = pa.concat_arrays([known, new])
    return pa.concat_tables(parts).combine_chunks()


def merge(*parts: Sums) -> Sums:
    total = Sums(_distinct_paths([part.paths for part in parts]), _summed([part.counts for part in parts], COUNT_KEYS),
                 _summed([part.moves for part in parts], MOVE_KEYS))
    for part in parts:
        for output, notes in part.notes.items():
            total.notes.setdefault(output, Notes()).add(notes)
    return total


def _of_file(dataset: Dataset, path: str, output: int, bucket: int) -> Sums:
    metadata, table = dataset.read(path, [*PATH_COLUMNS, "event", "value", "samples", "previous"])
    table = table.append_column("bucket", pa.repeat(pa.scalar(bucket, pa.int32()), len(table)))
    previous = table["previous"].combine_chunks()
    moves = table.select(COUNT_KEYS).take(pc.list_parent_indices(previous))
    sources, counts = previous.flatten().flatten()
    return Sums(table.select(PATH_COLUMNS), table.select([*COUNT_KEYS, "value", "samples"]),
                moves.append_column("source", sources).append_column("count", counts), {output: Notes.of(metadata)})


def of_files(dataset: Dataset, files: list[tuple[str, int, int]]) -> Sums:
    """Each file comes with the number of its output and that of its bucket."""
    total = merge(_of_file(dataset, *files[0]))
    for batch in batches(files[1:], FILES_IN_MEMORY):
        total = merge(total, *(_of_file(dataset, *file) for file in batch))
    return total


def labels_of_files(dataset: Dataset, paths: list[str]) -> list[dict[str, Any]]:
    return [dataset.read(path, [])[0]["labels"] for path in paths]
