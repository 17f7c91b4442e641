"""Checks that dependencies point one way, between folders and between files, and that no type is defined twice."""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LAYERS = [
    ["base"],
    ["model", "expr", "object"],
    ["process", "pmu", "perfdata", "pprof"],
    ["unwind", "pt", "spe", "region"],
    ["data"],
    ["stream"],
    ["record", "import", "analysis"],
    ["export"],
    ["ops"],
    ["api"],
]
LAYER_OF = {folder: number for number, folders in enumerate(LAYERS) for folder in folders}
SOURCES_OF_SAMPLES = {"record", "import", "stream", "perfdata", "pt", "spe", "region"}
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
# What other files can link to: a function's body or a constant's value, not static.
DEFINITION = re.compile(r"^(?!static)\w[^;={}()\n]*?\b((?:sm|cli)_\w+)(?:\([^;{}]*\)\n\{|(?:\[\w*\])? =)", re.MULTILINE)
COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.DOTALL)

Files = dict[Path, str]


def layer_faults(place: Path, text: str) -> list[str]:
    included = [name.split("/")[0] for name in INCLUDE.findall(text) if name.split("/")[0] in LAYER_OF]
    if place.parts[0] == "cli":
        return []
    if place.parts[0] == "python":
        return [f"{place}: includes {folder}/, which is not public" for folder in included]
    own = place.parts[1]
    if own not in LAYER_OF:
        return [f"{place}: its folder is in no layer"]
    faults = [f"{place}: includes {folder}/, which is not below {own}/" for folder in included
              if folder != own and LAYER_OF[folder] >= LAYER_OF[own]]
    if own == "export":
        faults += [f"{place}: includes {folder}/, but an export only formats what it is given" for folder in included
                   if folder in SOURCES_OF_SAMPLES]
    return faults


def dependencies(files: Files) -> dict[Path, set[Path]]:
    """A .c file and its header count as one. It depends on what it includes, and on where what it uses is defined."""
    definer = {name: place for place, text in files.items() if place.suffix == ".c"
               for name in DEFINITION.findall(text)}
    graph: dict[Path, set[Path]] = {}
    for place, text in files.items():
        folders = (place.parent, Path("src"), Path("cli"))
        needed = {folder / name for name in INCLUDE.findall(text) for folder in folders}
        if place.suffix == ".c":
            words = re.findall(r"(?<!struct )(?<!enum )\b\w+", COMMENT_OR_STRING.sub("", text))
            needed |= {definer[word] for word in words if word in definer}
        unit = place.with_suffix("")
        graph.setdefault(unit, set()).update({other.with_suffix("") for other in needed if other in files} - {unit})
    return graph


def circles(files: Files) -> list[str]:
    graph = {unit: sorted(needed) for unit, needed in dependencies(files).items()}
    faults = []
    while True:
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            circle = error.args[1][::-1]
            faults.append("a circle: " + " needs ".join(map(str, circle)))
            graph[circle[0]].remove(circle[1])
        else:
            return faults


def names_defined_twice(files: Files) -> list[str]:
    """Two headers that define one name cannot be included together."""
    places: dict[str, list[str]] = {}
    for place, text in files.items():
        for name in re.findall(r"^(?:struct|enum|union) (sm_\w+) \{", text, re.MULTILINE):
            places.setdefault(name, []).append(str(place))
    return [f"{name} is defined in {' and '.join(paths)}" for name, paths in places.items() if len(paths) > 1]


def check(root: Path) -> list[str]:
    paths = sorted(path for top in ("src", "cli", "python") for path in (root / top).rglob("*.[ch]"))
    files = {path.relative_to(root): path.read_text() for path in paths}
    faults = [fault for place, text in files.items() for fault in layer_faults(place, text)]
    return faults + circles(files) + names_defined_twice(files)


if __name__ == "__main__":
    sys.exit("\n".join(check(Path(sys.argv[1]) if sys.argv[1:] else ROOT)) or None)
