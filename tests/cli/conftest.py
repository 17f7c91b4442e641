import os
from pathlib import Path

import pytest

import guest
import x86_guest
from harness import scratch
from terminal import Terminal

# Tests neither read nor fill the user's build-id cache and settings. Downloads stay cached.
os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
os.environ.setdefault("CCACHE_DIR", str(Path(os.environ["XDG_CACHE_HOME"]) / "ccache"))
os.environ.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
os.environ["HOME"] = scratch().name
for name in ("XDG_CONFIG_HOME", "DEBUGINFOD_URLS", "COLUMNS", "PERF_BUILDID_DIR"):
    os.environ.pop(name, None)


SLOW_FILES = {"test_fleet.py", "test_install.py", "test_races.py"}


def pytest_collection_modifyitems(items):
    """`make test` leaves out what is marked as slow, and `make test-all` runs it."""
    emulators = guest.needs_guest.mark, x86_guest.needs_x86_guest.mark
    for item in items:
        if item.path.name in SLOW_FILES or any(mark in emulators for mark in item.iter_markers("skipif")):
            item.add_marker("slow")


@pytest.fixture
def terminal(tmp_path_factory):
    started = Terminal(tmp_path_factory.mktemp("tui"))
    yield started
    started.close()
