"""Waiting as this machine's kernel reports it. waiting.c times itself, and that is the truth."""

import csv
import io
import json
import re
import resource
import subprocess

import pytest

from harness import compiled, needs_perf, report, rows, run
from recording import (made_public, needs_counting, needs_nobody, needs_root, perf_totals, run_as_nobody,
                       self_sum, share_of)

pytestmark = needs_counting

CAUSES = {"in_sleep": "sleep", "in_pipe": "pipe", "in_network": "network", "in_child": "child", "in_lock": "lock"}
JSON = ("--format", "json")


def waiting():
    """Without frame pointers, as /proc gives none."""
    return compiled("waiting.c", "-O2", "-fomit-frame-pointer")


def own_times(errors):
    return {name: int(took) for name, took in re.findall(r"^took (\w+) (\d+)$", errors, re.M)}


def waited(row):
    return row["total"]["events"]["off-cpu"] + row["total"]["events"]["runqueue"]


def total(document, name):
    return next(event["total"] for event in document["events"] if event["name"] == name)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("waiting") / "perf.data"
    return path, own_times(run("record", "--no-inherit", "-o", path, waiting(), 20, 5000).stderr)


@needs_root
def test_with_privilege_each_function_waits_as_long_as_it_says(recorded):
    path, truths = recorded
    found = rows(report(path, "--by", "function"))
    assert {name: waited(found[name]) for name in CAUSES} == pytest.approx(truths, rel=0.05)


@needs_nobody
def test_without_privilege_stacks_come_from_proc():
    result = run_as_nobody("run", "--no-inherit", *JSON, "--by", "function", made_public(waiting()), 30, 5000)
    document, truths = json.loads(result.stdout), own_times(result.stderr)
    found = rows(document)
    # Where a thread is preempted is not known, so that time is in no function.
    for name, truth in truths.items():
        assert 0.85 * truth - total(document, "runqueue") < waited(found[name]) < 1.15 * truth
        interval = found[name]["total"]["intervals"]["off-cpu"]
        assert interval["low"] <= found[name]["total"]["events"]["off-cpu"] <= interval["high"]
        assert found[f"[wait: {CAUSES[name]}]"]["total"]["events"]["off-cpu"] == pytest.approx(
            found[name]["total"]["events"]["off-cpu"], rel=0.25)


def test_what_was_waited_for_is_a_frame(recorded):
    folded = run("report", recorded[0], "--format", "folded", "--show", "off-cpu").stdout
    for function, cause in CAUSES.items():
        assert share_of(folded, rf"\[wait: {cause}\]", among=function) > 0.9, function


def test_a_sync_waits_for_the_disk(tmp_path):
    if subprocess.run(["stat", "-fc", "%T", tmp_path], capture_output=True, text=True).stdout.strip() == "tmpfs":
        pytest.skip("needs a temporary folder on a disk")
    folded = run("run", "--format", "folded", "--show", "off-cpu", "dd", "if=/dev/zero", f"of={tmp_path}/out",
                 "bs=64k", "count=200", "oflag=dsync").stdout
    assert share_of(folded, r"\[wait: disk\]") > 0.7


def test_a_threads_time_adds_up_to_the_elapsed_time(recorded):
    document = report(recorded[0])
    assert [(event["name"], event["unit"]) for event in document["events"][-2:]] == [("off-cpu", "ns"),
                                                                                     ("runqueue", "ns")]
    computed = 20 * 5e6
    assert total(document, "off-cpu") + total(document, "runqueue") + computed == pytest.approx(document["elapsed"],
                                                                                                rel=0.1)


def test_two_threads_on_one_cpu_are_ready_half_of_the_time():
    spin = "timeout 0.6 sh -c 'while :; do :; done'"
    document = json.loads(run("run", *JSON, "--comms", "sh", "taskset", "-c", 0, "bash", "-c",
                              f"{spin} & {spin}; wait").stdout)
    assert total(document, "runqueue") > 0.5e9 and total(document, "off-cpu") < 0.1e9


