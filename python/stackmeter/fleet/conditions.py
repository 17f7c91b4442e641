"""Choosing recordings by their labels."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from . import FleetError

Labels = Mapping[str, Any]

SYNTAX = re.compile(r"\s*([A-Za-z_][\w.-]*)\s*(==|!=|!~|<=|>=|=|~|<|>)\s*(.*?)\s*", re.DOTALL)
ORDERS: dict[str, Callable[[Any, Any], bool]] = {"<": operator.lt, "<=": operator.le, ">": operator.gt,
                                                 ">=": operator.ge}


def label_text(labels: Labels, key: str) -> str | None:
    """Besides those that are stored, a recording has a `date`; that and its `time` are in UTC."""
    if key == "time" or key == "date" and key not in labels:
        if not labels["time"]:
            return None
        return datetime.fromtimestamp(labels["time"] // 10 ** 6, UTC).strftime("%FT%TZ" if key == "time" else "%F")
    value: str | None = labels.get(key)
    return value


def natural(text: str) -> list[tuple[int, str]]:
    """Sorts runs of digits as numbers, so that version 1.10 follows 1.9."""
    return [(len(part.lstrip("0")), part.lstrip("0")) if part.isdigit() else (0, part)
            for part in re.split(r"([0-9]+)", text)]


@dataclass
class Condition:
    key: str
    relation: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        match = SYNTAX.fullmatch(text)
        if not match:
            raise FleetError(f"'{text}' is not a condition; write KEY=VALUE, or use != < <= > >= ~ !~")
        key, relation, value = match.groups()
        if len(value) > 1 and value[0] == value[-1] in "'\"":
            value = value[1:-1]
        try:
            if "~" in relation:
                re.compile(value)
            elif key == "time":
                moment = datetime.fromisoformat(value)
                value = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).strftime("%FT%TZ")
        except (re.error, ValueError) as error:
            raise FleetError(f"'{text}': {error}") from error
        return cls(key, relation, value)

    def holds(self, labels: Labels) -> bool:
        """A recording without the label meets only != and !~."""
        text = label_text(labels, self.key)
        if text is None:
            return self.relation.startswith("!")
        if self.relation in ORDERS:
            return ORDERS[self.relation](natural(text), natural(self.value))
        if "~" in self.relation:
            found = bool(re.search(self.value, text))
        else:
            found = text == self.value or text in (choice.strip() for choice in self.value.split(","))
        return found != self.relation.startswith("!")
