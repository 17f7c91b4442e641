"""Top-down below level 1: perf's values for real counts, Intel's own files, and Arm's formulas written out again."""

import collections
import json
import random

import pytest

import standin
from families import stat, values, x86
from harness import SHARED, needs_shared, run
from python_harness import python_json
from test_memory import expected

VENDOR = SHARED / "metrics/vendor/perfmon-2025-02"
ZEN4 = {"ex_ret_brn_misp": x86(0xc3), "de_src_op_disp.all": x86(0xaa, 7), "resyncs_or_nc_redirects": x86(0x96),
        "ls_not_halted_cyc": x86(0x76), "ex_ret_ops": x86(0xc1), "ex_no_retire.load_not_complete": x86(0xd6, 0xa2),
        "ex_no_retire.not_complete": x86(0xd6, 2), "de_no_dispatch_per_slot.backend_stalls": x86(0x1a0, 0x1e),
        "ex_ret_ucode_ops": x86(0x1c2), "de_no_dispatch_per_slot.no_ops_from_frontend": x86(0x1a0, 1),
        "cpu/de_no_dispatch_per_slot.no_ops_from_frontend,cmask=0x6/": x86(0x1a0, 1, cmask=6)}
AMDS_NAMES = {"bad_speculation_mispredicts": "branch_mispredicts", "backend_bound_cpu": "core_bound",
              "bad_speculation_pipeline_restarts": "machine_clears", "backend_bound_memory": "memory_bound",
              "retiring_fastpath": "light_operations", "retiring_microcode": "heavy_operations",
              "frontend_bound_bandwidth": "fetch_bandwidth", "frontend_bound_latency": "fetch_latency"}
LEVEL_2 = [f"tma_{name}" for name in AMDS_NAMES.values()]
LEVEL_3 = [f"tma_{name}_bound" for name in ("l1", "l2", "l3", "dram", "store")]


def encodings(machine):
    """Of the events that are built in."""
    def encoded(terms):
        terms = {key: int(value, 0) for key, value in (term.split("=") for term in terms.split(","))}
        return x86(*(terms.get(key, 0) for key in ("event", "umask", "cmask", "edge", "any")))

    listed = json.loads(run("list", "--format", "json", "vendor", env=machine.env()).stdout)["events"]
    return {event["name"]: encoded(event["encoding"]) for event in listed}


def grouped(name):
    groups = collections.defaultdict(list)
    for row in expected(name):
        groups[row["file"], row["line"], row["group"]].append(row)
    return groups


@needs_shared
def test_real_counts_give_the_values_that_perf_printed(tmp_path):
    counts, checked = grouped("topdown-counts.tsv"), 0
    for number, (key, metrics) in enumerate(grouped("topdown-metrics.tsv").items()):
        folder = tmp_path / str(number)
        machine = standin.amd(folder, 25, 0x61) if "zen4" in key[0] else standin.intel(folder, 0xa5, smt=True)
        events = ZEN4 if "zen4" in key[0] else encodings(machine)
        for row in counts[key]:
            machine.count(events[row["event"]], row["count"])
        wanted = {row["metric"] if "tma" in row["metric"] else "tma_" + AMDS_NAMES[row["metric"]]:
                  float(row["printed"]) / 100 for row in metrics}
        assert values(stat(machine, "-M", ",".join(wanted))) == pytest.approx(wanted, abs=0.00051), key
        checked += len(wanted)
    assert checked == 92


@needs_shared
@pytest.mark.parametrize("model, file", [(0x55, "SKX/metrics/perf/skylakex_metrics_perf.json"),
                                         (0x8f, "SPR/metrics/perf/sapphirerapids_metrics_perf.json")])
