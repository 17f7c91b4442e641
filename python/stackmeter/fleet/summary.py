"""The warnings of many recordings, in a few lines."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from .console import counted

SHOWN_WARNINGS = 10


@dataclass
class Summary:
    recordings: int = 0
    #: How many recordings have each event.
    events: Counter[str] = field(default_factory=Counter)
    #: By their words without numbers: how many recordings gave it, and one of them.
    warnings: dict[str, tuple[int, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, metadata: dict[str, Any]) -> "Summary":
        notes = metadata["notes"]
        return cls(1, Counter({event["name"]: 1 for event in notes["events"]}),
                   {re.sub(r"\S*[0-9/]\S*", "", text): (1, f"{metadata['source']}: {text}")
                    for text in notes["warnings"]})

    def add(self, other: "Summary") -> None:
        self.recordings += other.recordings
        self.events += other.events
        for kind, (count, example) in other.warnings.items():
            known, first = self.warnings.get(kind, (0, example))
            self.warnings[kind] = known + count, first

    def texts(self) -> list[str]:
        texts = [f"{name} is in only {count:,} of {self.recordings:,} recordings, so its ratios to other "
                 f"events mislead. Select recordings that have the same events."
                 for name, count in self.events.items() if count < self.recordings]
        commonest = sorted(self.warnings.values(), key=lambda warning: -warning[0])
        texts += [f"In {counted(count, 'recording')} of {self.recordings:,}, such as {example}"
                  for count, example in commonest[:SHOWN_WARNINGS]]
        if len(commonest) > SHOWN_WARNINGS:
            texts.append(f"{len(commonest) - SHOWN_WARNINGS} rarer warnings are in the files' metadata.")
        return texts
