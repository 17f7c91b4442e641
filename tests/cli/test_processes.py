"""Rows by process, and attaching to a process with children."""

import contextlib
import json
import os
import shutil
import signal
import subprocess

import pytest

from harness import report, rows, run
from perf_data import EXIT, Recording, SampleId
from recording import needs_counting

SPIN = "while :; do :; done"


@needs_counting
def test_each_process_has_its_command_line_and_lifetime(tmp_path):
    (tmp_path / "Makefile").write_text("all: quick slow\nquick:\n\t@sleep 0.15\nslow:\n\t@sleep 0.6\n")
    run("record", "make", "-j2", cwd=tmp_path, env={"PATH": os.environ["PATH"], "HOME": os.environ["HOME"]})
    document = report(tmp_path / "perf.data", "--by", "process")
    found = {row["process"]["command"]: row for row in document["rows"]}
    assert set(found) == {"make -j2", "sleep 0.15", "sleep 0.6"} and document["target"] == "make -j2"
    for seconds in (0.15, 0.6):
        row = found[f"sleep {seconds}"]
        assert seconds * 1e9 < row["process"]["lifetime"] < (seconds + 0.3) * 1e9
        assert row["self"]["events"]["off-cpu"] == pytest.approx(seconds * 1e9, rel=0.3)
    assert "sleep 0.6" in run("report", tmp_path / "perf.data", "--by", "process").stdout
    by_name = rows(report(tmp_path / "perf.data", "--by", "comm"))
    assert set(by_name) == {"make", "sleep"}
    assert by_name["sleep"]["self"]["events"]["off-cpu"] == pytest.approx(0.75e9, rel=0.2)


def test_an_id_that_is_used_again_is_another_process(tmp_path):
    recording = Recording("cycles")
    recording.name("shell")
    for start, name, period in ((100, "first", 10), (500, "second", 30)):
        recording.fork(9, 7, start)
        recording.name(name, pid=9, time=start + 10, is_exec=True)
        recording.sample([1], period=period, pid=9, time=start + 20)
        recording.fork(9, 9, start + 30, tid=10)
        recording.sample([1], period=period, pid=9, tid=10, time=start + 40)
        recording.records.append(recording.writer.task(SampleId(9, 9, start + 10 * period, id=100), EXIT, 7))
    document = report(recording.save(tmp_path / "perf.data"), "--by", "process")
    assert [(row["process"]["name"], row["process"]["pid"], row["process"]["lifetime"], row["self"]["events"]["cycles"])
            for row in document["rows"]] == [("second", 9, 300, 60), ("first", 9, 100, 20)]


@contextlib.contextmanager
def idle_parent_of_a_busy_grandchild(folder):
    name = f"boss{os.getpid()}"
    shutil.copy(shutil.which("sh"), folder / name)
    script = f"""sh -c 'sh -c "echo ready; {SPIN}"; true'; true"""
    with subprocess.Popen([folder / name, "-c", script], stdout=subprocess.PIPE, start_new_session=True) as parent:
        try:
            assert parent.stdout.readline() == b"ready\n"
            yield parent.pid, name
        finally:
            os.killpg(parent.pid, signal.SIGKILL)


def attached(*options):
    return json.loads(run("run", "--format", "json", "--by", "process", "--duration", 0.4, *options).stdout)


@needs_counting
def test_attaching_takes_the_children_that_exist(tmp_path):
    with idle_parent_of_a_busy_grandchild(tmp_path) as (pid, name):
        by_id, by_name, alone = attached("-p", pid), attached("-p", name), attached("-p", pid, "--no-inherit")
        counted = json.loads(run("stat", "--format", "json", "-e", "task-clock", "-p", name, "--duration", 0.3).stdout)
    for document in (by_id, by_name):
        assert SPIN in document["rows"][0]["process"]["command"] and document["events"][0]["samples"] > 20
        assert document["target"] == f"{name} (pid {pid}) and 2 more"
    assert [row["process"]["pid"] for row in alone["rows"]] == [pid] and not alone["events"][0]["samples"]
    assert counted["events"][0]["total"] > 0.03e9


def test_a_name_that_no_process_has_is_refused():
    assert "no process has that name" in run("record", "-p", "no-such-server", "-o", "/dev/null", status=2).stderr
