"""Live counting: against ground truth, perf stat, a stand-in PMU and the emulated machine."""

import csv
import io
import json
import os
import signal
import statistics
import subprocess
import sys
import time

import pytest

import guest
import standin
from families import stat, values
from harness import STACKMETER, compiled, needs_perf, run

BUSY = "import threading, time\ndef spin():\n    while True: pass\n" \
       "threading.Thread(target=spin, daemon=True).start()\nprint(flush=True)\ntime.sleep(60)"


def totals(document):
    return {event["name"].removesuffix(":u"): event["total"] for event in document["events"]}


def count(*arguments):
    return json.loads(run("stat", "--format", "json", *arguments).stdout)


def perf_counts(text):
    return [float(line.split(",")[0]) for line in text.splitlines() if line[:1].isdigit()]


def perf_stat(*arguments):
    return perf_counts(subprocess.run(["perf", "stat", "-x,", *map(str, arguments)], capture_output=True, text=True,
                                      check=True).stderr)


def watched_event(program):
    symbols = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout
    return next(f"mem:0x{line.split()[0]}/8:w" for line in symbols.splitlines() if line.endswith(" watched")) + ":u"


@pytest.fixture
def pmu(tmp_path):
    machine = standin.intel(tmp_path, 0x55)
    machine.count(standin.CYCLES, 2000)
    return machine


@needs_perf
def test_breakpoints_agree_exactly_with_perf_and_the_truth():
    program = compiled("truth.c", "-no-pie")
    stores = 3 * 7 * 100 + 1  # the loader clears the variable
    arguments = ["-e", watched_event(program), program, "-t", 3, "-r", 7, "-w", 100, "-p", 1, "-s", 1]
    assert list(totals(count(*arguments)).values()) == perf_stat(*arguments) == [stores]
    by_cpu = count("--per-cpu", *arguments)
    assert sum(cpu["events"][0]["total"] or 0 for cpu in by_cpu["cpus"]) == by_cpu["events"][0]["total"] == stores
    assert "scaled" not in by_cpu["events"][0]
    assert count("-r", 3, *arguments)["events"][0].items() >= {"total": stores, "stddev": 0}.items()
    assert count("--no-inherit", *arguments)["events"][0]["total"] < stores


@needs_perf
def test_page_faults_agree_with_perf():
    arguments = ["-e", "page-faults", compiled("truth.c"), "-t", 2, "-r", 5, "-p", 500, "-s", 1]
    ours, [perfs] = totals(count(*arguments))["page-faults"], perf_stat(*arguments)
    assert ours == pytest.approx(perfs, rel=0.005) and 20000 <= ours < 20500


def test_metrics_that_need_no_pmu_follow_their_counts():
    result = count("-M", "CPUs_utilized,page_faults_per_second", "-m", "ms=task\\-clock / 1e6", "sleep", 0.05)
    clock, faults = totals(result)["task-clock"], totals(result)["page-faults"]
    assert result["seconds"] >= 0.05
    assert values(result) == pytest.approx({"ms": clock / 1e6, "CPUs_utilized": clock / 1e9 / result["seconds"],
                                            "page_faults_per_second": faults * 1e9 / clock})


def test_intervals_add_up_to_the_total():
    result = count("-I", 10, "-e", "page-faults", compiled("truth.c"), "-r", 10)
    assert len(result["intervals"]) > 1
    assert sum(part["events"][0]["total"] or 0 for part in result["intervals"]) == result["events"][0]["total"]
    assert sum(part["seconds"] for part in result["intervals"]) == pytest.approx(result["intervals"][-1]["time"])


def test_repeats_give_the_mean_and_spread_and_a_ratio_of_means(tmp_path):
    program = compiled("truth.c", "-no-pie")
    script = f"echo >>{tmp_path}/runs; {program} -r 1 -p 1 -s 1 -w $(wc -l <{tmp_path}/runs)00"
    result = count("-r", 3, "-e", watched_event(program).replace(":u", "/name=stores/u"), "-m", "inverse=1 / stores",
                   "sh", "-c", script)
    assert result["events"][0].items() >= {"total": 201, "stddev": statistics.stdev([100, 200, 300])}.items()
    assert values(result) == {"inverse": 1 / 201}


