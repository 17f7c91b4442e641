"""Tracepoints' names and fields, from a recording's tracing data."""

import json
import random
import subprocess

import pytest
from harness import SHARED, needs_perf, needs_shared, report, run
from tracing_data import FUNCTION, TEXT, described, hit, recorded

FIELDS = {"comm": "cat", "level": -2, "mode": 3, "path": "/tmp/a", "caller": hex(FUNCTION + 4), "why": hex(TEXT),
          "pair": [-1, 5], "list": [6, 70000], "tag": "ok"}


def script(content, *arguments):
    result = run("script", "-", *arguments, input=content)
    return result.stdout.decode().splitlines(), result.stderr.decode()


@pytest.mark.parametrize("order, is_piped", [("<", False), ("<", True), (">", False)])
def test_names_and_fields_come_from_the_tracing_data(tmp_path, order, is_piped):
    content = recorded([hit(order=order)], described(order=order), order, is_piped)
    (tmp_path / "kallsyms").write_text(f"{FUNCTION - 256:x} T _text\n{FUNCTION:x} T do_open\n{FUNCTION + 64:x} T end\n")
    assert report("-", input=content)["events"][0]["name"] == "demo:open"
    assert json.loads(script(content, "--format", "jsonl")[0][0])["fields"] == FIELDS
    line, = script(content, "--kallsyms", tmp_path / "kallsyms")[0]
    assert " demo:open: comm=cat level=-2 mode=R|W path=/tmp/a caller=do_open+0x4 why=" in line
    assert "why=asked " in line or order == ">"  # libtraceevent does not swap a pointer to a text
    assert report("-", input=line + "\n")["rows"][0]["frames"] == ["app", "do_open"]


@needs_perf
@needs_shared
@pytest.mark.parametrize("name", ["corpus/perf-data/pipe-tracepoints-6.6.data",
                                  "hardware/offcpu/sched-switch-3.19.data"])
def test_fields_read_as_perf_prints_them(name):
    theirs = subprocess.run(["perf", "script", "-i", SHARED / name, "-G", "-F", "trace:event,trace"], check=True,
                            capture_output=True, text=True).stdout.splitlines()
    ours = [line for line in run("script", SHARED / name).stdout.splitlines() if line and line[0] != "\t"]
    assert len(ours) == len(theirs) > 500
    assert [line for line, expected in zip(ours, theirs) if expected.strip() not in line] == []


@needs_shared
def test_simpleperf_keeps_its_tracing_data_among_the_records():
    events = report(SHARED / "hardware/offcpu/simpleperf-tracing-data.data")["events"]
    assert "sched:sched_switch" in [event["name"] for event in events]
    assert sum(event["samples"] for event in events if event["name"] not in ("off-cpu", "runqueue")) == 45


def test_many_hits_keep_their_own_fields():
    lines, _ = script(recorded([hit(level % 999) for level in range(20000)], described('"<%d>", REC->level')))
    assert [line.split()[6] for line in lines] == [f"<{level % 999}>" for level in range(20000)]


def test_a_format_that_crashes_libtraceevent_gives_plain_values():
    """Some of its versions divide by zero, and others do not."""
    lines, warnings = script(recorded([hit(5), hit(0), hit(5)], described('"part=%d", 10 / REC->level')))
    assert len(lines) == 3 and "part=2 " in lines[0]
    assert "part=" in lines[1] or ('comm="cat" level=0 ' in lines[1] and "demo:open are shown as plain" in warnings)


def test_a_field_outside_the_data_is_unknown():
    content = recorded([hit()[:44]], described())
    assert json.loads(script(content, "--format", "jsonl")[0][0])["fields"] == FIELDS | dict.fromkeys(
        ["path", "pair", "list", "tag"])
    assert "path=null" in script(content)[0][0]


def test_damaged_tracing_data_loses_no_sample():
    lines, warnings = script(recorded([hit()], described()[:300]))
    assert "tracepoint:300:" in lines[0] and "its format is missing or damaged" in warnings
    chance = random.Random(1)
    for _ in range(25):
        data = bytearray(described())
        for _ in range(3):
            data[chance.randrange(200, len(data))] = chance.choice(b'%/(),"09{}[]?:; \n\0\xff')
        lines, warnings = script(recorded([hit(), hit(0)], bytes(data)))
        assert len(lines) == 2 and all(line.startswith("stackmeter: ") for line in warnings.splitlines())
