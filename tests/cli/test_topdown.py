"""TopdownL1 on a stand-in for each family of cores, for a whole program and by call path."""

import json
import os
import platform
import re
import subprocess

import pytest

import standin
from families import FAMILIES, HYBRIDS, NAMES, hybrid_machine, stat, values, x86
from harness import needs_perf, rows, run

SLOTS = x86(0, 4)
PATHS = ("main;chase", "main;parse")


def shares(found):
    return pytest.approx({name: found[name] for name in NAMES}, abs=1e-12)


@pytest.mark.parametrize("name", FAMILIES)
def test_stat_opens_the_vendors_events_as_one_group_and_follows_its_formulas(tmp_path, name):
    family = FAMILIES[name]
    machine = family.machine(tmp_path)
    result = stat(machine, "-M", "TopdownL1")
    assert family.shares(family.counts()) == shares(values(result))
    [group] = machine.groups()
    assert sorted(group) == sorted(family.counts())
    assert SLOTS not in group[1:]
    assert not result["warnings"]


@pytest.mark.parametrize("name", HYBRIDS)
def test_each_core_type_has_its_own_group_and_shares(tmp_path, name):
    machine = hybrid_machine(tmp_path, HYBRIDS[name])
    result = stat(machine, "-M", "TopdownL1", "-a", "--per-cpu")
    for cpu, (pmu, family) in zip(result["cpus"], HYBRIDS[name].items(), strict=True):
        assert family.shares(family.counts()) == shares(values(result, pmu))
        assert values(cpu) == values(result, pmu)
        assert sorted(call.event for call in machine.opens() if call.cpu == cpu["cpu"]) == sorted(family.counts())
    assert len(machine.groups()) == 2


def record_paths(machine, families, tmp_path):
    machine.profile({path: {event: count for family in families for event, count in family.counts(phase).items()}
                     | {standin.CYCLES: 10000} for phase, path in enumerate(PATHS)})
    data = tmp_path / "perf.data"
    result = json.loads(run("run", "-M", "TopdownL1", "--format", "json", "--data", data, "true",
                            env=machine.env()).stdout)
    assert re.search("slots|CLK_UNHALTED.(THREAD|CORE)$|not_halted|CPU_CYCLES", result["events"][0]["name"], re.I)
    # The recording alone must say which CPU it is from.
    assert json.loads(run("report", "--format", "json", "-M", "TopdownL1", data).stdout)["rows"] == result["rows"]
    return [rows(result)[f"app;{path}"]["self"]["metrics"] for path in PATHS]


@pytest.mark.parametrize("name", FAMILIES)
def test_run_gives_each_call_path_its_own_shares(tmp_path, name):
    family = FAMILIES[name].sampled or FAMILIES[name]
    machine = family.make(tmp_path)
    for phase, metrics in enumerate(record_paths(machine, [family], tmp_path)):
        assert family.shares(family.counts(phase)) == shares({key: metrics[key]["value"] for key in metrics})
    opened = machine.groups()
    assert {event for group in opened for event in group} >= set(family.counts())
    assert all(len(group) == 1 or group[0] == SLOTS for group in opened)
    assert any(SLOTS in group for group in opened) == (name == "unknown-p-core")


def test_run_keeps_core_types_apart(tmp_path):
    cores = {pmu: family.sampled or family for pmu, family in HYBRIDS["lunarlake"].items()}
    for phase, metrics in enumerate(record_paths(cores["cpu_core"].make(tmp_path), cores.values(), tmp_path)):
        for pmu, family in cores.items():
            assert family.shares(family.counts(phase)) == shares({key: metrics[f"{key}.{pmu}"]["value"]
                                                                  for key in NAMES})


def test_whole_cores_are_counted_with_any_thread(tmp_path):
    machine = FAMILIES["skylake-smt"].machine(tmp_path)
    machine.count(x86(0x3c, any_thread=1), 18000)
    assert values(stat(machine, "-a", "-M", "tma_retiring")) == {"tma_retiring": 8700 / (4 * 18000 / 2)}


def test_without_privilege_the_sibling_thread_is_left_alone(tmp_path):
    machine = FAMILIES["skylake-smt"].machine(tmp_path)
    machine.privileged = False
    machine.rule("refuse", x86(0x0d, 1, any_thread=1), 13)
    machine.count(x86(0x0d, 1), 50)
    result = stat(machine, "-M", "TopdownL1")
    assert values(result)["tma_bad_speculation"] == pytest.approx((9300 - 8700 + 4 * 50) / (2 * 10000 * 1.7))
    assert all(event["name"].endswith(":u") for event in result["events"])
    assert all("exclude_kernel" in call.flags for call in machine.opens())


