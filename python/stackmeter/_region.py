"""Regions: parts of a program that are measured exactly, by reading counters as they begin and end."""

import atexit
import contextlib
import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ParamSpec, TypeVar, overload

from . import _native

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_opened_by_environment = False


def _open(directory: bytes, counters: str, subtract_overhead: bool) -> bool:
    script = os.path.basename(sys.argv[0]).removesuffix(".py") if sys.argv else ""
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():
        _native.regions_in_worker()
    return _native.regions_open(directory, counters, b"" if script.startswith("-") else os.fsencode(script),
                                subtract_overhead)


def _close_at_exit() -> None:
    try:
        _native.regions_close()
    except (OSError, ValueError) as error:
        warnings.warn(f"stackmeter: {error}", RuntimeWarning)


class Region(_native.Region):
    """What region() returns: a context manager and a decorator. Any thread may use it, any number of times."""

    __slots__ = ()

    def __call__(self, function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        import inspect  # slow to load, and only decorators need it

        if (inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function)
                or inspect.isasyncgenfunction(function)):
            raise TypeError(f"{function!r} can be suspended, but regions must nest within their thread; "
                            "put `with region(...)` around its parts that neither yield nor await")

        @functools.wraps(function)
        def measured(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
            with self:
                return function(*arguments, **keywords)

        return measured

    @staticmethod
    def _open_from_environment() -> None:
        global _opened_by_environment
        _opened_by_environment = _open(b"", "", False)
        atexit.register(_close_at_exit)


@overload
def region(label: str, /, *arguments: object) -> Region: ...
@overload
def region(label: Callable[_Parameters, _Result], /) -> Callable[_Parameters, _Result]: ...


def region(label: str | Callable[..., Any], /, *arguments: object) -> Any:
    """Measures a block, `with region("parse", path):`, or every call of a function, `@region` or `@region("label")`.

    Regions are recorded inside record_regions(), or if STACKMETER_REGION_OUTPUT names a directory.
    """
    if callable(label):
        return region(getattr(label, "__qualname__", repr(label)))(label)
    return Region(*[str(part).replace("\0", "\\x00").encode(errors="backslashreplace") for part in (label, *arguments)])


@contextlib.contextmanager
def record_regions(directory: str | os.PathLike[str], counters: str | Iterable[str] = "wall-time", *,
                   subtract_overhead: bool = False) -> Iterator[None]:
    """Records the regions of all threads during a block, into a directory that load() and `stackmeter report` read.

    STACKMETER_REGION_OUTPUT, STACKMETER_REGION_COUNTERS and STACKMETER_REGION_SUBTRACT take the place of the arguments.
    If the first of them has already started a recording, that one goes on.
    """
    joins = _opened_by_environment
    if not joins:
        _open(os.fsencode(directory), counters if isinstance(counters, str) else ",".join(counters), subtract_overhead)
    try:
        yield
    finally:
        (_native.regions_flush if joins else _native.regions_close)()


def flush_regions() -> None:
    """Writes out the regions that have ended, so that they outlast a kill or os._exit()."""
    _native.regions_flush()


os.register_at_fork(after_in_child=_native.regions_in_worker)
