"""Reading .mm_profdata: against the values of measureme's `summarize`, and against files whose content is known."""

import gzip
import json
import os
import random
import shutil

import pytest

import profdata
from harness import SHARED, needs_shared, report, rows, run
from profdata import Writer

FIXTURES = SHARED / "selfprofile"
UNATTRIBUTED = "[unattributed]"


def table(path):
    header, *lines = (line.split("\t") for line in path.read_text().rstrip("\n").split("\n"))
    return {line[0]: dict(zip(header[1:], line[1:])) for line in lines}


def numbers(name):
    return {label: {column: int(value) for column, value in row.items()}
            for label, row in table(FIXTURES / "expected" / name).items()}


def fixture(name):
    return FIXTURES / "profiles" / f"{name}.mm_profdata.zst"


def values(document, scope="self", event=0):
    name = document["events"][event]["name"]
    return {path: row[scope]["events"][name] for path, row in rows(document).items()}


def query_table(document):
    selves = values(document)
    return {label: {"self": selves[label]} | row["extra"] for label, row in rows(document).items()
            if label != UNATTRIBUTED}


INDEX = table(FIXTURES / "index.tsv") if FIXTURES.is_dir() else {"absent": {}}


@needs_shared
@pytest.mark.parametrize("name", INDEX)
def test_every_cell_matches_summarize(name):
    facts, document = INDEX[name], report("--by", "function", fixture(name))
    total = int(facts["profile_total"])
    assert [(event["name"], event["unit"], event["total"]) for event in document["events"]] == [
        (facts["counter"], facts["unit"], total)]
    assert query_table(document) == numbers(f"{name}.tsv")
    assert values(document).get(UNATTRIBUTED, 0) == total - int(facts["self_sum"])
    assert artifacts(document) == {label: row["bytes"] for label, row in numbers(f"{name}.artifacts.tsv").items()}
    assert bool(document["warnings"]) == (name == "v9-count-edges")


def artifacts(document):
    return {entry["name"]: entry["bytes"] for entry in document.get("artifacts", [])}


@needs_shared
def test_by_argument_matches_summarize():
    found = query_table(report("--by", "function", "--by-argument", fixture("v9-args")))
    assert len(found) == 18959
    for key, row in numbers("v9-args.by-key.top100.tsv").items():
        label, *arguments = key.split("|")
        assert found[f"{label}({', '.join(arguments)})" if arguments else label] == row


@needs_shared
@pytest.mark.parametrize("by", ["path", "thread", "module"])
def test_every_view_adds_up_to_the_total(by):
    found = values(report("--by", by, fixture("v9-cgu4")))
    assert sum(found.values()) == int(INDEX["v9-cgu4"]["profile_total"])
    assert by != "thread" or len(found) == int(INDEX["v9-cgu4"]["threads"])


@needs_shared
def test_total_counts_recursion_once_and_the_extra_column_at_every_level():
    document = report("--by", "function", fixture("v9-count-before"))
    assert (values(document, "total")["fib"], rows(document)["fib"]["extra"]["total"]) == (12176, 56240)


@needs_shared
def test_counts_are_never_shown_as_time_or_added_to_it():
    assert "µs" not in run("report", fixture("v9-count-before")).stdout
    both = report("--by", "function", fixture("v9-hello"), fixture("v9-relabelled"))
    assert [(event["unit"], event["total"]) for event in both["events"]] == [("ns", 1105872754),
                                                                             ("instructions", 1105872754)]
    assert query_table(both) == numbers("v9-hello.tsv")


@needs_shared
def test_command_with_rust_escapes_is_decoded():
    events = trace(fixture("v9-odd-cmd"))
    assert "it's-größe.rs" in next(event for event in events if event["name"] == "process_name")["args"]["name"]


@needs_shared
def test_killed_compiler_keeps_its_values_and_claims_no_unit():
    document = report("--by", "function", fixture("v9-killed"))
    assert "killed" in document["warnings"][0]
    assert document["events"][0]["unit"] == "unknown"
    assert sum(values(document).values()) == document["events"][0]["total"] > 0
    assert len(document["rows"]) > 2 and not any(row.get("extra") for row in document["rows"])


@needs_shared
def test_killed_compiler_in_a_directory_leaves_the_others_whole(tmp_path):
    shutil.copy(fixture("v9-killed"), tmp_path / "a-1.mm_profdata.zst")
    shutil.copy(fixture("v9-hello"), tmp_path / "b-2.mm_profdata.zst")
    (tmp_path / "c-3.mm_profdata").touch()
    document = report("--by", "function", tmp_path)
    assert [event["name"] for event in document["events"]] == ["wall-time", "unknown"]
    assert rows(document)["typeck"]["extra"]["total"] == numbers("v9-hello.tsv")["typeck"]["total"]
    assert len(document["warnings"]) == 2