def test_the_bottleneck_is_named_in_words(tmp_path):
    machine = FAMILIES["zen4"].machine(tmp_path)
    flagged = [metric["name"] for metric in stat(machine, "-M", "PipelineL1")["metrics"] if metric.get("flagged")]
    assert flagged == ["tma_backend_bound"]
    table = run("stat", "-M", "topdownl1", "true", env=machine.env()).stdout
    assert "60.0 %" in table and "Verdict: back-end bound" in table


def test_a_group_that_the_watchdog_would_starve_is_split(tmp_path):
    family = FAMILIES["zen4"]
    machine = family.machine(tmp_path)
    machine.count(standin.CYCLES, 1)
    machine.file("/proc/sys/kernel/nmi_watchdog", 1)
    assert family.shares(family.counts()) == shares(values(stat(machine, "-M", "TopdownL1")))
    assert len(machine.groups()) == 2 and max(map(len, machine.groups())) <= 5


def test_a_metric_too_large_for_the_pmu_is_split_with_slots_still_leading(tmp_path):
    family = FAMILIES["icelake"]
    machine = family.machine(tmp_path)
    machine.counters = 1
    assert family.shares(family.counts()) == shares(values(stat(machine, "-M", "TopdownL1")))
    assert len(machine.groups()) == 2 and all(group[0] == SLOTS for group in machine.groups())


@pytest.mark.parametrize("events", ["topdown-retiring,topdown-be-bound", "{topdown-retiring,topdown-be-bound,slots}",
                                    "topdown-retiring,slots,topdown-be-bound"])
def test_slots_is_put_at_the_head_of_the_users_events(tmp_path, events):
    machine = FAMILIES["icelake"].machine(tmp_path)
    assert stat(machine, "-e", events)["events"][0]["total"] == 14000
    assert machine.groups() == [[SLOTS, x86(0, 0x80), x86(0, 0x83)]]


@needs_perf
@pytest.mark.skipif(platform.machine() != "x86_64", reason="perf has only its own architecture's tables")
@pytest.mark.parametrize("model", [0x2d, 0x3e, 0x3f, 0x4f, 0x55, 0x5e, 0x6a, 0x7e, 0x8c, 0x8f])
def test_built_in_encodings_are_those_of_perfs_tables(tmp_path, model):
    def numbers(terms):
        pairs = (term.split("=") for term in terms.split(","))
        return {key: int(value, 0) for key, value in pairs if key != "period" and int(value, 0)}

    machine = standin.intel(tmp_path, model)
    env = os.environ | {"PERF_CPUID": f"GenuineIntel-6-{model:X}-4"}
    text = subprocess.run(["perf", "list", "--details"], capture_output=True, text=True,
                          env=env | {"SYSFS_PATH": str(machine.folder / "root/sys")}).stdout
    perfs = dict(re.findall(r"^  ([a-z0-9_.]+) *\n(?:   .*\n)*? +(?:cpu|default_core)/(event=[^/]*)/", text, re.M))
    ours = json.loads(run("list", "--format", "json", "vendor", env=env).stdout)["events"]
    both = [event for event in ours if event["name"].lower() in perfs]
    assert len(both) >= len(ours) - 2 >= 4
    for event in both:
        assert numbers(event["encoding"]) == numbers(perfs[event["name"].lower()]), event["name"]


@pytest.mark.parametrize("make", [lambda folder: standin.amd(folder, 25, 0x21),
                                  lambda folder: standin.arm(folder, 0x413fd0c1)], ids=["zen3", "neoverse-n1"])
def test_a_cpu_without_level_1_says_so_and_what_works(tmp_path, make):
    machine = make(tmp_path)
    machine.count(standin.CYCLES, 1)
    message = run("stat", "-M", "TopdownL1", "true", env=machine.env(), status=2).stderr
    assert "not built in for this CPU" in message and "work here: cycles, cpu-clock" in message


def test_a_machine_without_a_pmu_names_the_missing_events(tmp_path):
    machine = standin.Machine(tmp_path)
    machine.x86("AuthenticAMD", 26, 2, 1)
    message = run("stat", "-M", "TopdownL1", "true", env=machine.env(), status=2).stderr
    assert "ls_not_halted_cyc" in message and "no hardware counters" in message and "page-faults" in message
