"""What goes wrong under the real x86 drivers is repaired, or named with its cause."""

import json
import statistics

import pytest

import x86_guest
from harness import ROOT, compiled, needs_perf, report, rows, run
from recording import perf_totals, totals
from x86_guest import document, outcome

pytestmark = [x86_guest.needs_x86_guest, needs_perf]

FIVE = "cycles,branches,branch-misses,cache-references,cache-misses"  # Skylake's counters, with the watchdog's
RECORD = "stackmeter record -N"
RUN = "stackmeter run --by function --format json"
REGIONS = "STACKMETER_REGION_OUTPUT=regions-out STACKMETER_REGION_COUNTERS"


def regions():
    """Linked with the optimized library, as the guest's command is."""
    return compiled("regions.c", f"-I{ROOT / 'include'}", f"-L{x86_guest.RELEASE}", "-Wl,--start-group", "-lcore",
                    "-Wl,--end-group", "-ljson-c", "-lz", "-lzstd", "-lm")


def precisions(path):
    """precise_ip by event, as perf reads it."""
    lines = x86_guest.check("perf", "evlist", "-v", "-f", "-i", path).splitlines()
    return {line.split(": ")[0]: int(line.partition("precise_ip: ")[2][:1] or 0) for line in lines if "size: " in line}


@pytest.fixture(scope="module")
def skylake(tmp_path_factory):
    return x86_guest.run(tmp_path_factory.mktemp("skylake"), "skylake", "6.12", f"""
        try default {RECORD} -o default.data --call-graph fp ./phases 20000 100
        try precise {RECORD} -o precise.data -e cycles:pp,cache-misses:pp,cache-references:P ./phases 20000 200
        try copies {RECORD} -o copies.data --call-graph dwarf -e cycles:pp,instructions:P ./phases 20000 100
        try group {RECORD} -o group.data -e '{{{FIVE}}}:S' true
        try weak {RUN} -e '{{{FIVE}}}:W' ./phases 20000 400
        try stat stackmeter stat -e '{{{FIVE}}}' true
        try regions env {REGIONS}={FIVE} ./regions spin 0
        try short {RUN} true
        try threads {RUN} -e cycles,instructions ./fleeting short 1000 50 50
        try rare {RECORD} -o rare.data -e r00c5 sh -c './phases 20000 400; :'
        period=$(grep -o 'period=[0-9]*' rare.log)
        try rare-advised {RECORD} -o advised.data -e r00c5/$period/ sh -c './phases 20000 400; :'
        try perf perf record -q -o perf.data -g -e cycles,instructions ./phases 20000 200
        try perf-fixed perf record -q -o fixed.data -g -c 1000003 -e cycles,instructions ./phases 20000 200

        stackmeter stat -a -o /dev/null -e branches:D,branch-misses:D,cache-references:D,cache-misses:D sleep 1000 &
        sleep 1
        try crowded {RUN} -e instructions,L1-dcache-loads ./phases 20000 100
        try crowded-record {RECORD} -o crowded.data -e instructions,L1-dcache-loads ./phases 20000 100
        try crowded-stat stackmeter stat -e '{{instructions,L1-dcache-loads}}' true
        try crowded-verify stackmeter doctor --verify
        kill $!
        wait

        sysctl kernel.nmi_watchdog=0
        try freed {RUN} -e '{{{FIVE}}}:S' ./phases 20000 100
        try freed-stat stackmeter stat --format json -e '{{{FIVE}}}' ./phases 20000 100
        try freed-regions env {REGIONS}={FIVE} ./regions spin 0
        """, programs=[regions(), compiled("fleeting.c")], tools=["perf"])


@pytest.fixture(scope="module")
def alderlake(tmp_path_factory):
    return x86_guest.run(tmp_path_factory.mktemp("alderlake"), "alderlake", "6.12", f"""
        try default {RECORD} -o default.data --call-graph fp taskset -c 0 ./phases 20000 200
        try vague {RECORD} -o vague.data -e cache-misses:pp taskset -c 0 ./phases 20000 200
        try copies {RECORD} -o copies.data --call-graph dwarf taskset -c 0 ./phases 20000 40
        for core in 0 1; do
            for turns in 0 50; do
                STACKMETER_REGION_OUTPUT=spin-$core-$turns STACKMETER_REGION_COUNTERS=instructions:u \\
                    taskset -c $core ./regions spin $turns
            done
            for marks in 1 2000; do
                try marks-$core-$marks stackmeter stat --format json -e syscalls:sys_enter_read taskset -c $core \\
                    env {REGIONS}=instructions:u ./regions threads $marks
            done
        done
        """, programs=[regions()])


def test_before_ice_lake_nothing_is_precise_unasked(skylake):
    assert set(precisions(skylake / "default.data").values()) == {0}


def test_an_event_that_would_stay_silent_loses_its_precision(skylake):
    assert precisions(skylake / "precise.data") == {"cycles:pp": 2, "cache-misses:pp": 0, "cache-references:P": 0}
    assert "cache-misses:pp is not sampled precisely" in outcome(skylake, "precise")[1]
    assert all(samples > 100 for samples, _ in perf_totals(skylake / "precise.data").values())
    assert len(totals(report(skylake / "precise.data"))) == 3


def test_later_cpus_are_precise_for_events_of_retirement(alderlake):
    assert {name.split("/")[1] for name, level in precisions(alderlake / "default.data").items() if level} == {
        "cycles", "instructions", "branches", "branch-misses"}


def test_stack_copies_are_never_precise(skylake, alderlake):
    for folder in (skylake, alderlake):
        assert set(precisions(folder / "copies.data").values()) == {0}
    assert "cycles:pp is not sampled precisely" in outcome(skylake, "copies")[1]


