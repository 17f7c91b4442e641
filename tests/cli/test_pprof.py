"""pprof files: ours against `go tool pprof` and against the report they came from, and Go's own."""

import gzip
import itertools
import json
import os
import random
import re
import shutil
import subprocess

import perf_data
import pytest

from harness import SHARED, WORKLOADS, compiled, needs_perf, needs_shared, report, rows, run

needs_go = pytest.mark.skipif(not shutil.which("go"), reason="needs Go's pprof as a witness")
RATIO = ["-m", r"faults=page\-faults / cpu\-clock"]
FOLDED = "main;parse 10 1\nmain;parse;scan 30 90\nmain;idle 5 0\n"


def go(*arguments, **options):
    env = os.environ | {"GOCACHE": os.environ["XDG_CACHE_HOME"] + "/go-build", "GOPROXY": "off"}
    return subprocess.run(["go", *map(str, arguments)], check=True, capture_output=True, text=True, env=env,
                          **options).stdout


def go_top(path, sample_type, unit):
    """Self and inclusive values by function."""
    text = go("tool", "pprof", "-top", "-nodefraction=0", f"-sample_index={sample_type}", f"-unit={unit}", path)
    found = re.findall(r"^ *(-?\d+)\w* +\S+% +\S+% +(-?\d+)\w* +\S+% +(.*?)(?: \((?:partial-)?inline\))?$", text, re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in found}


def our_top(document, event):
    return {name: (row["self"]["events"][event], row["total"]["events"][event])
            for name, row in rows(document).items() if row["total"]["events"][event]}


def varint(value):
    value &= 2 ** 64 - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int)
                    else varint(number << 3 | 2) + varint(len(value)) + value for number, value in fields)


def handmade(value=7, location=900, function=50, name=3, comment=b""):
    """Strings first, ids that are not dense, and numbers that are not packed."""
    strings = [b"", b"bytes", b"alloc", b"outer", b"inner", b"/lib/libz.so", comment]
    return message(
        *((6, text) for text in strings), (1, message((1, 2), (2, 1))), (13, 6), (3, message((1, 8), (5, 5))),
        (5, message((1, 50), (2, name))), (5, message((1, 60), (2, 4))),
        (4, message((1, 900), (4, message((1, 60))), (4, message((1, function))))), (4, message((1, 7), (2, 8))),
        (2, message((1, 7), (1, location), (2, value))), (2, message((2, 2))))


