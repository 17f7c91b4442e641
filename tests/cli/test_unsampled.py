"""What was counted and not sampled. fleeting.c prints its CPU time as the scheduler has it, which is the truth."""

import json
import re
import shutil
import statistics
import subprocess

import pytest

from harness import compiled, needs_perf, report, rows, run
from recording import event_named, needs_counting, needs_nobody, perf_totals, public_folder, run_as_nobody

pytestmark = needs_counting

SHORT = ["short", 3000, 100, 150]
EVENTS = ["-e", "cpu-clock,page-faults", "-F", 1000]


def cpu_times(log):
    """Of the process, and of its first thread."""
    return tuple(map(int, re.search(r"process (\d+) main (\d+)", log).groups()))


def clock_of(document, path, scope="total"):
    return rows(document)[path][scope]["events"][event_named(document, "cpu-clock")["name"]]


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    data = tmp_path_factory.mktemp("short") / "perf.data"
    return data, *cpu_times(run("record", "-o", data, *EVENTS, compiled("fleeting.c"), *SHORT).stderr)


def test_rows_add_up_to_the_count_under_each_threads_name(short):
    data, process, main = short
    document = report(data)
    clock = event_named(document, "cpu-clock")
    assert sum(row["self"]["events"][clock["name"]] for row in document["rows"]) == clock["total"] == clock["counted"]
    assert clock["total"] == pytest.approx(process, rel=0.25)  # a thread's end goes on after its counters have gone
    assert clock_of(document, "fleeting") == pytest.approx(main, rel=0.15)
    assert clock_of(document, "brief;[unsampled]") >= 0.8 * 3000 * 100_000
    assert any("[unsampled]" in warning and "short threads" in warning for warning in document["warnings"])


@pytest.mark.parametrize("by", ["function", "module", "line", "thread", "cpu"])
def test_every_view_adds_up(short, by):
    document = report(short[0], "--by", by)
    clock = event_named(document, "cpu-clock")
    assert sum(row["self"]["events"][clock["name"]] for row in document["rows"]) == clock["counted"]


def test_filters_take_their_part(short):
    whole, part = report(short[0]), report(short[0], "--comm", "brief")
    assert event_named(part, "cpu-clock")["total"] == clock_of(whole, "brief")


def test_an_event_with_no_samples_in_a_filter_is_still_shown(short):
    assert "by self cpu-clock" in run("report", short[0], "--comm", "brief", "--by", "path").stdout


def test_filters_that_cannot_divide_a_remainder_say_so(short):
    def says_so(*options):
        return any("no time or CPU to filter by" in warning for warning in report(short[0], *options)["warnings"])

    assert says_so("--cpu", 0) and not says_so("--comm", "brief") and not says_so()


def test_a_thread_that_ran_only_during_the_delay_has_no_time(tmp_path):
    run("record", "-o", tmp_path / "perf.data", *EVENTS, "-D", 1500, "--duration", 0.5, compiled("fleeting.c"),
        "sleeper", 10 ** 6, 100, 200)
    document = report(tmp_path / "perf.data", "--by", "thread", "--top", 0)
    name = event_named(document, "cpu-clock")["name"]
    times = sorted(row["self"]["events"][name] or 0 for row in document["rows"])
    assert len(times) > 100 and times[-2] < 20e6  # only the first thread has more


def test_a_thread_that_execs_is_one_thread():
    log = run("run", "-e", "page-faults", "-c", 40, "-v", "sh", "-c",
              "for i in $(seq 100); do /bin/true; done").stderr
    assert int(re.search(r"Each of (\d+) threads", log)[1]) <= 102


@needs_perf
def test_no_verdict_against_a_recording_that_has_no_counts(tmp_path):
    command = compiled("fleeting.c"), "short", 1000, 100, 50
    for i in range(3):
        subprocess.run(["perf", "record", "-qNg", *map(str, EVENTS), "-o", tmp_path / f"perf-{i}.data",
                        *map(str, command)], check=True, capture_output=True)
        run("record", "-o", tmp_path / f"ours-{i}.data", *EVENTS, *command)
    sides = [str(path) for side in ("perf", "ours") for path in sorted(tmp_path.glob(f"{side}-*"))]
    document = json.loads(run("diff", "--format", "json", "--base", *sides[:3], "--new", *sides[3:]).stdout)
    assert event_named(document, "cpu-clock")["verdict"] == "unclear"


@needs_nobody
def test_kernel_time_that_one_side_lacks_is_not_compared():
    folder = public_folder()
    paths = [f"{folder.name}/{side}.data" for side in ("user", "all")]
    for path, event in zip(paths, ("cpu-clock:u", "cpu-clock")):
        run_as_nobody("record", "-o", path, "-e", event, "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=5000")
    assert "dd;[unsampled kernel]" in rows(report(paths[1]))
    document = json.loads(run("diff", "--format", "json", *paths).stdout)
    assert "dd;[unsampled kernel]" not in rows(document)
    assert any("Time in the kernel is left out" in warning for warning in document["warnings"])


