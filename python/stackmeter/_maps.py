"""Which CPUs and threads to count, as in perf's module."""

import errno
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import _native

MAX_CPUS = 65536


class _IdMap:
    _ids: tuple[int, ...]

    def __len__(self) -> int:
        return len(self._ids)

    def __getitem__(self, index: int) -> int:
        return self._ids[index]

    def __iter__(self) -> Iterator[int]:
        return iter(self._ids)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {','.join(map(str, self._ids))}>"


def _parse_cpus(text: str) -> Iterator[int]:
    for part in text.split(","):
        match = re.fullmatch(r"\s*(-1|[0-9]+)(?:-([0-9]+))?\s*", part)
        if not match or not int(match[1]) <= int(match[2] or match[1]) < MAX_CPUS:
            raise ValueError(f"'{text}' is not a list of CPUs, such as 0-3,8")
        yield from range(int(match[1]), int(match[2] or match[1]) + 1)


class cpu_map(_IdMap):
    """CPU numbers, from text such as "0-3,8" or from integers. By default all that are online."""

    def __init__(self, cpustr: str | Iterable[int] | None = None) -> None:
        given = Path("/sys/devices/system/cpu/online").read_text() if cpustr is None else cpustr
        self._ids = tuple(sorted(set(_parse_cpus(given) if isinstance(given, str) else given)))


class thread_map(_IdMap):
    """The threads of process `pid`, with those that they start later; or the one thread `tid`; by default -1, any."""

    def __init__(self, pid: int = -1, tid: int = -1) -> None:
        self._is_process = pid != -1
        self._ids = tuple(sorted(_native.meter_threads(pid))) if self._is_process else (tid,)
        if not self._ids:
            raise ProcessLookupError(errno.ESRCH, f"there is no process {pid}")
