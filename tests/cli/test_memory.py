"""Memory samples in files: perf's values for real ones, and the truth for generated ones."""

import collections
import csv
import gzip
import json
import re
from mmap import MAP_SHARED

import memory_data as m
import perf_data
import pytest
from harness import SHARED, WORKLOADS, compiled, needs_perf, needs_shared, report, rows, run
from memory_data import CONTENDED_LOAD, LOAD, NO_SNOOP, PLAIN_STORE, Accesses
from placed import output
from python_harness import python_json

PEBS = SHARED / "corpus/perf-data/weight-struct.data"


def expected(name):
    lines = (SHARED / "hardware/expected" / name).read_text().splitlines()
    return list(csv.DictReader([line for line in lines if not line.startswith("#")], delimiter="\t"))


def column(document, event):
    return {name: row["self"]["events"][event] for name, row in rows(document).items()
            if row["self"]["events"].get(event)}


def samples(*arguments):
    return [json.loads(line) for line in run("script", "--format", "jsonl", *arguments).stdout.splitlines()]


def level_in(perfs):
    return perfs.split()[0].split("/")[0]


@needs_shared
def test_real_loads_are_perfs():
    assert [(sample["addr"], sample["level"], sample["latency"], sample.get("locked", False),
             sample.get("tlb_miss", False)) for sample in sorted(samples(PEBS), key=lambda sample: sample["addr"])] == \
        sorted((row["addr"], level_in(row["level"]), int(row["weight"]), row["locked"] == "Yes", "miss" in row["tlb"])
               for row in expected("mem-samples.tsv"))
    assert column(report(PEBS, "--by", "level"), "latency") == {
        level_in(row["level"]): int(row["weight"]) for row in expected("mem-levels.tsv")}


def mixed(path, contended_latency=200):
    accesses = Accesses(compiled("sharing.c"))
    at = accesses.at
    accesses.add("main;work;produce", at["queue"], CONTENDED_LOAD, contended_latency, 1, times=300)
    accesses.add("main;count;produce", at["queue"], LOAD | m.L1 | NO_SNOOP, 5, 1, times=100)
    accesses.add("main;work;consume", at["queue"] + 8, CONTENDED_LOAD, 100, 2, times=200)
    accesses.add("main;work;consume", at["queue"] + 8, PLAIN_STORE, thread=2, times=50)
    for index in range(100):
        accesses.add("main;work;scan", at["table"] + 64 * index, LOAD | m.DRAM | NO_SNOOP, 300)
    return accesses.save(path)


@pytest.fixture
def data(tmp_path):
    return mixed(tmp_path / "perf.data")


def test_latency_and_hitm_are_columns_of_every_view(data):
    assert column(report(data, "--by", "function"), "latency") == {"produce": 60500, "consume": 20000, "scan": 30000}
    assert column(report(data, "--by", "data"), "hitm") == {"queue.produced": 300, "queue.consumed": 200}
    assert column(report(data, "--by", "level"), "latency") == {"L3": 80000, "L1": 500, "DRAM": 30000}
    lines = column(report(data, "--by", "cacheline"), "latency")
    assert len(lines) == 101 and max(lines, key=lines.get).endswith(" queue.produced, queue.consumed")
    assert ";main;count;produce 500\n" in run("report", data, "--format", "folded", "--show", "latency").stdout
    share = rows(report(data, "--by", "function", "-m", "each=latency / hitm"))["consume"]["self"]["metrics"]["each"]
    assert share["value"] == 100


@needs_perf
def test_perf_reads_the_same_of_generated_loads(data):
    weights = collections.Counter()
    for line in output("perf", "script", "-i", data, "-G", "-F", "weight,ip,sym").splitlines():
        weights[line.split()[-1]] += int(line.split()[0])
    assert weights == column(report(data, "--by", "function"), "latency")


def test_a_row_leads_to_the_paths_that_touch_it(data):
    row = rows(report(data, "--by", "data"))["queue.produced"]
    assert [(path["frames"][-2:], path["events"]["latency"]) for path in row["paths"]] == [
        (["work", "produce"], 60000), (["count", "produce"], 500)]
    line = f"{m.addresses(compiled('sharing.c'))['queue']:#x}"
    for name, functions in [("queue", {"produce": 60500, "consume": 20000}), ("queue.consumed", {"consume": 20000}),
                            ("table[]", {"scan": 30000}), ("L1", {"produce": 500}),
                            (line, {"produce": 60500, "consume": 20000})]:
        assert column(report(data, "--by", "function", "--touching", name), "latency") == functions


@pytest.mark.parametrize("view", ["data", "cacheline", "level"])
def test_the_command_that_a_view_offers_works(data, view):
    table = run("report", "--by", view, "perf.data", cwd=data.parent).stdout
    assert max(map(len, table.splitlines())) <= 100
    words = re.search(r"^Try: stackmeter (.*)", table, re.M)[1].replace("'", "").split()
    assert "produce" in run(*words, cwd=data.parent).stdout