def test_pprof_and_folded_keep_it(short, tmp_path):
    for name in ("a.pprof", "a.folded"):
        run("report", short[0], "-o", tmp_path / name)
        assert report(tmp_path / name)["events"][0]["total"] == report(short[0])["events"][0]["counted"]
    assert report(tmp_path / "a.pprof")["rows"] == report(short[0])["rows"]


@needs_perf
def test_perf_still_reads_the_samples(short):
    document = report(short[0], "--ignore", r"^\[unsampled")
    assert {event["name"]: (event["samples"], event["total"]) for event in document["events"]} == perf_totals(short[0])


@needs_nobody
def test_without_privilege_time_in_the_kernel_is_shown_too():
    result = run_as_nobody("run", "--format", "json", "-e", "cpu-clock", "sh", "-c",
                           "dd if=/dev/zero of=/dev/null bs=1M count=5000 2>/dev/null; times >&2")
    seconds = sum(map(float, re.findall(r"0m([\d.]+)s", result.stderr)))
    document = json.loads(result.stdout)
    assert clock_of(document, "dd;[unsampled kernel]") == pytest.approx(seconds * 1e9, rel=0.25)
    asked = json.loads(run_as_nobody("run", "--format", "json", "-e", "cpu-clock:u", "dd", "if=/dev/zero",
                                     "of=/dev/null", "bs=1M", "count=5000").stdout)
    assert asked["events"][0]["total"] < seconds * 1e9 / 4


@needs_nobody
def test_short_threads_add_up_without_privilege():
    program = shutil.copy(compiled("fleeting.c"), public_folder().name)
    result = run_as_nobody("run", "--format", "json", *EVENTS, program, *SHORT)
    process, main = cpu_times(result.stderr)
    document = json.loads(result.stdout)
    assert event_named(document, "cpu-clock")["total"] == pytest.approx(process, rel=0.25)
    assert clock_of(document, "fleeting") == pytest.approx(main, rel=0.15)


def test_what_threads_do_first_is_right_or_marked():
    """Each thread faults 70 times in first(), which is between one period and two, and 2,000 times in later()."""
    document = json.loads(run("run", "--format", "json", "--by", "function", "-e", "page-faults,cpu-clock",
                              "-m", r"each=page\-faults / page\-faults", "-F", 10000, compiled("fleeting.c"),
                              "first", 100, 70, 2000).stdout)
    first, later = (rows(document)[name]["total"] for name in ("first", "later"))
    assert first["metrics"]["each"]["trust"] == "few" and first["metrics"]["each"]["partial"]
    assert later["metrics"]["each"]["trust"] == "ok"
    assert any("does first" in warning for warning in document["warnings"])
    faults = event_named(document, "page-faults")
    assert faults["total"] == pytest.approx(faults["counted"], rel=0.001)


def test_compare_judges_the_program_by_its_count_and_withholds_rows():
    program = compiled("fleeting.c")
    commands = f"{program} short 0 0 150", f"{program} short 2000 100 40"
    document = json.loads(run("compare", "--runs", 4, *EVENTS, "--format", "json", "--by", "function", "--fail-on",
                              "cpu-clock>+10%", "--fail-on", "cpu-clock<-10% in work", *commands, status=1).stdout)
    clock = event_named(document, "cpu-clock")
    assert clock["verdict"] == "higher" and clock["new"] > 240e6
    work = rows(document)["work"]["total"][clock["name"]]
    assert work["new"] < work["base"] and work["verdict"] == "unclear" and work["partial"]
    assert rows(document)["[unsampled]"]["self"][clock["name"]]["verdict"] == "higher"
    assert [gate["outcome"] for gate in document["gates"]] == ["failed", "inconclusive"]
    assert "not sampled" in document["gates"][1]["reason"]


def test_sampling_more_often_shows_short_threads():
    def seen(frequency):
        document = json.loads(run("run", "--format", "json", "-e", "cpu-clock", "-F", frequency,
                                  compiled("fleeting.c"), "short", 300, 700, 0).stdout)
        return 1 - clock_of(document, "brief;[unsampled]") / clock_of(document, "brief")

    assert seen(500) < 0.3 and seen(10000) > 0.8


@pytest.mark.parametrize("microseconds, laps, sparse", [(200, 2000, 1), (2000, 200, 5)])
@pytest.mark.slow
def test_the_faults_of_a_sparse_phase_are_not_biased(microseconds, laps, sparse):
    def error():
        document = json.loads(run("run", "--format", "json", "--by", "function", "-e", "page-faults",
                                  compiled("fleeting.c"), "phases", microseconds, laps, 50 * sparse, sparse).stdout)
        return sum(rows(document)["sparse"]["total"]["events"].values()) / (laps * sparse) - 1

    errors = [error() for _ in range(8)]
    assert abs(statistics.mean(errors)) < 0.05 + 4 * statistics.stdev(errors) / len(errors) ** 0.5


def test_a_command_that_leaves_children_running_says_so(tmp_path):
    def log(script):
        return run("record", "-o", tmp_path / "perf.data", "sh", "-c", script).stderr

    assert "left 2 processes running" in log("sleep 1 >&- 2>&- & sleep 1 >&- 2>&- &")
    assert "running" not in log("sleep 0.1 & sleep 0.1 & wait")
    assert "running" not in log(f"exec {compiled('fleeting.c')} short 50 100 0")
