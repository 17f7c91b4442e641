"""Arguments as the extension wants them."""

import os
from collections.abc import Iterable, Mapping

Path = str | os.PathLike[str]
Names = str | Iterable[str]
Paths = Path | Iterable[Path]
Formulas = Mapping[str, str] | Names


def strings(given: Paths) -> tuple[bytes, ...]:
    """One or several names or paths."""
    return (os.fsencode(given),) if isinstance(given, (str, os.PathLike)) else tuple(map(os.fsencode, given))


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
