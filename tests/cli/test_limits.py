"""Inputs at and past the limits in docs/limits.md, with memory and CPU time capped."""

import gzip
import json
import struct
import subprocess
import zlib

import pytest
from harness import run
from perf_data import COMPRESSED, Recording
from placed import PID
from placed import Recording as Placed
from plain import run_plain

MIB = 1 << 20
DEPTH, EVENTS, LINE, NESTING = 65536, 4096, 16 * MIB, 256
# Several times what these need. Cost that grows with the square of a limit is far beyond.
CAPS = {"AS": 768 * MIB, "CPU": 20, "FSIZE": 512 * MIB}


def capped(*arguments, status=0):
    return run_plain(*arguments, limits=CAPS, status=status)


def totals(path, *options):
    document = json.loads(capped("report", path, "--jobs", 2, "--format", "json", "--top", 1, *options).stdout)
    return [event["total"] for event in document["events"]]


def refusal(path, *options):
    message = capped("report", path, "--jobs", 2, *options, status=2).stderr
    assert path.name in message and "limit" in message and len(message) < 1000, message[:1000]
    return message


def saved(folder, content):
    (folder / "input").write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / "input"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    return bytes([number << 3 | 2]) + varint(len(content)) + content


def pprof(depth=1, events=1):
    """Function 1 at location 1 calls itself."""
    return b"".join([*(field(1, b"\x08" + varint(3 + i) + b"\x10\x02") for i in range(events)),
                     field(2, field(1, b"\x01" * depth) + field(2, b"\x07" * events)),
                     field(4, b"\x08\x01" + field(4, b"\x08\x01")), field(5, b"\x08\x01\x10\x01"),
                     *(field(6, text) for text in (b"", b"f", b"count", *(b"e%d" % i for i in range(events))))])


def perf_data_of_events(count):
    recording = Recording(*(f"cycles:{number}" for number in range(count)))
    for event in range(count):
        recording.sample("f", event=event, period=7)
    return recording.to_bytes()


DEEP = {
    "folded": lambda depth: ";".join(f"f{i}" for i in range(depth)) + " 7\n",
    "recursive": lambda depth: ";".join(["f"] * depth) + " 7\n",
    "text": lambda depth: "app 1 1.0: 7 cycles:\n" + "".join(f"\t10 f{i} (/app)\n" for i in range(depth - 1)) + "\n",
    "pprof": lambda depth: gzip.compress(pprof(depth=depth)),
}
WIDE = {
    "folded": lambda count: "f" + " 7" * count + "\n",
    "text": lambda count: "".join(f"app 1 1.0: 7 e{i}:\n\t10 f (/app)\n\n" for i in range(count)),
    "pprof": lambda count: gzip.compress(pprof(events=count)),
    "perf.data": perf_data_of_events,
}


def columns(kind, count):
    """Unnamed numbers after a folded stack are ambiguous."""
    return ("--columns", ",".join(f"e{i}" for i in range(count))) if kind == "folded" else ()


@pytest.mark.parametrize("kind", DEEP)
def test_stack_depth(tmp_path, kind):
    assert totals(saved(tmp_path, DEEP[kind](DEPTH))) == [7]
    for depth in (DEPTH + 2, 10 * DEPTH):
        assert str(DEPTH) in refusal(saved(tmp_path, DEEP[kind](depth)))


@pytest.mark.parametrize("kind", ["folded", "recursive"])
@pytest.mark.parametrize("options", [
    "", "--tree", "--children", "--by function", "--bottom-up", "--callers ^f7?$", "--focus f", "--format json --top 9",
    "--format csv --top 9", "--format folded", "--format html", "--format svg", "--format pprof",
    "--format speedscope"])
def test_the_deepest_stack_goes_through_every_view(tmp_path, kind, options):
    capped("report", saved(tmp_path, DEEP[kind](DEPTH)), "-o", tmp_path / "out", *options.split())
    assert (tmp_path / "out").stat().st_size


@pytest.mark.parametrize("make", [DEEP["folded"], DEEP["recursive"], WIDE["text"]], ids=["deep", "recursive", "wide"])
def test_the_largest_profiles_can_be_compared(tmp_path, make):
    path = saved(tmp_path, make(EVENTS if make is WIDE["text"] else DEPTH))
    assert capped("diff", "--base", path, path, "--new", path, path).stdout


@pytest.mark.parametrize("kind", WIDE)
def test_event_count(tmp_path, kind):
    path = saved(tmp_path, WIDE[kind](EVENTS))
    assert totals(path, *columns(kind, EVENTS)) == [7] * EVENTS
    assert capped("report", path, *columns(kind, EVENTS)).stdout
    for count in (EVENTS + 1, 3 * EVENTS):
        assert str(EVENTS) in refusal(saved(tmp_path, WIDE[kind](count)), *columns(kind, count))


@pytest.mark.parametrize("first, start, end", [
    ("main 1\n", "main;", " 6\n"),
    ("app 1 1.0: 1 cycles:\n\t10 f (/app)\n\napp 1 2.0: 6 cycles:\n", "\t10 ", " (/app)\n")], ids=["folded", "text"])
