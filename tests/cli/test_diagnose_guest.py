"""diagnose and level 2 under Linux's own drivers. workloads/bottlenecks.c has the truth."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import x86_guest
from bottleneck_truths import ROUGH_TRUTHS, TRUTHS
from harness import compiled
from x86_guest import document

pytestmark = x86_guest.needs_x86_guest

# The workload's name for each core, its machine, and its CPU there.
CORES = {"skylake": ("skylake", 0), "icelake": ("icelake", 0), "goldencove": ("sapphirerapids", 0),
         "gracemont": ("alderlake", 1), "zen2": ("zen2", 0), "zen4": ("zen4", 0)}
LOOKUP = {"fetch_latency": 4, "fetch_bandwidth": 4, "branch_mispredicts": 4, "machine_clears": 1, "memory_bound": 60,
          "core_bound": 8, "heavy_operations": 1, "light_operations": 18}


def workload(core):
    return f"taskset -c {CORES[core][1]} ./bottlenecks {core}"


def truths(core):
    return ROUGH_TRUTHS if core == "zen2" else TRUTHS


def bottlenecks(diagnosis):
    return {finding["frames"][-1]: finding["bottleneck"][:2] for finding in diagnosis["findings"]}


def boot(folder, core):
    return x86_guest.run(folder, CORES[core][0], "6.12", f"""
        try scripted as_user stackmeter diagnose --format json {workload(core)} 7000 1000
        try balanced stackmeter diagnose --format json {workload(core)} 7000 500 balanced
        try stat stackmeter stat -M TopdownL2 --format json {workload(core)} 200000 200
        """, [compiled("bottlenecks.c")])


@pytest.fixture(scope="module")
def boots(request, tmp_path_factory):
    wanted = {item.callspec.params["core"] for item in request.session.items if item.module is request.module}
    compiled("bottlenecks.c"), compiled("phases.c")
    with ThreadPoolExecutor(2) as pool:
        yield {core: pool.submit(boot, tmp_path_factory.mktemp(core), core) for core in CORES if core in wanted}


@pytest.mark.parametrize("core", CORES)
def test_each_function_gets_its_bottleneck(boots, core):
    diagnosis = document(boots[core].result(), "scripted")
    assert bottlenecks(diagnosis) == truths(core)
    first = diagnosis["findings"][0]
    assert first["frames"] == ["bottlenecks", "main", "lookup"] and first["low"] < first["share"] < first["high"]
    assert first["share"] == pytest.approx(0.6 * first["time"]["value"], rel=0.2)
    assert first["data"] == (None if core.startswith("zen") else "table[]")
    assert first["bottleneck"][2:] in ([["tma_dram_bound"]] if core == "goldencove" else [[], ["tma_dram_bound"]])
    assert (diagnosis["runs"] == 1) == (core == "zen2") == first["inferred"]


@pytest.mark.parametrize("core", CORES)
def test_a_balanced_program_has_no_finding_and_no_deeper_run(boots, core):
    diagnosis = document(boots[core].result(), "balanced")
    assert (diagnosis["findings"], diagnosis["runs"], len(diagnosis["others"])) == ([], 1 + (core == "skylake"), 5)


@pytest.mark.parametrize("core", [core for core in CORES if core != "zen2"])
def test_stat_has_level_2(boots, core):
    found = {metric["name"]: metric["value"] for metric in document(boots[core].result(), "stat")["metrics"]
             if metric["value"] is not None and (core != "gracemont" or metric["pmu"] == "cpu_atom")}
    assert found == pytest.approx({f"tma_{name}": share / 100 for name, share in LOOKUP.items()}, abs=0.04)
