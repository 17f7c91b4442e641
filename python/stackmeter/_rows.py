"""A report, as rows or as columns."""

from __future__ import annotations

import os
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from . import _native
from ._arguments import Path
from ._document import _Document

if TYPE_CHECKING:
    from ._profile import Profile


@dataclass(frozen=True)
class Metric:
    """Values are as the formula gives them. To display one, multiply it by `scale` and add `unit`."""

    name: str
    expr: str
    description: str
    unit: str
    scale: float


class Estimate(NamedTuple):
    """A metric's value and 95% interval, NaN where unknown. `trust` is "ok", "few", "smeared" or None."""

    value: float
    low: float
    high: float
    trust: str | None


@dataclass(frozen=True)
class Values:
    """What a row weighs, by event or metric name."""

    events: dict[str, int | float]
    samples: dict[str, int]
    metrics: dict[str, Estimate]


class Row:
    """One call path, function or the like."""

    def __init__(self, rows: Rows, number: int) -> None:
        self._rows = rows
        self._number = number

    @cached_property
    def frames(self) -> tuple[str, ...]:
        """Names from the root down."""
        with self._rows._profile._lock:
            return tuple(_native.rows_frames(self._rows._handle, self._number))

    @cached_property
    def self(self) -> Values:
        """Without callees."""
        return self._rows._values(self._number, False)

    @cached_property
    def total(self) -> Values:
        """With callees. A recursive function counts once."""
        return self._rows._values(self._number, True)

    def __repr__(self) -> str:
        return f"<Row {';'.join(self.frames)} {self.self.events}>"


class Rows(Sequence[Row], _Document):
    """The rows of one report, in its order. Profile.rows() makes them."""

    def __init__(self, profile: Profile, handle: _native._Rows) -> None:
        self._profile = profile
        self._handle = handle
        self._columns: dict[tuple[object, int, bool], Any] = {}
        self._events = {index: event.name for index, event in enumerate(profile.events)
                        if _native.rows_shows(handle, index)}
        self.metrics = [Metric(*fields) for fields in _native.rows_metrics(handle)]

    def __len__(self) -> int:
        return _native.rows_count(self._handle) - 1

    @overload
    def __getitem__(self, index: int) -> Row:
        ...

    @overload
    def __getitem__(self, index: slice) -> list[Row]:
        ...

    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        numbers = range(1, len(self) + 1)
        if isinstance(index, slice):
            return [Row(self, number) for number in numbers[index]]
        return Row(self, numbers[index])

    @property
    def whole(self) -> Values:
        """Everything that passed the filters."""
        return self._values(0, True)

    def _fetch(self, function: Any, index: int, total: bool) -> Any:
        key = function, index, total
        if key not in self._columns:
            with self._profile._lock:
                self._columns[key] = function(self._handle, index, total)
        return self._columns[key]

    def _event(self, index: int, total: bool) -> tuple[Any, Any]:
        values, samples = self._fetch(_native.rows_counts, index, total)
        if decimals := self._profile._notes["events"][index]["decimals"]:
            key = float, index, total
            if key not in self._columns:
                self._columns[key] = memoryview(array("d", (value / 10 ** decimals for value in values))).toreadonly()
            values = self._columns[key]
        return values, samples

    def _values(self, number: int, total: bool) -> Values:
        result = Values({}, {}, {})
        for index, name in self._events.items():
            values, samples = self._event(index, total)
            result.events[name] = values[number]
            result.samples[name] = samples[number]
        for index, metric in enumerate(self.metrics):
            columns = self._fetch(_native.rows_estimates, index, total)
            result.metrics[metric.name] = Estimate(*(column[number] for column in columns))
        return result

    def _named_columns(self, name: str, total: bool) -> dict[str, Any]:
        events, metrics = [event.name for event in self._profile.events], [metric.name for metric in self.metrics]
        if name in events:
            columns = dict(zip(("value", "samples"), self._event(events.index(name), total)))
        elif name in metrics:
            columns = dict(zip(Estimate._fields, self._fetch(_native.rows_estimates, metrics.index(name), total)))
        else:
            raise KeyError(f"no event or metric {name}; there are {', '.join(events + metrics)}")
        return {field: column[1:] for field, column in columns.items()}

    def column(self, name: str, field: str = "value", *, total: bool = False) -> memoryview:
        """A number for each row, with no copy. `field` is value, samples (of an event), low or high (of a metric)."""
        column = self._named_columns(name, total).get(field)
        if not isinstance(column, memoryview):
            raise KeyError(f"{name} has no column of numbers called {field}")
        return column

    def to_pandas(self) -> Any:
        """A DataFrame: frames, name (the last frame), then NAME, NAME.samples, .low, .high, .trust and total.*."""
        import numpy
        import pandas
        frames = [row.frames for row in self]
        data = {"frames": frames, "name": [path[-1] for path in frames]}
        names = [*self._events.values()] + [metric.name for metric in self.metrics]
        for prefix, total in ("", False), ("total.", True):
            for name in names:
                for field, column in self._named_columns(name, total).items():
                    title = prefix + name + ("" if field == "value" else "." + field)
                    while title in data:
                        title += "_"
                    data[title] = column if field == "trust" else numpy.asarray(column)
        return pandas.DataFrame(data)

    def write(self, path: Path, format: str | None = None) -> None:
        """Writes any format of `stackmeter report`; by default the one for the extension."""
        with self._profile._lock:
            _native.rows_write(self._handle, format, os.fsencode(path))

    def __repr__(self) -> str:
        return f"<stackmeter.Rows: {len(self)}>"

    def _repr_html_(self) -> str:
        return self._flame_graph()
