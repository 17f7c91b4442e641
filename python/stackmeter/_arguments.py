"""Arguments as the extension wants them."""

import operator
import os
from collections.abc import Iterable, Mapping
from types import UnionType

Path = str | os.PathLike[str]
Names = str | Iterable[str]
Paths = Path | Iterable[Path]
Formulas = Mapping[str, str] | Names
Ids = int | str | Iterable[int]
Span = str | tuple[int | None, int | None]


def strings(given: Paths) -> tuple[bytes, ...]:
    """One or several names or paths."""
    if isinstance(given, (str, bytes, os.PathLike)):
        return (os.fsencode(given),)
    if not isinstance(given, Iterable):
        raise TypeError(f"expected names or paths, not a {type(given).__name__}")
    return tuple(map(os.fsencode, given))


def check_types(kinds: type | UnionType, described: str, **arguments: object) -> None:
    """The extension would name an argument by its number."""
    for name, value in arguments.items():
        if not isinstance(value, kinds):
            raise TypeError(f"{name} is {described}, not {value!r}")


def listed(given: Names) -> tuple[bytes, ...]:
    """The same, but one string may hold several names with commas between them."""
    return strings([name.strip() for name in given.split(",") if name.strip()] if isinstance(given, str) else given)


def definitions(given: Formulas) -> tuple[bytes, ...]:
    """NAME=FORMULA strings, or a mapping from names to formulas."""
    return strings([f"{name}={formula}" for name, formula in given.items()] if isinstance(given, Mapping) else given)


def optional_path(given: Path | None) -> bytes | None:
    return None if given is None else os.fsencode(given)


def flags(*switches: bool) -> int:
    """The first switch is bit 0."""
    return sum(bool(switch) << bit for bit, switch in enumerate(switches))


def ids(given: Ids | None) -> str | None:
    """A number, several, or text such as "1,4-7"."""
    if given is None or isinstance(given, str):
        return given
    return ",".join(map(str, given)) if isinstance(given, Iterable) else str(given)


def span(given: Span | None) -> str | None:
    """Text in seconds, as the command takes it, or a start and a stop in nanoseconds."""
    if given is None or isinstance(given, str):
        return given
    try:
        return ",".join("" if end is None else "%d.%09d" % divmod(operator.index(end), 10 ** 9) for end in given)
    except TypeError:
        raise TypeError("time is (start, stop) in whole nanoseconds, or 'START,STOP' in seconds") from None


def analysis_opts(*, symfs: Path | None = None, kallsyms: Path | None = None, build_id_dir: Path | None = None,
                  itrace: str | bool = True, columns: Names = (), inline: bool = True, demangle: bool = True,
                  by_argument: bool = False, lines: bool = False, cpus: bool = False, branches: bool = False,
                  threads: int = 0, pid: Ids | None = None, tid: Ids | None = None, cpu: Ids | None = None,
                  comms: Names = (), time: Span | None = None, memory: str | None = None, touching: Names = (),
                  **unknown: object) -> tuple[object, ...]:
    """The keywords of load(), which all that reads files takes, as a struct sm_analysis_opts."""
    if unknown:
        raise TypeError(f"there is no argument '{next(iter(unknown))}'")
    if isinstance(cpus, Iterable):
        raise TypeError("cpus=True keeps CPUs apart; to keep only some, pass cpu")
    if not 0 <= threads < 2 ** 16:
        raise ValueError(f"cannot read with {threads} threads")
    return (optional_path(symfs), optional_path(kallsyms), optional_path(build_id_dir),
            itrace if isinstance(itrace, str) else None, listed(columns),
            flags(lines, cpus, branches, not inline, itrace is False, not demangle, by_argument), threads,
            ids(pid), ids(tid), ids(cpu), listed(comms), span(time), memory,
            strings(touching))


def rows_opts(by: str | None, *, formulas: Formulas = (), metrics: Names = (), metric_path: Paths = (),
              focus: Names = (), ignore: Names = (), callers: str | None = None, show: Names = (),
              sort: str | None = None, sort_by_total: bool = False, top: int = 0, bottom_up: bool = False,
              merge_threads: bool = False, fold_kernel: bool = False, tree: bool = False, percent_limit: float = 0,
              color: bool = False, hide: Names = (), only: Names = (), source: bool = False,
              children: bool = True) -> tuple[object, ...]:
    """The arguments of Profile.rows() as a struct sm_rows_opts."""
    if not 0 <= top < 2 ** 32:
        raise ValueError(f"top is a number of rows, not {top}")
    return (by, definitions(formulas), listed(metrics), strings(metric_path), strings(focus), strings(ignore), sort,
            top, flags(bottom_up, merge_threads, sort_by_total, fold_kernel, tree, color, source, not children),
            callers, listed(show), percent_limit, strings(hide), strings(only))