@pytest.mark.parametrize("seed", range(3))
def test_the_formulas_agree_with_intels(tmp_path, model, file, seed):
    machine, dice = standin.intel(tmp_path, model, topdown=model == 0x8f), random.Random(seed)
    shares = {f"topdown-{name}": 0x84 + place
              for place, name in enumerate(["heavy-ops", "br-mispredict", "fetch-lat", "mem-bound"])}
    if model == 0x8f:
        machine.pmu("cpu", standin.CORE_TYPE, events={name: f"event=0,umask={code}" for name, code in shares.items()})
    extra = [x86(0x48, 2, cmask=1), x86(0, 4), *(x86(0, code) for code in range(0x80, 0x88))]
    for event in {*encodings(machine).values(), *extra}:
        machine.count(event, dice.randrange(1000, 3000))
    names = ",".join(LEVEL_2 + LEVEL_3)
    ours, theirs = (values(stat(machine, "-M", names, *path)) for path in ([], ["--metric-path", VENDOR / file]))
    assert len(ours) == 13 and sum(value > 0 for value in ours.values()) > 5
    assert {name: max(value, 0) for name, value in ours.items()} == pytest.approx(
        {name: max(value, 0) for name, value in theirs.items()})


@needs_shared
def test_the_encodings_are_those_of_intels_list(tmp_path):
    listed = json.loads((VENDOR / "SPR/events/sapphirerapids_core.json").read_text())["Events"]
    theirs = {event["EventName"]: x86(*(int(event[key].split(",")[0], 0) for key in (
        "EventCode", "UMask", "CounterMask", "EdgeDetect"))) for event in listed}
    theirs["CPU_CLK_UNHALTED.THREAD"] = theirs["CPU_CLK_UNHALTED.THREAD_P"]
    ours = encodings(standin.intel(tmp_path, 0x8f))
    assert len(ours) > 12 and ours == {name: theirs[name] for name in ours}


@pytest.mark.parametrize("midr, width", [(0x410fd840, 10), (0x410fd8e0, 5)], ids=["v3", "n3"])
def test_the_newer_neoverse_cores(tmp_path, midr, width):
    machine = standin.arm(tmp_path, midr, slots=width)
    cycles, flushes, slots = 10000, 500, 10000 * width
    for code, count in {0x11: cycles, 0x3a: 9000, 0x3b: 10000, 0x3d: slots * 0.4, 0x3e: slots * 0.2, 0x3f: slots * 0.6,
                        0x8162: flushes, 0x23: 2500, 0x8158: 1500, 0x24: 4000, 0x8164: 3000}.items():
        machine.count((standin.ARM_TYPE, code), int(count))
    assert values(stat(machine, "-M", "TopdownL1,TopdownL2")) == pytest.approx({
        "tma_frontend_bound": 0.15, "tma_backend_bound": 0.4, "tma_retiring": 0.36, "tma_bad_speculation": 0.09,
        "tma_fetch_latency": 0.15 * 0.75, "tma_fetch_bandwidth": 0.15 * 0.25, "tma_memory_bound": 0.3,
        "tma_core_bound": 0.1})


@pytest.mark.parametrize("frontend, backend, bad, verdict", [
    (25, 25, 25, "no clear bottleneck"), (30, 28, 12, "no clear bottleneck"), (10, 30, 10, "back-end bound"),
    (38, 10, 36, "front-end bound"), (8, 8, 4, "mostly retiring")])
def test_stat_names_only_a_bottleneck_that_stands_out(tmp_path, frontend, backend, bad, verdict):
    machine, retiring = standin.amd(tmp_path, 25, 0x11), 100 - frontend - backend - bad
    for event, count in {x86(0x76): 100, x86(0x1a0, 1): 6 * frontend, x86(0x1a0, 0x1e): 6 * backend,
                         x86(0x1a0, 0x60): 0, x86(0xc1): 6 * retiring, x86(0xaa, 7): 6 * (retiring + bad)}.items():
        machine.count(event, 1000 * count)
    assert f"Verdict: {verdict}" in run("stat", "-M", "TopdownL1", "true", env=machine.env()).stdout


def test_python_counts_level_2(tmp_path):
    machine = standin.amd(tmp_path, 25, 0x11)
    for event in ZEN4.values():
        machine.count(event, 600)
    names = python_json("""
        import os
        counters = stackmeter.parse_metrics("TopdownL2", threads=stackmeter.thread_map(os.getpid(), os.getpid()))
        print(json.dumps(sorted(counters.metrics())))
        """, env=machine.env({}))
    assert names == sorted(LEVEL_2)
