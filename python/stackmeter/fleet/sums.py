"""The tasks of a report. The library adds up, and sums travel between workers as pprof."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .. import Sum
from . import FleetError
from .dataset import Dataset
from .summary import Summary


class Member(NamedTuple):
    """A file of the dataset, and its place in a sum."""

    path: str
    group: str = ""
    block: int = 0


class Part(NamedTuple):
    pprof: bytes
    summary: Summary


@contextlib.contextmanager
def _explained(name: str = "") -> Iterator[None]:
    """The library's refusal, without the `name` of a temporary file."""
    try:
        yield
    except ValueError as error:
        message = str(error).replace(name, "a recording") if name else str(error)
        raise FleetError(f"{message}\nselect fewer recordings, or those that agree") from error


def _as_part(total: Sum, summary: Summary) -> Part:
    with tempfile.TemporaryFile() as file, _explained():
        total.write(file)
        file.seek(0)
        return Part(file.read(), summary)


def added_parts(parts: Sequence[Part]) -> tuple[Sum, Summary]:
    total, summary = Sum(), Summary()
    for part in parts:
        with tempfile.NamedTemporaryFile(prefix="stackmeter-") as file, _explained(file.name):
            file.write(part.pprof)
            file.flush()
            total.add_file(file.name)
        summary.add(part.summary)
    return total, summary


def added_files(dataset: Dataset, members: list[Member], by: str) -> tuple[Sum, Summary]:
    total, summary = Sum(), Summary()
    for path, group, block in members:
        metadata, table = dataset.read(path, for_sum=True)
        with _explained():
            total.add_table(table, block=block, group=group, by=by, warnings=False)
        summary.add(Summary.of(metadata))
    return total, summary


def of_files(dataset: Dataset, members: list[Member], by: str) -> Part:
    return _as_part(*added_files(dataset, members, by))


def of_parts(*parts: Part) -> Part:
    return _as_part(*added_parts(parts))


def write_result(total: Sum, summary: Summary, descriptor: int, divisor: int) -> None:
    """Runs beside the command, which reads the file and reports on it."""
    for text in summary.texts():
        total.warn(text)
    with open(descriptor, "wb") as file, _explained():
        total.divide(divisor)
        total.write(file)


def labels_of_files(dataset: Dataset, paths: list[str]) -> list[dict[str, Any]]:
    return [dataset.read(path)[0]["labels"] for path in paths]
