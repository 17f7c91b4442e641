"""Real perf.data files against the totals that perf gives for them."""

import csv

import pytest
from harness import SHARED, needs_shared, report

CORPUS = SHARED / "corpus"
pytestmark = needs_shared


def table(name):
    if not CORPUS.is_dir():
        return []
    with open(CORPUS / name, encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]


EXPECTED = [line for line in table("expected.tsv") if line[0].startswith("perf-data/")]
NAMELESS = {line[0] for line in table("SOURCES.tsv") if "no EVENT_DESC" in line[-1]}


@pytest.mark.parametrize("file", sorted({line[0] for line in EXPECTED}))
def test_totals_equal_perfs(file):
    def key(event):
        return event.split(":")[0] if file in NAMELESS else event

    document = report(CORPUS / file, "--by", "module")
    expected = {key(event): (int(samples), int(total)) for name, event, samples, total in EXPECTED if name == file}
    assert {key(e["name"]): (e["samples"], e["total"]) for e in document["events"]
            if e["samples"] and e["name"] != "latency"} == expected
    for event in document["events"]:
        assert sum(row["self"]["events"][event["name"]] for row in document["rows"]) == event["total"]


@pytest.mark.parametrize("file", sorted({line[0] for line in EXPECTED}))
def test_no_children_keeps_each_self_and_leaves_out_totals(file):
    def selves(document):
        return {row["frames"][0]: row["self"] for row in document["rows"] if any(row["self"]["events"].values())}

    short = report(CORPUS / file, "--by", "function", "--no-children")
    assert selves(short) == selves(report(CORPUS / file, "--by", "function"))
    assert not any("total" in row for row in short["rows"])