def test_a_running_process_is_counted_by_thread_until_interrupted():
    with subprocess.Popen([sys.executable, "-c", BUSY], stdout=subprocess.PIPE) as busy:
        try:
            busy.stdout.readline()
            tids = sorted(map(int, os.listdir(f"/proc/{busy.pid}/task")))
            with subprocess.Popen([STACKMETER, "stat", "-p", str(busy.pid), "--per-thread", "-I", "200", "-x,", "-e",
                                   "task-clock"], stdout=subprocess.PIPE, text=True) as counting:
                header = counting.stdout.readline()
                counting.send_signal(signal.SIGINT)
                lines = list(csv.DictReader(io.StringIO(header + counting.stdout.read())))
        finally:
            busy.kill()
    clocks = {line["tid"]: int(line["value"] or 0) for line in lines if not line["time"] and line["kind"] == "event"}
    assert counting.returncode == 0 and clocks.pop("") == sum(clocks.values())
    assert sorted(map(int, clocks)) == tids and max(clocks, key=clocks.get) != str(busy.pid)


def test_status_and_output_of_the_command_are_passed_on(tmp_path):
    result = run("stat", "--format", "json", "sh", "-c", "echo hello; exit 7", status=7)
    assert json.loads(result.stdout)["schema"] == 1 and "hello" in result.stderr
    assert run("stat", "-o", tmp_path / "counts.csv", "echo", "hello").stdout == "hello\n"
    assert (tmp_path / "counts.csv").read_text().startswith("time,cpu,tid,kind,name")


@pytest.mark.parametrize("arguments, words", [
    ([], "needs a command"), (["-r", 0, "true"], "from 1 up"), (["-r", 2, "-I", 10, "true"], "neither -I"),
    (["--per-thread", "true"], "needs -p or -t"), (["no-such-program"], "cannot run"),
    (["-M", "page_faults_per_secnd", "true"], "did you mean page_faults_per_second"),
    (["-m", "x=page-faults", "true"], "'\\-'"), (["-m", "x=1 +", "true"], "column 4"),
])
def test_bad_usage_is_explained(arguments, words):
    assert words in run("stat", *arguments, status=2).stderr


def test_multiplexed_counts_are_scaled_before_metrics_use_them(pmu):
    pmu.count(standin.INSTRUCTIONS, 3000, running=0.25)
    result = stat(pmu, "-e", "cycles,instructions")
    assert result["events"][1].items() >= {"total": 750, "scaled": 3000, "enabled": 10**9, "running": 25e7}.items()
    assert values(result) == {"ipc": 1.5}
    assert "counted 25.0% of the time" in run("stat", "-e", "instructions", "true", env=pmu.env()).stdout


def test_default_metrics_follow_the_events_and_their_modifiers(pmu):
    pmu.count(standin.INSTRUCTIONS, 3000)
    assert values(stat(pmu, "-e", "{cpu-cycles,instructions}:u")) == {"ipc": 1.5}
    assert values(stat(pmu, "-e", "cycles:u,instructions")) == {}
    assert list(values(stat(pmu, "-e", "{cycles,instructions}:u,{cycles,instructions}:k"))) == ["ipc:u", "ipc:k"]


def test_an_event_that_never_ran_is_unknown_even_under_max(pmu):
    pmu.count(standin.INSTRUCTIONS, 3000, running=0)
    result = stat(pmu, "-e", "instructions", "-m", "hidden=max(instructions, 0)")
    assert totals(result) == {"instructions": None} and values(result) == {"hidden": None}
    assert "never got a counter" in result["warnings"][0]


def test_metrics_share_events_with_each_other_and_with_the_users(pmu):
    for event in (standin.INSTRUCTIONS, standin.BRANCH_MISSES):
        pmu.count(event, 100)
    stat(pmu, "-e", "cpu-cycles", "-M", "ipc,cpi,branch_mpki")
    assert [sorted(group) for group in pmu.groups()] == [[standin.CYCLES, standin.INSTRUCTIONS, standin.BRANCH_MISSES]]
    pmu.counters = 2
    assert len(stat(pmu, "-M", "ipc,cpi,branch_mpki")["events"]) == 3
    assert [sorted(group) for group in pmu.groups()] == [[standin.CYCLES, standin.INSTRUCTIONS],
                                                         [standin.INSTRUCTIONS, standin.BRANCH_MISSES]]


def test_a_group_that_is_too_large_is_refused_unless_weak(pmu):
    pmu.count(standin.INSTRUCTIONS, 1)
    pmu.counters = 1
    refusal = run("stat", "-e", "{cycles,instructions}", "true", env=pmu.env(), status=2).stderr
    assert "no counter left for instructions" in refusal
    assert len(stat(pmu, "-e", "{cycles,instructions}:W")["events"]) == len(pmu.groups()) == 2


