"""Running the command, and finding what tests need."""

import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STACKMETER_BUILD", ROOT / "build-test")).resolve()
STACKMETER = BUILD / "stackmeter"
SHARED = ROOT.parent / "shared"
WORKLOADS = ROOT / "tests" / "workloads"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason=f"needs the reference data in {SHARED}")
needs_perf = pytest.mark.skipif(not shutil.which("perf"), reason="needs perf as a witness")


def run(*arguments, status=0, **options):
    """Runs stackmeter and checks its exit status, unless that is None."""
    options.setdefault("timeout", 300)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("text", not isinstance(options.get("input"), bytes))
    result = subprocess.run([STACKMETER, *map(str, arguments)], capture_output=True, **options)
    assert status is None or result.returncode == status, result.stderr
    return result


def report(*arguments, **options):
    """The JSON report."""
    return json.loads(run("report", "--format", "json", *arguments, **options).stdout)


def rows(document):
    """The rows of a JSON report by their frames, joined with semicolons."""
    return {";".join(row["frames"]): row for row in document["rows"]}


@functools.cache
def scratch():
    """A folder that lasts for the whole test run."""
    return tempfile.TemporaryDirectory(prefix="stackmeter-tests-")


@functools.cache
def compiled(source, *flags, compiler="cc"):
    """Builds a file of tests/workloads once, with frame pointers unless the flags say otherwise."""
    program = Path(tempfile.mkdtemp(dir=scratch().name)) / Path(source).stem
    subprocess.run([compiler, "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", WORKLOADS / source, "-o", program,
                    *flags], check=True)
    return program
