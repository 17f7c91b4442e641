import os
import subprocess
import sys
from pathlib import Path

import pytest

import guest
import x86_guest
from harness import scratch
from recording import needs_counting, needs_nobody, needs_root
from terminal import Terminal

FIRST_ENVIRONMENT = os.environ | {"STACKMETER_SECOND_TRY": ""}

# Tests neither read nor fill the user's build-id cache and settings. Downloads stay cached.
os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
os.environ.setdefault("CCACHE_DIR", str(Path(os.environ["XDG_CACHE_HOME"]) / "ccache"))
os.environ.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
os.environ["HOME"] = scratch().name
for name in ("XDG_CONFIG_HOME", "DEBUGINFOD_URLS", "COLUMNS", "PERF_BUILDID_DIR"):
    os.environ.pop(name, None)


SLOW_FILES = {"test_fleet.py", "test_guides.py", "test_install.py", "test_races.py"}
MOST_SECOND_TRIES = 6


def pytest_collection_modifyitems(items):
    """`make test` leaves out what is marked as slow, and `make test-all` runs it."""
    emulators = guest.needs_guest.mark, x86_guest.needs_x86_guest.mark
    measuring = *emulators, needs_counting.mark, needs_root.mark, needs_nobody.mark
    for item in items:
        if item.path.name in SLOW_FILES or any(mark in emulators for mark in item.iter_markers("skipif")):
            item.add_marker("slow")
        if item.path.name != "test_races.py" and any(mark in measuring for mark in item.iter_markers("skipif")):
            item.add_marker("measures")


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    """A few of many statistical checks of a real run miss by chance. Those get one fresh run, and are listed."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.exitstatus != 1 or not os.environ.get("STACKMETER_SECOND_TRY") or not reporter \
            or hasattr(session.config, "workerinput"):
        return
    failed = reporter.stats.get("failed", []) + reporter.stats.get("error", [])
    if 0 < len(failed) <= MOST_SECOND_TRIES and all("measures" in report.keywords for report in failed):
        names = sorted({report.nodeid for report in failed})
        reporter.write_line("\nMeasuring again: " + " ".join(names))
        session.exitstatus = subprocess.run([sys.executable, "-m", "pytest", *names], cwd=session.config.rootpath,
                                            env=FIRST_ENVIRONMENT).returncode


@pytest.fixture
def terminal(tmp_path_factory):
    started = Terminal(tmp_path_factory.mktemp("tui"))
    yield started
    started.close()
