"""`perf script` text and folded stacks."""

import csv
import gzip
import json
import random
import re
import subprocess
from collections import Counter

import pytest
from harness import SHARED, compiled, needs_perf, needs_shared, report, rows, run

CORPUS = SHARED / "corpus"


def expected_totals():
    files = {}
    if SHARED.is_dir():
        with open(CORPUS / "expected.tsv") as table:
            for row in csv.DictReader(table, delimiter="\t"):
                if not row["file"].startswith("perf-data/"):
                    files.setdefault(row["file"], {})[row["event"]] = (int(row["samples"]), json.loads(row["total"]))
    return files


def totals(document):
    return {event["name"]: (event["samples"], event["total"]) for event in document["events"]}


def stacks(document):
    """The self values by event and path."""
    return {(event, path): value for path, row in rows(document).items()
            for event, value in row["self"]["events"].items() if value}


def read(text, *arguments):
    return report("-", *arguments, input=text if isinstance(text, bytes) else text.encode())


def refusal(text, *arguments):
    return run("report", "-", *arguments, input=text, status=2).stderr


def sample(*frames, head="app  4100    50.000100:       1000 cycles: "):
    """Frames are given innermost first, as names or as whole "symbol (module)" texts."""
    lines = (frame if frame.endswith(")") else f"{frame}+0x10 (/opt/app)" for frame in frames)
    return head + "\n" + "".join(f"\t{0x1000 + sum(line.encode()):16x} {line}\n" for line in lines) + "\n"


TWO = sample("scan", "main") + sample("probe", "main", head="app  4100    50.000200:          7 cache-misses: ")
TWO_STACKS = {("cycles", "app;main;scan"): 1000, ("cache-misses", "app;main;probe"): 7}
FOLDED = "app;main;scan 3 30\napp;main;find 2 2 20\napp;main;scan 4 40\n"
FOLDED_STACKS = {("col1", "app;main;scan"): 7, ("col2", "app;main;scan"): 70,
                 ("col1", "app;main;find 2"): 2, ("col2", "app;main;find 2"): 20}


@needs_shared
@pytest.mark.parametrize("name", expected_totals() or ["none"])
def test_corpus_totals(name):
    document = report(CORPUS / name, "--top", "1")
    assert totals(document) == expected_totals()[name]
    assert not [warning for warning in document["warnings"] if "cut short" in warning or "starts inside" in warning]


@needs_shared
@pytest.mark.parametrize("case", sorted(CORPUS.glob("reported/*.txt")) or ["none"], ids=lambda case: str(case)[-24:])
def test_reported_cases(case):
    found = sorted(f"{event}\t{path}\t{value}" for (event, path), value in stacks(report(case)).items())
    assert found == case.with_suffix(".expected").read_text().splitlines()


@needs_shared
def test_thread_names_that_look_like_fields():
    names = set(rows(report(CORPUS / "perf-script/group-read-inherit-7.2.txt", "--by", "thread", "--merge-threads")))
    assert names == {"demo", "pool 1 [io]", "a:b 12/34 5.6:"}


@needs_shared
def test_source_lines_change_no_stack_and_give_lines():
    with_lines, plain = CORPUS / "perf-script/srcline-6.1.txt", CORPUS / "perf-script/inlined-6.1.txt"
    assert stacks(report(with_lines)) == stacks(report(plain))
    assert stacks(report(with_lines, "--no-inline")) == stacks(report(plain, "--no-inline"))
    assert any("demo.c:10" in name for name in rows(report(with_lines, "--by", "line")))


@needs_shared
@pytest.mark.parametrize("name, grouped", [("group-read-6.1", True), ("group-read-inherit-7.2", True),
                                           ("side-band-6.1", False), ("no-callchain-6.1", False)])
def test_groups_are_recognised_and_their_smear_is_measured(name, grouped):
    document = report(CORPUS / f"perf-script/{name}.txt", "-m", r"rate=page\-faults / cpu\-clock")
    assert any(row["total"]["metrics"]["rate"]["trust"] == "smeared" for row in document["rows"]) == grouped