@pytest.mark.parametrize("options, has_waiting", [
    ([], True), (["--no-off-cpu"], False), (["-e", "cpu-clock"], False), (["-e", "cpu-clock", "--off-cpu"], True),
    (["--call-graph", "fp"], True), (["--call-graph", "dwarf"], True), (["--call-graph", "none"], True),
    (["-z"], True), (["-e", "cpu-clock", "-m", "blocked=off\\-cpu / (off\\-cpu + cpu\\-clock)"], True)])
def test_it_is_recorded_unless_events_are_named(options, has_waiting):
    document = json.loads(run("run", *JSON, *options, "sleep", 0.2).stdout)
    assert 0.2e9 < document["elapsed"] < 1e9
    assert ("off-cpu" in [event["name"] for event in document["events"]]) == has_waiting
    if has_waiting:
        assert 0.195e9 < total(document, "off-cpu") + total(document, "runqueue") < document["elapsed"]


def test_naming_it_as_an_event_gets_the_flag():
    assert "--off-cpu" in run("run", "-e", "cpu-clock,off-cpu", "true", status=2).stderr


def test_a_ping_pong_keeps_its_total_and_a_small_file(tmp_path):
    count = 60_000
    run("record", "--no-inherit", "-o", tmp_path / "perf.data", waiting(), "pingpong", count)
    document = report(tmp_path / "perf.data", "--by", "function")
    blocked = next(event for event in document["events"] if event["name"] == "off-cpu")
    assert blocked["samples"] < 2000 + 6000 * document["elapsed"] / 1e9
    ran = next(event for event in document["events"] if event["name"].startswith(("cpu-clock", "cycles")))
    if ran["unit"] == "ns":
        # The kernel's work at a switch is in both the clock and the wait. Waits counted twice would give 1.9.
        parts = ran["counted"] + blocked["total"] + total(document, "runqueue")
        assert 0.95 < parts / document["elapsed"] < 1.6


@needs_root
def test_a_thread_that_was_blocked_before_we_attached_has_its_stack():
    with subprocess.Popen(["sleep", "30"]) as sleeper:
        try:
            document = json.loads(run("run", *JSON, "--by", "function", "-p", sleeper.pid, "--duration", 0.4).stdout)
        finally:
            sleeper.kill()
    assert rows(document)["[wait: sleep]"]["total"]["events"]["off-cpu"] == pytest.approx(document["elapsed"], rel=0.05)


@needs_nobody
def test_a_thread_that_may_not_be_read_has_an_unknown_stack():
    hidden = "import ctypes, time; ctypes.CDLL(None).prctl(4, 0); time.sleep(0.4)"  # PR_SET_DUMPABLE
    result = run_as_nobody("run", *JSON, "--by", "function", "/usr/bin/python3", "-S", "-c", hidden)
    assert rows(json.loads(result.stdout))["[unknown stack]"]["total"]["events"]["off-cpu"] > 0.39e9
    assert "may not be read" in result.stderr


def test_few_descriptors_are_enough(tmp_path):
    document = json.loads(run("run", *JSON, waiting(), 2, 5000, 100,
                              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))).stdout)
    assert rows(document) and self_sum(document, "off-cpu", "[unknown stack]", "[wait: other]") < 0.1 * total(
        document, "off-cpu")


@needs_perf
def test_perf_reads_the_same_waits(recorded):
    document = report(recorded[0])
    theirs = perf_totals(recorded[0])
    assert theirs["off-cpu"][1] == total(document, "off-cpu")
    shown = subprocess.run(["perf", "report", "-f", "--stdio", "-i", recorded[0]], capture_output=True, text=True)
    assert not shown.returncode and "out of order" not in shown.stderr


