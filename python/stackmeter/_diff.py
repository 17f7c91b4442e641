"""Comparing runs."""

from __future__ import annotations

import os
import threading
from dataclasses import dataclass
from typing import Any

from . import _native
from ._arguments import Formulas, Names, Path, Paths, analysis_opts, flags, rows_opts, strings
from ._document import _Document


@dataclass(frozen=True)
class Gate:
    """One limit of `fail_on`, and the change that it judged. What is unknown is NaN."""

    limit: str
    outcome: str  #: "passed", "failed" or "inconclusive"
    reason: str | None  #: why it is inconclusive
    name: str  #: the event or metric
    base: float  #: a mean per run, as is `new`
    new: float
    change: float  #: with its 95% interval from `low` to `high`
    low: float
    high: float
    relative: float  #: the change as a share of the base
    verdict: str  #: "higher", "lower" or "unclear"


class Diff(_Document):
    """What changed between two sets of runs. diff() makes one."""

    def __init__(self, handle: _native._Diff, warnings: list[str], gates: list[tuple[Any, ...]], failed: bool) -> None:
        self._handle = handle
        self._lock = threading.Lock()
        self.warnings = warnings
        self.gates = [Gate(*fields) for fields in gates]
        #: Whether `stackmeter diff` would exit with 1.
        self.failed = failed

    def write(self, path: Path, format: str | None = None) -> None:
        """Writes any format of `stackmeter diff`; by default the one for the extension."""
        with self._lock:
            _native.diff_write(self._handle, format, os.fsencode(path))

    def __repr__(self) -> str:
        return f"<stackmeter.Diff{''.join(f'; {gate.limit} {gate.outcome}' for gate in self.gates)}>"

    def _repr_html_(self) -> str:
        return self._flame_graph()


def diff(base: Paths, new: Paths, *, fail_on: Names = (), fail_on_inconclusive: bool = False, by: str | None = None,
         formulas: Formulas = (), metrics: Names = (), metric_path: Paths = (), focus: Names = (), ignore: Names = (),
         callers: str | None = None, bottom_up: bool = False, merge_threads: bool = False, fold_kernel: bool = False,
         show: Names = (), sort: str | None = None, top: int = 0, color: bool = False, hide: Names = (),
         only: Names = (), **reading: Any) -> Diff:
    """Compares as `stackmeter diff` does. Each path is one run, and `reading` is any keyword of load().

    `fail_on` holds limits such as "cycles>+5%" or "ipc<-5% in parse". A gate that fails raises nothing: see `failed`.
    """
    rows = rows_opts(by, formulas=formulas, metrics=metrics, metric_path=metric_path, focus=focus, ignore=ignore,
                     callers=callers, bottom_up=bottom_up, merge_threads=merge_threads, fold_kernel=fold_kernel,
                     show=show, sort=sort, top=top, color=color, hide=hide, only=only)
    return Diff(*_native.diff_open(strings(base), strings(new), analysis_opts(**reading), rows, strings(fail_on),
                                   flags(fail_on_inconclusive)))
