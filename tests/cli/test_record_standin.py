"""What the emulated machines cannot show: the requests that the kernel gets, and hardware that they lack.

Expected encodings are from perf_event_open(2) and Intel's manual.
"""

import json

import pytest

import standin
from harness import needs_perf, report, rows, run
from recording import perf_totals, totals
from standin import BRANCH_MISSES, BRANCHES, CACHE_MISSES, CACHE_REFERENCES, CPU_CLOCK, CYCLES, INSTRUCTIONS

SAMPLE_BRANCH_STACK, SAMPLE_REGS_USER = 1 << 11, 1 << 12
USUAL = [CYCLES, INSTRUCTIONS, BRANCHES, BRANCH_MISSES, CACHE_REFERENCES, CACHE_MISSES]
SLOTS, RETIRING, BAD_SPECULATION = (4, 0x400), (4, 0x8000), (4, 0x8100)


@pytest.fixture
def skylake(tmp_path):
    machine = standin.intel(tmp_path, model=0x55)
    machine.profile({"main;scan": dict(zip(USUAL, [1000, 500, 100, 1, 50, 25])),
                     "main;sum": dict(zip(USUAL, [1000, 3000, 100, 20, 10, 1]))})
    return machine


def record(machine, *arguments, status=0):
    data = machine.folder / "perf.data"
    result = run("record", "-N", "-o", data, *arguments, "true", env=machine.env(), status=status)
    return result.stderr, data


def sampled(machine):
    return [call for call in machine.opens() if call.period]


def ipc(document, path):
    events = rows(document)[f"app;{path}"]["self"]["events"]
    return sum(value for name, value in events.items() if "instructions" in name) / sum(
        value for name, value in events.items() if "cycles" in name)


def test_the_default_leaves_out_what_the_cpu_lacks(tmp_path):
    machine = standin.arm(tmp_path, 0x410FD0C1)
    machine.profile({"main": {CYCLES: 10, INSTRUCTIONS: 10, BRANCH_MISSES: 1}})
    record(machine)
    assert machine.groups() == [[CYCLES], [INSTRUCTIONS], [BRANCH_MISSES]]
    link_register = 1 << 30
    assert all(call.sample_type & SAMPLE_REGS_USER and call.regs_user & link_register for call in sampled(machine))


@pytest.mark.parametrize("event, offered, expected", [("cycles", 3, 0), ("cycles:P", 1, 1), ("cycles:P", 0, 0),
                                                      ("cycles:P", 3, 3), ("cycles:p", 3, 1)])
def test_precision_follows_the_cpu(skylake, event, offered, expected):
    skylake.precise = offered
    record(skylake, "-e", event)
    assert {call.precise for call in sampled(skylake)} == {expected}


def test_more_precision_than_there_is_is_refused(skylake):
    skylake.precise = 1
    assert "fewer p modifiers" in record(skylake, "-e", "cycles:ppp", status=2)[0]


@needs_perf
@pytest.mark.parametrize("options", [[], ["--sampling", "leader"], ["-e", "{cycles,instructions,page-faults}:S"]])
def test_a_hybrid_opens_each_core_type_on_its_cpus(tmp_path, options):
    machine = standin.intel(tmp_path, model=0x97, hybrid=True, cpus=4)
    big, small = ([(0, kind << 32), (0, kind << 32 | 1)] for kind in (standin.CORE_TYPE, standin.ATOM_TYPE))
    machine.profile({"main;scan": {big[0]: 100, big[1]: 300, small[0]: 100, small[1]: 100}})
    _, data = record(machine, *options)
    for events, cpus in ((big, {0, 1}), (small, {2, 3})):
        for event in events:
            assert {call.cpu for call in machine.opens() if call.event == event} == cpus
    faults = [call.cpu for call in machine.opens() if call.event == standin.PAGE_FAULTS]
    assert len(faults) == len(set(faults))
    document = report(data)
    assert {"cpu_core/cycles/", "cpu_atom/instructions/"} <= set(totals(document))
    assert ipc(document, "main;scan") == 2 and totals(document) == perf_totals(data)


@needs_perf
@pytest.mark.parametrize("events", ["{slots,topdown-retiring,topdown-bad-spec}",
                                    "{slots,cycles,topdown-retiring,topdown-bad-spec}:S"])
