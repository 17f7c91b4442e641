"""Arm SPE traces: real records with perf's values, generated traces, and recording one from a stand-in kernel."""

import collections
import random

import memory_data as m
import pytest
import standin
from harness import SHARED, compiled, needs_perf, needs_shared, report, run
from memory_data import PID, spe_file, spe_record
from placed import output
from test_memory import column, expected, samples

LEVELS = {m.SPE_L1: "L1", m.SPE_L2: "L2", m.SPE_PEER: "L2", m.SPE_SYSTEM_CACHE: "L3", m.SPE_DRAM: "DRAM"}


@needs_shared
@pytest.mark.parametrize("name", ["hiperf", "quipper", "wperf-end", "wperf-ts"])
def test_real_records_are_perfs(name):
    file = f"spe/{name}.data"
    found = samples(SHARED / "hardware" / file)
    assert collections.Counter(sample["event"] for sample in found) == {
        row["event"]: int(row["samples"]) for row in expected("spe-events.tsv") if row["file"] == file}
    assert [(sample["ip"], sample["addr"], sample["op"], sample["latency"]) for sample in found
            if sample["event"] == "memory"] == [(row["ip"], row["addr"], row["op"].lower(), int(row["weight"]))
                                                for row in expected("spe-memory.tsv") if row["file"] == file]


def loads(count, seed=1):
    """The function, variable, source and latency of each."""
    dice = random.Random(seed)
    return [(dice.choice(["scan", "count"]), dice.choice(["total", "table"]), dice.choice(list(LEVELS)),
             dice.randrange(1, 900)) for _ in range(count)]


def records(chosen, context=PID):
    at = m.addresses(compiled("sharing.c"))
    return [spe_record(at[function] + 4, at[variable], source, latency, 100 + 10 * place, context)
            for place, (function, variable, source, latency) in enumerate(chosen)]


def summed(chosen, key):
    sums = collections.Counter()
    for load in chosen:
        sums[key(*load[:3])] += load[3]
    return sums


@pytest.fixture
def traced(tmp_path):
    first, second = loads(300), loads(200, seed=2)
    traces = [b"".join(records(first)), bytes(5).join(records(second, PID + 1))]
    return first + second, spe_file(tmp_path / "perf.data", compiled("sharing.c"), traces)


def test_a_trace_gives_every_view(traced):
    chosen, data = traced
    assert column(report(data, "--by", "function"), "latency") == summed(chosen, lambda function, *_: function)
    assert column(report(data, "--by", "level"), "latency") == summed(chosen, lambda *load: LEVELS[load[2]])
    assert column(report(data, "--by", "data"), "latency") == summed(
        chosen, lambda _, variable, __: variable.replace("table", "table[]"))
    assert {row["sharing"]["kind"] for row in report(data, "--by", "cacheline")["rows"]} == {"probably true"}
    assert [event["name"] for event in report(data, "--itrace=f")["events"]] == ["l1d-miss", "l1d-access"]


@needs_perf
def test_perf_decodes_the_same(traced):
    lines = output("perf", "script", "-i", traced[1], "--itrace=M", "-F", "tid,addr,weight,ip").splitlines()
    assert sorted(line.split() for line in lines) == sorted(
        [str(sample["tid"]), sample["addr"][2:], str(sample["latency"]), sample["ip"][2:]]
        for sample in samples(traced[1], "--itrace=M"))


def test_without_contexts_switches_tell_the_thread(tmp_path):
    trace = b"".join(records(loads(10), context=None))
    data = spe_file(tmp_path / "perf.data", compiled("sharing.c"), [trace], [(0, 115, PID + 1), (0, 165, PID + 2)])
    assert [sample["tid"] for sample in samples(data, "--itrace=M")] == [None] * 2 + [PID + 1] * 5 + [PID + 2] * 3
    assert "thread of 2 SPE records is unknown" in run("report", data).stderr


@pytest.mark.parametrize("damage", [lambda record: record[:11], lambda record: b"\xff" * 30,
                                    lambda record: record[:9] + b"\x07" + record[10:], lambda record: record[9:]],
                         ids=["cut", "overwritten", "bad header", "headless"])
@pytest.mark.parametrize("place", [0, 20, 49])
def test_a_damaged_trace_gives_its_other_records(tmp_path, damage, place):
    chosen = loads(50)
    trace = records(chosen)
    trace[place] = damage(trace[place])
    del chosen[place]
    document = report(spe_file(tmp_path / "perf.data", compiled("sharing.c"), [b"".join(trace)]), "--by", "function")
    assert column(document, "latency") == summed(chosen, lambda function, *_: function)
    assert any("SPE trace is damaged" in warning and "byte" in warning for warning in document["warnings"])


def test_mem_records_a_trace(tmp_path):
    """The terms are those of drivers/perf/arm_spe_pmu.c."""
    machine = standin.arm(tmp_path, int(m.NEOVERSE_N1, 16))
    machine.pmu("arm_spe_0", m.SPE_TYPE, {"ts_enable": "config:0", "jitter": "config:16", "load_filter": "config:33",
                                          "store_filter": "config:34"}, caps={"min_interval": 1024}, cpumask="0-1")
    machine.any_event = True
    program, at = machine.program(["scan"])
    machine.map(program, 0x400000, 0x100000)
    machine.record(12, ["thread"], time=3)
    (tmp_path / "trace").write_bytes(b"".join(spe_record(at["scan"], 0x9000, m.SPE_DRAM, 300, 10 + step)
                                              for step in range(200)))
    machine.trace(tmp_path / "trace")
    data = tmp_path / "perf.data"
    run("record", "--mem", "-N", "-o", data, "sh", "-c", 'until [ -e "$STANDIN/traced" ]; do sleep 0.02; done',
        env=machine.env())
    assert {(call.event, call.period, call.precise, "freq" in call.flags) for call in machine.opens()
            if call.event[0] == m.SPE_TYPE} == {((m.SPE_TYPE, 0x600010001), 1 << 17, 0, False)}
    assert column(report(data, "--by", "level"), "latency") == {"DRAM": 60000}
    # Stand-in programs of one size share a build id, so the cache may have another's names.
    assert column(report(data, "--by", "function", "--buildid-dir", tmp_path), "latency") == {"scan": 60000}
