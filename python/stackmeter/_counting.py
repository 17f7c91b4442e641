"""Live counting, under the names that perf's Python module uses."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import threading
import time
import warnings
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import _native
from ._arguments import Formulas, Names, Paths, definitions, listed, strings
from ._maps import cpu_map, thread_map

#: For evsel.read_format. Both times are always read.
FORMAT_TOTAL_TIME_ENABLED, FORMAT_TOTAL_TIME_RUNNING = 1, 2

_ALL = -2
_SAME_PASS_SECONDS = 0.01


class ParseError(OSError, TypeError):
    """An event, metric or CPU is unknown or malformed. Scripts for perf's module catch it as either base."""


class counts_values(NamedTuple):
    """A count, and the nanoseconds for which its counter was enabled and running."""

    val: int
    ena: int
    run: int


class evsel:
    """One event of an evlist."""

    def __init__(self, meter: _native._Meter, index: int, name: str, cpus: cpu_map, threads: thread_map) -> None:
        self._meter, self._index, self._cpus, self._threads = meter, index, cpus, threads
        self._previous: dict[tuple[int, int], tuple[int, int, int]] = {}
        self.name = name
        self.read_format = FORMAT_TOTAL_TIME_ENABLED | FORMAT_TOTAL_TIME_RUNNING

    def cpus(self) -> cpu_map:
        return self._cpus

    def threads(self) -> thread_map:
        return self._threads

    def read(self, cpu: int, thread: int) -> counts_values:
        """The uncorrected change since the previous read. It has no effect on metrics."""
        now = _native.meter_read(self._meter, self._index, cpu, thread)
        before = self._previous.get((cpu, thread), (0, 0, 0))
        self._previous[cpu, thread] = now
        return counts_values(*(max(new - old, 0) for new, old in zip(now, before)))

    def __repr__(self) -> str:
        return f"evsel({self.name})"


class evlist:
    """Counters for some events and metrics. parse_events() and parse_metrics() make one.

    A window runs from the latest enable() to disable(), or to now. As a context manager it counts the block, and stays
    open so that the results can be read.
    """

    def __init__(self, *, events: Names = (), metrics: Names = (), formulas: Formulas = (), metric_path: Paths = (),
                 pmu: str | None = None, cpus: cpu_map | None = None, threads: thread_map | None = None) -> None:
        threads = thread_map() if threads is None else threads
        tids = [tid or threading.get_native_id() for tid in threads if tid != -1]
        named_cpus = None if cpus is None or list(cpus) == [-1] else ",".join(map(str, cpus))
        try:
            self._meter = _native.meter_new(
                strings(events), listed(metrics), definitions(formulas), strings(metric_path), pmu or None,
                array("i", tids).tobytes(), named_cpus, threads._is_process)
        except ValueError as error:
            raise ParseError(errno.EINVAL, str(error)) from None
        found, self._metrics, notes = _native.meter_describe(self._meter)
        threads = thread_map(tid=tids[0]) if list(threads) == [0] else threads
        self._evsels = [evsel(self._meter, index, name, cpu_map(where), threads)
                        for index, (name, where) in enumerate(found)]
        self._asked: set[tuple[str, int, int]] = set()
        self._last_asked = 0.0
        for note in notes:
            warnings.warn(note, RuntimeWarning, stacklevel=3)

    def open(self) -> None:
        try:
            _native.meter_open(self._meter)
        except ValueError as error:
            raise OSError(errno.EINVAL, str(error)) from None

    def enable(self) -> None:
        """Starts a new window."""
        self._last_asked = 0.0
        _native.meter_enable(self._meter)

    def disable(self) -> None:
        _native.meter_disable(self._meter)

    def close(self) -> None:
        _native.meter_close(self._meter)
        for event in self._evsels:
            event._previous.clear()

    def metrics(self) -> list[str]:
        return list(self._metrics)

    def all_cpus(self) -> cpu_map:
        return cpu_map(cpu for event in self._evsels for cpu in event.cpus())

    def compute_metric(self, metric: str, cpu: int | None = None, thread: int | None = None) -> float:
        """The value in the window, before its ScaleUnit; NaN if an event never ran. None sums CPUs or threads first.

        While the counters run, one pass over the metrics shares a snapshot: a new one is taken when a question is
        repeated, or after a pause of 10 ms.
        """
        question = metric, _ALL if cpu is None else cpu, _ALL if thread is None else thread
        if _ALL in (cpu, thread):
            raise TypeError(f"no CPU or thread has the id {_ALL}")
        if metric in self._metrics and (question in self._asked
                                        or time.monotonic() - self._last_asked > _SAME_PASS_SECONDS):
            _native.meter_update(self._meter)
            self._asked.clear()
        value = _native.meter_metric(self._meter, *question)
        self._asked.add(question)
        self._last_asked = time.monotonic()
        return value

    def __len__(self) -> int:
        return len(self._evsels)

    def __getitem__(self, index: int) -> evsel:
        return self._evsels[index]

    def __iter__(self) -> Iterator[evsel]:
        return iter(self._evsels)

    def __enter__(self) -> evlist:
        self.open()
        self.enable()
        return self

    def __exit__(self, *exception: object) -> None:
        self.disable()

    def __repr__(self) -> str:
        return f"evlist([{','.join(event.name for event in self._evsels)}])"


