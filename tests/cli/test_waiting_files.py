"""Waiting in the files of perf and simpleperf."""

import csv
import json

import pytest

from harness import SHARED, needs_shared, report, rows, run
from perf_data import CALLCHAIN, RAW, USER_CONTEXT, USUAL, WANTS_SWITCH, Recording, SampleId

HARDWARE = SHARED / "hardware"
MS = 1_000_000


def expected(name):
    lines = (HARDWARE / "expected" / name).read_text().splitlines()
    return list(csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t"))


def waits(document):
    """The count and the length of all waits, and the length of those that were ready."""
    events = {event["name"]: event for event in document["events"]}
    both = [events.get(name, {"samples": 0, "total": 0}) for name in ("off-cpu", "runqueue")]
    return sum(event["samples"] for event in both), sum(event["total"] for event in both), both[1]["total"]


def blocked_by_path(document):
    return {path: row["self"]["events"]["off-cpu"] for path, row in rows(document).items()
            if row["self"]["events"]["off-cpu"]}


@needs_shared
def test_simpleperfs_intervals_are_those_of_its_own_tests():
    for row in expected("offcpu-simpleperf.tsv"):
        document = report(HARDWARE / row["file"], "--top", 1, *([] if row["tid"] == "all" else ["--tid", row["tid"]]))
        assert waits(document)[:2] == (int(row["off_intervals"]), int(row["off_ns"])), row


@needs_shared
def test_waits_with_no_recorded_end_are_called_too_long():
    assert "too long" in run("report", HARDWARE / "offcpu/simpleperf-v1.data", "--by", "thread").stderr
    assert "too long" not in run("report", HARDWARE / "offcpu/simpleperf-v2.data", "--by", "thread").stderr


@needs_shared
def test_sched_switch_gives_each_threads_waits():
    for row in expected("offcpu-sched.tsv"):
        document = report(HARDWARE / row["file"], "--top", 1, "--tid", row["tid"])
        assert waits(document) == tuple(int(row[key]) for key in ("off_intervals", "off_ns", "runnable_ns")), row


def with_off_cpu():
    recording = Recording("cpu-clock", "offcpu-time")
    recording.name("app")
    for time in range(1, 11):
        recording.sample("main;work", period=MS, time=1000 * MS + time * MS)
    return recording


def test_the_older_form_of_perfs_off_cpu_has_sums_and_no_times(tmp_path):
    recording = with_off_cpu()
    for number, (stack, length) in enumerate([("main;fetch", 700 * MS), ("main;nap", 50 * MS)]):
        recording.sample(stack, event=1, period=length, time=(2**64 - 2**32) + number)
    path = recording.save(tmp_path / "perf.data")
    document = report(path)
    assert blocked_by_path(document) == {"app;[main];[fetch];[wait: other]": 700 * MS,
                                         "app;[main];[nap];[wait: other]": 50 * MS}
    assert document["elapsed"] is None or document["elapsed"] < 1e9
    assert "18446" not in run("report", path).stdout


@pytest.mark.parametrize("ids", [(7, 8), (8, 7)], ids=["pid first", "tid first"])
def test_the_newer_form_has_the_thread_and_stack_in_its_payload(tmp_path, ids):
    recording = with_off_cpu()
    recording.writer.events[1].fields = USUAL & ~CALLCHAIN | RAW
    recording.writer = type(recording.writer)(recording.writer.events)
    recording.writer.name_events()
    recording.name("worker", tid=8)
    recording.name("bystander", pid=9)
    chain = [USER_CONTEXT, recording.address("fetch"), recording.address("main")]
    payload = recording.pack("ii", *ids) + recording.words([600 * MS, len(chain), *chain, 0])
    recording.sample([0xffffffff81000000], event=1, period=1, time=1700 * MS, pid=9, raw=payload)
    assert blocked_by_path(report(recording.save(tmp_path / "perf.data"))) == {
        "worker;[main];[fetch];[wait: other]": 600 * MS}


def switching(*waits):
    """As `perf record -e context-switches -c 1 --switch-events`. A wait: a stack or None, its length, and if ready."""
    recording = Recording("context-switches", flags=[WANTS_SWITCH], period=1)
    recording.name("app")
    time = 1000 * MS
    for stack, length, is_ready in waits:
        if stack:
            recording.sample(stack, period=1, time=time - 1000)
        recording.records += [recording.writer.switch(SampleId(7, 7, time, id=100), True, is_ready),
                              recording.writer.switch(SampleId(7, 7, time + length, id=100))]
        time += length + MS
    return recording


def test_switch_records_tell_blocked_from_ready(tmp_path):
    path = switching(("main;read", 30 * MS, False), ("main;spin", 4 * MS, True), ("main;read", 5 * MS, False))
    found = rows(report(path.save(tmp_path / "perf.data")))
    assert found["app;[main];[read]"]["total"]["events"]["off-cpu"] == 35 * MS
    assert found["app;[main];[spin];[wait: CPU]"]["self"]["events"]["runqueue"] == 4 * MS


def test_a_stack_stands_only_for_waits_of_about_its_length(tmp_path):
    short = [("main;poll" if number % 10 == 0 else None, 20_000, False) for number in range(100)]
    document = report(switching(*short, (None, 900 * MS, False)).save(tmp_path / "perf.data"))
    assert blocked_by_path(document) == {"app;[main];[poll];[wait: other]": 100 * 20_000,
                                         "app;[unknown stack];[wait: other]": 900 * MS}
    interval = rows(document)["app;[main];[poll]"]["total"]["intervals"]["off-cpu"]
    assert interval["low"] < 100 * 20_000 < interval["high"]


def test_input_that_does_not_say_how_long_it_ran_has_no_elapsed_time(tmp_path):
    (tmp_path / "a.folded").write_text("main;work 10\n")
    assert report(tmp_path / "a.folded")["elapsed"] is None
    both = ("diff", tmp_path / "a.folded", tmp_path / "a.folded")
    assert [event["name"] for event in json.loads(run(*both, "--format", "json").stdout)["events"]] == ["samples"]
    assert "does not say how long it ran" in run(*both, "--fail-on", "duration_time>+5%", status=2).stderr
