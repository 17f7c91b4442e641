"""Recordings of truth.c, whose page faults and stores are known exactly."""

import json

import pytest

from harness import compiled, needs_perf, report, rows, run
from recording import (event_named, needs_counting, needs_no_pmu, needs_nobody, needs_root, needs_tsc, perf_lines,
                       perf_totals, run_as_nobody, self_sum, totals, truth, write_breakpoint)

pytestmark = needs_counting

PAGES = [2500, 250, 50, 5]  # loops from 63 ms down to 0.12 ms
FAULTS = 200_000


def loop(pages, threads=1):
    """Arguments for truth. The threads share the work, which keeps the test short and is no easier to get right."""
    return ["-t", threads, "-p", pages, "-s", 2000 * pages, "-r", FAULTS // (4 * pages * threads)]


def run_json(*arguments, runner=run):
    return json.loads(runner("run", "--format", "json", *arguments).stdout)


def assert_faults_are_placed(document):
    faults = event_named(document, "page-faults")
    shares = [self_sum(document, faults["name"], *path) / faults["total"]
              for path in (["faulter"], ["faulter", "shared"])]
    assert 1 - min(shares[0], 0.75) - min(shares[1], 0.25) <= 0.03
    assert faults["total"] == pytest.approx(FAULTS, rel=0.03)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("pages", PAGES)
def test_faults_land_on_their_paths(pages, threads):
    document = run_json("-e", "cpu-clock,page-faults", truth(), *loop(pages, threads))
    assert_faults_are_placed(document)


@needs_nobody
@pytest.mark.parametrize("pages, threads", list(zip(PAGES, [4, 1, 1, 4])))
def test_faults_land_on_their_paths_without_privilege(pages, threads):
    document = run_json("-e", "cpu-clock,page-faults", "./truth", *loop(pages, threads), runner=run_as_nobody)
    assert [event["name"] for event in document["events"]] == ["cpu-clock:u", "page-faults:u"]
    assert_faults_are_placed(document)


def leader_report(*workload):
    stores = write_breakpoint().replace(":w:u", ":w/name=stores/u")
    return run_json("--sampling", "leader", "-e", f"cpu-clock,page-faults,{stores}", "--by", "function",
                    "-m", r"faulting=page\-faults / cpu\-clock", "-m", r"storing=stores / cpu\-clock", truth(),
                    *workload)


def test_a_leader_finds_each_counter_in_its_function():
    document = leader_report()
    faulter, computer = (rows(document)[name]["total"] for name in ("faulter", "computer"))
    faults = event_named(document, "page-faults")
    assert faulter["events"][faults["name"]] > 0.9 * faults["total"]
    assert computer["events"]["stores"] > 0.9 * event_named(document, "stores")["total"]
    assert faulter["metrics"]["faulting"]["trust"] == computer["metrics"]["storing"]["trust"] == "ok"


def test_a_leader_marks_short_phases_as_smeared():
    functions = rows(leader_report("-w", 1, *loop(PAGES[-1])))
    assert functions["faulter"]["total"]["metrics"]["faulting"]["trust"] == "smeared"
    assert functions["computer"]["total"]["metrics"]["storing"]["trust"] == "smeared"


@needs_perf
def test_a_leader_covers_all_threads_and_children(tmp_path):
    data = tmp_path / "perf.data"
    run("record", "-o", data, "-e", "{cpu-clock,page-faults}:S", "sh", "-c", f"{truth()} -t 4 -r 3; {truth()} -r 3")
    document = report(data)
    assert event_named(document, "page-faults")["total"] == pytest.approx(5 * 30_000, rel=0.03)
    assert totals(document) == perf_totals(data)


@pytest.mark.parametrize("sampling", ["independent", "leader"])
def test_a_breakpoint_counts_exactly(sampling):
    events = write_breakpoint() if sampling == "independent" else f"{{{write_breakpoint()},page-faults}}:S"
    document = run_json("-e", events, truth(), "-t", 4, "-r", 5, "-p", 10, "-s", 1000, "-w", 70)
    name = document["events"][0]["name"]
    assert self_sum(document, name, "computer") == 4 * 5 * 70
    assert document["events"][0]["total"] == 4 * 5 * 70 + 1


@pytest.mark.parametrize("options", [["-e", "page-faults", "-c", 199], ["-e", "page-faults/period=199/"]])
def test_a_fixed_period_is_kept(options):
    faults = run_json(*options, truth(), "-r", 4, "-s", 0)["events"][0]
    assert faults["total"] == 199 * faults["samples"]
    assert faults["total"] == pytest.approx(40_000, rel=0.03)


@needs_perf
def test_a_clock_changes_its_period_and_reports_the_true_one(tmp_path):
    data = tmp_path / "perf.data"
    run("record", "-o", data, "-e", "cpu-clock", compiled("lockstep.c"), 1000, 800)
    samples = [(float(time[:-1]), int(period)) for time, period in perf_lines(data, "time,period", "-G", "--ns")]
    gaps = {}
    for (before, period), (after, same) in zip(samples, samples[1:]):
        if period == same:
            gaps.setdefault(period, []).append((after - before) * 1e9)
    medians = {period: sorted(seen)[len(seen) // 2] for period, seen in gaps.items() if len(seen) > 50}
    assert len(medians) >= 3
    assert all(median == pytest.approx(period, rel=0.02) for period, median in medians.items())


def test_a_loop_in_step_with_the_asked_rate_is_not_aliased():
    functions = rows(run_json("-e", "cpu-clock", "-F", 2000, "--by", "function", compiled("lockstep.c"), 500, 2000))
    first, second = (sum(functions[name]["total"]["events"].values()) for name in ("first_half", "second_half"))
    assert first / (first + second) == pytest.approx(0.5, abs=0.1)


@needs_root
@needs_tsc
def test_an_event_that_cannot_sample_gets_a_leader():
    result = run("run", "--format", "json", "-e", "msr/tsc/", truth(), "-r", 3, "-t", 2)
    assert "cannot sample" in result.stderr and "leader" in result.stderr
    clock, ticks = json.loads(result.stdout)["events"]
    assert (clock["name"], ticks["name"]) == ("cpu-clock", "msr/tsc/")
    assert 0.5 < ticks["total"] / clock["total"] < 7  # GHz
    assert "cannot sample" in run("run", "--sampling", "independent", "-e", "msr/tsc/", "true", status=2).stderr


@needs_nobody
@pytest.mark.parametrize("event", [pytest.param("msr/tsc/", marks=needs_tsc), "context-switches", "page-faults:k"])
def test_what_needs_privilege_is_refused_with_the_remedy(event):
    assert "sysctl kernel.perf_event_paranoid=1" in run_as_nobody("run", "-e", event, "true", status=2).stderr


@needs_no_pmu
def test_without_a_pmu_the_fallback_is_said_and_ipc_is_refused():
    for options, names in (([], ["cpu-clock", "page-faults"]), (["-e", "cycles"], ["cpu-clock"])):
        result = run("run", "--format", "json", *options, truth(), "-r", 1)
        assert "no hardware counter" in result.stderr
        document = json.loads(result.stdout)
        assert [event["name"].split(":")[0] for event in document["events"][:2]] == names
        assert not [metric for metric in document["metrics"] if "ipc" in metric["name"].lower()]
    for options in (["-M", "ipc"], ["-e", "cycles,instructions"], ["-m", r"x=page\-faults / cycles"],
                    ["-e", "cycles", "-m", r"x=page\-faults / cycles"]):
        result = run("run", *options, "echo", "it ran", status=2)
        assert "hardware counters" in result.stderr and "it ran" not in result.stdout


def test_the_report_is_alone_on_standard_output():
    result = run("run", "--format", "json", "sh", "-c", "echo chatter; exit 7", status=7)
    assert json.loads(result.stdout)["schema"] == 1 and "chatter" in result.stderr


@pytest.mark.parametrize("threads", [1, 3])
def test_stack_copies_unwind_and_hold_only_the_used_part(tmp_path, threads):
    data = tmp_path / "perf.data"
    program = compiled("truth.c", "-fomit-frame-pointer")
    document = run_json("--data", data, "--call-graph", "dwarf,32768", "-e", "cpu-clock:u", program, "-t", threads,
                        "-r", 6)
    clock = document["events"][0]
    assert self_sum(document, clock["name"], "worker", "computer", "shared") > 0.15 * clock["total"]
    assert not [warning for warning in document["warnings"] if "cut" in warning]
    assert data.stat().st_size / clock["samples"] < 3000
