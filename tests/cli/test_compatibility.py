"""Nothing that was released goes away or changes, and what was written stays readable."""

import interfaces
import pytest
import test_fleet
import traced
from harness import report, rows
from interfaces import STORED
from recording import needs_counting

FAULTS = "page-faults:u"


@pytest.mark.parametrize("part", ["c", "python", "flags", "json",
                                  pytest.param("json-fleet", marks=pytest.mark.slow),
                                  pytest.param("json-live", marks=needs_counting),
                                  pytest.param("json-trace", marks=traced.needs_x86)])
def test_the_recorded_interfaces_hold(part, tmp_path):
    before = interfaces.recorded(part)
    assert before and interfaces.broken(before, set(interfaces.PARTS[part](tmp_path))) == []


def test_only_additions_pass():
    before = {"f", "f(a) is required", "struct s size 16", "report --top VALUE"}
    grown = before - {"struct s size 16"} | {"struct s size 24", "g", "g(a) is required", "report --new"}
    assert not interfaces.broken(before, grown)
    assert not interfaces.broken(before, before - {"f(a) is required"})
    assert interfaces.broken(grown, before) == ["g", "report --new", "struct s size 24"]
    assert interfaces.broken(before, before | {"f(b) is required"}) == ["now f(b) is required"]


def faults_by_thread(document):
    return {name: row["self"]["events"][FAULTS] for name, row in rows(document).items()}


@pytest.mark.parametrize("kind, in_chroot", [("plain", 71), ("zstd", 72), ("piped", 72)])
def test_stored_recordings_have_the_totals_that_perf_read(kind, in_chroot):
    document = report(STORED / f"format-{kind}.data", "--by", "thread")
    assert faults_by_thread(document) == {"chroot": in_chroot, "truth": 66}


def test_a_stored_recording_has_its_unsampled_counts():
    """Of `fleeting first 20 70 200`, where perf read 20,645 in the samples, and `perf stat` counted 25,500."""
    document = report(STORED / "format-unsampled.data", "--by", "function")
    total = document["events"][0]["total"]
    assert total == pytest.approx(25_500, abs=5)
    assert rows(document)["[unsampled]"]["self"]["events"][FAULTS] == total - 20_645


def test_a_stored_recording_has_its_waiting():
    """Of `sleep 0.3`."""
    found = rows(report(STORED / "format-waiting.data", "--by", "function"))
    assert found["[wait: sleep]"]["total"]["events"]["off-cpu"] == pytest.approx(0.3e9, rel=0.02)


def test_a_stored_recording_has_its_addresses():
    """Of workloads/data.c, where perf read 784 page faults on 783 cache lines."""
    faults = faults_by_thread(report(STORED / "format-memory.data", "--by", "cacheline"))
    assert (sum(faults.values()), len(faults)) == (784, 783)


def test_stored_regions_have_the_pages_that_were_touched():
    found = rows(report(STORED / "format-9.mm_profdata", "--by", "function", "--by-argument"))
    assert {name: (row["self"]["events"][FAULTS], row["extra"]["invocations"])
            for name, row in found.items() if row.get("extra")} == {"outer": (10, 1), "inner(odd)": (21, 3)}


@pytest.mark.slow
def test_the_stored_dataset_has_the_totals_of_its_recording():
    found = test_fleet.document("fleet", "report", STORED / "format-1.fleet", "--where", "service=web", "--by",
                                "thread")
    assert faults_by_thread(found) == {"chroot": 71, "truth": 66}