@pytest.fixture(scope="module", params=["cpu-clock,page-faults", "{cpu-clock,page-faults}:S"])
def recording(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("pprof") / "perf.data"
    subprocess.run(["perf", "record", "-q", "-g", "-e", request.param, "-o", path, compiled("truth.c"), "-r", "10"]
                   + ([] if "{" in request.param else ["-t", "2"]), check=True)
    run("report", path, "-o", path.with_name("ours.pb.gz"))
    return path, path.with_name("ours.pb.gz")


@pytest.fixture
def folded(tmp_path):
    (tmp_path / "in.folded").write_text(FOLDED)
    run("report", tmp_path / "in.folded", "--columns", "cycles,instructions", "-o", tmp_path / "folded.pprof")
    return tmp_path / "folded.pprof"


@needs_perf
@pytest.mark.parametrize("view", [["--by", "path"], ["--by", "function"], ["--by", "module"], ["--by", "thread"],
                                  ["--fold-kernel"], ["--focus", "shared"]], ids=" ".join)
def test_a_round_trip_gives_the_same_report(recording, view):
    before, after = (report(path, *RATIO, *view) for path in recording)
    assert any(row["total"]["metrics"]["faults"]["trust"] in ("ok", "smeared") for row in before["rows"])
    assert after == before


@needs_shared
@pytest.mark.parametrize("folder, step, view", [("corpus/perf-data", 6, "path"), ("corpus/perf-script", 6, "path"),
                                                ("selfprofile/profiles", 6, "function")])
def test_files_of_other_tools_make_the_round_trip(tmp_path, folder, step, view):
    readable = [path for path in sorted((SHARED / folder).iterdir())[::step]
                if not run("report", path, "-o", tmp_path / f"{path.name}.pprof", status=None).returncode]
    assert len(readable) >= 3
    for path in readable:
        assert report(tmp_path / f"{path.name}.pprof", "--by", view) == report(path, "--by", view)


@needs_perf
def test_lines_are_stored(recording, tmp_path):
    run("report", recording[0], "--by", "line", "-o", tmp_path / "lines.pprof")
    assert report(tmp_path / "lines.pprof", *RATIO, "--by", "line") == report(recording[0], *RATIO, "--by", "line")


@needs_perf
def test_a_filtered_file_has_the_same_counts_and_hides_no_smear(recording, tmp_path):
    """Smear is judged against a row's share of all samples, which filtering raises."""
    filters = ["--focus", "faulter", "--merge-threads"]
    run("report", recording[0], *filters, "-o", tmp_path / "part.pprof")
    direct, stored = rows(report(recording[0], *RATIO, *filters)), rows(report(tmp_path / "part.pprof", *RATIO))
    assert direct and list(stored) == list(direct)
    for path, scope in itertools.product(direct, ["self", "total"]):
        before, after = direct[path][scope], stored[path][scope]
        assert (after["events"], after["samples"]) == (before["events"], before["samples"])
        assert (before["metrics"]["faults"]["trust"], after["metrics"]["faults"]["trust"]) != ("smeared", "ok")


@needs_perf
@needs_go
def test_go_sees_every_counter(recording):
    document = report(recording[0], "--by", "function")
    assert len(document["events"]) == 2
    for event in document["events"]:
        assert go_top(recording[1], event["name"], event["unit"]) == our_top(document, event["name"])


@needs_perf
@needs_go
def test_a_file_that_go_merged_keeps_its_sums_and_claims_no_intervals(recording, tmp_path):
    go("tool", "pprof", "-proto", "-output", tmp_path / "twice.pb.gz", recording[1], recording[1])
    once, twice = report(recording[1], *RATIO), report(tmp_path / "twice.pb.gz", *RATIO)
    assert [event["total"] for event in twice["events"]] == [2 * event["total"] for event in once["events"]]
    assert {row["total"]["metrics"]["faults"]["low"] for row in twice["rows"]} == {None}
    assert any("another tool" in warning for warning in twice["warnings"])


@needs_go
def test_profiles_of_the_go_runtime_read_as_go_reads_them(tmp_path):
    go("run", WORKLOADS / "profiled.go", cwd=tmp_path)
    for name, event, unit in ("cpu.pprof", "cpu", "ns"), ("heap.pprof", "alloc_space", "bytes"):
        document = report(tmp_path / name, "--by", "function")
        assert {each["name"]: each["unit"] for each in document["events"]}[event] == unit
        assert our_top(document, event) == go_top(tmp_path / name, event, unit)
    assert any(path.endswith("main.main;main.spin;main.mix") for path in rows(report(tmp_path / "cpu.pprof")))


@needs_go
@pytest.mark.slow
def test_differences_that_go_wrote_read_as_go_reads_them(tmp_path):
    go("run", WORKLOADS / "heap_changes.go", cwd=tmp_path)
    go("tool", "pprof", "-proto", "-output=based.pprof", "-diff_base=before.pprof", "after.pprof", cwd=tmp_path)
    for name, leader in [("before", "inuse_space"), ("allocs", "alloc_space"), ("mutex", "delay"), ("block", "delay"),
                         ("goroutine", "goroutine")]:
        path = tmp_path / f"{name}.pprof"
        assert f"Type: {leader}" in go("tool", "pprof", "-top", path)
        assert f"Functions by self {leader}" in run("report", path, "--by", "function").stdout
    for path in tmp_path / "delta.pprof", tmp_path / "based.pprof":
        document = report(path, "--by", "function", "-m", "net=inuse_space_increase - inuse_space_decrease")
        net = {name: row["self"]["metrics"]["net"]["value"] for name, row in rows(document).items()}
        theirs = go_top(path, "inuse_space", "bytes")
        assert theirs["main.warm"][0] <= -4 << 20 and theirs["main.leak"][0] >= 32 << 20
        assert {name: value for name, value in net.items() if value} == {
            name: flat for name, (flat, _) in theirs.items() if flat}
        assert our_top(document, "alloc_space")["main.leak"] == go_top(path, "alloc_space", "bytes")["main.leak"]


def typed(*samples, default=b""):
    """The types a, b and c. A sample is a function, f or g, and its three values."""
    strings = [b"", b"a", b"b", b"c", b"f", b"g", default]
    return message(
        *((1, message((1, name))) for name in (1, 2, 3)), *((6, text) for text in strings), (14, 6),
        *((5, message((1, i), (2, i))) for i in (4, 5)), *((4, message((1, i), (4, message((1, i))))) for i in (4, 5)),
        *((2, message((1, strings.index(name.encode())), *((2, value) for value in values)))
          for name, *values in samples))


@pytest.mark.parametrize("default, leader, value", [(b"", "c", 3), (b"b", "b", 2), (b"gone", "c", 3)])
def test_the_default_sample_type_leads(tmp_path, default, leader, value):
    theirs, ours = tmp_path / "theirs.pprof", tmp_path / "ours.pprof"
    theirs.write_bytes(typed(("f", 1, 2, 3), default=default))
    run("report", theirs, "--sort", "a", "-o", ours)
    for path in theirs, ours:
        assert run("report", path, "--format", "folded").stdout == f"f {value}\n"
    assert run("report", theirs, ours, "--format", "folded").stdout == f"f {2 * value}\n"
    assert run("report", theirs, "--format", "folded", "--show", "a,c").stdout == "f 1 3\n"
    assert [event["name"] for event in report(theirs)["events"]] == ["a", "b", "c"]
    assert json.loads(run("diff", theirs, ours, "--format", "json").stdout)["events"][0]["name"] == leader


def test_only_a_type_in_which_a_stack_fell_is_split(tmp_path):
    delta, rising = tmp_path / "delta.pprof", tmp_path / "rising.pprof"
    delta.write_bytes(typed(("f", 1, 9, 5), ("f", 1, -4, -7), ("g", 1, 1, 30)))
    rising.write_bytes(typed(("f", 0, 0, 100)))
    assert run("report", delta, "--format", "folded", "--show", "a,b,c_increase,c_decrease").stdout == (
        "f 2 5 0 2\ng 1 1 30 0\n")
    assert "c has negative values" in report(delta)["warnings"][0]
    assert "c_increase" in run("report", delta, "--show", "c", status=2).stderr
    for paths in (delta, rising), (rising, delta):
        assert {event["name"]: event["total"] for event in report(*paths)["events"]} == {
            "a": 3, "b": 6, "c_increase": 130, "c_decrease": 2}


def test_show_picks_the_sample_types(folded, tmp_path):
    run("report", folded, "--show", "instructions", "-o", tmp_path / "one.pprof")
    assert [(event["name"], event["total"]) for event in report(tmp_path / "one.pprof")["events"]] == [
        ("instructions", 91)]


def test_fractions_survive(tmp_path):
    (tmp_path / "in.folded").write_text("a;b 1.25\na 0.5\n")
    run("report", tmp_path / "in.folded", "-o", tmp_path / "out.pprof")
    assert report(tmp_path / "out.pprof") == report(tmp_path / "in.folded")


def test_format_1_stays_readable():
    document = report(WORKLOADS.parent / "stored" / "format-1.pprof")
    assert {path: row["self"]["events"] for path, row in rows(document).items() if ";" in path} == {
        "main;parse": {"cycles": 10, "instructions": 1}, "main;parse;scan": {"cycles": 30, "instructions": 90},
        "main;idle": {"cycles": 5, "instructions": 0}}


def test_other_writers_may_order_and_number_things_freely():
    document = report("-", input=handmade())
    assert [(event["name"], event["unit"], event["total"]) for event in document["events"]] == [("alloc", "bytes", 9)]
    assert {path: row["self"]["events"]["alloc"] for path, row in rows(document).items()
            if row["self"]["events"]["alloc"]} == {"outer;inner;[libz.so]": 7, "[unknown]": 2}


@pytest.mark.parametrize("content, words", [
    (handmade() + message((14, 99)), "string 99"),
    (handmade(location=5), "location 5 is missing"),
    (handmade(function=5), "function 5, which is missing"),
    (handmade(name=99), "string 99"),
    (handmade()[:-1], "cut short"),
    (gzip.compress(handmade())[:-4], "cut short"),
    (handmade(comment=b'#stackmeter {"version": 2}'), "newer stackmeter"),
    (handmade(comment=b'#stackmeter {"version": 1, "blocks": 4000}'), "blocks"),
    (handmade(comment=b"#stackmeter {"), "damaged"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_files_are_refused_with_their_name_and_the_cause(tmp_path, content, words):
    (tmp_path / "bad.pprof").write_bytes(content)
    error = run("report", tmp_path / "bad.pprof", status=2).stderr
    assert "bad.pprof" in error and words in error


def test_damage_never_crashes(folded):
    chance, whole = random.Random(5), gzip.decompress(folded.read_bytes())
    for _ in range(60):
        content = bytearray(whole)
        content[chance.randrange(len(content))] = chance.randrange(256)
        assert run("report", "-", input=bytes(content), status=None).returncode in (0, 2)


@needs_go
def test_the_program_is_the_main_binary(tmp_path):
    recording = perf_data.Recording("cycles", "page-faults")
    recording.map("[kernel.kallsyms]_text", 0xffffffff81000000, 0x1000, 0xffffffff81000000, pid=-1)
    for start, path in (0x10000, "/lib/libc.so.6"), (0x20000, "/bin/helper"), (0x30000, "/bin/server"):
        recording.map(path, start, 0x1000)
    recording.sample([0x10010, 0x20010], kernel=[0xffffffff81000010])
    for _ in range(9):
        recording.sample([0x20010], event=1)
    for _ in range(2):
        recording.sample([0x10010, 0x30010, 0x10020], kernel=[0xffffffff81000010])
    run("report", recording.save(tmp_path / "perf.data"), "-o", tmp_path / "out.pprof")
    assert "File: server" in go("tool", "pprof", "-top", tmp_path / "out.pprof")
