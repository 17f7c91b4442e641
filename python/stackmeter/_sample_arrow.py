"""The extension's batches of samples as Arrow's, which lay their columns out alike."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

NAME = pa.dictionary(pa.int32(), pa.string())
SCHEMA = pa.schema([
    ("time", pa.int64()),
    ("pid", pa.int32()),
    ("tid", pa.int32()),
    ("cpu", pa.int32()),
    ("comm", NAME),
    ("event", NAME),
    ("period", pa.int64()),
    ("frames", pa.list_(NAME)),
])


def _numbers(data: bytes, kind: Any) -> Any:
    return pa.Array.from_buffers(kind, len(data) // kind.byte_width, [None, pa.py_buffer(data)])


def _null_if_unknown(numbers: Any) -> Any:
    known = pc.greater_equal(numbers, pa.scalar(0, numbers.type))
    return pa.Array.from_buffers(numbers.type, len(numbers), [known.buffers()[1], numbers.buffers()[1]])


def arrow_batches(batches: Iterable[tuple[tuple[bytes, ...], Any]], names: dict[str, list[str]]) -> Iterator[Any]:
    """`names` grows as `batches` are read."""
    dictionaries = {column: pa.array([], pa.string()) for column in names}

    def named(column: str, indexes: bytes) -> Any:
        if new := names[column][len(dictionaries[column]):]:
            dictionaries[column] = pa.concat_arrays([dictionaries[column], pa.array(new, pa.string())])
        return pa.DictionaryArray.from_arrays(_numbers(indexes, pa.int32()), dictionaries[column], safe=False)

    for columns, (stacks, frames) in batches:
        arrays = [named(field.name, data) if field.name in names else _null_if_unknown(_numbers(data, field.type))
                  for field, data in zip(SCHEMA, columns)]
        arrays.append(pa.ListArray.from_arrays(_numbers(stacks, pa.int32()), named("frames", frames)))
        yield pa.RecordBatch.from_arrays(arrays, schema=SCHEMA)