def test_line_length(tmp_path, first, start, end):
    path = saved(tmp_path, first + start + "x" * (LINE - 20) + end + "\n")
    assert totals(path) == [7]
    assert len(capped("report", path).stdout) < 10000
    assert "16 MiB" in refusal(saved(tmp_path, first + start + "x" * (LINE + 1) + end))

    endless = gzip.compress((first + start).encode()) + gzip.compress(b"x" * (16 * MIB)) * 1024
    assert "MiB" in refusal(saved(tmp_path, endless))


@pytest.mark.parametrize("opening, closing", [("(", ")"), ("-", ""), ("max(1,", ")"), ("0 if 0 else ", "")])
def test_formula_nesting(tmp_path, opening, closing):
    def metric_file(depth):
        path = tmp_path / "metrics.json"
        path.write_text(json.dumps([{"MetricName": "m", "MetricExpr": opening * depth + "samples" + closing * depth}]))
        return "report", saved(tmp_path, "f 7\n"), "--metric-path", path, "-M", "m", "--format", "json"

    assert json.loads(capped(*metric_file(NESTING - 2)).stdout)["metrics"][0]["value"] == 7
    for depth in (NESTING + 1, 80000):
        assert f"more than {NESTING} deep" in capped(*metric_file(depth), status=2).stderr


def zstd(content, *options):
    return subprocess.run(["zstd", "-c", *options], input=content, capture_output=True, check=True).stdout


def test_gzip_at_its_highest_ratio_is_read(tmp_path):
    line = b"f" * 1021 + b" 1\n"
    assert totals(saved(tmp_path, gzip.compress(line * 16384) * 20)) == [16384 * 20]


@pytest.mark.parametrize("kind", ["text", "pprof", "perf.data", "records"])
def test_zstd_expansion(tmp_path, kind):
    recording = Recording("cycles")
    recording.sample([1] * 4000, period=1)
    pipe_header = recording.writer.pipe_header()
    start, piece = {"text": (b"", b"f" * 32765 + b" 1\n"),
                    "pprof": (pprof(), field(2, field(1, b"\x01") + field(2, b"\x01") + field(15, bytes(32000)))),
                    "perf.data": (pipe_header, recording.records[0]),
                    "records": (b"", recording.records[0])}[kind]
    packed = zstd(piece * 512)
    assert len(packed) * 4096 < len(piece) * 512

    def repeated(count):
        if kind == "records":
            return saved(tmp_path, pipe_header + recording.writer.record(COMPRESSED, packed) * count)
        return saved(tmp_path, zstd(start) + packed * count)

    assert totals(repeated(16)) == [16 * 512 + 7 * (kind == "pprof")]
    assert "4096 times" in refusal(repeated(4000))


def test_zstd_windows_and_skippable_frames(tmp_path):
    assert totals(saved(tmp_path, struct.pack("<III", 0x184D2A50, 4, 0) + zstd(b"f 7\n", "--long=27"))) == [7]
    assert "128 MiB" in refusal(saved(tmp_path, zstd(b"f 7\n", "--long=28")))


@pytest.mark.parametrize("filling", [field(6, b""), field(4, b""), field(5, b"")],
                         ids=["strings", "locations", "functions"])
def test_pprof_tables(tmp_path, filling):
    refusal(saved(tmp_path, gzip.compress(pprof()) + gzip.compress(filling * (4 * MIB)) * 16))


def test_a_pprof_sample(tmp_path):
    size = 128 * MIB
    start = pprof() + b"\x12" + varint(size + 1 + len(varint(size))) + b"\x0a" + varint(size)
    refusal(saved(tmp_path, gzip.compress(start) + zlib.compress(b"\x01" * (size // 16), wbits=31) * 16))


def test_a_perf_map_past_its_size_is_not_read(tmp_path):
    with open(tmp_path / f"perf-{PID}.map", "wb") as sparse:
        sparse.truncate(1 << 32)
    data = Placed().map("//anon", 0x1000, 0x1000).sample("a", 0x1000).write(tmp_path / "data")
    assert "4 GiB" in capped("report", data, "--symfs", tmp_path, "--format", "folded").stderr


@pytest.mark.parametrize("pattern", ["(a{1,1000}){1,1000}b", "a{99}{99}{99}", "(||a?|b*){40}*z", r"(a*)*(a*)*\1\2z",
                                     "(a?|b?|c?){20}(x?)*", "^(a?){1,300}", r"(.*)(.*)\1\2\1\2b",
                                     pytest.param("(" * 999 + ")" * 999, id="deep")])
@pytest.mark.parametrize("option", ["--focus", "--hide", "--callers"])
def test_a_pattern_that_would_take_gigabytes_is_refused(option, pattern):
    assert "repeats too much" in run("report", "-", option, pattern, input="aaa;b 1\n", status=2).stderr


@pytest.mark.parametrize("pattern", [r"(\w+:*)+b$", "^.{1,1000}b", r"(a)\1", "^(ab|aa|[]({]|c?){1,9}", r"\<a*b\>"])
def test_other_patterns_are_not(pattern):
    assert run("report", "-", "--format", "folded", "--focus", pattern, input="aab 1\n").stdout == "aab 1\n"