def test_slots_lead_and_cycles_sample(tmp_path, events):
    machine = standin.intel(tmp_path, model=0x8F, topdown=True)
    machine.profile({"main;scan": {CYCLES: 100, SLOTS: 600, RETIRING: 150, BAD_SPECULATION: 60}})
    _, data = record(machine, "-e", events)
    [group] = machine.groups()
    assert group[0] == SLOTS and set(group) == {SLOTS, CYCLES, RETIRING, BAD_SPECULATION}
    assert {call.event for call in sampled(machine)} == {CYCLES}
    document = report(data)
    assert totals(document)["topdown-retiring"] == (80, 80 * 150) and totals(document) == perf_totals(data)


def test_a_pmu_without_interrupts_is_read_by_a_timer(skylake):
    for event in USUAL:
        skylake.rule("cannot-sample", event)
    notes, data = record(skylake, "-e", "cycles,instructions")
    assert skylake.groups() == [[CPU_CLOCK, CYCLES, INSTRUCTIONS]] and "leader mode" in notes
    assert ipc(report(data), "main;scan") == 0.5


@pytest.mark.parametrize("options, bits", [(["-b"], 1 << 3), (["-j", "any_call,u"], 1 << 4 | 1),
                                           (["-j", "u,save_type"], 1 | 1 << 3 | 1 << 16),
                                           (["--call-graph", "lbr"], 1 | 1 << 11 | 1 << 14 | 1 << 15)])
def test_branch_records_where_the_cpu_has_them(skylake, options, bits):
    assert "branch records" in record(skylake, "-e", "cycles", *options, status=2)[0]
    assert "hardware event" in record(skylake, "-e", "cpu-clock", *options, status=2)[0]
    skylake.branches = True
    record(skylake, "-e", "cycles,page-faults", *options)
    assert {(call.event, call.branch_sample_type, bool(call.sample_type & SAMPLE_BRANCH_STACK))
            for call in sampled(skylake)} == {(CYCLES, bits, True), (standin.PAGE_FAULTS, 0, False)}


@pytest.mark.parametrize("text, event, config1, flags", [
    ("cpu/event=0xa3,umask=0x14,cmask=20,inv/u", (4, 0x148014A3), 0, {"exclude_kernel", "exclude_hv"}),
    ("cpu/umask=1, cpu-cycles ,name='a,b'/k", (4, 0x13C), 0, {"exclude_user", "exclude_hv"}),
    ("cpu/event=0xcd,umask=1,ldlat=30/", (4, 0x1CD), 30, set()),
    ("cpu/config=0x1234,config1=7/uk", (4, 0x1234), 7, {"exclude_hv"}),
    ("r1a8:I", (4, 0x1A8), 0, {"exclude_idle"}),
    ("cpu/r0x1a8/D", (4, 0x1A8), 0, {"pinned"}),
    ("L1-dcache-load-misses", (3, 0x10000), 0, set()),
    ("LLC-stores", (3, 0x102), 0, set()),
    ("dtlb-prefetch-miss", (3, 0x10203), 0, set()),
    ("branch-load-misses", (3, 0x10005), 0, set()),
    ("REF-CYCLES", (0, 9), 0, set()),
    ("mem:0x1000/2:w:u", (5, 0), 0x1000, {"exclude_kernel", "exclude_hv"}),
])
def test_event_syntax(skylake, text, event, config1, flags):
    skylake.any_event = True
    record(skylake, "-e", text)
    call = sampled(skylake)[0]
    modifiers = {"exclude_user", "exclude_kernel", "exclude_hv", "exclude_idle", "pinned"}
    assert (call.event, call.config1, call.flags & modifiers) == (event, config1, flags)


def test_a_split_field_and_periods_for_each_event(tmp_path):
    machine = standin.amd(tmp_path, family=25, model=0x11)
    machine.any_event = True
    record(machine, "-e", "cpu/event=0x1a0,umask=1,period=5000/,cycles", "-c", 77777)
    assert {(call.event, call.period) for call in sampled(machine)} == {((4, 0x1000001A0), 5000), (CYCLES, 77777)}


