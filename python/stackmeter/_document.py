"""What rows, diffs and listings share: each has the formats of its command."""

import html
import json
import os
import tempfile
from abc import ABC, abstractmethod
from typing import Any

from ._arguments import Path


class _Document(ABC):
    @abstractmethod
    def write(self, path: Path, format: str | None = None) -> None:
        ...

    def _text(self, format: str) -> str:
        with tempfile.TemporaryDirectory(prefix="stackmeter-") as folder:
            path = os.path.join(folder, "report")
            self.write(path, format)
            with open(path, encoding="utf-8", errors="replace") as file:
                return file.read()

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON."""
        document: dict[str, Any] = json.loads(self._text("json"))
        return document

    def __str__(self) -> str:
        return self._text("table")

    def _flame_graph(self) -> str:
        """The interactive page, in a frame that cannot reach the notebook."""
        return (f'<iframe sandbox="allow-scripts" style="width: 100%; height: 720px; border: 0" '
                f'srcdoc="{html.escape(self._text("html"))}"></iframe>')