@pytest.mark.parametrize("view", ["data", "cacheline", "level"])
@pytest.mark.parametrize("kind", ["csv", "folded", "svg", "pprof", "speedscope"])
def test_each_format_takes_each_view(data, view, kind):
    written = run("report", "--by", view, "--format", kind, data, text=False).stdout
    text = gzip.decompress(written) if kind == "pprof" else written
    assert (b"DRAM" if view == "level" else b"queue.produced") in text
    assert (b"scan" in text) == (kind not in ("csv", "folded"))


@pytest.mark.parametrize("view", ["data", "cacheline", "level"])
def test_the_page_takes_each_view(data, view):
    assert "</html>" in run("report", "--by", view, "--format", "html", data).stdout


def test_a_return_address_in_a_file_of_data_is_no_binary(tmp_path):
    (tmp_path / "cache").write_text("no ELF")
    accesses = Accesses(compiled("sharing.c"))
    accesses.map(str(tmp_path / "cache"), 0x10000, 4096)
    accesses.at["stray"] = 0x10010
    accesses.add("stray;scan", 0x10040, LOAD | m.L1, 5)
    result = run("script", accesses.save(tmp_path / "perf.data"))
    assert "data=[cache]" in result.stdout and "damaged" not in result.stderr


def test_a_gate_on_latency(data, tmp_path):
    slower = mixed(tmp_path / "slower.data", contended_latency=400)
    runs = ["--base", data, "--base", mixed(tmp_path / "again.data", 201), "--new", slower, "--new",
            mixed(tmp_path / "slower-again.data", 401)]
    assert "leader" not in run("diff", *runs, "--fail-on", "latency>+20%", status=1).stderr
    run("diff", *runs, "--fail-on", "hitm>+20%")
    table = run("diff", data, slower, "--by", "data", "--show", "latency").stdout
    assert re.search(r"\+99\.\d%.*queue.produced", table), table
    assert "--by data" in run("diff", data, slower, "--by", "cacheline", status=2).stderr


def test_text_keeps_the_stacks_of_memory_samples(data):
    text = run("script", data).stdout
    assert "data=queue.consumed op=load level=L3 latency=100 hitm=1" in text
    assert set(rows(report("-", "--by", "function", input=text))) >= {"produce", "consume", "scan"}


def test_threads_do_not_change_a_result(tmp_path):
    accesses = Accesses(compiled("sharing.c"))
    for step in range(40000):
        accesses.add("main;scan", accesses.at["table"] + step * 72 % 32768, CONTENDED_LOAD, 30 + step % 7, step % 3)
    data = accesses.save(tmp_path / "perf.data")
    for view in "data", "cacheline":
        assert report(data, "--by", view, "--jobs", "1") == report(data, "--by", view, "--jobs", "4")


SOURCES = {
    "L1": LOAD | m.L1, "LFB": LOAD | m.LFB, "L2": LOAD | 0x22 << 5, "DRAM": LOAD | 0x82 << 5,
    "remote DRAM": LOAD | m.hit(0x100, 13) | m.REMOTE, "remote cache": LOAD | 0x402 << 5,
    "L1 miss": m.STORE | 0xc << 5, "CXL": LOAD | 9 << 33 | 1 << 5, "[unknown]": LOAD | 1 << 5 | 15 << 33,
    "peer cache": LOAD | 11 << 33 | 2 << 5 | m.PEER}


def test_levels_by_their_bits_and_by_their_numbers(tmp_path):
    accesses = Accesses(compiled("sharing.c"))
    for latency, source in enumerate(SOURCES.values(), 1):
        accesses.add("scan", accesses.at["total"], source, latency)
    document = report(accesses.save(tmp_path / "perf.data"), "--by", "level")
    assert column(document, "latency") == {name: latency for latency, name in enumerate(SOURCES, 1)}
    assert "hitm" not in [event["name"] for event in document["events"]]


def test_ibs_samples_every_kind_of_operation(tmp_path):
    """arch/x86/events/amd/ibs.c: other operations have no address, and only a load that missed has a latency."""
    accesses = Accesses(compiled("sharing.c"), ["ibs_op//"], m.FIELDS & ~perf_data.WEIGHT | perf_data.WEIGHT_STRUCT)
    nothing, whole_operation = 0x1e05080021, 999 << 32
    accesses.add("scan", 0, nothing, whole_operation, times=7)
    accesses.add("scan", accesses.at["table"], LOAD | m.DRAM | 1 << 19, 250 | whole_operation, times=2)
    accesses.add("count", accesses.at["total"], LOAD | m.L1 | 1 << 19, whole_operation)
    document = report(accesses.save(tmp_path / "perf.data"), "--by", "data")
    assert column(document, "latency") == {"table[]": 500}
    assert column(document, "ibs_op//") == {"[no address]": 7000, "table[]": 2000, "total": 1000}


def sharing_of(tmp_path, *uses):
    """Each use is a thread, an offset in `queue`, and its contended loads and its stores."""
    accesses = Accesses(compiled("sharing.c"))
    for thread, offset, loads, stores in uses:
        function = ["produce", "consume"][thread % 2]
        accesses.add(function, accesses.at["queue"] + offset, CONTENDED_LOAD, 100, thread, loads)
        accesses.add(function, accesses.at["queue"] + offset, PLAIN_STORE, 0, thread, stores)
    return report(accesses.save(tmp_path / "perf.data"), "--by", "cacheline")["rows"][0]["sharing"]