@needs_shared
def test_overlap_is_named_and_never_negative():
    document = report("--by", "function", fixture("v9-count-overlap"))
    assert sorted(values(document).values()) == [0, 70, 70]
    assert "overlap" in document["warnings"][0] and "-40" in document["warnings"][0]


@needs_shared
@pytest.mark.parametrize("format", ["csv", "folded", "svg", "pprof", "speedscope"])
def test_exports_keep_values_and_counter(tmp_path, format):
    run("report", "--format", format, "-o", tmp_path / "out", fixture("v9-count-before"))
    if format in ("folded", "pprof"):
        assert values(report("--by", "function", tmp_path / "out"))["spin_changed"] == 10037
    else:
        assert "instructions:u" in (tmp_path / "out").read_text()


def small(counter="wall-time", scale=1, **options):
    writer = Writer(counter, **options)
    for label, start, end, thread in [("leaf\x1ex\x1ey", 10, 30, 1), ("other", 5, 6, 2), ("root", 0, 100, 1),
                                      ("leaf", 150, 160, 1)]:
        writer.event(label, start * scale, end * scale, thread=thread)
    return writer


SMALL = {"root": 80, "root;leaf": 20, "leaf": 10, "other": 1, UNATTRIBUTED: 50}


@pytest.mark.parametrize("version", [8, 9])
@pytest.mark.parametrize("page", [1, 7, 262144])
def test_records_may_straddle_pages(tmp_path, version, page):
    assert values(report(small(version=version).save(tmp_path / "p", page))) == SMALL


def test_compressed_and_piped_input_give_the_same(tmp_path):
    data = small().save(tmp_path / "p").read_bytes()
    assert values(report("-", input=data)) == values(report("-", input=gzip.compress(data))) == SMALL


@pytest.mark.parametrize("seed", range(4))
def test_random_nesting_matches_the_reference(tmp_path, seed):
    chance, writer, clocks = random.Random(seed), Writer(), [2**32 - 3000] * 3

    def visit(thread, depth):
        start = clocks[thread]
        for _ in range(chance.randrange(4) if depth < 7 else 0):
            visit(thread, depth + 1)
        clocks[thread] += chance.randrange(3)
        writer.event(chance.choice("abcde"), start, clocks[thread], thread=thread)
        clocks[thread] += chance.randrange(2)

    for _ in range(300):
        visit(chance.randrange(3), 0)
    path = writer.save(tmp_path / "p", chance.randrange(1000, 99999))
    found = values(report("--by", "function", path))
    del found[UNATTRIBUTED]
    assert found == profdata.self_values(profdata.read(path)[1])


def test_directory_joins_counters_as_columns_and_adds_processes(tmp_path):
    for pid in (1, 2):
        small("cycles:u", 4, pid=pid, cmd=f"c{pid}").save(tmp_path / f"a-{pid}.1.mm_profdata")
        small("instructions:u", 2, pid=pid, cmd=f"c{pid}").save(tmp_path / f"a-{pid}.2.mm_profdata")
    (tmp_path / "notes.txt").write_text("not a profile")
    document = report("--by", "function", tmp_path)
    leaf = rows(document)["leaf"]
    assert leaf["self"]["events"] == {"cycles:u": 240, "instructions:u": 120}
    assert leaf["self"]["metrics"]["ipc"]["value"] == 0.5
    assert (leaf["extra"]["invocations"], leaf["extra"]["total"]) == (4, 240)
    assert not document["warnings"]


def test_directory_says_when_it_mixes_runs_or_counters(tmp_path):
    small(pid=1).save(tmp_path / "a-1.mm_profdata")
    small("instructions:u", pid=2, start_time=5).save(tmp_path / "a-2.mm_profdata")
    warnings = " ".join(report(tmp_path)["warnings"])
    assert "several runs" in warnings and "same counters" in warnings


def test_directory_refuses_one_name_in_two_units(tmp_path):
    small("x", unit="ns").save(tmp_path / "a-1.mm_profdata")
    small("x", unit="instructions").save(tmp_path / "a-2.mm_profdata")
    assert "a-2.mm_profdata: x is in instructions here but in ns" in run("report", tmp_path, status=2).stderr


def test_directory_does_not_wait_on_a_fifo(tmp_path):
    os.mkfifo(tmp_path / "a-1.mm_profdata")
    assert "not a regular file" in run("report", tmp_path, status=2, timeout=60).stderr


def test_thread_filter_applies_to_the_extra_columns(tmp_path):
    path = small().event("leaf", 7, 9, thread=2).save(tmp_path / "p")
    document = report("--by", "function", "--tid", "2", path)
    assert values(document) == {"other": 1, "leaf": 2, UNATTRIBUTED: 1}
    assert rows(document)["leaf"]["extra"]["invocations"] == 1


def test_script_lists_intervals_in_order_with_their_self_values(tmp_path):
    lines = run("script", "--format", "jsonl", small().save(tmp_path / "p")).stdout.splitlines()
    assert [(sample["time"], sample["tid"], sample["period"], len(sample["callchain"]))
            for sample in map(json.loads, lines)] == [(0, 1, 80, 1), (5, 2, 1, 1), (10, 1, 20, 2), (150, 1, 10, 1)]


