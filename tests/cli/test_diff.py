"""`diff` and `compare`. The rates of wrong verdicts are simulated in tests/unit/test_comparison.c."""

import csv
import io
import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from harness import SHARED, STACKMETER, compiled, needs_shared, rows, run
from pictures import write_speedup

PROFILES = SHARED / "selfprofile" / "profiles"
EXPECTED = SHARED / "selfprofile" / "expected"
JITTER = [0, 7, -4, 9, -12]  # adds up to 0


def diff(*arguments, **options):
    return json.loads(run("diff", "--format", "json", *arguments, **options).stdout)


def write(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def sides(folder, base, new):
    """Five noisy runs a side, from stacks with their mean values."""
    def runs(side, stacks):
        return [write(folder, f"{side}{number}", "".join(
            f"{stack} {' '.join(str(value + JITTER[(number + i + j) % 5]) for j, value in enumerate(values))}\n"
            for i, (stack, values) in enumerate(stacks.items()))) for number in range(5)]
    return ["--base", *runs("base", base), "--new", *runs("new", new)]


def script(event="cycles", period=1000, thread="app", comments="", frames=("main",)):
    period = f"{period:10}" if period else ""
    return f"{comments}{thread} 1 1.000000: {period} {event}:\n" + "".join(f"\t10 {f} (/app)\n" for f in frames)


@pytest.fixture
def regression(tmp_path):
    """scan takes 50% more cycles for the same instructions; old_way became new_way."""
    return [*sides(tmp_path, {"main;scan": (2000, 4000), "main;sort": (5000, 5000), "main;old_way": (300, 300)},
                   {"main;scan": (3000, 4000), "main;sort": (5000, 5000), "main;new_way": (300, 300)}),
            "--columns", "cycles,instructions"]


def test_a_regression_is_measured_and_placed(regression):
    document = diff(*regression)
    assert document["rows"][0]["frames"] == ["main", "scan"]
    by_path = rows(document)
    scan = by_path["main;scan"]["self"]
    assert [scan["cycles"][key] for key in ("base", "new", "change", "relative", "verdict")] == [
        2000, 3000, 1000, 0.5, "higher"]
    margin = 2.306 * (2 * sum(x * x for x in JITTER) / 4 / 5) ** 0.5
    assert (scan["cycles"]["low"], scan["cycles"]["high"]) == pytest.approx((1000 - margin, 1000 + margin), abs=0.01)
    assert (scan["ipc"]["base"], scan["ipc"]["new"], scan["ipc"]["verdict"]) == (2, pytest.approx(4 / 3), "lower")
    assert scan["instructions"]["verdict"] == by_path["main;sort"]["self"]["cycles"]["verdict"] == "unclear"
    assert by_path["main"]["total"]["cycles"]["verdict"] == "higher"
    assert sum(row["self"]["cycles"]["change"] for row in document["rows"]) == document["events"][0]["change"] == 1000


def test_new_and_vanished_paths(regression):
    by_path = rows(diff(*regression))
    for path, presence, verdict in [("main;new_way", "new", "higher"), ("main;old_way", "vanished", "lower")]:
        change = by_path[path]["self"]["cycles"]
        assert (by_path[path]["presence"], change["verdict"], change["relative"]) == (presence, verdict, None)


def test_a_long_name_leaves_room_for_its_callers(tmp_path):
    stack = "main;load_settings;__memmove_avx512_unaligned_erms"
    lines = run("diff", *sides(tmp_path, {stack: (2000,)}, {stack: (3000,)})).stdout.splitlines()
    assert "← load_settings ← main" in map(str.strip, lines) and max(map(len, lines)) <= 100


@pytest.mark.parametrize("form", ["table", "markdown", "svg"])
def test_no_interval_loses_more_than_everything(tmp_path, form):
    runs = [write(tmp_path, f"run{value}", f"main {value}\n") for value in (100, 900, 50, 700)]
    assert "-100% to +∞" in run("diff", "--base", *runs[:2], "--new", *runs[2:], "--format", form).stdout


@pytest.mark.parametrize("form", ["table", "svg"])
def test_a_relative_interval_allows_for_the_noise_of_the_base(tmp_path, form):
    """The base is 10000 ± 4.303 * 2000 / √3, so a steady 2000 is 13.4% to 39.7% of it."""
    arguments = write_speedup(tmp_path)
    assert "-86.6% to -60.3%" in run("diff", *arguments, "--format", form).stdout
    assert diff(*arguments)["events"][0]["low"] == pytest.approx(-8000 - 4968, abs=1)


def test_a_difference_can_lose_more_than_everything(tmp_path):
    arguments = sides(tmp_path, {"main": (1010, 1000)}, {"main": (1002, 1000)})
    assert re.search(r"gap .* -80.0% +-\d{3}% to", run("diff", *arguments, "-m", "gap=col1 - col2").stdout)


def test_the_table_leads_with_the_cause_and_fits(regression):
    lines = run("diff", *regression).stdout.splitlines()
    first = lines[lines.index("Where cycles changed (self)") + 2]
    assert "+50.0%" in first and "higher" in first and "scan ← main" in first
    assert max(map(len, lines)) <= 100


@pytest.mark.parametrize("form", ["table", "markdown"])
def test_a_repeated_frame_is_named_once(tmp_path, form):
    stack = "app;" + "[app];" * 30 + "scan"
    arguments = sides(tmp_path, {stack: (2000,)}, {stack: (3000,)})
    assert "scan ← [app] ×30 ← app" in run("diff", *arguments, "--format", form).stdout


def test_csv(regression):
    lines = {(line["frames"], line["scope"], line["name"]): line
             for line in csv.DictReader(io.StringIO(run("diff", *regression, "--format", "csv").stdout))}
    assert float(lines["main;scan", "self", "cycles"]["relative"]) == 0.5
    assert float(lines["", "total", "cycles"]["new"]) == 8300


# The change in cycles is 1000, give or take 15; that in instructions and in sort is 0, give or take some.
@pytest.mark.parametrize("limit, outcome", [
    ("cycles>+5%", "failed"), ("cycles > 20 %", "passed"), ("cycles<-5%", "passed"), ("IPC<-5%", "failed"),
    ("ipc<-15%", "passed"), ("instructions>+0%", "inconclusive"), ("instructions<-0.01%", "inconclusive"),
    ("instructions>+1%", "passed"), ("cycles>+40% in scan", "failed"), ("cycles>+60% in scan", "passed"),
    ("cycles>+0% in sort", "inconclusive"), ("cycles>+900% in new_way", "failed"), ("cycles>+1% in old_way", "passed"),
    ("cycles>999", "failed"), ("cycles>1001", "inconclusive"), ("cycles>1050", "passed")])
def test_gates(regression, limit, outcome):
    result = run("diff", *regression, "--fail-on", limit, "--format", "json", status=int(outcome == "failed"))
    gate, = json.loads(result.stdout)["gates"]
    assert (gate["outcome"], gate["failed"]) == (outcome, outcome == "failed")
    assert bool(gate["reason"]) == bool(gate["remedy"]) == (outcome == "inconclusive")
    assert (limit in result.stderr) == (outcome != "passed")
    table = run("diff", *regression, "--fail-on", limit, "--fail-on-inconclusive", status=int(outcome != "passed"))
    assert f"{outcome} {limit}:".lower() in table.stdout.lower()


@pytest.mark.parametrize("option", [*(f"--fail-on={limit}" for limit in (
    "cylces>+5%", "cycles>+5% in scna", "cycles", "cycles<5%", "cycles>+5%%")), "--fail-on-inconclusive"])
def test_a_senseless_gate_is_refused(regression, option):
    assert option.split("=")[-1] in run("diff", *regression, option, status=2).stderr


@pytest.mark.parametrize("base, new, reason, remedy", [
    (["9 0", "8 0"], ["9 1", "8 1"], "a side has no value", "divisor"),
    (["1000 1"], ["9000 1"], "noise between runs is unknown", "two runs a side"),
    (["900 1", "1000 1", "1100 1"], ["1000 1", "1100 1", "1200 1"], "reaches past the limit", "more runs")])
def test_a_gate_that_cannot_judge_says_why_in_every_format(tmp_path, base, new, reason, remedy):
    files = [write(tmp_path, str(number), f"main {values}\n") for number, values in enumerate(base + new)]
    command = ["diff", "--base", *files[:len(base)], "--new", *files[len(base):], "--columns", "a,b", "-m", "r=a / b",
               "--fail-on", "r>+5%", "--format"]
    for format in "table", "markdown":
        text = " ".join(run(*command, format).stdout.split())
        assert "Inconclusive r" in text and text.count(reason) == 1 and remedy in text and "Passed" not in text
    lines = list(csv.DictReader(io.StringIO(run(*command, "csv").stdout), restval="missing"))
    assert {line["remedy"] for line in lines[:-1]} == {""}
    assert (lines[-1]["scope"], lines[-1]["name"]) == ("gate", "r>+5%")
    for gate in lines[-1], json.loads(run(*command, "json").stdout)["gates"][0]:
        assert gate["outcome"] == "inconclusive" and reason in gate["reason"] and remedy in gate["remedy"]
    picture = run(*command, "svg").stdout
    assert "+5%: inconclusive" in picture and reason in picture
    assert reason in run(*command, "html", "--fail-on-inconclusive", status=1).stderr


def test_a_limit_in_percent_is_judged_by_the_interval_that_is_shown(tmp_path):
    """A noisy base stretches that interval upwards, beyond the change's own divided by the base."""
    files = [write(tmp_path, str(number), f"main {value}\n")
             for number, value in enumerate([8000, 10000, 12000, 10000, 10000, 10000])]
    output = run("diff", "--base", *files[:3], "--new", *files[3:], "--fail-on", "samples>+70%").stdout
    assert "to +98.7%" in output and "Inconclusive" in output  # 1 / (1 - 4.303 * 0.2 / sqrt(3))


def test_noise_past_the_threshold_does_not_fail_and_says_what_would_settle_it(tmp_path):
    files = [write(tmp_path, str(number), f"main {value}\n")
             for number, value in enumerate([900, 1000, 1100, 1000, 1100, 1200])]
    output = run("diff", "--base", *files[:3], "--new", *files[3:], "--fail-on", "samples>+5%").stdout
    assert "No clear change" in output and "about 25 runs a side" in output


def test_one_run_a_side_gives_no_verdict(tmp_path):
    document = diff(write(tmp_path, "a", "main 1000\n"), write(tmp_path, "b", "main 9000\n"), "--fail-on", "samples>1%")
    change = document["rows"][0]["self"]["samples"]
    assert (change["change"], change["low"], change["verdict"]) == (8000, None, "unclear")
    assert "run-to-run noise is unknown" in document["warnings"][0] and "inconclusive" in document["warnings"][1]


def test_one_run_against_several_may_be_an_outlier(regression):
    document = diff(*regression[:8], *regression[-2:])
    assert rows(document)["main;scan"]["self"]["cycles"]["verdict"] == "unclear"
    assert "noise is unknown" in document["warnings"][0]


@pytest.mark.parametrize("base, new, path", [
    ("a;f.isra.0;g.constprop.12.isra.1", "a;f;g.lto_priv.0", "a;f;g"),
    ("a;f;f.part.0;g.cold", "a;f;g.llvm.8312", "a;f;g"),
    ("a;f(int) [clone .isra.0] [clone .cold]", "a;f(int)", "a;f(int)"),
    ("a;x::y::h0123456789abcdef", "a;x::y::hfedcba9876543210", "a;x::y"),
    ("a;_ZN1x1y17h0123456789abcdefE", "a;_ZN1x1y17hfedcba9876543210E", "a;_ZN1x1yE"),
    ("a;core[1a2b3c4d5e6f7a8b]::mem", "a;core[ffffffff00000000]::mem", "a;core::mem"),
    ("a;JS:~f x.js:1", "a;JS:*f x.js:1", "a;JS:f x.js:1"),
    ("worker-3;f", "worker-12;f", "worker-*;f"),
    ("a;sha1.partition;x.coldness;f.1", "a;sha1.partition;x.coldness;f.1", "a;sha1.partition;x.coldness;f.1"),
])
def test_paths_match_across_rebuilds(tmp_path, base, new, path):
    by_path = rows(diff(write(tmp_path, "a", f"{base} 5\n"), write(tmp_path, "b", f"{new} 7\n")))
    assert by_path[path]["self"]["samples"]["change"] == 2


def test_functions_that_differ_in_a_number_stay_apart(tmp_path):
    assert set(rows(diff(write(tmp_path, "a", "step1 5\n"), write(tmp_path, "b", "step2 7\n")))) == {"step1", "step2"}


@pytest.mark.parametrize("base, new, name", [("pool7", "pool8", "pool*"), ("old", "new", "old → new"),
                                             ("python3", "python3", "python3")])
def test_threads_match(tmp_path, base, new, name):
    files = write(tmp_path, "a", script(thread=base)), write(tmp_path, "b", script(thread=new))
    assert set(rows(diff(*files))) == {name, name + ";main"}
    assert set(rows(diff(*files, "--by", "thread"))) == {name}


@pytest.mark.parametrize("new", [script("cpu-clock"), script(period=None), "main 5\n"])
def test_different_units_are_refused(tmp_path, new):
    assert "unit" in run("diff", write(tmp_path, "a", script()), write(tmp_path, "b", new), status=2).stderr


def attr(rate):
    return f"# event : name = cycles, , size = 112, {{ sample_period, sample_freq }} = {rate}, freq = 1\n"


@pytest.mark.parametrize("base, new, warning", [
    (script(comments="# cpudesc : One\n"), script(comments="# cpudesc : Other\n"), "different CPUs (One, and Other)"),
    (script(), script("cycles:u"), "settings differ"),
    (script(comments=attr(99)), script(comments=attr(4000)), "same settings"),
    (script(), script() + script("instructions"), "instructions is left out"),
], ids=["cpu", "modifier", "rate", "event"])
def test_other_machines_and_settings_get_a_warning(tmp_path, base, new, warning):
    document = diff(write(tmp_path, "a", base), write(tmp_path, "b", new))
    assert warning in " ".join(document["warnings"])
    assert [event["name"] for event in document["events"]] == ["cycles"]


def test_names_stay_text_in_markdown(tmp_path):
    arguments = sides(tmp_path, {"a|b`<img src=x>\x1b": (1000,)}, {"a|b`<img src=x>\x1b": (2000,)})
    run("diff", *arguments, "-o", tmp_path / "comment.md")
    assert "| **higher** | `` a\\|b`<img src=x>\\x1b `` |\n" in (tmp_path / "comment.md").read_text()


def test_bad_usage_loses_nothing(tmp_path):
    file = write(tmp_path, "a", "main 5\n")
    for arguments in ([file], [file, file, file], ["--base", file], [file, file, "-o", file], ["-", "-"],
                      [file, write(tmp_path, "empty", "")], [file, file, "--format", "folded"]):
        run("diff", *arguments, status=2)
    assert file.read_text() == "main 5\n"


def selfprofile(name):
    return PROFILES / f"{name}.mm_profdata.zst"


def table(name):
    with open(EXPECTED / name) as file:
        return {line.pop("label"): {key: int(value) for key, value in line.items()}
                for line in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)}