def parse_events(text: str, cpus: cpu_map | None = None, threads: thread_map | None = None) -> evlist:
    """Events in perf's syntax. With no threads, all that runs on the CPUs is counted, which needs privilege."""
    return evlist(events=text, cpus=cpus, threads=threads)


def parse_metrics(names: Names, pmu: str | None = None, cpus: cpu_map | None = None, threads: thread_map | None = None,
                  *, metric_path: Paths = ()) -> evlist:
    """Metrics and groups, such as "TopdownL1". `pmu` picks one core type of a hybrid CPU."""
    if not (wanted := [os.fsdecode(name) for name in listed(names)]):
        raise ParseError(errno.EINVAL, "name a metric or group; stackmeter.metrics() lists them")
    return evlist(metrics=wanted, pmu=pmu, cpus=cpus, threads=threads, metric_path=metric_path)


@dataclass
class Measurement:
    """Filled when the block ends. Counts are corrected for multiplexing; what never ran is NaN."""

    events: dict[str, float] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)


@contextlib.contextmanager
def measure(metrics: Names = (), *, events: Names = (), formulas: Formulas = (), metric_path: Paths = (),
            pmu: str | None = None, threads: thread_map | None = None) -> Iterator[Measurement]:
    """Counts a block of code, in all the threads of this process. With no arguments: the usual counters."""
    result = Measurement()
    counters = evlist(events=events, metrics=metrics, formulas=formulas, metric_path=metric_path, pmu=pmu,
                      threads=thread_map(os.getpid()) if threads is None else threads)
    with contextlib.closing(counters):
        counters.open()
        counters.enable()
        try:
            yield result
        finally:
            counters.disable()
            for event in counters:
                result.events[event.name] = _native.meter_count(counters._meter, event._index, _ALL, _ALL)
            result.metrics.update((name, counters.compute_metric(name)) for name in counters.metrics())


class pmu:
    """A unit that counts events."""

    def __init__(self, description: dict[str, Any]) -> None:
        self._description = description

    def name(self) -> str:
        return str(self._description["name"])

    def events(self) -> list[dict[str, str]]:
        """Each has a `name` that parse_events() takes, and a `desc`."""
        return list(self._description["events"])

    def __repr__(self) -> str:
        return f"pmu({self.name()})"


def pmus(*, metric_path: Paths = ()) -> Iterator[pmu]:
    return map(pmu, json.loads(_native.meter_catalog(strings(metric_path)))["pmus"])


def metrics(*, metric_path: Paths = ()) -> list[dict[str, Any]]:
    """The metrics that are known for this CPU, with the keys of perf's metric files."""
    return [metric | {"MetricGroup": [group for group in metric["MetricGroup"].split(";") if group]}
            for metric in json.loads(_native.meter_catalog(strings(metric_path)))["metrics"]]
