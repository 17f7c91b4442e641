"""Vendors' metric and event files in every layout, and `list`."""

import gzip
import json
import re
import subprocess

import pytest

import standin
from families import FAMILIES, HYBRIDS, NAMES, hybrid_machine, stat, values, x86
from harness import SHARED, needs_shared, report, rows, run

VENDOR = SHARED / "metrics" / "vendor"
EVENTS = [{"EventName": "L2.MISS", "EventCode": "0x24", "UMask": "0x3f", "BriefDescription": "Second-level misses"},
          {"EventName": "L2.STALLS", "EventCode": "0xa3", "UMask": "0x05", "CounterMask": "5", "Invert": "1"}]
METRICS = [{"MetricName": "misses", "MetricExpr": "L2.MISS"},
           {"MetricName": "stall", "MetricExpr": "L2.STALLS / misses", "MetricGroup": "Mem;L2", "ScaleUnit": "100%",
            "MetricThreshold": "stall > 0.2 & misses > 100", "BriefDescription": "Stalls for each miss"}]
MISS, STALLS = x86(0x24, 0x3f), (4, 0x058005a3)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return path


def listed(*arguments, **options):
    return json.loads(run("list", "--format", "json", *arguments, **options).stdout)


@pytest.fixture
def machine(tmp_path):
    machine = standin.intel(tmp_path, 0x55)
    machine.count(MISS, 400)
    machine.count(STALLS, 100)
    return machine


def one_file(folder):
    return write(folder / "mine.json", EVENTS + METRICS)


def kernel_tree(folder):
    arch = folder / "tools/perf/pmu-events/arch/x86"
    write(arch / "mapfile.csv", "Family-model,Version,Filename,EventType\nGenuineIntel-6-55-[56789],v1,other,core\n"
                                "GenuineIntel-6-(4E|55),v1,mine,core\nGenuineIntel-6-55,v1,other,core\n")
    write(arch / "other/cache.json", "not read")
    write(arch / "common.json", EVENTS[:1])
    write(arch / "mine/cache.json", [{"ArchStdEvent": "l2.miss"}, EVENTS[1]])
    write(arch / "mine/metrics.json", METRICS)
    write(arch / "mine/metricgroups.json", {"Mem": "Memory"})
    return folder


def perfmon_checkout(folder):
    write(folder / "mapfile.csv", "GenuineIntel-6-55-[01234],V1,/X/events/core.json,core,,,\r\n"
                                  "GenuineIntel-6-55-[01234],V1,/X/metrics/m.json,metrics,,,\r\n")
    write(folder / "X/events/core.json", {"Header": {}, "Events": EVENTS})
    write(folder / "X/metrics/perf/m_perf.json", METRICS)
    return folder


def perf_list(folder):
    events = [{"Unit": "cpu", "EventName": "l2.miss", "Encoding": "cpu/event=0x24,period=0x30d43,umask=0x3f/"},
              {"Unit": "cpu", "EventName": "l2.stalls", "Encoding": "cpu/event=0xa3,cmask=5,inv=1,umask=0x5/"},
              {"EventName": "cpu-clock", "EventType": "Software event"}]
    return write(folder / "list.json", events + METRICS[:1] + [METRICS[1] | {"MetricGroup": g} for g in ("Mem", "L2")])


def saved_by_an_editor(folder):
    path = one_file(folder)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n\r\n")
    return path


def compressed(folder):
    subprocess.run(["zstd", "-q", "--rm", write(folder / "events.json", EVENTS)], check=True)
    (folder / "metrics.json.gz").write_bytes(gzip.compress(json.dumps(METRICS).encode()))
    return folder


@pytest.mark.parametrize("layout", [one_file, kernel_tree, perfmon_checkout, perf_list, saved_by_an_editor, compressed])
def test_every_layout_gives_the_same_counters_and_metric(tmp_path, machine, layout):
    result = stat(machine, "--metric-path", layout(tmp_path / "vendor"), "-M", "l2")
    assert result["metrics"] == [{"name": "stall", "expr": "L2.STALLS / misses", "value": 0.25, "scale": 100,
                                  "unit": "%", "flagged": True, "verdict": "past its threshold"}]
    assert machine.groups() == [[STALLS, MISS]] and not result["warnings"]


def test_the_environment_and_configuration_are_read_only_when_a_name_needs_them(tmp_path, machine):
    path = one_file(tmp_path / "config/stackmeter/metrics")
    for setting in ({"XDG_CONFIG_HOME": str(tmp_path / "config")}, {"STACKMETER_METRIC_PATH": f":{path}"}):
        assert "25.0 %" in run("stat", "-M", "stall", "true", env=machine.env() | setting).stdout
        assert "400" in run("stat", "-e", "l2.miss", "true", env=machine.env() | setting).stdout
    write(path, "broken")
    run("stat", "true", env=machine.env() | setting)
    assert str(path) not in run("report", "-", input="main 1\n", env=machine.env() | setting).stderr
    assert str(path) in run("stat", "-M", "stall", "true", env=machine.env() | setting, status=2).stderr