def query_changes(document):
    counter = document["events"][0]["name"]
    return {label: {"self": row["self"][counter]["change"],
                    **{key: cell["change"] for key, cell in row["extra"].items()}}
            for label, row in rows(document).items() if "extra" in row}


@needs_shared
@pytest.mark.parametrize("base, new", [("v8-incr-unchanged", "v8-incr-edited"), ("v9-count-before", "v9-count-after"),
                                       ("v9-incr-full", "v9-incr-edited"), ("v9-incr-unchanged", "v9-incr-edited")])
def test_self_profiles_match_summarize(base, new):
    document = diff(selfprofile(base), selfprofile(new))
    assert query_changes(document) == table(f"diff.{base}.{new}.tsv")
    assert {artifact["name"]: {"bytes": artifact["change"]} for artifact in document["artifacts"]} == table(
        f"diff.{base}.{new}.artifacts.tsv")


@needs_shared
def test_exact_counts_are_compared_exactly():
    files = selfprofile("v9-count-before"), selfprofile("v9-count-after")
    document = diff(*files, "--fail-on", "instructions>+0.5% in spin_changed", status=1)
    changed = {label: row["self"]["instructions:u"]["change"] for label, row in rows(document).items()
               if row["self"]["instructions:u"]["verdict"] != "unclear"}
    assert changed == {"spin_changed": 100, "only_after": 636, "only_before": -636}
    assert document["warnings"] == []
    run("diff", *files, "--fail-on", "instructions>100 in spin_changed", "--fail-on-inconclusive")