@pytest.mark.parametrize("head, event, root, value", [
    ("app 4100 cycles:", "cycles", "app;", 1),
    ("pool 2  4100 cycles:", "cycles", "pool 2;", 1),
    ("pool 2  4100       1000 cycles:", "cycles", "pool 2;", 1000),
    ("app 4100 1000 cycles:", "cycles", "app;", 1000),
    ("app       1000 cycles:", "cycles", "app;", 1000),
    ("      1000 cycles:u:", "cycles:u", "", 1000),
    ("cycles:", "cycles", "", 1),
    ("dd 29776 666709.771979: 5 cycles:", "cycles", "dd;", 5),
    ("1 2.5: x: 3 12/13 [001] 9.000001: 5 cpu/a=1,b=2/u:", "cpu/a=1,b=2/u", "1 2.5: x: 3;", 5),
    ("#1 pool 7 9.000000001: 5 cycles:", "cycles", "#1 pool;", 5),
    (":-1    -1/-1    [003] 9.000001: 5 cycles:", "cycles", ":-1;", 5),
    ("app  4100 [001] KU    2026-01-02 10:11:12.123456 9.000001: 5 cycles:", "cycles", "app;", 5),
    ("Gecko\t25122 [007] 1.936601:\t\t10 task-clock:u:", "task-clock:u", "Gecko;", 10),
    ("app  4100 9.000001: probe:f: (ffffffff81000000) a=1.5: b: c\nmore text", "probe:f", "app;", 1),
    ("app  4100 9.000001:          5", "samples", "app;", 5),
    ("app  4100", "samples", "app;", 1),
    ("", "samples", "", 1),
])
def test_header_shapes(head, event, root, value):
    assert stacks(read(2 * sample("scan", "main", head=head))) == {(event, root + "main;scan"): 2 * value}


@pytest.mark.parametrize("line, name", [
    ("f(int) const (/opt/my app (2)/lib.so (deleted))", "f(int) const"),
    ("A::operator->+0x1 (/opt/app)", "A::operator->"),
    ("A::operator() (/opt/app+0x123)", "A::operator()"),
    ("Lx;.put(Ljava/lang/Str (/tmp/perf-1.map)", "Lx;.put(Ljava/lang/Str"),
    ("LA;::f->LB;::g+0x1 (/tmp/perf-1.map)", "LA;::f;LB;::g"),
    ("Script: (/tmp/perf-1.map)", "Script:"),
    ("g+0x1+0xffff018fd5dce000 (/opt/a:)b/lib.so)", "g+0x1"),
    (" (/tmp/perf-1.map)", "[perf-1.map]"),
    ("[unknown] ([kernel.kallsyms])", "[kernel.kallsyms]"),
])
@pytest.mark.parametrize("indent", ["\t", "", "    "])
def test_frame_shapes(line, name, indent):
    text = f"app 4100 cycles:\n{indent}1234 {line}\n{indent}11a0 main (/opt/app)\n"
    assert stacks(read(text)) == {("cycles", f"app;main;{name}"): 1}


def test_inlined_frames_take_their_callers_module_and_can_be_left_out():
    text = ("app 1 1.000000: 5 cycles:\n\t11ea mix+0x1 (inlined)\n\t11ea spin+0x1 (/opt/app)\n"
            "\t2730 start_impl+0x84 (inlined)\n\t1110 _start (/opt/lib.so)\n")
    assert stacks(read(text)) == {("cycles", "app;_start;start_impl;spin;mix"): 5}
    assert stacks(read(text, "--no-inline")) == {("cycles", "app;_start;start_impl;spin"): 5}
    assert [path[-3:] for _, path in stacks(read(text, "--by", "module"))] == ["app"]


@pytest.mark.parametrize("module", ["[kernel.kallsyms]", "/boot/vmlinux-5.4", "/lib/modules/a.ko.xz", "bpf_prog_1_f"])
def test_kernel_frames_fold_into_their_caller(module):
    assert stacks(read(sample(f"work ({module})", "main"), "--fold-kernel")) == {("cycles", "app;main"): 1000}


def test_folded_suffixes_mark_kernel_frames():
    assert stacks(read("a;read;vfs_read_[k] 2\n", "--fold-kernel")) == {("samples", "a;read"): 2}