def test_annotate_calls_only_precise_events_exact(skylake, alderlake):
    def unreliable(folder, name):
        text = " ".join(run("annotate", "chase", folder / name, "--symfs", folder).stdout.split())
        return text.partition("unreliable for ")[2].partition(": a sample")[0].split(", ")

    assert unreliable(skylake, "precise.data") == ["cache-misses:pp", "cache-references:P"]
    assert unreliable(alderlake, "default.data") == ["cpu_core/cache-references/", "cpu_core/cache-misses/"]
    assert unreliable(alderlake, "vague.data") == ["cpu_core/cache-misses/pp"]


@pytest.mark.parametrize("name", ["group", "stat", "regions"])
def test_a_group_that_the_watchdog_would_starve_is_refused(skylake, name):
    log = outcome(skylake, name, status=2)[1]
    assert "NMI watchdog" in log and "sysctl kernel.nmi_watchdog=0" in log


def test_the_remedies_for_that_work(skylake):
    for name in ("weak", "freed"):
        assert [event["samples"] > 10 for event in document(skylake, name)["events"]] == [True] * 5
    assert all(event["running"] == event["enabled"] > 0 for event in document(skylake, "freed-stat")["events"])
    outcome(skylake, "freed-regions")


def test_an_event_that_never_ran_is_named(skylake):
    assert "L1-dcache-loads never got a counter" in [text.split(".")[0]
                                                     for text in document(skylake, "crowded")["warnings"]]
    assert "L1-dcache-loads never got a counter" in outcome(skylake, "crowded-record")[1]
    assert "no counter left for L1-dcache-loads" in outcome(skylake, "crowded-stat", status=2)[1]


def test_doctor_fails_where_counters_are_taken(skylake):
    assert "FAIL Every default event samples" in outcome(skylake, "crowded-verify", status=1)[0]


@pytest.mark.parametrize("cpu, sabotage, failures", [
    ("skylake", "precise", {"default_events", "leader", "topdown"}),
    ("zen4", "frequency", {"split_instructions"}),
    ("zen2", "unpinned", {"leader"})])
def test_doctor_fails_on_a_recorder_that_is_at_fault(tmp_path, cpu, sabotage, failures):
    saboteur = compiled("saboteur.c", "-shared", "-fPIC", "-D_GNU_SOURCE")
    x86_guest.run(tmp_path, cpu, "6.12", f"""
        [ {sabotage} != unpinned ] || {{ echo 0 >hidden; mount --bind hidden /proc/sys/kernel/nmi_watchdog; }}
        try verify env SABOTAGE={sabotage} LD_PRELOAD=$PWD/{saboteur.name} stackmeter doctor --verify --format json
        """, programs=[saboteur])
    checks = json.loads(outcome(tmp_path, "verify", status=1)[0])["verified"]
    assert failures <= {check["name"] for check in checks if check["outcome"] == "failed"}


def test_a_run_shorter_than_a_period_still_has_its_counts(skylake):
    short = document(skylake, "short")
    instructions = next(event for event in short["events"] if event["name"] == "instructions")
    assert instructions["total"] == instructions["counted"] > 10_000
    assert any("counted less than a sampling period" in warning for warning in short["warnings"])


def test_the_cycles_of_short_threads_add_up(skylake):
    threads = document(skylake, "threads")
    for event in threads["events"]:
        assert sum(row["self"]["events"][event["name"]] for row in threads["rows"]) == event["counted"]
    assert rows(threads)["[unsampled]"]["self"]["events"]["instructions"] > 1000 * 50_000


def test_a_rare_event_in_a_child_is_named_with_a_period_that_works(skylake):
    assert "rarer than expected" in outcome(skylake, "rare")[1]
    assert report(skylake / "rare.data")["events"][0]["samples"] < 50
    assert report(skylake / "advised.data")["events"][0]["samples"] > 300


def test_perfs_frequency_mode_is_named_and_its_remedy_is_not(skylake):
    def warns(name):
        return any("frequency mode" in warning for warning in report(skylake / name)["warnings"])

    assert warns("perf.data") and not warns("fixed.data") and not warns("default.data")


@pytest.mark.parametrize("core", [0, 1])
def test_a_region_mark_on_a_hybrid_cpu_makes_no_system_call(alderlake, core):
    few, many = (document(alderlake, f"marks-{core}-{marks}")["events"][0]["total"] for marks in (1, 2000))
    assert many - few < 1000  # of 32,000 marks; flushing checks the counters
    base, more = ({path: row["self"]["events"]["instructions:u"]
                   for path, row in rows(report(alderlake / f"spin-{core}-{turns}")).items()} for turns in (0, 50))
    assert more["regions;outer;changed"] - base["regions;outer;changed"] == 100


@pytest.mark.parametrize("microseconds", [200, 100_000])
def test_ratios_are_unbiased_for_short_and_long_phases(tmp_path, microseconds):
    runs = 6
    x86_guest.run(tmp_path, "icelake", "6.12", "\n".join(
        f"{RUN} -o {number}.json ./phases {microseconds} 2000" for number in range(runs)))
    reports = [rows(json.loads((tmp_path / f"{number}.json").read_text())) for number in range(runs)]
    for function, metric, truth, bias in [("chase", "ipc", 0.25, 0.02), ("crunch", "ipc", 2, 0.02),
                                          ("chase", "branch_miss_rate", 1 / 64, 0.05),
                                          ("crunch", "cache_miss_rate", 1 / 200, 0.05)]:
        errors = [each[function]["total"]["metrics"][metric]["value"] / truth - 1 for each in reports]
        assert abs(statistics.mean(errors)) < bias + 4 * statistics.stdev(errors) / runs ** 0.5, (function, metric)
