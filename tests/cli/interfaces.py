"""What programs and scripts rely on, as one fact a line. `make baseline` records them in tests/stored/interfaces/."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import traced
from harness import BUILD, ROOT, WORKLOADS, run
from perf_data import BRANCH_STACK, USUAL, Recording
from placed import code_addresses, output, program, recording_of
from python_harness import python_json
from test_fleet import document

STORED = ROOT / "tests/stored"
BASELINE = STORED / "interfaces"

LAYOUTS = r"""
#include <stdio.h>
#include <stackmeter/stackmeter.h>
#define FIELD(type, name) printf("field %%s.%%s at %%zu size %%zu\n", #type, #name, offsetof(struct type, name), \
                                 sizeof(((struct type *)0)->name));
#define STRUCT(type) printf("struct %%s size %%zu\n", #type, sizeof(struct type));
#define VALUE(name) printf("value %%s = %%lld\n", #name, (long long)(name));
int main(void) { %s }
"""

SIGNATURES = """
    import inspect
    def describe(name, thing):
        yield name
        if inspect.isclass(thing):
            yield from (f"{name} is a {base.__name__}" for base in thing.__mro__[1:-1] if base.__name__[0] != "_")
            yield from (f"{name}.{field}" for field in getattr(thing, "__annotations__", ()) if field[0] != "_")
            yield from (f"{name}[{place}] is {field}" for place, field in enumerate(getattr(thing, "_fields", ())))
            for base in thing.__mro__:
                for member, value in vars(base).items() if base.__module__.startswith("stackmeter") else ():
                    if member[0] != "_" or member in PROTOCOLS or member == "__init__" and name in MADE_BY_USERS:
                        yield from describe(f"{name}.{member}", value)
        elif inspect.isfunction(thing):
            for place, parameter in enumerate(inspect.signature(thing).parameters.values()):
                if parameter.name == "self":
                    continue
                where = "" if parameter.kind >= parameter.KEYWORD_ONLY else f" at {place}"
                default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
                yield f"{name}({parameter.name}) {parameter.kind.name.lower()}{where}{default}"
                if not default and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                    yield f"{name}({parameter.name}) is required"
        elif isinstance(thing, int):
            yield f"{name} = {thing}"
    MADE_BY_USERS = ("cpu_map", "thread_map", "region", "measure")
    PROTOCOLS = [f"__{word}__" for word in "call enter exit iter len getitem".split()]
    print(json.dumps([fact for name in stackmeter.__all__ for fact in describe(name, getattr(stackmeter, name))]))
