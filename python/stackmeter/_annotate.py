"""A function's source and instructions."""

from __future__ import annotations

import os
import threading
from typing import Any

from . import _native
from ._arguments import Formulas, Names, Path, Paths, analysis_opts, flags, rows_opts, strings
from ._document import _Document


class Listing(_Document):
    """The counters and metrics of each source line and instruction of a function. annotate() makes one."""

    def __init__(self, handle: _native._Listing, warnings: list[str]) -> None:
        self._handle = handle
        self._lock = threading.Lock()
        self.warnings = warnings

    def write(self, path: Path, format: str | None = None) -> None:
        """Writes a "table", or "json", which that extension implies."""
        with self._lock:
            _native.listing_write(self._handle, format, os.fsencode(path))


def annotate(function: str, path: Paths = "perf.data", *more: Path, formulas: Formulas = (), metrics: Names = (),
             metric_path: Paths = (), show: Names = (), all: bool = False, color: bool = False,
             **reading: Any) -> Listing:
    """As `stackmeter annotate`; `reading` is any keyword of load(). A function with no samples raises ValueError."""
    rows = rows_opts(None, formulas=formulas, metrics=metrics, metric_path=metric_path, show=show)
    return Listing(*_native.listing_open(os.fsencode(function), strings(path) + strings(more),
                                         analysis_opts(**reading), rows, flags(all, color)))