def test_vendor_metrics_work_by_call_path(tmp_path, machine):
    machine.profile({"main;scan": {MISS: 400, STALLS: 100}, "main;sum": {MISS: 100, STALLS: 10}})
    path = kernel_tree(tmp_path / "vendor")
    run("record", "--metric-path", path, "-M", "Mem", "-o", tmp_path / "perf.data", "true", env=machine.env())
    found = rows(report(tmp_path / "perf.data", "--metric-path", path, "-M", "Mem"))
    assert [found[f"app;main;{leaf}"]["self"]["metrics"]["stall"]["value"] for leaf in ("scan", "sum")] == [0.25, 0.1]


@pytest.mark.parametrize("fields, watchdog, groups", [
    ({"MetricConstraint": "NO_GROUP_EVENTS"}, 0, 2), ({"MetricConstraint": "NO_GROUP_EVENTS_NMI"}, 0, 1),
    ({"MetricConstraint": "NO_NMI_WATCHDOG"}, 1, 2), ({"MetricConstraint": "NO_GROUP_EVENTS_SMT"}, 1, 1),
    ({"MetricgroupNoGroup": "Mem"}, 0, 2), ({"MetricGroupnoGroup": "L2"}, 0, 1),
])
def test_constraints_decide_the_grouping(tmp_path, machine, fields, watchdog, groups):
    machine.count(standin.CYCLES, 1)
    machine.file("/proc/sys/kernel/nmi_watchdog", watchdog)
    path = write(tmp_path / "m.json", [*EVENTS, METRICS[0], METRICS[1] | fields])
    assert values(stat(machine, "--metric-path", path, "-M", "Mem")) == {"stall": 0.25}
    assert len(machine.groups()) == groups


def test_uncore_instances_are_summed_and_need_whole_cpus(tmp_path, machine):
    for instance in range(3):
        machine.pmu(f"uncore_imc_{instance}", 20 + instance, standin.X86_FORMAT, cpumask="0")
        machine.count((20 + instance, 0x304), 10 * (instance + 1))
    path = write(tmp_path / "m.json", [
        {"EventName": "UNC_M_CAS.RD", "EventCode": "0x4", "UMask": "0x3", "Unit": "iMC"},
        {"MetricName": "each", "MetricExpr": "UNC_M_CAS.RD / source_count(UNC_M_CAS.RD) / #num_packages"}])
    assert values(stat(machine, "--metric-path", path, "-M", "each", "-a")) == {"each": 20}
    assert "add -a" in run("stat", "--metric-path", path, "-M", "each", "true", env=machine.env(), status=2).stderr
    assert listed("--metric-path", path, "each", env=machine.env())["metrics"][-1]["system_wide_only"]


def test_one_name_may_have_a_definition_for_each_core_type(tmp_path):
    machine = hybrid_machine(tmp_path, HYBRIDS["alderlake"])
    path = write(tmp_path / "m.json", [
        entry for pmu, code, factor in (("cpu_core", "0xa4", 1), ("cpu_atom", "0x71", 2)) for entry in (
            {"EventName": "STUCK", "EventCode": code, "UMask": "0x1" if factor == 1 else "0", "Unit": pmu},
            {"MetricName": "base", "MetricExpr": f"{factor} * STUCK", "Unit": pmu},
            {"MetricName": "top", "MetricExpr": "base + 1", "Unit": pmu})])
    result = stat(machine, "--metric-path", path, "-M", "top", "-a")
    assert (values(result, "cpu_core"), values(result, "cpu_atom")) == ({"top": 60001}, {"top": 12001})


@pytest.mark.parametrize("content, words", [
    ('[\n{"MetricName": "a",\n "MetricExpr" "1"}]', "line 3"), ("", "not JSON"), ("Title\n[]", "line 1"),
    ('[{"MetricName": "a"}]', "entry 1: a metric needs both"), ('{"a": 1}', "no metrics or events"),
    ("[] []", "line 1"), ('[{"MetricName": "a", "MetricExpr": "1 +"}]', "metric 'a': column 4"),
    ('[{"MetricName": "a", "MetricExpr": "b"}, {"MetricName": "b", "MetricExpr": "a"}]', "a -> b -> a"),
])
def test_a_bad_file_is_named_with_the_place_and_cause(tmp_path, content, words):
    message = run("stat", "--metric-path", write(tmp_path / "m.json", content), "-M", "a", "true", status=2).stderr
    assert "m.json" in message and words in message


def test_a_tree_without_this_cpu_says_so(tmp_path):
    env = standin.amd(tmp_path, 25, 0x11).env()
    message = run("stat", "--metric-path", kernel_tree(tmp_path / "tree"), "-M", "stall", "true", env=env, status=2)
    assert "no files for the measured CPU (AuthenticAMD-25-11-1)" in message.stderr


