"""`doctor --verify` on this machine, and on a stand-in whose counters are wrong."""

import json
import shutil
import subprocess

import standin
from harness import ROOT, run
from recording import HAS_PMU, needs_counting

pytestmark = needs_counting


def outcomes(output):
    return {check["name"]: check["outcome"] for check in json.loads(output)["verified"]}


def test_a_stripped_command_passes_on_this_machine(tmp_path):
    program = shutil.copy(ROOT / "build" / "stackmeter", tmp_path)
    subprocess.run(["strip", program], check=True)
    result = subprocess.run([program, "doctor", "--verify", "--format", "json"], capture_output=True, text=True)
    found = outcomes(result.stdout)
    assert result.returncode == 0 and not result.stderr, result.stdout
    assert found["split_faults"] == found["unwinding"] == found["short_threads"] == "passed"
    assert found["split_instructions"] == ("passed" if HAS_PMU else "skipped")


def test_counters_that_are_wrong_and_silent_fail(tmp_path):
    machine = standin.intel(tmp_path, model=0x55)
    machine.count(standin.CYCLES, 10**9)
    machine.count(standin.INSTRUCTIONS, 10**9)
    table = run("doctor", "--verify", env=machine.env(), status=1).stdout
    for title in ("stat counts instructions", "Every default event samples", "A leader's group runs"):
        assert f"FAIL {title}" in table
    assert "GenuineIntel,6,85" in table
