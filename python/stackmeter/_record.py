"""Recording."""

import numbers
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from . import _native
from ._arguments import (Formulas, Ids, Names, Path, Paths, check_types, definitions, flags, ids, listed, optional_path,
                         strings)


@dataclass(frozen=True)
class Recording:
    """A finished perf.data. It stands for its path, so load(), diff() and annotate() take it."""

    path: str  #: absolute
    #: The command's exit status, or 128 + N after signal N. None if other code reaped it, or SIGCHLD is ignored.
    status: int | None
    samples: int
    warnings: list[str]
    setup: str = ""  #: a line on the runtimes whose perf maps were switched on

    def __fspath__(self) -> str:
        return self.path


def _unsigned(name: str, number: int, bits: int = 32) -> int:
    check_types(numbers.Integral, "a whole number", **{name: number})
    if not 0 <= number < 2 ** bits:
        raise ValueError(f"{name} cannot be {number}")
    return number


def record(command: Iterable[Path] = (), path: Path = "perf.data", *, events: Names = (), formulas: Formulas = (),
           metrics: Names = (), metric_path: Paths = (), frequency: int | Literal["max"] = 0, period: int = 0,
           sampling: str = "auto", call_graph: str | None = None, branch_filter: str | None = None,
           all_user: bool = False, mmap_pages: int | str | None = None, snapshot: bool = False, aux_sample: int = 0,
           kcore: bool = False, compression_level: int = 0, build_id_cache: bool = True, bundle: bool = False,
           pid: Ids | None = None, tid: Ids | None = None, all_cpus: bool = False, cpu: Ids | None = None,
           cgroup: Path | None = None, inherit: bool = True, delay_ms: int = 0, duration: float = 0,
           discard_output: bool = False, until: Callable[[], object] | None = None,
           runtime_setup: bool = True, off_cpu: bool | None = None, mem: bool = False) -> Recording:
    """Records as `stackmeter record` does, and returns when the file is whole. `command` is a list of words.

    Waiting is recorded unless `events` are named; `off_cpu` decides otherwise.

    `until` is asked at least ten times a second, and ends the recording once it is true. So does Ctrl-C, which then
    raises as usual. A command that cannot be started raises OSError; one that fails only sets `status`.
    """
    check_types(str | None, "text", sampling=sampling, call_graph=call_graph, branch_filter=branch_filter)
    check_types(numbers.Real, "a number of seconds", duration=duration)
    if until is not None and not callable(until):
        raise TypeError(f"until is a function, not {until!r}")
    if isinstance(command, str) and " " in command and not os.path.exists(command):
        raise TypeError(f"command is a list of words, such as {command.split()}")
    whole_path = os.fsdecode(path) if path == "-" else os.path.abspath(os.fsdecode(path))
    status, samples, warnings, setup = _native.record(
        strings(command), os.fsencode(path), strings(events), definitions(formulas), listed(metrics),
        strings(metric_path), 2 ** 64 - 1 if frequency == "max" else _unsigned("frequency", frequency, 64),
        _unsigned("period", period, 64), sampling, call_graph, branch_filter,
        None if mmap_pages is None else str(mmap_pages), ids(pid), ids(tid), ids(cpu), optional_path(cgroup), duration,
        _unsigned("delay_ms", delay_ms), _unsigned("aux_sample", aux_sample),
        _unsigned("compression_level", compression_level),
        flags(all_cpus, not inherit, all_user, snapshot, kcore, not build_id_cache, bundle, discard_output,
              not runtime_setup, bool(off_cpu), off_cpu is not None and not off_cpu, mem),
        until or (lambda: False))
    return Recording(whole_path, None if status < 0 else status, samples, warnings, setup)