def test_list_searches_and_marks_what_cannot_be_counted(tmp_path, machine):
    machine.count(standin.CYCLES, 1)
    everything = listed("--metric-path", one_file(tmp_path), env=machine.env())
    available = {entry["name"]: entry["available"] for entry in everything["events"] + everything["metrics"]}
    assert [available[name] for name in ("cycles", "L2.MISS", "stall", "ghz")] == [True] * 4
    assert [available[name] for name in ("instructions", "ipc", "tma_retiring")] == [False] * 3
    text = run("list", "--metric-path", one_file(tmp_path), "EACH MISS", env=machine.env()).stdout
    assert "= L2.STALLS / misses" in text and "[available, Mem;L2]" in text and "ipc" not in text
    assert [metric["name"] for metric in listed("IPC")["metrics"]] == ["ipc"]
    assert [metric["name"] for metric in listed("metrics", "--available", "cp*", env=machine.env())["metrics"]] == [
        "CPUs_utilized"]


@needs_shared
@pytest.mark.parametrize("path", sorted(VENDOR.glob("*/*/metrics/**/*.json")), ids=lambda path: path.name)
def test_every_metric_of_intels_loads_and_resolves_or_names_what_it_lacks(path):
    document = json.loads(path.read_text())
    names = {entry["MetricName"] for entry in (document["Metrics"] if "Metrics" in document else document)}
    events = list(VENDOR.glob(f"{path.relative_to(VENDOR).parts[0]}/SPR/events/*")) if "SPR" in path.parts else []
    result = run("list", "--format", "json", "metrics", *(f"--metric-path={each}" for each in [path, *events]))
    metrics = [metric for metric in json.loads(result.stdout)["metrics"] if metric["file"]]
    assert {metric["name"] for metric in metrics} == names and not result.stderr
    for metric in metrics:
        assert metric["available"] or (metric["events"] and "column" not in metric["reason"]), metric
        lacking = [event["name"] for event in metric["events"] if not event["encoding"]]
        if events:  # those of the core
            assert not [name for name in lacking if not re.search(r"UNC_|^(power|cha_0|TSC|FREERUN)|BY_CORE", name)]


def intel_encoding(event):
    fields = {"EventCode": 0, "UMask": 8, "EdgeDetect": 18, "Invert": 23, "CounterMask": 24}
    config = sum(int(event[field].split(",")[0], 0) << shift for field, shift in fields.items())
    fixed = {"INST_RETIRED.ANY": 0xc0, "CPU_CLK_UNHALTED.THREAD": 0x3c}
    return fixed.get(event["EventName"], config), int(event["MSRValue"], 0)


@needs_shared
def test_every_sapphire_rapids_event_opens_with_intels_encoding(tmp_path):
    machine = standin.intel(tmp_path, 0x8f, topdown=True)
    machine.any_event = True
    events = json.loads((VENDOR / "perfmon-2026-08/SPR/events/sapphirerapids_core.json").read_text())["Events"]
    stat(machine, "--metric-path", VENDOR / "perfmon-2026-08", "-e", ",".join(event["EventName"] for event in events))
    assert [(call.event[1], call.config1) for call in machine.opens()] == list(map(intel_encoding, events))


@needs_shared
def test_the_built_in_shares_equal_those_of_intels_files_in_both_schemas(tmp_path):
    family = FAMILIES["sapphirerapids"]
    machine = family.machine(tmp_path)
    machine.any_event = True
    expected = family.shares(family.counts())
    found = values(stat(machine, "--metric-path", VENDOR / "perfmon-2025-02", "-M", ",".join(NAMES)))
    assert found == pytest.approx(expected)
    result = stat(machine, "--metric-path", VENDOR / "perfmon-2026-08", "-M", ",".join(name[4:] for name in NAMES))
    assert {f"tma_{name.lower()}": value / 100 for name, value in values(result).items()} == pytest.approx(expected)
    assert [metric["name"] for metric in result["metrics"] if metric["flagged"]] == ["Backend_Bound"]


@needs_shared
def test_all_of_intels_metrics_are_planned_into_groups_that_fit(tmp_path):
    machine = standin.intel(tmp_path, 0x8f, topdown=True)
    for name, umask in (("heavy-ops", 0x84), ("br-mispredict", 0x85), ("fetch-lat", 0x86), ("mem-bound", 0x87)):
        machine.file(f"/sys/bus/event_source/devices/cpu/events/topdown-{name}", f"event=0,umask={umask:#x}")
        machine.rule("needs-slots", x86(0, umask))
        machine.rule("fixed", x86(0, umask))
    machine.any_event = True
    result = stat(machine, "--metric-path", VENDOR / "perfmon-2025-02", "-M", "all")
    assert len(result["metrics"]) >= 230 and "Left out of all" in result["warnings"][0]
    assert not [call for call in machine.opens(probes=True) if call.errno and call.pid]
