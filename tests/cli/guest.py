"""Runs the arm64 build of stackmeter in an emulated machine that has cycle and instruction counters.

    @guest.needs_guest
    def test_something(tmp_path):
        guest.compile_into(tmp_path, "ratio.c")
        guest.run(tmp_path, "stackmeter stat -e cycles --format json -o stat.json ./ratio")

The script runs as root in the folder, on one CPU; new and changed files come back. A boot takes seconds, so put many
commands in one script, in a fixture. Only cycles and instructions count, and IPC is 1 / 2^shift.
"""

import fcntl
import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, WORKLOADS

PMU_VM = ROOT / "tests" / "tools" / "pmu-vm"
BUILD = Path(os.environ.get("STACKMETER_ARM64_BUILD", ROOT / "build-arm64")).resolve()
KERNELS = {"6.12": "backports", "6.1": "stable"}
COMPILER = "aarch64-linux-gnu-gcc"
DEVELOPMENT = ("libdw-dev libelf-dev libiberty-dev libzstd-dev zlib1g-dev liblzma-dev libjson-c-dev libprotobuf-c-dev "
               "libdeflate-dev "
               "libxxhash-dev libcapstone-dev libncurses-dev libtraceevent-dev").split()
RUNTIME = "libdw1 libdeflate0 libzstd1 libjson-c5 libprotobuf-c1 libcapstone4 libncursesw6 libtraceevent1".split()

needs_guest = pytest.mark.skipif(not all(map(shutil.which, ("qemu-system-aarch64", COMPILER, "cpio"))),
                                 reason="needs qemu-system-arm, gcc-aarch64-linux-gnu and cpio")


def check(*command, **options):
    result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            text=True, errors="replace", **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


@functools.cache
def sysroot():
    """The folder with arm64 headers and libraries."""
    return Path(check(PMU_VM, "sysroot", *DEVELOPMENT).splitlines()[-1])


@functools.cache
def build(*targets):
    """Cross-builds the command, or other ninja targets, and returns the build folder."""
    BUILD.mkdir(exist_ok=True)
    with open(BUILD / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        again = ["--reconfigure"] if (BUILD / "build.ninja").exists() else []
        check("meson", "setup", *again, BUILD, ROOT, "--cross-file", sysroot() / "cross.ini", "-Doptimization=1",
              "-Ddebug=false")
        check("ninja", "-C", BUILD, *(targets or ["stackmeter"]))
    return BUILD


def compile_into(folder, source, *flags):
    """Builds a file of tests/workloads for the guest, with frame pointers even in leaves unless the flags differ."""
    program = Path(folder) / Path(source).stem
    check(COMPILER, f"--sysroot={sysroot()}", "-O1", "-g", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer",
          "-pthread", WORKLOADS / source, "-o", program, *flags)
    return program


def run(folder, script, kernel="6.12", shift=0, packages=(), **settings):
    """Runs a shell script, which stops at the first failure, and returns its output with its errors mixed in."""
    folder = Path(folder)
    (folder / "bin").mkdir(exist_ok=True)
    shutil.copy(build() / "stackmeter", folder / "bin")
    (folder / "script.sh").write_text(f"set -e\nPATH=$PWD/bin:$PATH\n{script}\n")
    withs = [word for package in (*RUNTIME, *packages) for word in ("--with", package)]
    return check(PMU_VM, *withs, folder, "sh", "script.sh",
                 env=os.environ | {"PMU_VM_KERNEL": KERNELS[kernel], "PMU_VM_SHIFT": str(shift)} | settings)
