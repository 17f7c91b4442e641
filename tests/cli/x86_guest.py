"""Runs the optimized build of stackmeter on an emulated Intel or AMD CPU, under Linux's own driver.

    folder = x86_guest.run(tmp_path, "skylake", "6.12", "try plain stackmeter run -- ./phases 20000 1000")

The script runs as root in the folder; new and changed files come back. `try NAME COMMAND` leaves the command's output
in NAME.out and NAME.log and its status in NAME.status, and `as_user COMMAND` drops privilege. An instruction takes a
nanosecond, and programs set what the counters see through tests/tools/x86-vm/script.h. The first boot builds QEMU.
"""

import json
import os
import platform
import shutil
from pathlib import Path

import pytest

from guest import KERNELS, check
from harness import ROOT, compiled

PMU_VM = ROOT / "tests" / "tools" / "x86-vm" / "pmu-vm"
RELEASE = ROOT / "build"
CPUS = ("skylake", "icelake", "sapphirerapids", "alderlake", "zen2", "zen4")
PRELUDE = """
PATH=$PWD:$PATH
try() { name=$1; shift; "$@" >$name.out 2>$name.log; echo $? >$name.status; }
as_root() { "$@"; }
as_user() { su user -c 'exec "$0" "$@"' -- env PATH=$PATH "$@"; }
"""

needs_x86_guest = pytest.mark.skipif(
    platform.machine() != "x86_64" or not all(map(shutil.which, ("busybox", "cpio", "flex", "dpkg-source"))),
    reason="needs an x86-64 machine with the packages of `scripts/install-packages test-all`")


def run(folder, cpu, kernel, script, programs=(), tools=(), **settings):
    """`programs` are files to bring along, and `tools` are this machine's commands."""
    folder = Path(folder)
    for program in (RELEASE / "stackmeter", compiled("phases.c"), *programs):
        shutil.copy(program, folder)
    (folder / "script.sh").write_text(PRELUDE + script)
    check(PMU_VM, cpu, *(word for tool in tools for word in ("--with", tool)), folder, "sh", "script.sh",
          env=os.environ | {"PMU_VM_KERNEL": KERNELS[kernel], "PMU_VM_TIMEOUT": "900"} | settings)
    return folder


def outcome(folder, name, status=0):
    """What a `try` printed on both streams, once its status is checked."""
    log = (folder / f"{name}.log").read_text()
    assert int((folder / f"{name}.status").read_text()) == status, log
    return (folder / f"{name}.out").read_text(), log


def document(folder, name):
    return json.loads(outcome(folder, name)[0])