@pytest.mark.parametrize("kind, uses", [
    ("false", [(0, 0, 50, 50), (1, 8, 50, 50)]),
    ("false", [(0, 0, 50, 0), (1, 8, 50, 0)]),
    ("false", [(0, 0, 0, 50), (1, 8, 50, 0), (2, 8, 50, 0)]),
    ("false", [(0, 0, 50, 50), (1, 8, 50, 50), (0, 8, 3, 2), (1, 0, 2, 3)]),
    ("false", [(0, 0, 50, 50), (1, 8, 50, 50), (2, 0, 1, 1), (2, 8, 1, 1)]),
    ("true", [(0, 0, 50, 50), (1, 0, 50, 50)]),
    ("probably true", [(0, 0, 50, 0), (1, 0, 50, 0)]),
    ("probably true", [(0, 0, 50, 0), (1, 0, 50, 0), (2, 8, 0, 1)]),
    ("true", [(0, 0, 0, 50), (1, 0, 50, 0)]),
    ("true", [(0, 0, 50, 50), (1, 0, 50, 50), (1, 8, 2, 2)]),
    ("both", [(0, 0, 50, 50), (1, 0, 50, 50), (2, 8, 50, 50)]),
    ("unclear", [(0, 0, 50, 50)]),
    ("unclear", [(0, 0, 50, 0), (1, 0, 50, 0), (2, 8, 50, 0)]),
])
def test_false_sharing_is_told_from_true(tmp_path, kind, uses):
    assert sharing_of(tmp_path, *uses)["kind"] == kind


def test_sharing_names_fields_threads_and_lines(tmp_path):
    sharing = sharing_of(tmp_path, (0, 0, 30, 4), (1, 8, 20, 5))
    source = (WORKLOADS / "sharing.c").read_text().split("\n")
    assert [(use["data"], use["tid"] - m.PID, source[use["line"] - 1][:13], use["contended"], use["stores"])
            for use in sharing["accesses"]] == [("queue.produced", 0, "TOUCH(produce", 30, 4),
                                                ("queue.consumed", 1, "TOUCH(consume", 20, 5)]
    assert "queue.produced and queue.consumed on different cache lines" in sharing["advice"]
    assert "False sharing on" in run("report", "--by", "cacheline", tmp_path / "perf.data").stdout


def test_the_advised_alignment_parts_the_fields(tmp_path):
    accesses = Accesses(compiled("sharing.c", "-DFIELD=alignas(64)"))
    for thread, offset in enumerate([0, 64]):
        accesses.add("count", accesses.at["queue"] + offset, PLAIN_STORE, thread=thread, times=10)
    found = report(accesses.save(tmp_path / "perf.data"), "--by", "cacheline")["rows"]
    assert sorted(row["frames"][0].split()[1:] for row in found) == [["queue.consumed"], ["queue.produced"]]


def test_python_has_the_views(data):
    assert python_json("""
        by_data = stackmeter.load(sys.argv[1], memory="data", touching="queue").rows(by="data")
        by_function = stackmeter.load(sys.argv[1]).rows(by="function")
        print(json.dumps([{row.frames[-1]: row.self.events["hitm"] for row in rows if row.self.events["hitm"]}
                          for rows in (by_data, by_function)]))
        """, data) == [{"queue.produced": 300, "queue.consumed": 200}, {"produce": 300, "consume": 200}]


def test_processes_share_a_line_only_in_shared_memory(tmp_path):
    accesses = Accesses(compiled("sharing.c"))
    accesses.records.append(accesses.writer.task(perf_data.SampleId(9, 9, 1, id=100), perf_data.FORK, m.PID))
    for pid, start in (m.PID, 0x10000), (9, 0x70000):
        accesses.map("/dev/shm/ring", start, 4096, pid, MAP_SHARED)
        accesses.add("count", start + 64, CONTENDED_LOAD, 100, pid=pid, times=10)
        accesses.add("count", accesses.at["total"], CONTENDED_LOAD, 10, pid=pid, times=10)
    found = report(accesses.save(tmp_path / "perf.data"), "--by", "cacheline")["rows"]
    assert [(row["frames"][0].split()[1], row["self"]["events"]["hitm"], row["sharing"]["kind"]) for row in found] == [
        ("[ring]", 20, "probably true"), ("total", 10, "unclear"), ("total", 10, "unclear")]


@pytest.mark.parametrize("view", ["data", "cacheline", "level"])
def test_a_file_without_addresses_says_how_to_record_one(tmp_path, view):
    recording = perf_data.Recording("cycles")
    recording.sample("main")
    (tmp_path / "stacks.folded").write_text("main;scan 3\n")
    for path in recording.save(tmp_path / "perf.data"), tmp_path / "stacks.folded":
        result = run("report", "--by", view, path, status=2)
        assert "record --mem" in result.stderr and not result.stdout