@pytest.mark.parametrize("change", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text,
    lambda text: text.replace("\n", "\n\n"),
    lambda text: text.replace("\n", "  \n"),
    lambda text: text.rstrip("\n"),
    lambda text: "Run 3 results:\nProfile of the app\n\n" + text,
    lambda text: "me@box:~/src$ perf script -F +pid | head -n 50\n" + text + "me@box:~/src$ ",
    lambda text: "```\n$ cat out 2\n" + text + "```\n",
    lambda text: gzip.compress(text.encode()),
])
@pytest.mark.parametrize("text, expected", [(TWO, TWO_STACKS), (FOLDED, FOLDED_STACKS)], ids=["script", "folded"])
def test_text_as_people_save_it(text, expected, change):
    document = read(change(text))
    assert stacks(document) == expected
    assert document["warnings"] == read(text)["warnings"]


@pytest.mark.parametrize("title", ["Run 3", "Profile of my_app, 4 May 2025", "Checkout; build 1.2"])
def test_a_title_that_ends_in_a_number_is_pointed_out(title):
    warning, = read(f"Results\n{title}\n\napp;main 5\n")["warnings"]
    assert "line 2: counted as a stack" in warning and title in warning
    assert "line 1: it has fewer values than the other lines" in refusal(f"{title}\n{FOLDED}")
    assert stacks(read(f"# {title}\n{FOLDED}")) == FOLDED_STACKS


@pytest.mark.parametrize("text", ["Web Content 3\na;b 1\nWeb Content;main 5\n", "[unknown] 3\na;b 1\n",
                                  "do_idle 3\na;b 1\n", "scan 3\nsort 5\n", "my app;main 3\na;b 1\n",
                                  "app 3\napp;find 2 5\napp;sort 1\n"])
def test_a_first_stack_is_no_title(text):
    document = read(text)
    assert not document["warnings"] and len(stacks(document)) == text.count("\n")


@pytest.mark.parametrize("message", [
    "WARNING: 3 stack traces could not be displayed. Consider increasing --stack-storage-size.",
    "py-spy> Wrote raw flamegraph data to 'out.txt'. Samples: 499 Errors: 0",
    "[WARN] Kernel symbols are unavailable due to restrictions. Try sysctl kernel.perf_event_paranoid 1",
    "Unrecognized line: a;b at ./stackcollapse-perf.pl line 339, <> line 12.",
    "Possibly lost 12 samples", "Total samples: 570",
])
def test_a_message_among_folded_stacks_is_left_out_and_passed_on(message):
    lines = FOLDED.splitlines()
    for place in 0, 1, 3:
        document = read("\n".join(lines[:place] + [message] + lines[place:]) + "\n")
        assert stacks(document) == FOLDED_STACKS
        warning, = document["warnings"]
        assert f"line {place + 1}: left out" in warning and message[:40] in warning
    assert stacks(read(f"scan 3\nscan 4\n{message}\n")) == {("samples", "scan"): 7}


def test_no_line_that_might_be_a_stack_goes_unmentioned():
    banner = "In file included from <built-in>:2:\n#define X\n        ^\n" * 20 + "Sampling at 49 Hertz.\n^C"
    assert stacks(read(banner + FOLDED)) == FOLDED_STACKS
    document = read(FOLDED + "idle\nnote2: 3 stacks did not fit in the table\n" + "Done\n" * 9)
    assert stacks(document) == FOLDED_STACKS
    assert '"idle"' in document["warnings"][0] and "11 such lines" in document["warnings"][-1]
    assert stacks(read("a;b 1\nERROR: x;b 2\n")) == {("samples", "a;b"): 1, ("samples", "ERROR: x;b"): 2}
    assert "line 2: counted as a stack" in read("a;b 1\nProcess exited with 3\n")["warnings"][0]
    assert "line 1: left out" in read("Web Content;main\na;b 1\n")["warnings"][0]
    assert "line 4: it has fewer values" in refusal(FOLDED + "Process exited with 3\n")
    for damaged in "idle -4", "idle 1,234", "idle 12ms", "app;maWARNING: 3 stacks were lost.":
        assert "line 2" in refusal(f"a;b 1\n{damaged}\na;c 2\n")