@pytest.mark.parametrize("text, message", [
    ("cpu/event=0x100/", "at most 0xff"), ("cpu/evnt=1/", "its terms are any, cmask"), ("cpu/event=1", "closing /"),
    ("gpu/busy/", "no PMU or event 'gpu'"), ("{cycles,instructions", "closing }"), ("cycles:z", "modifiers"),
    ("cycles,", "name is missing"), ("cycles:pppp", "ppp"), ("mem:main", "mem:ADDRESS"), ("{{cycles}}", "missing"),
    ("cycles/umask=1/", "not a term"), ("sched:sched_switch", "tracefs"), ("imc/event=1/", "whole package"),
    ("L1-icache-stores", "unknown event"), ("stalled-cycles-backend", "these work here: cycles, instructions"),
])
def test_bad_events_are_explained(skylake, text, message):
    skylake.pmu("uncore_imc_0", 20, {"event": "config:0-7"}, cpumask=0)
    assert message in record(skylake, "-e", text, status=2)[0]


def test_debians_paranoid_level_is_explained(skylake):
    skylake.paranoid, skylake.privileged = 3, False
    assert "kernel.perf_event_paranoid=2" in record(skylake, status=2)[0]


def test_locked_memory_runs_out(skylake):
    skylake.lockable = 200_000
    assert "leaves 128 KiB" in record(skylake, "-e", "cycles")[0]
    skylake.lockable = 0
    assert "ulimit -l" in record(skylake, status=2)[0]


def test_doctor_names_the_commands(skylake):
    def checks():
        document = json.loads(run("doctor", "--format", "json", env=skylake.env()).stdout)
        return {check["name"]: check for check in document["checks"]}

    skylake.privileged = False
    skylake.file("/proc/sys/kernel/nmi_watchdog", 1)
    found = checks()
    assert [found[name]["available"] for name in ("own_processes", "hardware_counters", "precise")] == [True] * 3
    assert {name: found[name]["remedy"] for name in ("kernel", "system_wide", "all_counters", "branch_records")} == {
        "kernel": "sudo sysctl kernel.perf_event_paranoid=1", "system_wide": "sudo sysctl kernel.perf_event_paranoid=0",
        "all_counters": "sudo sysctl kernel.nmi_watchdog=0", "branch_records": None}
    assert "sudo sysctl kernel.perf_event_paranoid=0" in run("doctor", env=skylake.env()).stdout
    skylake.paranoid, skylake.branches = 0, True
    assert all(checks()[name]["available"] for name in ("kernel", "system_wide", "branch_records"))


def test_samples_that_the_hardware_dropped_are_reported(skylake):
    skylake.record(13, [7])  # PERF_RECORD_LOST_SAMPLES
    notes, data = record(skylake, "-e", "cycles")
    assert "discarded 7 samples" in notes
    assert "7 samples" in " ".join(report(data)["warnings"])


def test_only_branches_outside_user_space_need_privilege(skylake):
    skylake.branches, skylake.privileged = True, False
    checks = json.loads(run("doctor", "--format", "json", env=skylake.env()).stdout)["checks"]
    assert next(check for check in checks if check["name"] == "branch_records")["available"]
    record(skylake, "-e", "cycles", "-b")
    assert "perf_event_paranoid=1" in record(skylake, "-e", "cycles", "-j", "any,k", status=2)[0]


def test_a_clock_gets_no_period_that_its_timer_cannot_keep(skylake):
    notes, _ = record(skylake, "-e", "cpu-clock,cycles", "-c", 1000)
    assert {(call.event, call.period) for call in sampled(skylake)} == {(CPU_CLOCK, 10000), (CYCLES, 1000)}
    assert "every 10000 ns" in notes


def test_a_group_is_read_again_while_a_child_exits(skylake):
    skylake.rule("child-exits", CYCLES)
    assert "could not be read" not in record(skylake, "-e", "{cycles,instructions}:S")[0]


def test_some_cpus_cannot_tell_waiting(skylake):
    result = run("record", "-o", skylake.folder / "data", "-C", "0", "--off-cpu", "true", env=skylake.env(), status=2)
    assert "record all CPUs" in result.stderr and not skylake.opens()
