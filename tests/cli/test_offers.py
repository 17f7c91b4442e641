"""What `doctor`, `list` and error messages offer works for the user who is offered it."""

import json
import re

import pytest

from harness import run
from recording import needs_no_pmu, needs_nobody, public_folder, run_as_nobody

pytestmark = needs_nobody

IN_KERNEL = {"context-switches", "cpu-migrations", "cgroup-switches", "cs_per_second"}


def listed(runner, *options):
    document = json.loads(runner("list", "--format", "json", *options).stdout)
    return {entry["name"]: entry for entry in document["events"] + document["metrics"]}


@pytest.mark.parametrize("command, status", [
    (["doctor"], 0),
    pytest.param(["stat", "-e", "instructions", "true"], 2, marks=needs_no_pmu),
    pytest.param(["run", "-M", "ipc", "true"], 2, marks=needs_no_pmu)])
def test_the_events_that_are_said_to_work_do(command, status):
    result = run_as_nobody(*command, status=status)
    offered = re.search(r"work(?: here)?: ([-\w, ]+)", result.stdout + result.stderr)[1].split(", ")
    assert "page-faults" in offered
    for event in offered:
        run_as_nobody("run", "-e", event, "true")


def test_all_that_is_available_can_be_counted_and_recorded():
    offered = listed(run_as_nobody, "--available")
    assert {"page-faults", "page_faults_per_second"} <= set(offered)
    for name, entry in offered.items():
        option = "-e" if "kind" in entry else "-M"
        run_as_nobody("stat", option, name, "true")
        if entry.get("kind") != "tool":  # those have no samples
            run_as_nobody("run", option, name, "./truth", "-r", 1)


def test_what_needs_privilege_is_marked_with_the_cause():
    ours, theirs = listed(run), listed(run_as_nobody)
    table = run_as_nobody("list").stdout
    for name in IN_KERNEL:
        assert ours[name]["available"] and not theirs[name]["available"]
        assert "perf_event_paranoid=1" in theirs[name]["reason"]
        assert re.search(rf"  {name} +\[not available without privilege", table)


def test_a_metric_of_whole_cpus_is_not_offered():
    metrics = [{"MetricName": "whole", "MetricExpr": "page\\-faults if #core_wide else no_such_event"}]
    with open(f"{public_folder().name}/whole.json", "w") as file:
        json.dump(metrics, file)
    ours, theirs = (listed(runner, "--metric-path", file.name, "whole")["whole"] for runner in (run, run_as_nobody))
    assert ours["available"] and ours["system_wide_only"]
    assert not theirs["available"] and "perf_event_paranoid=0" in theirs["reason"]