def test_a_cut_never_invents_a_name_and_a_broken_line_is_reported():
    whole = TWO.encode()
    for size in range(len(sample("scan", "main")), len(whole), 5):
        document = read(whole[:size])
        assert stacks(document)["cycles", "app;main;scan"] == 1000
        names = {name for row in document["rows"] for name in row["frames"]}
        assert names <= {"app", "main", "scan", "probe", "[truncated]"}
        assert set(totals(document)) <= {"cycles", "cache-misses"}
        if not re.search(rb"(\n|\)|misses: ?)$", whole[:size]):
            assert any("cut short" in warning for warning in document["warnings"]), whole[:size]


@pytest.mark.parametrize("data", [(FOLDED + "app;ma").encode(), (FOLDED + "app;main 5").encode()])
def test_cut_folded_stacks(data):
    document = read(data)
    assert stacks(document) == FOLDED_STACKS
    assert "cut short at line 4" in document["warnings"][0]


def test_cut_compressed_text():
    document = read(gzip.compress(TWO.encode())[:-8])
    assert stacks(document) == TWO_STACKS
    assert "cut short" in document["warnings"][0]


def test_text_that_starts_inside_a_sample():
    document = read(TWO[TWO.index("\t"):])
    assert stacks(document) == {("cache-misses", "app;main;probe"): 7}
    assert "starts inside a sample" in document["warnings"][0]


@pytest.mark.parametrize("text, message", [
    (TWO + "what is this\n" + TWO, 'line 9: neither the start of a sample nor a frame'),
    (TWO * 5000 + "oops\n" + TWO * 5000 + "again\n", 'line 40001: neither'),
    ("a;b 1\na;c\na;d 2\n", "line 2: a folded stack should end in a space and a number"),
    ("a;b 1\na;c -4\n", "line 2: a value cannot be negative"),
    ("a;b 1,234\n", "line 1: a comma in a value is ambiguous"),
    ("a;b 1\na;c 99999999999999999999\n", "line 2: a value needs more than 64 bits"),
    ("a;b 1\n" + "f;" * 70000 + "g 1\n", "line 2: a stack has over 65536 frames"),
    (TWO + sample(*["f"] * 70000), "a stack has over 65536 frames"),
    ("a;b 1\na;" + "f" * (17 << 20) + " 1\n", "the line at byte 6 is longer than 16 MiB"),
    (TWO + sample("f" * (17 << 20)), "line 10: longer than 16 MiB"),
    ("Dear reader,\nthis is no profile.\nPage 1\n", "not a format that can be read"),
    (FOLDED.replace("\n", "\r"), "line 1: lines end in a carriage return alone"),
], ids=range(12))
def test_bad_input_names_the_place_and_the_cause(text, message):
    error = refusal(text)
    assert "standard input" in error and message in error


def test_missing_periods_losses_and_throttling_are_reported():
    text = (sample("f", head="app 1 1.000000: cpu-clock:") + "app 1 1.100000: PERF_RECORD_LOST lost 39\n"
            "app 1 1.200000: PERF_RECORD_LOST lost 3\napp 1 1.300000: PERF_RECORD_THROTTLE\n"
            "PERF_RECORD_FINISHED_ROUND\n")
    document = read(text)
    warnings = " ".join(document["warnings"])
    assert "-F +period" in warnings and "42 samples were lost" in warnings and "throttled" in warnings
    assert document["events"][0]["unit"] == "count"


def test_filters():
    text = (sample("a", head="one 10/11 [000] 1.000000: 1 cycles:")
            + sample("b", head="two 10/12 [001] 2.000000: 2 cycles:")
            + sample("c", head="two 20/20 [001] 3.000000: 4 cycles:"))
    for option, value, total in [("--pid", 10, 3), ("--tid", "12,20", 6), ("--cpu", 0, 1), ("--comms", "two", 6),
                                 ("--time", "1.5,2.5", 2)]:
        assert totals(read(text, option, value))["cycles"][1] == total
    assert "no CPU numbers" in refusal(TWO, "--cpu", 0)
    assert "no thread ids" in refusal(FOLDED, "--tid", 1)


