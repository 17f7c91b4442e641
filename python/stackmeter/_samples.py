"""Single samples: one by one, as Arrow batches, or as a DataFrame."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import _native
from ._arguments import Ids, Names, Path, Span, analysis_opts

# The columns before `frames`, in the extension's order, with the struct module's letter for each.
COLUMNS = {"time": "q", "pid": "i", "tid": "i", "cpu": "i", "comm": "i", "event": "i", "period": "q"}


class Sample(NamedTuple):
    """One sample of one event. What the file does not say is None."""

    time: int | None  #: nanoseconds on the recording's clock
    pid: int | None
    tid: int | None
    cpu: int | None
    comm: str  #: the thread's name
    event: str
    period: int | None  #: or, for a counter that was read with a sample, its change since the one before
    frames: tuple[str, ...]  #: root first


class Samples(Iterator[Sample]):
    """The samples of a file, to be read once, in one of four ways. samples() makes them."""

    def __init__(self, handle: _native._Samples) -> None:
        self._handle: _native._Samples | None = handle
        self._names: dict[str, list[str]] = {"event": [], "comm": [], "frames": []}
        self._rows: Iterator[Sample] | None = None
        #: What to know before trusting the samples, such as lost ones. Filled when the last was read.
        self.warnings: list[str] = []

    def _batches(self, as_tuples: bool) -> Iterator[tuple[tuple[bytes, ...], Any]]:
        handle, self._handle = self._handle, None
        if handle is None:
            raise ValueError("these samples were read already; call stackmeter.samples() again")
        return _read(handle, self._names, self.warnings, as_tuples)

    def __next__(self) -> Sample:
        if self._rows is None:
            self._rows = _rows(self._batches(as_tuples=True), self._names)
        return next(self._rows)

    def batches(self) -> Any:
        """A pyarrow.RecordBatchReader. Names are dictionary-encoded, and a batch's dictionaries extend the last's."""
        import pyarrow as pa

        from ._sample_arrow import SCHEMA, arrow_batches
        return pa.RecordBatchReader.from_batches(SCHEMA, arrow_batches(self._batches(as_tuples=False), self._names))

    def to_arrow(self) -> Any:
        """A pyarrow.Table with the columns of Sample."""
        import pyarrow as pa

        from ._sample_arrow import SCHEMA, arrow_batches
        # All are read first, so that they share one dictionary.
        return pa.Table.from_batches(arrow_batches(list(self._batches(as_tuples=False)), self._names), SCHEMA)

    def to_pandas(self) -> Any:
        """A DataFrame with the columns of Sample. It needs no pyarrow."""
        import numpy as np
        import pandas as pd

        parts: list[list[bytes]] = [[] for _ in COLUMNS]
        stacks: list[tuple[str, ...]] = []
        for columns, frames in self._batches(as_tuples=True):
            stacks += frames
            for part, column in zip(parts, columns):
                part.append(column)
        table: dict[str, Any] = {}
        for (name, letter), part in zip(COLUMNS.items(), parts):
            numbers = np.frombuffer(bytearray().join(part), np.int64 if letter == "q" else np.int32)
            if name in self._names:
                table[name] = pd.Categorical(self._names[name]).take(numbers)
            else:
                unknown = numbers < 0
                table[name] = pd.arrays.IntegerArray(numbers, unknown) if unknown.any() else numbers
        table["frames"] = pd.Series(np.fromiter(stacks, object, len(stacks)), dtype=object)
        return pd.DataFrame(table, copy=False)


def _read(handle: _native._Samples, names: dict[str, list[str]], warnings: list[str], as_tuples: bool,
          ) -> Iterator[tuple[tuple[bytes, ...], Any]]:
    """Holds no reference to its Samples, so that dropping them stops the reading at once."""
    while batch := _native.samples_next(handle, names["event"], names["comm"], names["frames"], as_tuples):
        yield batch
    warnings += _native.samples_warnings(handle)


def _rows(batches: Iterator[tuple[tuple[bytes, ...], Any]], names: dict[str, list[str]]) -> Iterator[Sample]:
    for columns, stacks in batches:
        values: list[Any] = []
        for (name, letter), column in zip(COLUMNS.items(), columns):
            numbers = memoryview(column).cast(letter).tolist()
            if name in names:
                values.append(map(names[name].__getitem__, numbers))
            else:
                values.append([None if number < 0 else number for number in numbers] if -1 in numbers else numbers)
        yield from map(Sample._make, zip(*values, stacks))


def samples(path: Path = "perf.data", *, symfs: Path | None = None, kallsyms: Path | None = None,
            build_id_dir: Path | None = None, itrace: str | bool = True, inline: bool = True, demangle: bool = True,
            by_argument: bool = False, threads: int = 0, pid: Ids | None = None, tid: Ids | None = None,
            cpu: Ids | None = None, comms: Names = (), time: Span | None = None, touching: Names = ()) -> Samples:
    """The samples that `stackmeter script` prints; those of a perf.data in time order. The options are load()'s."""
    return Samples(_native.samples_open(os.fsencode(path), analysis_opts(
        symfs=symfs, kallsyms=kallsyms, build_id_dir=build_id_dir, itrace=itrace, inline=inline, demangle=demangle,
        by_argument=by_argument, threads=threads, pid=pid, tid=tid, cpu=cpu, comms=comms, time=time,
        touching=touching)))
