"""CPUs that no emulator here has. The stand-in follows Linux's drivers for them, which are named with each test."""

import json

import pytest

import perf_data
import standin
from harness import report, run
from standin import ARM_TYPE, CYCLES, INSTRUCTIONS


def record(machine, *arguments, status=0):
    return run("record", "-N", "-o", machine.folder / "perf.data", *arguments, "true", env=machine.env(),
               status=status).stderr


def stat(machine, *arguments):
    document = json.loads(run("stat", "--format", "json", *arguments, "true", env=machine.env()).stdout)
    return {event["name"]: event["total"] for event in document["events"]}


@pytest.fixture
def zen(tmp_path):
    """arch/x86/events/amd/ibs.c: precise cycles go to IBS, which has PERF_PMU_CAP_NO_EXCLUDE."""
    machine = standin.amd(tmp_path, family=25, model=0x11)
    machine.pmu("ibs_op", 11)
    machine.ibs, machine.precise = True, 2
    machine.count(CYCLES, 1)
    return machine


@pytest.mark.parametrize("event, precise", [("cycles:pp", 2), ("cycles:P", 2), ("cycles:uP", 0), ("cycles", 0)])
def test_precise_cycles_open_on_amd(zen, event, precise):
    record(zen, "-e", event)
    calls = [call for call in zen.opens() if call.event == CYCLES]
    assert {(call.precise, "exclude_guest" in call.flags) for call in calls} == {(precise, not precise)}
    assert not precise or all(call.period % 16 == 0 for call in calls)


def test_what_ibs_cannot_do_is_explained(zen):
    assert "IBS" in record(zen, "-e", "cycles:upp", status=2)


def test_apples_counters_open(tmp_path):
    """drivers/perf/apple_m1_cpu_pmu.c refuses an event without exclude_guest."""
    machine = standin.arm(tmp_path, 0x611F0230)
    machine.needs_exclude_guest = True
    machine.count(CYCLES, 2000)
    machine.count(INSTRUCTIONS, 1000)
    assert stat(machine, "-e", "{cycles,instructions}") == {"cycles": 2000, "instructions": 1000}
    assert "no hardware counters" not in record(machine)
    assert machine.groups() == [[CYCLES], [INSTRUCTIONS]]
    checks = json.loads(run("doctor", "--format", "json", env=machine.env()).stdout)["checks"]
    assert next(check for check in checks if check["name"] == "hardware_counters")["available"]


@pytest.mark.parametrize("options", [[], ["--sampling", "leader"]])
def test_big_little_opens_without_the_extended_type(tmp_path, options):
    """drivers/perf/arm_pmu.c of Linux 6.1 lacks PERF_PMU_CAP_EXTENDED_HW_TYPE, so only raw events name a core type."""
    machine = standin.arm(tmp_path, 0x410FD050, cpus=4)
    names = {"cpu_cycles": "event=0x0011", "inst_retired": "event=0x0008"}
    for name, kind, cpus in (("armv8_pmuv3_0", ARM_TYPE, "0-1"), ("armv8_pmuv3_1", ARM_TYPE + 1, "2-3")):
        machine.pmu(name, kind, {"event": "config:0-15"}, names, cpus=cpus)
    machine.profile({"main": {(ARM_TYPE, 0x11): 100, (ARM_TYPE, 8): 50, (ARM_TYPE + 1, 0x11): 100,
                              (ARM_TYPE + 1, 8): 250}})
    assert "no hardware counters" not in record(machine, *options)
    assert {(call.event, call.cpu) for call in machine.opens() if call.event[0] >= ARM_TYPE} == {
        ((ARM_TYPE + cpu // 2, number), cpu) for cpu in range(4) for number in (0x11, 8)}
    assert [metric["value"] for metric in report(machine.folder / "perf.data")["metrics"]
            if metric["name"] == "ipc"] == [1.5]


@pytest.mark.parametrize("privileged, has_filter, config2", [(True, False, 0), (False, True, 1), (False, False, None)])
def test_mem_uses_ibs_where_it_may(zen, privileged, has_filter, config2):
    """ibs.c again: a period is a multiple of 16, and only its `swfilt` term, from 6.14, can leave out the kernel."""
    zen.pmu("ibs_op", 11, {"cnt_ctl": "config:19"} | ({"swfilt": "config2:0"} if has_filter else {}))
    zen.privileged, zen.any_event, zen.ibs = privileged, True, not has_filter
    said = record(zen, "--mem")
    wanted = perf_data.ADDR | perf_data.DATA_SRC | perf_data.WEIGHT
    calls = {(call.config2, call.period % 16, call.sample_type & wanted, "exclude_kernel" in call.flags,
              "exclude_guest" in call.flags) for call in zen.opens() if call.event[0] == 11}
    assert calls == (set() if config2 is None else {(config2, 0, wanted, not privileged, False)})
    assert ("IBS needs privilege" in said) == (config2 is None)