def test_time_on_the_other_core_type_is_not_taken_for_multiplexing(tmp_path):
    machine = standin.intel(tmp_path, 0x97, hybrid=True)
    for kind, share, rates in ((standin.CORE_TYPE, 0.75, (4000, 8000)), (standin.ATOM_TYPE, 0.25, (2000, 2000))):
        for config, rate in enumerate(rates):
            machine.count((0, kind << 32 | config), rate, running=share)
    assert values(stat(machine, "-m", "all=cycles", "-M", "ipc")) == {"all": 3500, "ipc": 6500 / 3500}


def test_without_privilege_the_defaults_leave_out_what_would_read_0(pmu):
    pmu.privileged = False
    assert [event["name"] for event in stat(pmu)["events"]] == ["task-clock:u", "page-faults:u", "cycles:u"]
    document = stat(pmu, "-M", "cs_per_second")
    assert "stays 0" in document["warnings"][0]
    assert values(document) == {"cs_per_second": None}
    assert "stays 0" in stat(pmu, "-e", "cgroup-switches")["warnings"][0]


def test_detail_adds_the_cache_events_that_the_cpu_has(pmu):
    pmu.count((3, 0), 4000)
    pmu.count((3, 1 << 16), 1000)
    document = stat(pmu, "-d")
    assert values(document)["l1d_miss_rate"] == 0.25
    assert "cycles" in totals(document) and "LLC-loads" not in totals(document)
    assert len(document["warnings"]) == 1


def test_a_command_that_only_sets_the_time_gives_no_user_time():
    assert count("true")["user_seconds"] >= 0
    document = count("-p", os.getpid(), "--", "true")
    assert document["user_seconds"] is document["system_seconds"] is None


def test_perfs_ways_to_stop_counting():
    assert len(count("-I", 200, "--interval-count", 2, "--", "sleep", 60)["intervals"]) in (1, 2)  # 1 after a stall
    assert 0.05 <= count("--timeout", 50, "--", "sleep", 60)["seconds"] < 30


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_by_any_name_holds_only_the_counts(name):
    assert count("-o", name, "--", "echo", "hello")["schema"] == 1


@guest.needs_guest
def test_in_the_emulated_machine_counts_agree_with_perf_and_scale_when_multiplexed(tmp_path):
    guest.compile_into(tmp_path, "ratio.c")
    twelve = ",".join(["instructions:u"] * 12)
    guest.run(tmp_path, f"""
        stackmeter stat -e cycles:u,instructions:u -o ours.json ./ratio 400
        perf stat -x, -e cycles:u,instructions:u -o perf.csv ./ratio 400
        stackmeter stat -e {twelve} -o twelve.json ./ratio 400
        stackmeter stat -a -M ipc,ghz -o system.json ./ratio 400
    """, shift=1, packages=["linux-perf"])
    ours, multiplexed, system = (json.loads((tmp_path / f"{name}.json").read_text())
                                 for name in ("ours", "twelve", "system"))
    assert list(totals(ours).values()) == pytest.approx(perf_counts((tmp_path / "perf.csv").read_text()), rel=1e-4)
    assert values(ours) == {"ipc": pytest.approx(0.5, rel=1e-4)}
    assert values(system) == pytest.approx({"ipc": 0.5, "ghz": 1}, rel=0.01)
    assert len(multiplexed["events"]) == 12
    for event in multiplexed["events"]:
        assert event["running"] < 0.6 * event["enabled"]
        assert event["scaled"] == pytest.approx(totals(ours)["instructions"], rel=0.01)


def status_after_two_signals():
    """None if the machine was too busy to send them close together."""
    script = "trap 'trap \"\" TERM; echo told; sleep 0.3; exit 5' TERM; echo ready; while :; do sleep 0.01; done"
    with subprocess.Popen([STACKMETER, "stat", "-o", "/dev/null", "sh", "-c", script], stdout=subprocess.PIPE) as tool:
        assert tool.stdout.readline() == b"ready\n"
        began = time.monotonic()
        tool.terminate()
        assert tool.stdout.readline() == b"told\n"
        tool.terminate()
        return tool.wait() if time.monotonic() - began < 0.1 else None


def test_a_signal_sent_twice_as_timeout_does_lets_the_command_clean_up():
    attempts = (status_after_two_signals() for _ in range(30))
    assert next((status for status in attempts if status is not None), None) == 5


def test_a_group_is_inherited_or_not_as_its_leader_is(pmu):
    stat(pmu, "-e", "{cycles/no-inherit/,page-faults}")
    assert ["inherit" in call.flags for call in pmu.opens()] == [False, False]
