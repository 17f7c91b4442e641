"""The folder of Parquet files. Each recording is one file named after its content, so it cannot be there twice."""

import json
import uuid
from typing import Any

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq

from .._arrow import METADATA_KEY, SCHEMA_VERSION
from .._sum_table import needed_columns
from . import FleetError

MARKER = "_stackmeter.json"
REPEATED_NAMES = ["frames.list.element", "modules.list.element"]


def locate(url: str) -> tuple[Any, str]:
    """The fsspec file system of a path or URL, and the path in it."""
    try:
        file_system, path = fsspec.core.url_to_fs(url)
    except (ValueError, ImportError) as error:
        raise FleetError(f"{url}: {error}") from error
    return file_system, path


def check_version(name: str, metadata: Any) -> None:
    version = metadata.get("schema") if isinstance(metadata, dict) else None
    if not isinstance(version, int):
        raise FleetError(f"{name} has no schema version; was it written by 'stackmeter fleet ingest'?")
    if version > SCHEMA_VERSION:
        raise FleetError(f"{name} has schema {version}; this stackmeter reads up to {SCHEMA_VERSION}, so update it")


class Dataset:
    """Can be sent to workers."""

    def __init__(self, url: str) -> None:
        self.name = url
        self.fs, self.root = locate(url)

    def check(self) -> None:
        try:
            check_version(self.name, json.loads(self.fs.cat_file(f"{self.root}/{MARKER}")))
        except (FileNotFoundError, NotADirectoryError):
            raise FleetError(f"{self.name} is not a dataset; 'stackmeter fleet ingest' makes one") from None
        except ValueError as error:
            raise FleetError(f"{self.name}/{MARKER} is damaged: {error}") from error

    def create(self) -> None:
        """Accepts a dataset that exists, but no other folder with something in it."""
        marker = f"{self.root}/{MARKER}"
        if not self.fs.exists(marker):
            if self.fs.exists(self.root) and any(not path.startswith(f"{self.root}/_")
                                                 for path in self.fs.ls(self.root, detail=False)):
                raise FleetError(f"{self.name} exists and is not a dataset; give a new or empty folder")
            self._put(marker, json.dumps({"schema": SCHEMA_VERSION}).encode() + b"\n")
        self.check()

    def _put(self, path: str, content: bytes) -> None:
        """Whole or not at all. Readers skip the name that a killed worker leaves behind."""
        folder = path.rpartition("/")[0]
        partial = f"{folder}/_{uuid.uuid4().hex}.partial"
        self.fs.makedirs(folder, exist_ok=True)
        self.fs.pipe_file(partial, content)
        self.fs.mv(partial, path)

    def path_of(self, recording: str) -> str:
        return f"{self.root}/shard={recording[:2]}/{recording}.parquet"

    def add(self, recording: str, table: Any) -> None:
        content = pa.BufferOutputStream()
        pq.write_table(table, content, compression="zstd", use_compliant_nested_type=True)
        self._put(self.path_of(recording), content.getvalue().to_pybytes())

    def files(self) -> dict[str, int]:
        """The size of each, in the order of their paths."""
        found = self.fs.find(self.root, detail=True)
        return {path: found[path]["size"] or 0 for path in sorted(found) if path.endswith(".parquet")}

    def read(self, path: str, for_sum: bool = False) -> tuple[dict[str, Any], Any]:
        """A file's metadata, and if wanted the columns that a sum needs."""
        try:
            with self.fs.open(path) as file:
                parquet = pq.ParquetFile(file, read_dictionary=REPEATED_NAMES if for_sum else None)
                metadata = json.loads((parquet.metadata.metadata or {}).get(METADATA_KEY, "null"))
                check_version(path, metadata)
                return metadata, parquet.read(needed_columns(metadata["notes"]), use_threads=False) if for_sum else None
        except (OSError, ValueError) as error:
            raise FleetError(f"{path} cannot be read: {error}\nremove it and ingest its recording again") from error
