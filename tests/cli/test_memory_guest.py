"""--mem under Linux's own drivers, beside perf mem and perf c2c. workloads/sharing.c has the truth."""

import re

import pytest

import x86_guest
from harness import compiled, needs_perf, rows
from test_memory import column
from x86_guest import document, outcome

pytestmark = [x86_guest.needs_x86_guest, needs_perf]

LATENCIES = {"queue.produced": 200, "queue.consumed": 200, "total": 100, "table[]": 300}
REPORT = "stackmeter report --format json --by"


@pytest.fixture(scope="module", params=[("skylake", "6.1"), ("icelake", "6.12"), ("sapphirerapids", "6.12"),
                                        ("alderlake", "6.12")], ids="-".join)
def made(request, tmp_path_factory):
    return x86_guest.run(tmp_path_factory.mktemp("memory"), *request.param, f"""
        try data as_user stackmeter run --mem --by data --format json --data ours.data ./sharing 300
        try lines {REPORT} cacheline ours.data
        try paths {REPORT} path ours.data
        try read perf script -f -i ours.data -G -F weight
        perf c2c record -e ldlat-loads -u -o theirs.data ./sharing 300 >/dev/null 2>&1
        try their-lines {REPORT} cacheline theirs.data
        try their-weights perf script -i theirs.data -F weight
        try c2c perf c2c report -i theirs.data --stdio --no-source
        """, [compiled("sharing.c", "-fomit-frame-pointer")], ["perf"])


def test_each_variable_has_its_latency(made):
    found = rows(document(made, "data"))
    assert "page faults" not in outcome(made, "data")[1]
    for name, latency in LATENCIES.items():
        events, samples = found[name]["self"]["events"], found[name]["self"]["samples"]
        assert events["latency"] == latency * samples["latency"] and samples["latency"] > 100
        assert any("mem-stores" in event and count for event, count in samples.items())
        assert bool(events["hitm"]) == (name != "table[]")


def test_false_sharing_is_told_from_true(made):
    for name, same_bytes in ("lines", "true"), ("their-lines", "probably true"):  # which has no stores
        assert {row["frames"][0].split(" ", 1)[1]: row["sharing"]["kind"] for row in document(made, name)["rows"]
                if row["self"]["events"]["hitm"] > 20} == {"queue.produced, queue.consumed": "false",
                                                           "total": same_bytes}


def test_stacks_are_whole_without_frame_pointers(made):
    latencies = column(document(made, "paths"), "latency")
    whole = sum(value for path, value in latencies.items()
                if re.search(r"^producer;_start;.*;main;work;|^consumer(;[\w.+]+){2};work;", path))
    assert whole > 0.99 * sum(latencies.values())


def test_each_reads_the_others_latencies(made):
    for ours, perfs in ("data", "read"), ("their-lines", "their-weights"):
        assert sum(column(document(made, ours), "latency").values()) == sum(map(int, outcome(made, perfs)[0].split()))


def test_contended_lines_are_those_of_perf_c2c(made):
    theirs = re.findall(r"^ +\d+ +(0x\w+) +\S+ +\d+ +[\d.]+% +(\d+)", outcome(made, "c2c")[0], re.M)
    ours = {row["frames"][0].split()[0]: row["self"]["events"]["hitm"]
            for row in document(made, "their-lines")["rows"] if "sharing" in row}
    assert len(theirs) == 2 and {line: int(hitm) for line, hitm in theirs} == ours


def test_without_pebs_or_ibs_it_samples_page_faults(tmp_path):
    x86_guest.run(tmp_path, "zen4", "6.12", "try data as_user stackmeter run --mem --format json --by data ./data",
                  [compiled("data.c")])
    assert "no PEBS, IBS or SPE" in outcome(tmp_path, "data")[1]
    assert sum(rows(document(tmp_path, "data"))["struct node.key"]["self"]["samples"].values()) == 200