def test_file_cut_anywhere_is_refused_or_flagged(tmp_path):
    data = small().save(tmp_path / "p").read_bytes()
    for size in range(8, len(data), 13):
        result = run("report", "--format", "json", "-", input=data[:size], status=None)
        assert result.returncode == 2 or json.loads(result.stdout)["warnings"], size


def test_endless_ties_are_kept_at_the_deepest_level(tmp_path):
    writer = Writer()
    for _ in range(70000):
        writer.event("tie", 5, 6)
    document = report("--by", "function", writer.save(tmp_path / "p"))
    assert (values(document)["tie"], rows(document)["tie"]["extra"]["invocations"]) == (1, 70000)
    assert "65000 deep" in document["warnings"][0]


def cycle(writer):
    writer.event(writer.string("a", writer.next_id()), 0, 1)


def bomb(writer):
    string = writer.string("x" * 1000)
    for _ in range(40):
        string = writer.string(string, string)
    writer.event(string, 0, 1)


@pytest.mark.parametrize("spoil, message", [
    (cycle, "refers to itself"),
    (bomb, "which is the limit"),
    (lambda writer: writer.event("a", 9, 3), "event 5: it ends at 3, before it starts at 9"),
    (lambda writer: writer.map(profdata.METADATA, writer.string("{oops")), "metadata"),
    (lambda writer: setattr(writer, "version", 7), "format 7"),
    (lambda writer: writer.streams[0].insert(0, 0), "does not start with MMES"),
    (lambda writer: writer.streams.append(b"x"), "tag 3"),
])
def test_damage_is_named(tmp_path, spoil, message):
    writer = small()
    spoil(writer)
    errors = run("report", writer.save(tmp_path / "bad.mm_profdata"), status=2).stderr
    assert "bad.mm_profdata" in errors and message in errors


def trace(*arguments):
    return json.loads(run("report", "--format", "chrome", *arguments).stdout)["traceEvents"]


def intervals(events):
    return sorted((event["pid"], event["tid"], event["name"], event["ts"], event["dur"], event.get("args"))
                  for event in events if event["ph"] == "X")


def test_chrome_trace_lines_processes_up_in_microseconds(tmp_path):
    Writer(pid=1, start_time=10**18 + 5000).event("late", 1, 1501).save(tmp_path / "a-1.mm_profdata")
    Writer(pid=2, cmd="b").event('"early"\x1ex\x1ey', 0, 2000, thread=3).save(tmp_path / "b-2.mm_profdata")
    assert intervals(trace(tmp_path)) == [(1, 1, "late", 5.001, 1.5, None),
                                          (2, 3, '"early"', 0, 2, {"arguments": "x, y"})]
    for options in ["--only", "late"], ["--hide", "early"]:
        assert intervals(trace(tmp_path, *options)) == [(1, 1, "late", 5.001, 1.5, None)]


def test_chrome_trace_of_counts_names_its_axis(tmp_path):
    events = trace("--tid", "2", small("instructions:u").save(tmp_path / "p"))
    assert intervals(events) == [(7, 2, "other", 0.005, 0.001, {"instructions:u": 1})]
    assert "instructions:u" in events[0]["args"]["name"]


@needs_shared
def test_chrome_trace_has_every_interval():
    found = [event for event in trace(fixture("v8-hello")) if event["ph"] == "X"]
    expected = numbers("v8-hello.tsv").values()
    assert len(found) == sum(row["invocations"] for row in expected)
    assert sum(round(event["dur"] * 1000) for event in found) == sum(row["total"] for row in expected)


def test_chrome_trace_refuses_what_has_no_intervals(tmp_path):
    (tmp_path / "stacks.folded").write_text("a;b 1\n")
    assert "needs samples with their times" in run("report", "--format", "chrome", tmp_path / "stacks.folded",
                                                   status=2).stderr
    data = small().save(tmp_path / "p").read_bytes()
    assert b"save that to a file" in run("report", "--format", "chrome", "-", input=data, status=2).stderr


def test_directories_of_several_counters_are_compared_crate_by_crate(tmp_path):
    for side, counters in (("a", ["cycles:u", "instructions:u"]), ("b", ["instructions:u", "cycles:u"])):
        (tmp_path / side).mkdir()
        for number, counter in enumerate(counters):
            small(counter, len(counter)).save(tmp_path / side / f"app-0000007.{number}.mm_profdata")

    def leaf_of_app(*sides):
        document = json.loads(run("diff", "--format", "json", *sides, cwd=tmp_path).stdout)
        [crate] = document["crates"]
        return rows(crate)["leaf"]["extra"]

    assert leaf_of_app("a", "a")["total"]["change"] == 0
    swapped = leaf_of_app("a", "b")
    assert swapped["total"]["change"] is None and swapped["invocations"]["change"] == 0
