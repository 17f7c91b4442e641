"""Reaching a Dask cluster, or starting one on this machine."""

import contextlib
import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from .. import __version__
from . import FleetError
from .console import say

Item = TypeVar("Item")

CONNECT_SECONDS = 10


def batches(items: Sequence[Item], size: int) -> list[list[Item]]:
    return [list(items[start:start + size]) for start in range(0, len(items), size)]


def worker_count(client: Any) -> int:
    return max(len(client.nthreads()), 1)


def _local(stack: contextlib.ExitStack, workers: int) -> Any:
    import distributed
    return stack.enter_context(distributed.LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False},
        local_directory=stack.enter_context(tempfile.TemporaryDirectory(prefix="stackmeter-")),
        memory_limit=0, silence_logs=logging.CRITICAL))


def _check_workers(client: Any) -> None:
    def version() -> str:  # a nested function travels by value, so it runs where this package is missing
        import pyarrow  # noqa: F401
        import stackmeter
        return stackmeter.__version__

    if not client.nthreads():
        say("waiting for the scheduler to get a worker")
        client.wait_for_workers(1)
    for address, found in client.run(version, on_error="return").items():
        if isinstance(found, (str, ImportError)) and found != __version__:
            raise FleetError(f"the worker at {address} needs pyarrow and stackmeter {__version__}, and has: {found}")


@contextlib.contextmanager
def connect(request: dict[str, Any], tasks: int) -> Iterator[Any]:
    """A client of the scheduler in the request, or of a local cluster that is no larger than the job."""
    import distributed  # a small report does without it, and it takes a second to load
    with contextlib.ExitStack() as stack:
        scheduler = request["scheduler"]
        try:
            target = scheduler or _local(stack, request["workers"] or min(len(os.sched_getaffinity(0)), tasks))
            client = stack.enter_context(distributed.Client(target, timeout=CONNECT_SECONDS if scheduler else 120))
        except (OSError, ValueError) as error:
            raise FleetError(f"no Dask scheduler at {scheduler or '127.0.0.1'}: {error}") from error
        if scheduler:
            _check_workers(client)
        yield client
