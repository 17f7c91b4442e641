"""A binary with no build id that is rebuilt has the names of the one that ran, or none and a warning."""

import json
import os
import shutil
import subprocess

import pytest

from harness import STACKMETER, compiled, needs_perf, report, rows, run
from recording import needs_counting, perf_lines

pytestmark = needs_counting

EVENTS = ["-e", "page-faults:u", "-c", "10"]
APP = "./app -r 1 -p 1000 -s 0"  # 300 samples in its faulter
REBUILDS = {
    "renamed": "cp new next && mv next app",
    "overwritten": "cp new app",
    "overwritten with an old date": "cp -p new app",
    "recreated": "rm app && cp new app",
}
each_rebuild = pytest.mark.parametrize("rebuild", REBUILDS.values(), ids=REBUILDS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Has `app` and `new`, which differ only in the name of one function."""
    for file, name in ("new", "new_name"), ("app", "old_name"):
        shutil.copy(compiled("truth.c", "-g0", "-Wl,--build-id=none", f"-Dfaulter={name}"), tmp_path / file)
    os.utime(tmp_path / "new", (1, 1))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "cache"))


def shell(script):
    subprocess.run(["sh", "-ec", script], check=True, capture_output=True)


def runs_named(document):
    """How many runs' worth of samples each name has."""
    named = {name: round(sum(row["self"]["samples"].values()) / 300) for name, row in rows(document).items()}
    return {name: count for name, count in named.items() if name in ("old_name", "new_name")}


def refusals(document):
    return [text for text in document["warnings"] if f"{os.getcwd()}/app was not used: " in text]


def functions(*options):
    return report("--by", "function", *options)


def assert_unnamed(document):
    assert not runs_named(document) and refusals(document)


def record(*arguments):
    """The last argument is a script."""
    run("record", *EVENTS, *arguments[:-1], "sh", "-ec", arguments[-1])


@each_rebuild
def test_the_cache_has_the_binary_that_ran(rebuild):
    record(APP)
    shell(rebuild)
    document = functions()
    assert runs_named(document) == {"old_name": 1} and not refusals(document)


@each_rebuild
@pytest.mark.parametrize("piped", [False, True])
def test_without_the_cache_there_are_no_names(rebuild, piped):
    shell(f"{STACKMETER} record -N {' '.join(EVENTS)} {'-o - >perf.data' if piped else ''} {APP}")
    shell(f"{rebuild} && touch perf.data")
    assert_unnamed(functions())


def test_an_equal_file_keeps_the_names_and_symfs_forces_another():
    record("-N", APP)
    shell("cp app next && mv next app")
    assert runs_named(functions()) == {"old_name": 1}
    shell("cp new app")
    forced = functions("--symfs", "/")
    assert runs_named(forced) == {"new_name": 1} and any("names may be wrong" in text for text in forced["warnings"])


def test_a_bundle_has_the_binary():
    record("-N", "--bundle", APP)
    shell("cp new app")
    assert runs_named(functions()) == {"old_name": 1}


@each_rebuild
@pytest.mark.parametrize("pause", ["true", "sleep 0.3"])
def test_run_tells_two_builds_apart(rebuild, pause):
    """The first has its name only if the recorder opened it in time, and it was not overwritten."""
    script = f"{APP}; {pause}; {rebuild}; {APP}"
    document = json.loads(run("run", *EVENTS, "--by", "function", "--format", "json", "sh", "-ec", script).stdout)
    assert runs_named(document) == {"new_name": 1} | ({} if refusals(document) else {"old_name": 1})


@each_rebuild
def test_a_rebuild_before_the_recorder_looks_is_noticed(rebuild):
    record(f"kill -STOP $PPID; {APP}; sleep 0.05; {rebuild}; {APP}; kill -CONT $PPID")
    document = functions()
    assert runs_named(document) == {"new_name": 1} and "before the recorder could read it" in refusals(document)[0]


def test_a_later_build_does_not_lend_its_build_id():
    shutil.copy(compiled("truth.c", "-g0", "-Dfaulter=new_name"), "new")
    record("-N", f"{APP}; cp new next; mv next app; {APP}")
    document = functions()
    assert runs_named(document) == {"new_name": 1} and refusals(document)


def test_a_running_process_keeps_its_names():
    with subprocess.Popen(["./app", "-r", "1000000", "-s", "0"]) as process:
        try:
            run("record", *EVENTS, "-p", process.pid, "sh", "-c", f"sleep 0.2; {REBUILDS['renamed']}")
        finally:
            process.kill()
    assert list(runs_named(functions())) == ["old_name"]


@needs_perf
def test_perf_names_the_binary_in_our_recording():
    record(APP)
    assert sum(line[-1] == "old_name" for line in perf_lines("perf.data", "ip,sym", "-G")) == pytest.approx(300, abs=2)


@needs_perf
@each_rebuild
@pytest.mark.parametrize("clock", ["", "-k mono"])
def test_a_rebuild_after_perfs_recording_is_noticed(rebuild, clock):
    shell(f"perf record -o perf.data {' '.join(EVENTS)} {clock} {APP}")
    assert runs_named(functions()) == {"old_name": 1}
    shell(f"sleep 0.05; {rebuild}")
    assert_unnamed(functions())
    assert runs_named(functions("--symfs", "/")) == {"new_name": 1}


@needs_perf
@each_rebuild
@pytest.mark.parametrize("clock", ["", "-k mono"])
def test_a_rebuild_during_perfs_recording_is_noticed(rebuild, clock):
    script = f"{APP}; sleep 0.5; {rebuild}; {APP}; touch ended"
    shell(f"perf record -o perf.data -N {' '.join(EVENTS)} {clock} sh -ec '{script}'")
    shell("touch -r ended perf.data")  # however long perf took to finish
    document = functions()
    assert runs_named(document) in ({}, {"new_name": 1}) and refusals(document)


@needs_perf
def test_a_link_as_perfs_cache_makes_them_is_no_change():
    shell(f"perf record -o perf.data {' '.join(EVENTS)} {APP}; sleep 0.05; ln app link")
    assert runs_named(functions()) == {"old_name": 1}
