"""What the tests of recording share."""

import collections
import contextlib
import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import STACKMETER, compiled

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
IS_ROOT = os.geteuid() == 0
HAS_PMU = any(Path("/sys/bus/event_source/devices").glob("*/events/cpu?cycles"))

needs_counting = pytest.mark.skipif(PARANOID > 2 and not IS_ROOT, reason="needs perf_event_paranoid of 2 or less")
needs_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")
needs_nobody = pytest.mark.skipif(not IS_ROOT or PARANOID != 2, reason="needs root to drop, and perf_event_paranoid=2")
needs_no_pmu = pytest.mark.skipif(HAS_PMU, reason="needs a machine without hardware counters")
needs_tsc = pytest.mark.skipif(not Path("/sys/bus/event_source/devices/msr/events/tsc").exists(),
                               reason="needs the msr PMU")


def truth():
    return compiled("truth.c", "-no-pie")


def write_breakpoint():
    """The event that counts truth's stores to `watched`."""
    symbols = subprocess.run(["nm", truth()], capture_output=True, text=True, check=True).stdout
    address = next(line.split()[0] for line in symbols.splitlines() if line.endswith(" watched"))
    return f"mem:{int(address, 16):#x}/8:w:u"


@functools.cache
def public_folder():
    """Has stackmeter and truth, and anyone may write to it."""
    folder = tempfile.TemporaryDirectory(prefix="stackmeter-public-", dir="/tmp")
    os.chmod(folder.name, 0o777)
    for program in (STACKMETER, truth()):
        shutil.copy(program, folder.name)
    return folder


@functools.cache
def made_public(program):
    """A copy that anyone may run."""
    folder = tempfile.mkdtemp(dir=public_folder().name)
    os.chmod(folder, 0o755)
    return Path(shutil.copy(program, folder))


def run_as_nobody(*arguments, status=0, cwd=None, **options):
    folder = public_folder().name
    result = subprocess.run([f"{folder}/stackmeter", *map(str, arguments)], cwd=cwd or folder, user=65534, group=65534,
                            extra_groups=[], env=os.environ | {"HOME": folder, "TMPDIR": folder}, text=True,
                            stdin=subprocess.DEVNULL, capture_output=True, timeout=300, **options)
    assert result.returncode == status, result.stderr
    return result


def perf_lines(path, fields, *more):
    output = subprocess.run(["perf", "script", "-f", "-i", path, "-F", fields, *more], capture_output=True, text=True,
                            check=True).stdout
    return [line.split() for line in output.splitlines() if line.strip()]


def perf_totals(path):
    """(samples, total) of each event, as perf reads them."""
    totals = collections.defaultdict(lambda: (0, 0))
    for period, name in perf_lines(path, "event,period", "-G"):
        samples, total = totals[name[:-1]]
        totals[name[:-1]] = (samples + 1, total + int(period))
    return dict(totals)


def totals(document):
    """Of the samples alone, as perf has them. On a busy machine, enough may go unsampled to be shown."""
    def unsampled(name):
        return self_sum(document, name, "[unsampled]") + self_sum(document, name, "[unsampled kernel]")

    return {event["name"]: (event["samples"], event["total"] - unsampled(event["name"]))
            for event in document["events"] if event["samples"]}


def event_named(document, start):
    """The event whose name starts so, with or without modifiers."""
    return next(event for event in document["events"] if event["name"].startswith(start))


def self_sum(document, event, *ending):
    """The self values of all paths that end in these frames."""
    return sum(row["self"]["events"].get(event, 0) for row in document["rows"]
               if tuple(row["frames"][-len(ending):]) == ending)


def share_of(folded, pattern, among=""):
    """The part of the weight, of the folded stacks that match `among`, in those that match `pattern` too."""
    stacks = [line.rsplit(" ", 1) for line in folded.splitlines() if re.search(among, line)]
    return sum(int(weight) for stack, weight in stacks if re.search(pattern, stack)) / sum(int(w) for _, w in stacks)


@contextlib.contextmanager
def running(*words):
    """The pid of a command, once it has said that it is ready."""
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process.pid
        finally:
            process.kill()
