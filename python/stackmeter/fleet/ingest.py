"""Recordings into a dataset, by tasks that any worker may run any number of times."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import distributed

from .. import load
from .._arrow import to_arrow
from . import FleetError
from .cluster import batches, connect, worker_count
from .console import counted, say, show_progress
from .dataset import Dataset
from .sources import Source, content_id, expand, local_copy, sizes

LABEL = re.compile(r"([A-Za-z_][\w.-]*)=(.*)", re.DOTALL)
FILES_PER_TASK, TASKS_PER_WORKER = 8, 16
RESERVED_LABELS = ("recording", "time")


class Outcome(NamedTuple):
    recording: str = ""
    has_other_labels: bool = False
    has_warnings: bool = False
    error: str = ""


@dataclass
class Job:
    dataset: Dataset
    labels: dict[str, str]
    load_options: dict[str, Any]


def parse_labels(texts: list[str]) -> dict[str, str]:
    labels = {}
    for text in texts:
        match = LABEL.fullmatch(text)
        if not match or match[1] in RESERVED_LABELS:
            raise FleetError(f"--label {text}: write KEY=VALUE, with a key other than {' and '.join(RESERVED_LABELS)}")
        labels[match[1]] = match[2]
    return labels


def folder_labels(path: str) -> dict[str, str]:
    matches = (LABEL.fullmatch(folder) for folder in path.split("/")[:-1])
    return {match[1]: match[2] for match in matches if match and match[1] not in RESERVED_LABELS}


def store(job: Job, source: Source, path: str) -> Outcome:
    before = sizes(path)
    recording, labels = content_id(path), folder_labels(source.path) | job.labels
    if job.dataset.fs.exists(job.dataset.path_of(recording)):
        stored = job.dataset.read(job.dataset.path_of(recording))[0]
        return Outcome(recording, not labels.items() <= stored["labels"].items(), bool(stored["notes"]["warnings"]))
    profile = load(path, threads=1, **job.load_options)
    if sizes(path) != before:
        raise ValueError("it is still being written")
    job.dataset.add(recording, to_arrow(profile, labels, recording, source.name))
    return Outcome(recording, has_warnings=bool(profile.warnings))


def ingest_file(source: Source, job: Job) -> Outcome:
    path = source.path
    try:
        with local_copy(source) as path:
            return store(job, source, path)
    except (OSError, ValueError, MemoryError, FleetError) as error:
        with_flags = re.sub("`(symfs|kallsyms|columns)`", r"--\1", str(error))  # load() names its own arguments
        return Outcome(error=with_flags.replace(f"{path}: ", "", 1) or "out of memory")


def ingest_files(sources: list[Source], job: Job) -> list[Outcome]:
    """Runs on a worker."""
    return [ingest_file(source, job) for source in sources]


def outcomes(client: Any, sources: list[Source], job: Job) -> Iterator[tuple[Source, Outcome]]:
    """A task that keeps killing workers is tried again file by file, so that only the culprit is skipped."""
    running, finished = {}, distributed.as_completed(with_results=True, raise_errors=False)

    def submit(tasks: list[list[Source]]) -> None:
        for future, task in zip(client.map(ingest_files, tasks, job=job, pure=False, batch_size=1000), tasks):
            running[future.key] = task
            finished.add(future)

    submit(batches(sources, min(FILES_PER_TASK, len(sources) // (TASKS_PER_WORKER * worker_count(client)) + 1)))
    for future, result in finished:
        task = running.pop(future.key)
        if isinstance(result, list):
            yield from zip(task, result)
        elif future.status != "error":
            raise FleetError("lost the scheduler; run the same command again to go on where this one stopped")
        elif len(task) > 1:
            submit(batches(task, 1))
        else:
            yield task[0], Outcome(error=str(result[1]))


def run(request: dict[str, Any], inputs: list[str]) -> bool:
    """Whether every file is now in the dataset."""
    options = request["load"]
    for key in "symfs", "kallsyms", "build_id_dir":
        options[key] = options[key] and os.path.abspath(options[key])
    job = Job(Dataset(request["dataset"]), parse_labels(request["labels"]), options)
    found = {source.name: source for url in inputs for source in expand(url)}
    sources = [source for source in found.values() if not source.path.startswith(job.dataset.root + "/")]
    if not sources:
        raise FleetError(f"no files in {', '.join(inputs)}")
    job.dataset.create()
    known = set(job.dataset.files())
    added: set[str] = set()
    warned: set[str] = set()
    failed = relabelled = 0
    with connect(request, len(sources)) as client:
        for done, (source, outcome) in enumerate(outcomes(client, sources, job), 1):
            if outcome.error:
                failed += 1
                say(f"skipped {source.name}: {outcome.error}")
            elif job.dataset.path_of(outcome.recording) not in known:
                added.add(outcome.recording)
                if outcome.has_warnings:
                    warned.add(outcome.recording)
            relabelled += outcome.has_other_labels
            show_progress(f"{done:,} of {len(sources):,} files")
    if relabelled:
        say(f"warning: {counted(relabelled, 'recording')} had been ingested with other labels, which stay")
    if warned:
        say(f"{counted(len(warned), 'recording')} had warnings, which 'stackmeter fleet report' shows")
    say(f"{job.dataset.name}: added {counted(len(added), 'recording')}, "
        f"{len(sources) - len(added) - failed:,} already there, {failed:,} failed")
    return not failed
