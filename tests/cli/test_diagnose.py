"""diagnose on faults that need no hardware counters, and on a stand-in for those that do."""

import json
import re
import shlex
import shutil
import subprocess
import time

import pytest

from families import FAMILIES
from harness import ROOT, STACKMETER, compiled, run
from recording import made_public, needs_counting, needs_no_pmu, needs_nobody, needs_root, run_as_nobody
from standin import CYCLES

pytestmark = needs_counting

THUMBNAILS = ROOT / "examples/thumbnails.c"
USERS = [pytest.param(False, marks=needs_root), pytest.param(True, marks=needs_nobody)]


def diagnosed(*arguments, as_nobody=False, **options):
    """Without waiting for a CPU, which is a finding whenever other tests keep the machine busy."""
    result = (run_as_nobody if as_nobody else run)("diagnose", "--format", "json", *arguments, **options)
    diagnosis = json.loads(result.stdout)
    return diagnosis | {"findings": [each for each in diagnosis["findings"] if each["bottleneck"] != ["runqueue"]]}


@pytest.mark.parametrize("as_nobody", USERS)
def test_it_finds_the_page_faults_of_the_example(as_nobody):
    first = diagnosed(made_public(compiled(THUMBNAILS)), as_nobody=as_nobody)["findings"][0]
    assert (first["frames"], first["bottleneck"]) == (["thumbnails", "main", "decode"], ["page_faults"])
    assert "pixels[i] =" in THUMBNAILS.read_text().split("\n")[first["line"] - 1]
    assert first["low"] <= first["share"] <= first["high"] and first["inferred"] == as_nobody


@needs_root
@needs_no_pmu
def test_the_advice_helps_and_its_command_confirms_that():
    fixed = compiled(THUMBNAILS, "-DREUSE")
    assert "page_faults" not in [finding["bottleneck"][0] for finding in diagnosed(fixed)["findings"]]
    words = shlex.split(diagnosed(compiled(THUMBNAILS))["findings"][0]["confirm"].replace("FIXED", str(fixed)))
    assert re.search(r"^page-faults .* lower", run(*words[1:], "--runs", "2", "--warmup", "0").stdout, re.M)


@pytest.mark.parametrize("as_nobody", USERS)
def test_it_finds_a_contended_mutex(as_nobody):
    first = diagnosed(made_public(compiled("waiting.c")), "contend", 4, 300, as_nobody=as_nobody)["findings"][0]
    assert (first["frames"][-2:], first["bottleneck"]) == (["contend", "update_table"], ["lock_contention"])


@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")
def test_it_finds_the_fsync_of_a_running_redis():
    folder = made_public(compiled("truth.c")).parent
    socket = folder / "socket"
    with subprocess.Popen(["redis-server", "--port", "0", "--unixsocket", socket, "--appendonly", "yes",
                           "--appendfsync", "always", "--dir", folder], stdout=subprocess.DEVNULL) as server:
        try:
            while not socket.exists():
                time.sleep(0.05)
            with subprocess.Popen(["redis-benchmark", "-s", socket, "-t", "set", "-c", "1", "-l"],
                                  stdout=subprocess.DEVNULL) as load:
                first = diagnosed("-p", server.pid, "--duration", 1, "--runs", 1)["findings"][0]
                record, diff = first["confirm"].replace("stackmeter", str(STACKMETER)).split("then: ")
                compared = subprocess.check_output(
                    ["sh", "-ec", f"{record}\n{record.replace('old-', 'new-')}\n{diff}"], cwd=folder, text=True)
                load.kill()
        finally:
            server.kill()
    if "tmpfs" in subprocess.check_output(["stat", "-fc%T", folder], text=True):
        pytest.skip("needs a disk")
    assert (first["frames"][-1], first["bottleneck"]) == ("flushAppendOnlyFile", ["waiting", "disk"])
    assert f"-p {server.pid}" in first["confirm"] and "mean per run" in compared


@needs_no_pmu
def test_plain_computing_and_a_short_run_have_no_finding():
    result = run("diagnose", "--no-off-cpu", "awk", "BEGIN { for (i = 0; i < 2e7; i++) sum += i }")
    assert "No clear bottleneck." in result.stdout and "hardware counters" in result.stdout
    assert "too short to judge" in run("diagnose", "false", status=1).stdout
    assert diagnosed("sh", "-c", "sleep 0.002")["too_short"]


@pytest.mark.parametrize("as_nobody", USERS)
def test_it_finds_time_in_the_kernel(as_nobody):
    diagnosis = diagnosed("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=200", as_nobody=as_nobody)
    [kernel] = diagnosis["findings"]
    assert kernel["bottleneck"] == ["kernel"] and ("sudo" in kernel["advice"]) == as_nobody


@needs_root
@needs_no_pmu
def test_it_finds_many_short_processes():
    findings = diagnosed("-F", "200", "sh", "-c", "for i in $(seq 300); do /bin/true; done")["findings"]
    assert ["short_processes"] in [finding["bottleneck"] for finding in findings]


@pytest.mark.parametrize("name", ["out.md", "out.html"])
def test_names_stay_text(tmp_path, name):
    run("diagnose", "-o", tmp_path / name, "sh", "-c", "sleep 0.3 # <b>*x*")
    text = (tmp_path / name).read_text()
    assert "sleeping" in text and "<b>*x*" not in re.sub(r"`.*`", "", text)


@pytest.fixture
def zen4(tmp_path):
    """Level 1 of a function that the back end stalls, and of one that mispredicts."""
    family = FAMILIES["zen4"]
    machine = family.make(tmp_path)
    machine.any_event = True
    machine.profile({path: family.counts(phase) | {CYCLES: family.events["clk"][1 + phase]}
                     for phase, path in enumerate(["main;chase", "main;parse"])})
    return machine


BUSY = "echo ran >>{}; i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done"


@pytest.mark.parametrize("options, runs", [([], 2), (["--runs", "2"], 2), (["--runs", "1"], 1)])
def test_the_command_runs_again_only_as_far_as_allowed(zen4, tmp_path, options, runs):
    diagnosis = diagnosed(*options, "sh", "-c", BUSY.format(tmp_path / "log"), env=zen4.env())
    assert diagnosis["runs"] == runs == (tmp_path / "log").read_text().count("ran")
    assert {finding["function"]: finding["bottleneck"][0] for finding in diagnosis["findings"]} == {
        "chase": "tma_backend_bound", "parse": "tma_bad_speculation"}


def test_a_command_that_failed_or_read_a_pipe_is_not_repeated(zen4, tmp_path):
    busy = BUSY.format(tmp_path / "log")
    assert diagnosed("sh", "-c", busy + "; exit 3", env=zen4.env(), status=3)["runs"] == 1
    assert diagnosed("sh", "-c", busy, env=zen4.env(), input="text")["runs"] == 1
    (tmp_path / "input").write_text("line\n")
    with open(tmp_path / "input") as file:
        diagnosed("sh", "-c", f"cat >>{tmp_path}/read; {busy}", env=zen4.env(), stdin=file)
    assert (tmp_path / "read").read_text() == "line\n" * 2


@needs_root
@pytest.mark.parametrize("option, functions", [("--focus", ["decode"]), ("--ignore", []), ("--hide", ["main"])])
def test_patterns_choose_what_is_judged(option, functions):
    findings = diagnosed(option, "decode", compiled(THUMBNAILS))["findings"]
    assert [each["function"] for each in findings if each["bottleneck"] == ["page_faults"]] == functions