"""


def c_abi(folder):
    library = BUILD / "packaging/libstackmeter.so"
    yield "soname " + re.search(r"SONAME.*\[(.*)\]", output("readelf", "-d", library))[1]
    for symbol in re.findall(r" [^A] (\S+)", output("nm", "-D", "--defined-only", library)):
        yield "symbol " + symbol.replace("@@", "@")

    text = "".join(path.read_text() for path in sorted((ROOT / "include/stackmeter").glob("*.h")))
    text = re.sub(r"/\*.*?\*/", "", text, flags=re.S)
    yield from ("macro " + name for name in re.findall(r"#define (SM_\w*[A-Z]\([^)]*\))", text))
    lines = [f"VALUE({name})" for name in re.findall(r"(?m)^(?:\t|#define )(SM_\w+) (?:=|\(?-?\d)", text)]
    for name, body in re.findall(r"struct (\w+) \{(.*?)\};", text, re.S):
        lines += [f"STRUCT({name})", *(f"FIELD({name}, {field})" for field in re.findall(r"(\w+)[,;]", body))]
    (folder / "layouts.c").write_text(LAYOUTS % "\n".join(lines))
    output("gcc", "-I", ROOT / "include", "-aux-info", "prototypes", "layouts.c", "-o", "layouts", cwd=folder)
    yield from output(folder / "layouts").splitlines()
    for prototype in re.findall(r"/stackmeter/\w+\.h:.* extern (.*);", (folder / "prototypes").read_text()):
        yield "function " + prototype


def python_names(_):
    return python_json(SIGNATURES)


def flags(_):
    for page in run("generate", "pages").stdout.split():
        words = page.removesuffix(".1").split("-")[1:]
        if not words:
            continue
        command = " ".join(words)
        yield command
        for letter, name, value in re.findall(r"(?m)^  (?:(-\w), |    )(--[\w-]+)(\[=| \S)?",
                                              run(*words, "--help").stdout):
            takes = {"": "", "[=": "[=VALUE]"}.get(value, " VALUE")
            yield from (f"{command} {spelling}{takes}" for spelling in (letter, name) if spelling)
    command = None
    for line in run("generate", "bash").stdout.splitlines():
        if match := re.fullmatch(r"\t'([\w ]+)'\)", line):
            command = match[1]
        elif match := re.match(r"\t\t(--[\w-]+)\S*\) value=\w+ choices='(.+)'", line):
            yield from (f"{command} {match[1]} {choice}" for choice in match[2].split())


def keys(place, value):
    """The type of each value that is not null, under its path. Lists are [], and the input's own names stay."""
    kinds = {dict: "object", list: "list", str: "string", bool: "boolean", int: "number", float: "number"}
    yield place
    if value is not None:
        yield f"{place}: {kinds[type(value)]}"
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from keys(f"{place}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from keys(place + "[]", inner)


def bare_keys(place, value):
    """For results whose values, empty lists and advice depend on the machine or the run."""
    return (fact for fact in keys(place, value) if ": " not in fact and not fact.endswith(("[]", ".runs_needed")))


def sampled(path, cycles, fields=USUAL):
    recording = Recording("cycles", "instructions", fields=fields)
    recording.name("app")
    for time in range(400):
        recording.sample("main;work", event=time % 2, period=(900 if time % 2 else cycles) + time % 7, time=time * 1000,
                         branches=[(recording.address("main"), recording.address("work"))])
    return recording.save(path)


def json_keys(folder):
    base = [sampled(folder / f"base{number}", 1000 + number) for number in range(3)]
    new = [sampled(folder / f"new{number}", 2000 + number) for number in range(3)]
    branches = sampled(folder / "branches", 1000, USUAL | BRANCH_STACK)
    code = recording_of(program("gcc"), code_addresses(program("gcc"))).write(folder / "code")
    regions = STORED / "format-9.mm_profdata"
    for name, arguments in {
        "report": ["report", base[0]],
        "report --by branch": ["report", branches, "--by", "branch"],
        "report of regions": ["report", regions, "--by", "function"],
        "diff": ["diff", "--base", *base, "--new", *new, "--fail-on", "cycles>+500%"],
        "diff of regions": ["diff", regions, regions, "--by", "function"],
        "annotate": ["annotate", "churn", code],
    }.items():
        yield from keys(name + " $", json.loads(run(*arguments, "--format", "json").stdout))
    for line in run("script", branches, "--format", "jsonl").stdout.splitlines():
        yield from keys("script $", json.loads(line))


def live_json_keys(folder):
    faults = ["-e", "page-faults/name=faults/u", "-m", "m=2*faults", "--format", "json"]
    subprocess.run(["cc", "-pthread", WORKLOADS / "truth.c", "-o", folder / "truth"], check=True)
    workload = f"{folder / 'truth'} -r 2 -s 10"
    for name, arguments in {
        "list": ["list", "software", "--format", "json"],
        "list metrics": ["list", "metrics", "CPUs_utilized", "--format", "json"],
        "doctor": ["doctor", "--format", "json"],
        "stat": ["stat", *faults, "--", "true"],
        "stat --repeat": ["stat", *faults, "-r", "2", "--", "true"],
        "stat --interval-print": ["stat", *faults, "-I", "20", "--", "sleep", "0.2"],
        "run": ["run", *faults, "-c", "1", "--top", "1", "--", *workload.split()],
        "diagnose": ["diagnose", "--format", "json", "--runs", "1", "--top", "1", "--", "sleep", "0.3"],
        "compare": ["compare", *faults, "-c", "1", "--runs", "2", "--warmup", "0", workload, workload],
    }.items():
        yield from bare_keys(name + " $", json.loads(run(*arguments).stdout))


def trace_json_keys(_):
    for line in run("script", "--itrace=b", traced.case("basic")[1], "--format", "jsonl").stdout.splitlines():
        yield from keys("script --itrace=b $", json.loads(line))


def fleet_json_keys(_):
    dataset = STORED / "format-1.fleet"
    yield from keys("fleet report $", document("fleet", "report", dataset, "--group-by", "service", "--by", "thread"))
    yield from keys("fleet report, ungrouped $", document("fleet", "report", dataset, "--by", "thread"))


PARTS = {"c": c_abi, "python": python_names, "flags": flags, "json": json_keys, "json-live": live_json_keys,
         "json-trace": trace_json_keys, "json-fleet": fleet_json_keys}


def recorded(part):
    return set((BASELINE / f"{part}.txt").read_text().splitlines())


def broken(before, now):
    """What was promised and holds no more. Structs may grow, and arguments may become optional."""
    def sizes(facts):
        return {words[1]: int(words[3]) for words in map(str.split, facts) if words[0] == "struct"}

    found = {fact for fact in before - now if not fact.startswith("struct ") and not fact.endswith(" is required")}
    found |= {f"struct {name} size {size}" for name, size in sizes(before).items() if sizes(now).get(name, 0) < size}
    return sorted(found | {"now " + fact for fact in now - before
                           if fact.endswith(" is required") and fact.partition("(")[0] in before})


def refresh():
    BASELINE.mkdir(exist_ok=True)
    for part, gather in PARTS.items():
        with tempfile.TemporaryDirectory() as folder:
            (BASELINE / f"{part}.txt").write_text("".join(fact + "\n" for fact in sorted(set(gather(Path(folder))))))


if __name__ == "__main__":
    refresh()
