"""Adding up stored profiles."""

import json
import os
import threading
from typing import IO, Any

from . import _native
from ._arguments import Path


class Sum:
    """Adds up tables from Profile.to_arrow(), and what other sums wrote. After an error, start a new one."""

    def __init__(self) -> None:
        self._handle = _native.sum_new()
        self._lock = threading.Lock()  # the library wants one thread at a time, and long calls give up the GIL

    def add_table(self, table: Any, *, block: int = 0, group: str = "", by: str = "path",
                  warnings: bool = True) -> None:
        """Intervals show how blocks, from 1 to 48, differ. A `group` gets rows of its own in the view `by`."""
        from ._sum_table import Columns
        columns = Columns(table, group, by)
        names, modules, threads = (tuple(map(str.encode, texts))
                                   for texts in (columns.names, columns.modules, columns.threads))
        description = json.dumps(columns.notes if warnings else columns.notes | {"warnings": []})
        with self._lock:
            _native.sum_add_table(self._handle, columns.source.encode(errors="replace"), description, columns.root,
                                  block, names, modules, threads, columns.frames, columns.rows, columns.transitions)

    def add_file(self, path: Path) -> None:
        """Adds what another sum wrote, block to block."""
        with self._lock:
            _native.sum_add_file(self._handle, os.fsencode(path))

    def divide(self, count: int) -> None:
        """Makes the sum a mean of `count` profiles, to three decimals."""
        with self._lock:
            _native.sum_divide(self._handle, count)

    def warn(self, text: str) -> None:
        """Adds a warning for whoever reads the result."""
        with self._lock:
            _native.sum_warn(self._handle, text.encode(errors="replace"))

    def write(self, file: IO[bytes]) -> None:
        """Writes pprof to an open file of the system."""
        file.flush()
        with self._lock:
            _native.sum_write(self._handle, file.fileno())
