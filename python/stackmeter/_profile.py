"""Loading profiles."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import _native
from ._arguments import Formulas, Ids, Names, Path, Paths, Span, analysis_opts, rows_opts, strings
from ._rows import Rows


@dataclass(frozen=True)
class Event:
    """One counter of a profile. `scale` corrects `total` for multiplexing, and is 1 without it."""

    name: str
    unit: str
    samples: int
    total: int | float
    scale: float


class Profile:
    """One or more files, read and symbolized. load() makes one."""

    def __init__(self, handle: _native._Analysis, modified: float | None) -> None:
        self._handle = handle
        self._modified = modified  # stands for the time of a recording that has none, as in perf
        self._lock = threading.Lock()  # the library wants one thread at a time, and long calls give up the GIL
        self._notes: dict[str, Any] = json.loads(_native.analysis_description(handle))
        self.events = [
            Event(event["name"], event["unit"], event["samples"],
                  event["total"] / 10 ** event["decimals"] if event["decimals"] else event["total"],
                  float(event["scale"]))
            for event in self._notes["events"]]
        #: The run's wall time in nanoseconds, if the input says.
        self.elapsed: int | None = self._notes.get("elapsed_ns") or None
        #: What is known of the recorded machine and command: host, kernel, arch, cpu_model and more.
        self.origin: dict[str, Any] = {key: value for key, value in self._notes["origin"].items() if value}

    @property
    def warnings(self) -> list[str]:
        """What to know before trusting the numbers, such as lost samples."""
        with self._lock:
            return _native.analysis_warnings(self._handle)

    def rows(self, by: str | None = None, *, formulas: Formulas = (), metrics: Names = (), metric_path: Paths = (),
             focus: Names = (), ignore: Names = (), sort: str | None = None, sort_by_total: bool = False,
             top: int = 0, bottom_up: bool = False, merge_threads: bool = False, callers: str | None = None,
             fold_kernel: bool = False, show: Names = (), tree: bool = False, percent_limit: float = 0,
             color: bool = False, hide: Names = (), only: Names = (), source: bool = False,
             children: bool = True) -> Rows:
        """The rows of `stackmeter report`, by path unless `by` says otherwise. `formulas` is -m and `metrics` -M."""
        opts = rows_opts(by, formulas=formulas, metrics=metrics, metric_path=metric_path, focus=focus, ignore=ignore,
                         sort=sort, sort_by_total=sort_by_total, top=top, bottom_up=bottom_up,
                         merge_threads=merge_threads, callers=callers, fold_kernel=fold_kernel, show=show, tree=tree,
                         percent_limit=percent_limit, color=color, hide=hide, only=only, source=source,
                         children=children)
        with self._lock:
            return Rows(self, _native.rows_new(self._handle, opts))

    def to_pandas(self, by: str | None = None, **options: Any) -> Any:
        """Short for rows(...).to_pandas()."""
        return self.rows(by, **options).to_pandas()

    def to_arrow(self, labels: Mapping[str, str] | None = None) -> Any:
        """Self counts by call path, as the pyarrow.Table that `stackmeter fleet ingest` stores."""
        from ._arrow import to_arrow
        return to_arrow(self, labels or {})

    def _repr_html_(self) -> str:
        return self.rows()._repr_html_()

    def __repr__(self) -> str:
        return f"<stackmeter.Profile of {', '.join(event.name for event in self.events)}>"


def load(path: Paths = "perf.data", *more: Path, symfs: Path | None = None, kallsyms: Path | None = None,
         build_id_dir: Path | None = None, itrace: str | bool = True, columns: Names = (), inline: bool = True,
         lines: bool = False, cpus: bool = False, branches: bool = False, threads: int = 0, demangle: bool = True,
         by_argument: bool = False, pid: Ids | None = None, tid: Ids | None = None, cpu: Ids | None = None,
         comms: Names = (), time: Span | None = None, memory: str | None = None,
         touching: Names = ()) -> Profile:
    """Reads any format that `stackmeter report` reads. Several files add up.

    `lines`, `cpus` and `branches` load what rows by line, CPU or branch need. `columns` names those of folded input.
    `pid`, `tid`, `cpu`, `comms` and `time`, a start and a stop in nanoseconds, say which samples to keep.
    `memory` is "data", "cacheline" or "level", for rows by that; `touching` keeps the memory samples of such a row.
    Raises OSError for a file that cannot be opened and ValueError for one that makes no sense.
    """
    paths = strings(path) + strings(more)
    handle = _native.analysis_open(paths, analysis_opts(
        symfs=symfs, kallsyms=kallsyms, build_id_dir=build_id_dir, itrace=itrace, columns=columns, inline=inline,
        lines=lines, cpus=cpus, branches=branches, threads=threads, demangle=demangle, by_argument=by_argument,
        pid=pid, tid=tid, cpu=cpu, comms=comms, time=time, memory=memory, touching=touching))
    return Profile(handle, os.path.getmtime(paths[0]) if os.path.exists(paths[0]) else None)