def test_folded_values_and_columns(tmp_path):
    assert stacks(read("a 0.1\na 0.2\nb 1e+06\n 3\n")) == {("samples", "a"): 0.3, ("samples", "b"): 1e6,
                                                           ("samples", "[unknown]"): 3}
    assert totals(read(f"a {2**64 - 1}\n")) == {"samples": (1, 2**64 - 1)}
    (tmp_path / "one").write_text("app;main;scan 5\n")
    assert list(totals(read(FOLDED, tmp_path / "one", "--columns", "x,y,z"))) == ["x", "y", "z"]
    assert "2 value columns, but --columns has 1 name" in refusal(FOLDED, "--columns", "x")


def test_samples_can_be_walked():
    first, second = map(json.loads, run("script", "-", "--format", "jsonl", input=TWO).stdout.splitlines())
    assert (first["event"], first["tid"], first["time"]) == ("cycles", 4100, 50000100000)
    assert second["callchain"] == ["0x" + address for address in re.findall(r"\t +(\w+)", TWO)[2:]]


def test_shared_frames_and_threads_give_what_plain_counting_does(tmp_path):
    generator, stack, expected, parts = random.Random(1), [], Counter(), []
    for number in range(6000):
        del stack[generator.randint(len(stack) // 2, len(stack)):]
        stack += generator.choices(["f", "ff", "g", "inl"], k=generator.randint(0, 4))
        thread, period = generator.choice(["a", "b"]), generator.randint(1, 99)
        lines = [f"{name}+0x1 ({'inlined' if name == 'inl' else '/opt/app'})" for name in reversed(stack)]
        text = sample(*lines, head=f"{thread} 1 {1 + number / 1000:.6f}: {period} cycles:")
        text = re.sub(r"\t +\w+", lambda _: f"\t{generator.choice([17, 17, 17, 4113]):16x}", text)
        parts.append(generator.choice([text] * 8 + [text[:-1], text.replace(")\n", ")\n\n", 1)]))
        expected["cycles", ";".join([thread, *stack])] += period
    (tmp_path / "text").write_text("".join(parts))
    one, four = (report(tmp_path / "text", "--jobs", jobs) for jobs in (1, 4))
    assert stacks(one) == expected and one == four


def turns(seed, count):
    """Threads that take turns, each with a stack that drifts. Returns the text of each sample, and the true sums."""
    generator, running, expected, parts = random.Random(seed), {1: [], 2: [], 62: []}, Counter(), []
    for number in range(count):
        tid, stack = generator.choice(list(running.items()))
        del stack[generator.randint(len(stack) * 3 // 4, len(stack)):]
        stack += generator.choices(["f", "g", "h"], k=generator.randint(1, 4))
        period = generator.randint(1, 99)
        parts.append(sample(*(f"{name}+0x1 (/opt/app)" for name in reversed(stack)),
                            head=f"app {tid} {1 + number / 1000:.6f}: {period} cycles:"))
        expected["cycles", ";".join(["app", *stack])] += period
    return parts, expected


@pytest.mark.parametrize("seed", range(2))
def test_splitting_a_text_or_its_folded_stacks_changes_nothing(seed, tmp_path):
    parts, expected = turns(seed, 3000)
    cuts = [0, *sorted(random.Random(seed).sample(range(1, len(parts)), 3)), len(parts)]
    pieces = [tmp_path / f"piece{start}" for start in cuts[:-1]]
    for piece, start, end in zip(pieces, cuts, cuts[1:]):
        piece.write_text("".join(parts[start:end]))
        run("report", piece, "-o", piece.with_suffix(".folded"))
    (tmp_path / "whole").write_text("".join(parts))
    assert stacks(report(tmp_path / "whole", "--jobs", 3)) == expected
    assert stacks(report("-", "--jobs", 3, input="".join(parts))) == expected
    assert stacks(report(*pieces)) == expected
    joined = "".join(piece.with_suffix(".folded").read_text() for piece in pieces)
    assert stacks(report("-", "--columns", "cycles", input=joined)) == expected


def test_a_long_gap_inside_a_chain_is_no_place_to_cut(tmp_path):
    text = sample("f+0x1 (/opt/app)", "g+0x1 (/opt/app)").replace(")\n", ")\n" + "\n" * 40000, 1)
    (tmp_path / "text").write_text(text * 60)
    for jobs in (1, 3):
        assert stacks(report(tmp_path / "text", "--jobs", jobs)) == {("cycles", "app;g;f"): 60000}


def test_the_first_bad_line_is_named_whichever_thread_meets_it(tmp_path):
    parts, _ = turns(1, 9000)
    parts[6000] = parts[8000] = "what is this\n"
    (tmp_path / "text").write_text("".join(parts))
    line = "".join(parts[:6000]).count("\n") + 1
    for jobs in (1, 5):
        assert f"text: line {line}: " in run("report", tmp_path / "text", "--jobs", jobs, status=2).stderr


@pytest.fixture(scope="module", params=["-g", "-d"])
def recording(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "perf.data"
    subprocess.run(["perf", "record", "-q", "-N", request.param, "--sample-cpu", "-F", "999", "-e", "cpu-clock:u", "-o",
                    path, compiled("truth.c"), "-r", "3"], check=True, stdout=subprocess.DEVNULL)
    return path


@needs_perf
@pytest.mark.parametrize("fields", ["+pid", "+misc", "+srcline", "+insn,+insnlen", "-cpu,-time", "-dso", "-event",
                                    "comm,period,ip,sym", "period,event,ip,sym,dso", "tid,period,ip,sym",
                                    "comm,tid,period,event,ip,sym"])
def test_field_choices_of_real_perf(recording, fields):
    def by_function(document):
        return {name: value for (_, name), value in stacks(document).items() if name in ("computer", "shared")}

    text = subprocess.run(["perf", "script", "-i", recording, "--header", "--no-inline", "-F", fields], check=True,
                          capture_output=True).stdout
    ours, binary = read(text, "--by", "function"), report(recording, "--by", "function", "--no-inline")
    assert list(totals(ours).values()) == list(totals(binary).values())
    assert by_function(ours) == by_function(binary) != {}


@pytest.mark.parametrize("text, line, cause", [
    ("a;b 1000 3\na;c 2000 5\na;d 7\n", 3, "fewer values"), ("a;d 7\na;b 1000 3\n\na;c 2000 5\n", 1, "fewer values"),
    ("a;b 1000 3\na;d 12x 7\na;c 2000 5\n", 2, "fewer values"), ("a;b 1 2 3\na;c 4 5\na;d 6 7 8\n", 2, "fewer values"),
    ("a;b 1000 3\na;c -2000 5\n", 2, "negative"), ("a;b -1000 3\na;c -2000 5\n", 1, "negative"),
    ("a;b 1000 3\na;b 2000 5\na;c 1 2\na;d 7\n", 4, "fewer values"), ("a;b 100 3\na;c 2,000 5\n", 2, "comma")])
def test_a_line_that_would_turn_a_column_into_names_is_named(text, line, cause):
    assert re.search(rf"line {line}: .*{cause}", refusal(text))


def test_names_that_end_in_numbers_can_still_be_read():
    text = "a;tier 1 30\na;stage 2 50\na;d 7\n"
    assert stacks(read(text, "--columns", "n")) == {("n", "a;tier 1"): 30, ("n", "a;stage 2"): 50, ("n", "a;d"): 7}
    assert "line 3" in read(text.replace("stage", "tier"))["warnings"][0]
    assert not read("a;gzip -9 30\na;b 1\na;c 7\n")["warnings"]


@pytest.mark.parametrize("text", ["main;scan 30\nmain;sort 7\n", sample("scan", "main")])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_gets_a_command_that_converts_it(text, encoding):
    message = refusal(text.encode(encoding)).decode()
    assert encoding[:6].upper() in message
    converted = subprocess.run(re.search("'(iconv .*)'", message)[1].split(), input=text.encode(encoding),
                               capture_output=True, check=True).stdout
    assert stacks(read(converted)) == stacks(read(text))


def test_merging_threads_that_are_not_known_says_so():
    assert "--merge-threads cannot tell" in read("one;f 1\ntwo;f 2\n", "--merge-threads")["warnings"][0]
    assert not [text for text in read(sample("f", "main"), "--merge-threads")["warnings"] if "merge" in text]
