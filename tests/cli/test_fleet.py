"""`fleet` on a Dask cluster on loopback, against `report`, DuckDB and the sums that the recordings were made from."""

import functools
import gzip
import importlib.util
import json
import math
import os
import shutil
import statistics
import subprocess
import time
from collections import Counter

import pytest

from harness import ROOT, compiled, needs_perf, rows
from perf_data import Recording

# A thousand recordings are too much for a sanitized interpreter, so these tests use the optimized build.
BUILD = ROOT / "build"
RATIO = ["-m", r"faults=page\-faults / cpu\-clock"]

spec = importlib.util.spec_from_file_location("fleet_hosts", ROOT / "bench" / "fleet_hosts.py")
fleet_hosts = importlib.util.module_from_spec(spec)
spec.loader.exec_module(fleet_hosts)


@functools.cache
def environment():
    python = fleet_hosts.fleet_python()
    if not python:
        pytest.skip("needs micromamba, or STACKMETER_PYTHON with Dask, pyarrow and DuckDB")
    subprocess.run(["make", "-s"], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    return os.environ | {"STACKMETER_PYTHON": python, "PYTHONPATH": str(BUILD / "python")}


def start_cluster(folder):
    return fleet_hosts.cluster(environment()["STACKMETER_PYTHON"], folder, environment(), 2)


def command(*arguments, status=0):
    result = subprocess.run([BUILD / "stackmeter", *map(str, arguments)], env=environment(), capture_output=True,
                            text=True, errors="replace", timeout=600)
    assert result.returncode == status, result.stderr
    return result


def document(*arguments):
    return json.loads(command(*arguments, "--format", "json").stdout)


def python(code, *arguments):
    """The JSON on the last line, as DuckDB may draw a progress bar before it."""
    output = subprocess.run([environment()["STACKMETER_PYTHON"], "-c", code, *map(str, arguments)], check=True,
                            env=environment(), stdout=subprocess.PIPE).stdout
    return json.loads(output.splitlines()[-1])


def numbers(report):
    """All of a report but its intervals, which a fleet takes across hosts."""
    def scope(values):
        return values["events"], values["samples"], {name: each["value"] for name, each in values["metrics"].items()}
    return (report["events"], [metric["value"] for metric in report["metrics"]],
            [(row["frames"], scope(row["self"]), scope(row["total"])) for row in report["rows"]])


def self_counts(report):
    return {(path, event): value for path, row in rows(report).items()
            for event, value in row["self"]["events"].items() if value}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    return fleet_hosts.Service(tmp_path_factory.mktemp("service"))


@pytest.fixture(scope="module")
def on_cluster(tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield ["--scheduler", running.address]


@pytest.fixture(scope="module")
def small(tmp_path_factory, service, on_cluster):
    """Eight hosts with two recordings of each of two versions; 1.10 has the lower IPC."""
    folder, sums = tmp_path_factory.mktemp("small"), {}
    for version, ipc in ("1.9", 1.5), ("1.10", 1.1):
        (folder / "in" / f"version={version}").mkdir(parents=True)
        for number in range(16):
            path = folder / "in" / f"version={version}" / f"{number}.data"
            sums[version, f"host{number % 8}", number] = service.record(path, len(sums), f"host{number % 8}", 300, ipc)
    command("fleet", "ingest", folder / "in", "-o", folder / "set", "--label", "service=web", *on_cluster)
    return folder, sums


def total(sums, keep=lambda version, host: True):
    return sum((part for (version, host, _), part in sums.items() if keep(version, host)), Counter())


def test_a_thousand_recordings_add_up_exactly_though_a_worker_is_killed(tmp_path, service):
    files, truth, dataset = [tmp_path / f"{number}.data" for number in range(1000)], Counter(), tmp_path / "set"
    for number, path in enumerate(files):
        truth.update(service.record(path, number, f"host{number}"))
    assert 800_000 < files[0].stat().st_size < 1_200_000
    with start_cluster(tmp_path) as running:
        on_cluster = ["--scheduler", running.address]
        with subprocess.Popen([BUILD / "stackmeter", "fleet", "ingest", *files, "-o", dataset, *on_cluster],
                              env=environment()) as ingest:
            while len(list(dataset.glob("*/*.parquet"))) < 600 and ingest.poll() is None:
                time.sleep(0.2)
            assert ingest.poll() is None
            running.workers[0].kill()
        assert ingest.returncode == 0
        fleet = document("fleet", "report", dataset, *on_cluster)
    assert self_counts(fleet) == truth
    assert numbers(fleet) == numbers(document("report", *files))
    by_sql = python("import duckdb, json, sys; print('\\n' + json.dumps(duckdb.execute("
                    "\"SELECT array_to_string(frames, ';'), event, sum(value) FROM read_parquet(?) GROUP BY ALL\","
                    "[sys.argv[1] + '/*/*.parquet']).fetchall()))", dataset)
    assert {(path, event): value for path, event, value in by_sql} == truth
    shutil.rmtree(tmp_path)


def test_ingest_resumes_and_counts_no_copy_twice(small, on_cluster, tmp_path):
    folder, sums = small
    shutil.copytree(folder / "set", tmp_path / "set")
    next((tmp_path / "set").glob("*/*.parquet")).rename(tmp_path / "set" / "_killed.partial")
    (tmp_path / "copy.data.gz").write_bytes(gzip.compress((folder / "in/version=1.9/0.data").read_bytes()))
    said = command("fleet", "ingest", folder / "in", tmp_path / "copy.data.gz", "-o", tmp_path / "set", *on_cluster)
    assert "added 1 recording, 32 already there, 0 failed" in said.stderr
    assert self_counts(document("fleet", "report", tmp_path / "set", *on_cluster)) == total(sums)


def test_bad_files_are_reported_and_skipped_on_a_local_cluster(service, tmp_path):
    sums = service.record(tmp_path / "good.data", 1, "host", 300)
    (tmp_path / "bad\x1b.data").write_bytes(b"PERFILE2 and no more")
    os.mkfifo(tmp_path / "pipe.data")
    said = command("fleet", "ingest", tmp_path / "*.data", tmp_path / "absent", "-o", tmp_path / "set", status=2).stderr
    for words in r"bad\x1b.data: ", "pipe.data: not a regular file", "absent: no such file", "added 1", "3 failed":
        assert words in said
    assert all(line.startswith("stackmeter: ") for line in said.splitlines())
    assert self_counts(document("fleet", "report", tmp_path / "set")) == sums


def test_paths_go_through_fsspec(small, on_cluster, tmp_path):
    folder, sums = small
    archive = shutil.make_archive(tmp_path / "all", "zip", folder / "in")
    command("fleet", "ingest", f"zip://version=1.9/*.data::{archive}", "-o", f"file://{tmp_path}/set", *on_cluster)
    assert self_counts(document("fleet", "report", tmp_path / "set", "--where", "version=1.9", *on_cluster)) == total(
        sums, lambda version, host: version == "1.9")


def test_selections_and_groups(small, on_cluster):
    folder, sums = small
    selection = ["fleet", "report", folder / "set", "--where", "version>1.9", "--where", "host=host1,host2",
                 "--where", "service~^w", "--group-by", "host", *on_cluster]
    expected = {host: total(sums, lambda *key: key == ("1.10", host)) for host in ("host1", "host2")}
    assert self_counts(document(*selection)) == {
        (f"host={host};{path}", event): value for host, part in expected.items()
        for (path, event), value in part.items()}
    cycles = {f"host={host}": sum(value for (_, event), value in part.items() if event == "cycles")
              for host, part in expected.items()}
    only = rows(document(*selection, "--only", "main"))
    assert {group: only[group]["total"]["events"]["cycles"] for group in cycles} == cycles
    assert {name for path in only for name in path.split(";")[2:]} == {"main"}
    for by, suffix in ("group", ""), ("function", ": main"), ("module", ": service"):
        found = rows(document(*selection, "--by", by))
        assert {group: found[group + suffix]["total"]["events"]["cycles"] for group in cycles} == cycles


def test_intervals_are_taken_across_hosts(small, on_cluster):
    folder, sums = small
    hosts = [total(sums, lambda version, host: host == f"host{number}") for number in range(8)]
    x, y = ([sum(value for (_, name), value in host.items() if name == event) for host in hosts]
            for event in fleet_hosts.EVENTS)
    spread = statistics.stdev(b / sum(y) - a / sum(x) for a, b in zip(x, y)) * math.sqrt(8)
    ipc = rows(document("fleet", "report", folder / "set", *on_cluster))["service"]["total"]["metrics"]["ipc"]
    assert ipc["value"] == sum(y) / sum(x)
    assert math.log(ipc["high"] / ipc["value"]) == pytest.approx(2.365 * spread, rel=0.02)  # Student's t, 7 degrees


@pytest.mark.parametrize("format, words", [("table", "step"), ("csv", "ipc"), ("folded", "service;main"),
                                           ("html", "<canvas"), ("svg", "<svg"), ("speedscope", "speedscope")])
def test_every_format(small, on_cluster, format, words):
    assert words in command("fleet", "report", small[0] / "set", "--format", format, *on_cluster).stdout


def test_diff_compares_the_mean_recordings(small, on_cluster):
    folder, sums = small
    sides = ["fleet", "diff", folder / "set", "--base", "version=1.9", "--new", "version=1.10", *on_cluster]
    root = rows(document(*sides))["service"]["total"]
    root = root.get("events", root) | root.get("metrics", {})
    assert root["ipc"]["verdict"] == "lower"
    assert root["cycles"]["base"] == pytest.approx(sum(
        value for (_, event), value in total(sums, lambda version, host: version == "1.9").items()
        if event == "cycles") / 16)
    command(*sides, "--fail-on", "ipc<-10%", status=1)
    just_inside = f"cycles>{root['cycles']['high'] - 1}"
    assert "Inconclusive" in command(*sides, "--fail-on", just_inside, "--fail-on-inconclusive", status=1).stdout


@needs_perf
@pytest.mark.parametrize("events", ["cpu-clock,page-faults", "{cpu-clock,page-faults}:S"])
def test_real_recordings_keep_their_labels_and_their_smear(on_cluster, tmp_path, events):
    files = [tmp_path / f"{number}.data" for number in range(3)]
    for path in files:
        subprocess.run(["perf", "record", "-q", "-g", "-F", "1000", "-e", events, "-o", path, compiled("truth.c"),
                        "-r", "1500", "-p", "5", "-s", "20000"], check=True, stdout=subprocess.DEVNULL)
    command("fleet", "ingest", *files, "-o", tmp_path / "set", *on_cluster)
    fleet = document("fleet", "report", tmp_path / "set", "--where", f"kernel={os.uname().release}", "--where",
                     "date>2020", "--by", "function", *RATIO, *on_cluster)
    assert numbers(fleet) == numbers(document("report", *files, "--by", "function", *RATIO))
    assert (rows(fleet)["computer"]["total"]["metrics"]["faults"]["trust"] == "smeared") == ("{" in events)


def test_the_documented_query_runs(small):
    query = (ROOT / "docs" / "fleet.md").read_text().partition("```sql")[2].partition("```")[0]
    service, function, cycles, ipc = python(
        "import duckdb, json, sys; print('\\n' + json.dumps(duckdb.sql(sys.argv[1]).fetchone()))",
        query.replace("'fleet/", f"'{small[0]}/set/"))
    own = Counter()
    for (path, event), value in total(small[1]).items():
        own[event] += value * path.endswith(";" + function)
    assert (service, cycles, ipc) == ("web", own["cycles"], own["instructions"] / own["cycles"])


@needs_perf
def test_workers_take_binaries_from_a_bundle(on_cluster, tmp_path):
    program, folder = shutil.copy(compiled("truth.c", "-O2"), tmp_path / "gone"), tmp_path / "in"
    folder.mkdir()
    command("record", "--bundle", "-e", "cpu-clock", "-o", folder / "one.data", "--", program, "-r", "3")
    os.remove(program)
    archive = shutil.make_archive(tmp_path / "all", "zip", folder)
    for number, source in enumerate([folder, f"zip://*.data::{archive}"]):
        dataset = tmp_path / f"set{number}"
        command("fleet", "ingest", source, "-o", dataset, "--buildid-dir", tmp_path / "empty", *on_cluster)
        assert "faulter" in rows(document("fleet", "report", dataset, "--by", "function", *on_cluster))


def test_to_arrow_gives_the_stored_table(small):
    assert python("""
import glob, json, sys, pyarrow.parquet as pq, stackmeter
ours = stackmeter.load(sys.argv[1] + "/in/version=1.9/0.data").to_arrow({"service": "web", "version": "1.9"})
def content(table):
    return table.schema.types, sorted(map(repr, table.drop_columns("recording").to_pylist()))
print(json.dumps(sum(content(pq.ParquetFile(path).read()) == content(ours)
                     for path in glob.glob(sys.argv[1] + "/set/*/*.parquet"))))""", small[0]) == 1


def test_a_sum_in_python_adds_tables_and_keeps_their_warnings(service, tmp_path):
    truth = {host: service.record(tmp_path / host, seed, host, 300) for seed, host in enumerate("ab")}
    (tmp_path / "a").write_bytes((tmp_path / "a").read_bytes()[:-8])
    cut_warnings = python("""
import json, sys, stackmeter
profiles, total = {host: stackmeter.load(f"{sys.argv[1]}/{host}") for host in "ab"}, stackmeter.Sum()
for block, (host, profile) in enumerate(profiles.items(), 1):
    total.add_table(profile.to_arrow(), block=block, group=host)
with open(sys.argv[1] + "/sum.pb", "wb") as file:
    total.write(file)
print(json.dumps(profiles["a"].warnings))""", tmp_path)
    found = document("report", tmp_path / "sum.pb")
    assert self_counts(found) == {(f"{host};{path}", event): value for host, sums in truth.items()
                                  for (path, event), value in sums.items()}
    assert cut_warnings and all(f"a table: {text}" in found["warnings"] for text in cut_warnings)


def test_recordings_of_different_events_are_warned_of_and_of_different_units_refused(on_cluster, tmp_path):
    for name, events in ("both", ["cycles", "cpu-clock"]), ("one", ["cycles"]):
        recording = Recording(*events)
        for event in range(len(events)):
            recording.sample("main", event)
        command("fleet", "ingest", recording.save(tmp_path / name), "-o", tmp_path / "set", *on_cluster)
    assert "cpu-clock is in only 1 of 2 recordings" in command("fleet", "report", tmp_path / "set", *on_cluster).stderr
    (tmp_path / "text").write_text("app 7 1.0: cpu-clock:\n\t10 main (/bin/app)\n\n")  # with no period, so not in ns
    command("fleet", "ingest", tmp_path / "text", "-o", tmp_path / "set", *on_cluster)
    said = command("fleet", "report", tmp_path / "set", *on_cluster, status=2).stderr
    assert "cannot be added" in said and "Traceback" not in said


def test_mistakes_are_explained(small, service, on_cluster, tmp_path):
    dataset = small[0] / "set"
    (tmp_path / "_stackmeter.json").write_text('{"schema": 2}')
    for arguments, words in [
        (["report", dataset, "--where", "hots=a"], "no recording has the label 'hots'"),
        (["report", dataset, "--where", "version=3"], "values of version include 1.10, 1.9"),
        (["report", dataset, "--where", "version"], "not a condition"),
        (["report", small[0]], "not a dataset"),
        (["report", tmp_path], "has schema 2"),
        (["ingest", small[0] / "in", "-o", service.binary.parent], "is not a dataset"),
        (["diff", dataset, "--base", "service=web", "--new", "version=1.9"], "must not overlap"),
    ]:
        assert words in command("fleet", *arguments, *on_cluster, status=2).stderr


def test_recordings_and_events_without_samples_are_taken(tmp_path):
    idle, busy = Recording("cycles", "page-faults"), Recording("cycles", "page-faults")
    busy.sample([0x1000], period=7)
    for recording, expected in (idle, 0), (busy, 7):
        command("fleet", "ingest", recording.save(tmp_path / f"{expected}.data"), "-o", tmp_path / "fleet")
        for where in [], ["--workers", 1]:
            events = document("fleet", "report", tmp_path / "fleet", *where)["events"]
            assert [event["total"] for event in events] == [expected, 0]
