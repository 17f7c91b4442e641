"""Finding recordings through fsspec, and bringing one to a worker."""

import contextlib
import functools
import glob
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem

from .dataset import locate

BUNDLE_SUFFIX = ".debug"
FOLDER_RECORDING = re.compile(r"(.*)/(data\.0|kcore_dir/kcore)", re.DOTALL)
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


def _without_bundles(fs: Any, paths: list[str]) -> list[str]:
    exists = functools.cache(fs.exists)
    return [path for path in paths
            if not any(exists(path[:match.start()]) for match in re.finditer(re.escape(BUNDLE_SUFFIX) + "/", path))]


def _with_folder_recordings(fs: Any, paths: list[str]) -> list[str]:
    """perf writes some recordings as a folder, which stands for its files."""
    folders = {match[1] for path in paths if (match := FOLDER_RECORDING.fullmatch(path))}
    folders = {folder for folder in folders if fs.isfile(folder + "/data")}
    return [*folders, *(path for path in paths if os.path.dirname(path).removesuffix("/kcore_dir") not in folders)]


def expand(url: str) -> list[Source]:
    """A file; the files below a folder; or what a pattern matches. What is missing fails later, like any bad file."""
    fs, path = locate(url)
    if fs.isfile(path):
        return [Source(fs, path)]
    matches = fs.glob(path, detail=True) if glob.has_magic(path) and not fs.exists(path) else {}
    found: list[str] = []
    for match in matches or [path]:
        is_file = matches and matches[match]["type"] == "file"
        found += fs.find(match) if not is_file and fs.isdir(match) else [match]
    return [Source(fs, name) for name in _with_folder_recordings(fs, _without_bundles(fs, found))]


def _parts(path: str) -> list[str]:
    return sorted(glob.glob(glob.escape(path) + "/data*")) if os.path.isdir(path) else [path]


def content_id(path: str) -> str:
    """The same after the file was moved, or compressed to .gz or .zst."""
    digest = hashlib.sha256()
    for part in filter(os.path.isfile, _parts(path)):
        left = EXPANSION_FREE + EXPANSION_RATIO * os.path.getsize(part)
        with pa.input_stream(part) as stream:
            while piece := stream.read(1 << 20):
                digest.update(piece)
                if (left := left - len(piece)) < 0:
                    raise ValueError(f"it expands to more than {EXPANSION_RATIO} times its size, which is the limit")
    return digest.hexdigest()[:32]


def _download(fs: Any, remote: str, local: str) -> None:
    for name in fs.find(remote):
        target = os.path.normpath(local + name.removeprefix(remote))
        if os.path.commonpath([local, target]) == local:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            fs.get_file(name, target)


def _restore_links(bundle: Path) -> None:
    """Object stores and archives drop the links by which a bundle's binaries are found."""
    for folder in list(bundle.rglob("*/")):
        link = bundle / ".build-id" / folder.name[:2] / folder.name[2:]
        if re.fullmatch("[0-9a-f]{16,}", folder.name) and ".build-id" not in folder.parts and not link.is_dir():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(folder)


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
            _download(source.fs, source.path + suffix, path + suffix)
        _restore_links(Path(path + BUNDLE_SUFFIX))
        modified = 0.0
        with contextlib.suppress(NotImplementedError, OSError):
            modified = source.fs.modified(source.path).timestamp()
        os.utime(path, (modified, modified))
        yield path


def sizes(path: str) -> list[int]:
    return [os.path.getsize(part) for part in _parts(path)]
