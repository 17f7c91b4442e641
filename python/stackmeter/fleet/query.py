"""Selects recordings, has the cluster add them up, and writes the sums for the command to report on."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import FleetError, sums
from .cluster import batches, connect, worker_count
from .conditions import Condition, Labels, label_text
from .console import counted, say
from .dataset import Dataset
from .sums import Member

Recording = tuple[str, Labels]

MAX_BLOCKS = 48
FILES_PER_TASK, MERGES_PER_TASK = 64, 8
# Up to these, one process is done before a local cluster has started and passed its sums around.
FEW_FILES, FEW_BYTES = 500, 64 << 20


class Output(NamedTuple):
    """A file that the command waits for, and what is added up into it."""

    descriptor: int
    members: list[Member]
    divisor: int = 1


def check_keys(keys: list[str], recordings: list[Recording]) -> None:
    known = {"date"}.union(*(labels for _, labels in recordings))
    for key in keys:
        if key not in known:
            raise FleetError(f"no recording has the label '{key}'; there are {', '.join(sorted(known))}")


def select(recordings: list[Recording], conditions: list[Condition]) -> list[Recording]:
    chosen = [(path, labels) for path, labels in recordings if all(each.holds(labels) for each in conditions)]
    if not chosen:
        wanted = " and ".join(each.key + each.relation + each.value for each in conditions)
        values = sorted({label_text(labels, conditions[-1].key) or "(none)" for _, labels in recordings})
        raise FleetError(f"none of the {counted(len(recordings), 'recording')} has {wanted}; "
                         f"values of {conditions[-1].key} include {', '.join(values[:10])}")
    return chosen


def grouped(recordings: list[Recording], keys: list[str]) -> Iterator[tuple[str, list[Recording]]]:
    groups = defaultdict(list)
    for path, labels in recordings:
        groups[" ".join(f"{key}={label_text(labels, key) or '(none)'}" for key in keys)].append((path, labels))
    yield from sorted(groups.items(), key=lambda group: group[0])


def units(recordings: list[Recording], limit: int) -> list[list[str]]:
    """The files that vary together: those of a host; or, with only one host, each file. Dealt into `limit` piles."""
    hosts = defaultdict(list)
    for path, labels in recordings:
        hosts[labels["host"] or path].append(path)
    found = [hosts[host] for host in sorted(hosts)] if len(hosts) > 1 else [[path] for path, _ in recordings]
    return [[path for unit in found[pile::limit] for path in unit] for pile in range(min(limit, len(found)))]


def describe(recordings: list[Recording]) -> str:
    hosts = {labels["host"] for _, labels in recordings} - {None}
    return counted(len(recordings), "recording") + (f" from {counted(len(hosts), 'host')}" if hosts else "")


def plan_report(recordings: list[Recording], keys: list[str], descriptor: int) -> list[Output]:
    """A report takes its intervals across blocks, so hosts take the place of stretches of time."""
    output, blocks, alone = Output(descriptor, []), itertools.cycle(range(1, MAX_BLOCKS + 1)), 0
    for group, members in grouped(recordings, keys):
        alone += len(members) == 1
        for paths, block in zip(units(members, MAX_BLOCKS), blocks):
            output.members.extend(Member(path, group, block) for path in paths)
    say(describe(recordings))
    if alone:
        say(f"no intervals for {counted(alone, 'group') if keys else 'a selection'} with only one recording, "
            "whose metrics are marked 'few'")
    return [output]


def plan_diff(sides: list[list[Recording]], descriptors: list[list[int]]) -> list[Output]:
    """A diff takes files as repeated runs, so each gets the mean recording of its hosts."""
    shared = {path for path, _ in sides[0]} & {path for path, _ in sides[1]}
    if shared:
        raise FleetError(f"--base and --new both select {counted(len(shared), 'recording')}; they must not overlap")
    say(f"base: {describe(sides[0])}; new: {describe(sides[1])}")
    return [Output(descriptor, [Member(path) for path in paths], len(paths))
            for recordings, free in zip(sides, descriptors)
            for paths, descriptor in zip(units(recordings, len(free)), free)]


def add_up(client: Any, dataset: Dataset, outputs: list[Output], by: str) -> list[list[sums.Part]]:
    """For each output, the few parts that are left to add."""
    size = min(FILES_PER_TASK, math.ceil(sum(len(output.members) for output in outputs) / worker_count(client)))

    def submit(members: list[Member]) -> list[Any]:
        parts = [client.submit(sums.of_files, dataset, batch, by, pure=False) for batch in batches(members, size)]
        while len(parts) > MERGES_PER_TASK:
            parts = [client.submit(sums.of_parts, *batch, pure=False) for batch in batches(parts, MERGES_PER_TASK)]
        return parts

    return list(client.gather([submit(output.members) for output in outputs]))


def plan(request: dict[str, Any], conditions: dict[str, list[Condition]], recordings: list[Recording]) -> list[Output]:
    check_keys([each.key for each in itertools.chain(*conditions.values())] + request["group_by"], recordings)
    recordings = select(recordings, conditions["where"])
    if request["job"] == "diff":
        return plan_diff([select(recordings, conditions[side]) for side in ("base", "new")], request["outputs"])
    return plan_report(recordings, request["group_by"], request["outputs"][0][0])


def run(request: dict[str, Any], url: str) -> None:
    conditions = {key: [Condition.parse(text) for text in request[key]] for key in ("where", "base", "new")}
    dataset = Dataset(url)
    dataset.check()
    sizes = dataset.files()
    paths = list(sizes)
    if not paths:
        raise FleetError(f"{url} has no recordings yet")
    if not request["scheduler"] and not request["workers"] and len(paths) <= FEW_FILES \
            and sum(sizes.values()) <= FEW_BYTES:
        for output in plan(request, conditions, list(zip(paths, sums.labels_of_files(dataset, paths)))):
            total, summary = sums.added_files(dataset, output.members, request["by"])
            sums.write_result(total, summary, output.descriptor, output.divisor)
        return
    tasks = batches(paths, FILES_PER_TASK)
    with connect(request, len(tasks)) as client:
        found = client.gather([client.submit(sums.labels_of_files, dataset, batch, pure=False) for batch in tasks])
        outputs = plan(request, conditions, list(zip(paths, (labels for batch in found for labels in batch))))
        results = add_up(client, dataset, outputs, request["by"])
    for output, parts in zip(outputs, results):
        total, summary = sums.added_parts(parts)
        sums.write_result(total, summary, output.descriptor, output.divisor)
