"""No recording holds the environment, however soon its process ends and whenever it is sampled."""

import os
import shutil
import subprocess

import pytest

from harness import compiled, report, run
from recording import needs_counting

pytestmark = needs_counting

SECRET = "hunter2-is-the-password"
EVERY_FAULT = ["-e", "page-faults", "-c", 1]

needs_setarch = pytest.mark.skipif(not shutil.which("setarch") or subprocess.run(["setarch", "-R", "true"]).returncode,
                                   reason="needs to switch off address randomization")


def record(tmp_path, options, command, prefix=()):
    """The secret is in several variables, to be at both ends of the environment. Returns the number of samples."""
    data = tmp_path / "perf.data"
    variables = {"FIRST": SECRET} | dict(os.environ) | {"LAST": SECRET}
    run("record", "-N", "-o", data, "--mmap-pages", "64M", *options, *prefix, *command, env=variables)
    assert SECRET.encode() not in data.read_bytes()
    return report(data)["events"][0]["samples"]


@pytest.mark.parametrize("size", [8192, 65528])
@pytest.mark.parametrize("command", [["true"], ["sh", "-c", "for i in 1 2 3 4 5 6 7 8; do /bin/true; done"],
                                     ["env", "-u", "FIRST", "ADDED=1", "ls", "/", "-d"]], ids=["one", "many", "edited"])
def test_a_process_that_ends_at_once(tmp_path, command, size):
    assert record(tmp_path, [*EVERY_FAULT, "--call-graph", f"dwarf,{size}"], command) > 30


@needs_setarch
def test_samples_during_exec_with_no_address_randomization(tmp_path):
    """The new program's larger environment lies where the old one's stack was."""
    grow = 'i=0; while [ $i -lt 1000 ]; do export V$i=$FIRST; i=$((i+1)); done; exec /bin/true'
    assert record(tmp_path, [*EVERY_FAULT, "--call-graph", "dwarf"], ["sh", "-c", grow], prefix=["setarch", "-R"]) > 30


@needs_setarch
def test_ticks_in_exec_before_its_record(tmp_path):
    """The new program's smaller environment lies just above where the old one's stack pointer was."""
    script = 'for i in $(seq 200); do env -u PAD /bin/true; done'
    assert record(tmp_path, ["-e", "cpu-clock", "-F", 10000, "--call-graph", "dwarf,32768"], ["sh", "-c", script],
                  prefix=["setarch", "-R", "env", "PAD=" + "Q" * 20000]) > 30


def test_a_32_bit_process(tmp_path):
    program = tmp_path / "tiny"
    source = ".globl _start\n_start: mov $1 << 25, %ecx\n1: loop 1b\nmov $1, %eax\nxor %ebx, %ebx\nint $0x80\n"
    built = subprocess.run(["cc", "-m32", "-nostdlib", "-static", "-x", "assembler", "-", "-o", program], input=source,
                           text=True, capture_output=True)
    try:
        if built.returncode or subprocess.run([program]).returncode:
            raise OSError
    except OSError:
        pytest.skip("needs to build and run a 32-bit x86 program")
    assert record(tmp_path, ["-e", "cpu-clock", "--call-graph", "dwarf"], [program]) > 3


def test_trimming_leaves_whole_stacks(tmp_path):
    record(tmp_path, ["-e", "cpu-clock:u", "--call-graph", "dwarf"], [compiled("truth.c"), "-r", 2])
    assert not [warning for warning in report(tmp_path / "perf.data")["warnings"] if "cut short" in warning]