@needs_shared
@pytest.mark.parametrize("new", [[2], [2, 3]])
def test_unequal_times_of_one_command_are_no_change(new):
    output = run("diff", "--format", "json", "--base", selfprofile("v9-check-run1"), "--new",
                 *(selfprofile(f"v9-check-run{number}") for number in new)).stdout
    assert '"higher"' not in output and '"lower"' not in output


@needs_shared
def test_directories_are_paired_by_crate(tmp_path):
    for name, source in {"a/calc-0000011": "v9-incr-full", "b/calc-0000097": "v9-incr-edited",
                         "a/hello-0000012": "v9-hello", "b/hello-0000005": "v9-hello",
                         "b/added-0000001": "v9-hello"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(selfprofile(source), tmp_path / f"{name}.mm_profdata.zst")
    document = diff(tmp_path / "a", tmp_path / "b")
    crates = {crate["name"]: crate for crate in document["crates"]}
    assert query_changes(crates["calc"]) == table("diff.v9-incr-full.v9-incr-edited.tsv")
    assert crates["hello"]["events"][0]["change"] == crates["added"]["events"][0]["base"] == 0
    assert sum(crate["events"][0]["change"] for crate in crates.values()) == document["events"][0]["change"]
    assert "no profile of added" in " ".join(document["warnings"])
    assert "By crate" in run("diff", tmp_path / "a", tmp_path / "b").stdout


def test_compare_finds_more_faults_and_keeps_the_recordings(tmp_path):
    truth = f"{compiled('truth.c')} -r 2 -p 1000 -s 0"
    document = json.loads(run("compare", "--runs", 3, "-e", "page-faults", "-c", 7, "--by", "function",
                              "--format", "json", "--keep", tmp_path, "--fail-on", "page-faults>+10% in faulter",
                              truth, truth + " -x 20", status=1).stdout)
    faults = document["rows"][0]["self"]["page-faults"]
    assert document["rows"][0]["frames"] == ["faulter"] and faults["verdict"] == "higher"
    assert (faults["base"], faults["new"]) == pytest.approx((6000, 7200), rel=0.02)
    again = diff("--by", "function", "--base", *sorted(tmp_path.glob("base-*")),
                 "--new", *sorted(tmp_path.glob("new-*")))
    assert again["base"]["runs"] == 3 and again["rows"][0] == document["rows"][0]


def test_compare_can_fail_on_what_one_run_cannot_show():
    result = run("compare", "--runs", 1, "-e", "page-faults", "-c", 1, "--fail-on", "page-faults>+50%",
                 "--fail-on-inconclusive", "true", "true", status=1)
    assert "Inconclusive" in result.stdout


def test_compare_warms_up_takes_turns_and_cleans_up(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    run("compare", "--runs", 2, "-e", "page-faults", "echo a >> log", "echo b >> log", cwd=tmp_path)
    assert (tmp_path / "log").read_text().split() == list("ababab")
    assert not list((tmp_path / "tmp").iterdir())


def test_compare_names_the_command_in_its_warnings(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    result = run("compare", "--runs", 2, "-e", "page-faults", "-c", 1, "--call-graph", "none", "true", "true x")
    assert all(f"run 1 of '{command}': No call paths" in result.stderr for command in ("true", "true x"))
    assert str(tmp_path) not in result.stderr


def test_a_warning_names_its_file_once(tmp_path):
    file = write(tmp_path, "cut", "a;b 1\na;c")
    assert diff(file, file)["warnings"][0].startswith(f"{file}: the text is cut short")


def test_compare_cleans_up_when_its_reader_has_gone(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([STACKMETER, "compare", "--runs", "2", "-e", "page-faults", "true", "true"], stdout=writer)
    os.close(writer)
    assert result.returncode == -signal.SIGPIPE and not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments, message", [
    (["true", "exit 3"], "'exit 3' failed in the warm-up with exit status 3"),
    (["--warmup", 0, "kill -9 $$", "true"], "failed in run 1: it was killed by signal 9"),
    (["true", "/no/such/program"], "/no/such/program"),
    (["--runs", 2000, "--fail-on", "page-fualts>+1%", "true", "true"], "did you mean page-faults"),
    (["true"], "give two commands"),
    (["--runs", 0, "true", "true"], "--runs"),
])
def test_compare_stops_early_with_a_clear_message(arguments, message):
    result = run("compare", "-e", "page-faults", *arguments, status=2)
    assert message in result.stderr and not result.stdout
