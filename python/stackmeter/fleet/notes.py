"""Adding up what recordings say about their events and machines, as `report` does for several files."""

import re
from dataclasses import dataclass, field
from typing import Any

from . import FleetError
from .console import counted

SUMMED_KEYS = ("samples", "total", "counted", "enabled", "running")
SHOWN_WARNINGS = 10


@dataclass
class Notes:
    recordings: int = 0
    duration_ns: int = 0
    has_call_paths: bool = False
    origin: dict[str, Any] = field(default_factory=dict)
    events: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: By their words without numbers: how many recordings gave it, and one of them.
    warnings: dict[str, tuple[int, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, metadata: dict[str, Any]) -> "Notes":
        notes = metadata["notes"]
        leaders: dict[int, str] = {}
        events = {}
        for event in notes["events"]:
            leader = leaders.setdefault(event["group"], event["name"]) if event["weight"] == "delta" else None
            events[event["name"]] = event | {"recordings": 1, "leader": leader}
        warnings = {re.sub(r"\S*[0-9/]\S*", "", text): (1, f"{metadata['source']}: {text}")
                    for text in notes["warnings"]}
        return cls(1, notes["duration_ns"], notes["has_call_paths"], notes["origin"], events, warnings)

    def add(self, other: "Notes") -> None:
        self.origin = ({key: value for key, value in self.origin.items() if other.origin.get(key) == value}
                       if self.recordings else other.origin)
        self.recordings += other.recordings
        self.duration_ns += other.duration_ns
        self.has_call_paths |= other.has_call_paths
        for name, event in other.events.items():
            self.events[name] = _sum_of_events(self.events[name], event) if name in self.events else event
        for kind, (count, example) in other.warnings.items():
            known, first = self.warnings.get(kind, (0, example))
            self.warnings[kind] = known + count, first

    def warning_texts(self) -> list[str]:
        texts = [f"{name} is in only {event['recordings']:,} of {self.recordings:,} recordings, so its ratios to other "
                 f"events mislead. Select recordings that have the same events."
                 for name, event in self.events.items() if event["recordings"] < self.recordings]
        commonest = sorted(self.warnings.values(), key=lambda warning: -warning[0])
        texts += [f"In {counted(count, 'recording')} of {self.recordings:,}, such as {example}"
                  for count, example in commonest[:SHOWN_WARNINGS]]
        if len(commonest) > SHOWN_WARNINGS:
            texts.append(f"{len(commonest) - SHOWN_WARNINGS} rarer warnings are in the files' metadata.")
        return texts


def _sum_of_events(a: dict[str, Any], b: dict[str, Any]) -> dict[str, Any]:
    if a["unit"] != b["unit"]:
        raise FleetError(f"{a['name']} is in {a['unit']} in some recordings and in {b['unit']} in others; "
                         "select those that agree")
    event = a | {key: a[key] + b[key] for key in (*SUMMED_KEYS, "recordings")}
    if event["total"] >= 2 ** 63:
        raise FleetError(f"the values of {a['name']} add up to more than 63 bits; select fewer recordings")
    if event["total"]:
        event["scale"] += (b["scale"] - a["scale"]) * b["total"] / event["total"]
    if a["weight"] != b["weight"] and b["samples"]:
        event["weight"] = "delta" if {a["weight"], b["weight"]} == {"delta", "period"} else "summed"
    event["leader"] = a["leader"] or b["leader"]
    event["period_missing"] |= b["period_missing"]
    event["has_counted"] &= b["has_counted"]
    return event
