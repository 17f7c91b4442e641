"""Recordings into a dataset, by tasks that any worker may run any number of times."""

import contextlib
import glob
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import distributed
import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem

from .. import load
from .._arrow import to_arrow
from . import FleetError
from .cluster import batches, connect, worker_count
from .console import counted, say, show_progress
from .dataset import Dataset, locate

LABEL = re.compile(r"([A-Za-z_][\w.-]*)=(.*)", re.DOTALL)
FILES_PER_TASK, TASKS_PER_WORKER = 8, 16
BUNDLE_SUFFIX = ".symbols"
FOLDER_RECORDING = re.compile(r"(.*)/(data\.0|kcore_dir/kcore)", re.DOTALL)
RESERVED_LABELS = ("recording", "time")
# The library's limit on what compressed input may expand to.
EXPANSION_FREE, EXPANSION_RATIO = 256 << 20, 4096


class Source(NamedTuple):
    fs: Any
    path: str

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def name(self) -> str:
        return self.path if self.is_local else str(self.fs.unstrip_protocol(self.path))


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


def recordings_among(fs: Any, files: list[str]) -> list[str]:
    """Leaves out bundles, and takes a recording that perf wrote as a folder as one."""
    files = [path for path in files if BUNDLE_SUFFIX + "/" not in path]
    folders = {match[1] for path in files if (match := FOLDER_RECORDING.fullmatch(path))}
    folders = {folder for folder in folders if fs.isfile(folder + "/data")}
    return [*folders, *(path for path in files if os.path.dirname(path).removesuffix("/kcore_dir") not in folders)]


def expand(url: str) -> list[Source]:
    """A file; the files below a folder; or what a pattern matches. What is missing fails later, like any bad file."""
    fs, path = locate(url)
    matches = fs.glob(path) if glob.has_magic(path) and not fs.exists(path) else []
    found: list[str] = []
    for match in matches or [path]:
        found += recordings_among(fs, fs.find(match)) if fs.isdir(match) else [match]
    return [Source(fs, name) for name in found if not matches or BUNDLE_SUFFIX + "/" not in name]


def parts(path: str) -> list[str]:
    return sorted(glob.glob(glob.escape(path) + "/data*")) if os.path.isdir(path) else [path]


def content_id(path: str) -> str:
    """The same after the file was moved, or compressed to .gz or .zst."""
    digest = hashlib.sha256()
    for part in filter(os.path.isfile, parts(path)):
        left = EXPANSION_FREE + EXPANSION_RATIO * os.path.getsize(part)
        with pa.input_stream(part) as stream:
            while piece := stream.read(1 << 20):
                digest.update(piece)
                if (left := left - len(piece)) < 0:
                    raise ValueError(f"it expands to more than {EXPANSION_RATIO} times its size, which is the limit")
    return digest.hexdigest()[:32]


def download(fs: Any, remote: str, local: str) -> None:
    for name in fs.find(remote):
        target = os.path.normpath(local + name.removeprefix(remote))
        if os.path.commonpath([local, target]) == local:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            fs.get_file(name, target)


@contextlib.contextmanager
def local_copy(source: Source) -> Iterator[str]:
    if not source.fs.isfile(source.path) and not source.fs.isdir(source.path):
        raise ValueError("not a regular file" if source.fs.exists(source.path) else "no such file")
    if source.is_local:
        yield source.path
        return
    with tempfile.TemporaryDirectory(prefix="stackmeter-") as folder:
        path = os.path.join(folder, "recording" + os.path.splitext(source.path)[1])
        for suffix in "", BUNDLE_SUFFIX:
            download(source.fs, source.path + suffix, path + suffix)
        modified = 0.0
        with contextlib.suppress(NotImplementedError, OSError):
            modified = source.fs.modified(source.path).timestamp()
        os.utime(path, (modified, modified))
        yield path


def sizes(path: str) -> list[int]:
    return [os.path.getsize(part) for part in parts(path)]


def store(job: Job, source: Source, path: str) -> Outcome:
    before = sizes(path)
    recording, labels = content_id(path), folder_labels(source.path) | job.labels
    if job.dataset.fs.exists(job.dataset.path_of(recording)):
        stored = job.dataset.read(job.dataset.path_of(recording), [])[0]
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
        return Outcome(error=str(error).replace(f"{path}: ", "", 1) or "out of memory")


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
