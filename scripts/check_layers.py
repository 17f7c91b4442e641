"""Checks that a folder includes only itself and the folders of earlier layers, and that no type is defined twice."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LAYERS = [
    ["base"],
    ["model", "expr", "object"],
    ["process", "pmu", "perfdata", "pprof"],
    ["unwind", "pt"],
    ["record", "region"],
    ["import", "analysis"],
    ["export"],
    ["api"],
]
LAYER_OF = {folder: number for number, folders in enumerate(LAYERS) for folder in folders}


def faults_of(path: Path) -> list[str]:
    place = path.relative_to(ROOT)
    included = re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE)
    if place.parts[0] == "python":
        return [f"{place}: includes {folder}/, which is not public" for folder in included if folder in LAYER_OF]
    own = place.parts[1]
    if own not in LAYER_OF:
        return [f"{place}: its folder is in no layer"]
    return [f"{place}: includes {folder}/, which is not below {own}/" for folder in included
            if folder != own and LAYER_OF.get(folder, -1) >= LAYER_OF[own]]


def names_defined_twice(sources: list[Path]) -> list[str]:
    """Two headers that define one name cannot be included together."""
    places: dict[str, list[str]] = {}
    for path in sources:
        for name in re.findall(r"^(?:struct|enum|union) (sm_\w+) \{", path.read_text(), re.MULTILINE):
            places.setdefault(name, []).append(str(path.relative_to(ROOT)))
    return [f"{name} is defined in {' and '.join(paths)}" for name, paths in places.items() if len(paths) > 1]


if __name__ == "__main__":
    sources = sorted(path for top in ("src", "python") for path in (ROOT / top).rglob("*.[ch]"))
    faults = [fault for path in sources for fault in faults_of(path)] + names_defined_twice(sources)
    sys.exit("\n".join(faults) or None)