def test_every_export_has_the_columns(recorded, tmp_path):
    path, blocked = recorded[0], total(report(recorded[0]), "off-cpu")
    table = list(csv.DictReader(io.StringIO(run("report", path, "--format", "csv", "--by", "thread").stdout)))
    [column] = [name for name in table[0] if re.fullmatch("self.off-cpu", name)]
    assert sum(int(row[column]) for row in table) == blocked
    folded = run("report", path, "--format", "folded", "--show", "off-cpu").stdout
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == blocked
    run("report", path, "-o", tmp_path / "profile.pprof")
    again = report(tmp_path / "profile.pprof")
    assert (total(again, "off-cpu"), again["elapsed"]) == (blocked, report(path)["elapsed"])
    (tmp_path / "script.txt").write_text(run("script", path).stdout)
    assert total(report(tmp_path / "script.txt"), "off-cpu") == blocked
    assert "waiting" in run("report", tmp_path / "script.txt").stdout
    for kind in ("svg", "speedscope"):
        assert "in_network" in run("report", path, "--format", kind, "--show", "off-cpu").stdout


def test_a_formula_takes_them(recorded):
    document = report(recorded[0], "-m", r"ready=runqueue / off\-cpu")
    assert document["metrics"][0]["value"] == pytest.approx(total(document, "runqueue") / total(document, "off-cpu"))


def test_a_span_of_time_keeps_its_part_of_a_wait(tmp_path):
    run("record", "-o", tmp_path / "perf.data", "sleep", 0.5)
    start = report(tmp_path / "perf.data", "--by", "process")["rows"][0]["process"]["start"] / 1e9
    document = report(tmp_path / "perf.data", "--time", f"{start + 0.2:.6f},{start + 0.3:.6f}")
    assert total(document, "off-cpu") == pytest.approx(0.1e9, rel=0.001) == document["elapsed"]


def test_short_waits_stay_near_their_time(tmp_path):
    run("record", "--no-inherit", "-o", tmp_path / "perf.data", waiting(), "pingpong", 150_000)
    process = report(tmp_path / "perf.data", "--by", "process")["rows"][0]["process"]
    for part in range(5, 10):
        start, end = ((process["start"] + process["lifetime"] * tenths / 10) / 1e9 for tenths in (part, part + 1))
        document = report(tmp_path / "perf.data", "--by", "function", "--time", f"{start:.6f},{end:.6f}")
        assert rows(document).get("ping", {"total": {"events": {"off-cpu": 0}}})["total"]["events"]["off-cpu"] < (
            document["elapsed"] + 0.1e9)


def test_views_of_waiting_lead_to_the_program(recorded):
    assert "off-cpu" not in run("annotate", "compute", recorded[0]).stdout
    paths = run("report", recorded[0], "--focus", "[wait: lock]").stdout
    assert "by self off-cpu" in paths and "in_lock" in paths
    [first] = report(recorded[0], "--by", "function", "--show", "off-cpu", "--fold-kernel", "--top", 1)["rows"]
    assert "libc" in first["module"]


def test_a_program_that_sleeps_longer_fails_its_gates():
    result = run("compare", "--runs", 4, "--warmup", 0, *JSON, "--fail-on", "duration_time>+50%", "--fail-on",
                 "off-cpu>+50%", "sleep 0.1", "sleep 0.3", status=1)
    document = json.loads(result.stdout)
    assert [gate["outcome"] for gate in document["gates"]] == ["failed", "failed"]
    elapsed = document["events"][-1]
    assert (elapsed["name"], elapsed["unit"], elapsed["verdict"]) == ("duration_time", "ns", "higher")
    assert elapsed["change"] == pytest.approx(0.2e9, rel=0.25)


def test_compare_shows_elapsed_time_first():
    shown = run("compare", "--runs", 3, "--warmup", 0, "--fail-on", "elapsed>+5%", "sleep 0.2", "sleep 0.02").stdout
    assert re.search(r"Whole program.*\n.*\n(duration_time|elapsed) .* lower\n", shown)
