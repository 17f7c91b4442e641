"""Views, filters, intervals and formats of `report`."""

import csv
import io
import math
import os
import pty
import random
import subprocess

import pytest
from harness import STACKMETER, report, rows, run
from perf_data import BRANCH_STACK, EXCLUDE_KERNEL, READ, USUAL, Recording

STACKS = """app;main;parse;read 10 5
app;main;parse;parse;alloc 20 60
app;main;solve;alloc 30 15
app;main;solve 400 100
worker;loop;alloc 5 5
"""


def stacks(*options, text=STACKS):
    return report("-", "--columns", "cycles,instructions", *options, input=text)


def cycles(document, scope="self"):
    return {name: value for name, row in rows(document).items() if (value := row[scope]["events"]["cycles"])}


@pytest.fixture
def threads(tmp_path):
    recording = Recording("cycles")
    recording.name("app")
    recording.fork(7, 7, 0, tid=8)
    recording.fork(7, 7, 0, tid=9)
    recording.name("io", tid=9)
    recording.map("[kernel.kallsyms]_text", 2**63, 2**40, pid=-1)
    recording.sample("main;scan", period=1, time=10**9, cpu=0)
    recording.sample("main;scan", period=10, time=2 * 10**9, tid=8, cpu=1)
    recording.sample("main;read", period=100, time=3 * 10**9, tid=9, cpu=1, kernel=[2**63 + 5])
    return recording.save(tmp_path / "perf.data")


def test_a_ratio_is_a_quotient_of_sums_and_recursion_counts_once():
    functions = rows(stacks("--by", "function"))
    assert functions["alloc"]["self"]["metrics"]["ipc"] == {"value": 80 / 55, "low": None, "high": None, "trust": None}
    assert functions["parse"]["total"]["events"] == {"cycles": 30, "instructions": 65}
    assert functions["parse"]["self"]["metrics"]["ipc"]["value"] is None


def test_focus_ignore_and_callers():
    focused = stacks("--focus", "alloc", "--ignore", "^pars")
    assert cycles(focused) == {"app;main;solve;alloc": 30, "worker;loop;alloc": 5}
    callers = cycles(stacks("--callers", "parse"), "total")
    assert callers == {"parse": 30, "parse;main": 30, "parse;main;app": 30}
    assert cycles(stacks("--bottom-up"), "total")["alloc;solve"] == 30
    assert "did you mean solve" in run("report", "-", "--callers", "solvee", input=STACKS, status=2).stderr
    assert "regular expression" in run("report", "-", "--focus", "a(", input=STACKS, status=2).stderr


def test_a_function_is_not_mistaken_for_the_thread_named_after_it(tmp_path):
    recording = Recording("cycles")
    recording.name("[sort]")
    recording.sample("main;sort", period=1)
    recording.sample("main;read", period=10)
    path = recording.save(tmp_path / "perf.data")
    assert cycles(report(path, "--focus", "[sort]")) == {"[sort];[main];[sort]": 1}
    assert cycles(report(path, "--ignore", "[sort]")) == {"[sort];[main];[read]": 10}
    for pattern in ("[sort]", "sor"):
        assert cycles(report(path, "--callers", pattern)) == {"[sort];[main];[sort]": 1}


def steady_run(path, *events):
    recording = Recording(*events)
    for time in range(1, 961):
        for event in range(len(events)):
            recording.sample("main", event=event, time=time << 10)
    return recording.save(path)


def test_events_from_separate_runs_are_compared_block_by_block(tmp_path):
    document = report(steady_run(tmp_path / "a", "cycles"), steady_run(tmp_path / "b", "instructions"), "-M", "ipc")
    assert [document["metrics"][0][key] for key in ("low", "value", "high")] == pytest.approx([1, 1, 1])
    assert not any("skewed" in text for text in document["warnings"])


def test_an_event_that_some_files_lack_is_warned_of(tmp_path):
    document = report(steady_run(tmp_path / "a", "cycles", "instructions"), steady_run(tmp_path / "b", "cycles"))
    assert any("cycles is in 2 of the files and instructions in 1" in text for text in document["warnings"])


def test_a_share_is_priced_in_cycles_whatever_event_comes_first():
    table = run("report", "-", "--columns", "stalls,ops,cycles", "-m", "bound=stalls / (stalls + ops)", "--by", "path",
                input="main;slow 90 10 1000\nmain;fast 10 90 1000\n").stdout
    gains = table.split("Most to gain")[1]
    assert "excess cycles" in " ".join(gains.split()) and "400" in gains


def test_a_wrapped_total_hangs_under_its_line(threads):
    totals = run("report", threads, "--focus", "[read]", env={**os.environ, "COLUMNS": "40"}).stdout.split("\n\n")[0]
    assert totals.splitlines()[-1].startswith("    ") and totals.endswith("profile")


def test_sorting_and_top():
    def order(*options):
        return [row["frames"][0] for row in stacks("--by", "function", "--top", 3, *options)["rows"]]

    assert order() == ["solve", "alloc", "read"]
    assert order("--sort", "ipc") == ["solve", "read", "alloc"]
    assert order("--sort=-ipc") == ["alloc", "read", "solve"]
    assert order("--children")[2] == "solve"
    assert "ipc" in run("report", "-", "--columns", "cycles,instructions", "-s", "ipx", input=STACKS, status=2).stderr


def test_threads_cpus_and_filters(threads):
    assert cycles(report(threads, "--by", "thread")) == {"app (7)": 1, "app (8)": 10, "io": 100}
    assert cycles(report(threads, "--by", "thread", "--merge-threads")) == {"app": 11, "io": 100}
    assert cycles(report(threads, "--by", "cpu")) == {"0": 1, "1": 110}
    assert cycles(report(threads, "--merge-threads", "--fold-kernel")) == {"[main];[scan]": 11, "[main];[read]": 100}
    for options, total in [(["--tid", "7,9"], 101), (["--pid", "8"], 0), (["-C", "1-3"], 110), (["--comms", "io"], 100),
                           (["--time", "1.5,2"], 10), (["--time", "2,"], 110)]:
        assert report(threads, *options)["events"][0]["total"] == total
    assert "START,STOP" in run("report", threads, "--time", "soon", status=2).stderr
    assert "CPU" in run("report", "-", "--by", "cpu", input=STACKS, status=2).stderr


@pytest.mark.parametrize("seed", range(3))
def test_every_view_conserves_the_totals(seed, tmp_path):
    chance, recording, total = random.Random(seed), Recording("cycles"), 0
    recording.map("[kernel.kallsyms]_text", 2**63, 2**40, pid=-1)
    for time in range(1, 500):
        period = chance.randrange(1000)
        total += period
        recording.sample(";".join(chance.choices("abcde", k=chance.randint(1, 6))), period=period, time=time,
                         tid=chance.randint(7, 9), cpu=chance.randrange(4), kernel=[2**63 + 1] * chance.randrange(2))
    path = recording.save(tmp_path / "perf.data")
    for options in (["--bottom-up"], ["--merge-threads"], ["--fold-kernel"],
                    *(["--by", by] for by in ("path", "function", "line", "module", "thread", "cpu"))):
        document = report(path, *options)
        assert sum(cycles(document).values()) == total and len(rows(document)) == len(document["rows"])
        assert max(cycles(document, "total").values()) <= total
    table = csv.DictReader(io.StringIO(run("report", path, "--format", "csv").stdout))
    assert sum(int(line["self cycles"]) for line in table) == total
    half = report(path, "--time", ",0.000000250")["events"][0]["total"]
    assert half + report(path, "--time", "0.000000251,")["events"][0]["total"] == total


def test_the_interval_is_the_block_estimators(tmp_path):
    """32 blocks of 2^20 ns with equal denominators, so k is 32 and t(0.975, 31) is 2.0395."""
    chance, recording, ys = random.Random(5), Recording("cycles", "instructions"), []
    for block in range(32):
        ys.append(chance.randint(500, 1500))
        recording.sample("main", period=2000, time=(64 + block << 20) + 1)
        recording.sample("main", event=1, period=ys[-1], time=(64 + block << 20) + 2)
    half = 2.0395 * math.sqrt((sum(y * y for y in ys) / sum(ys)**2 - 1 / 32) * 32 / 31)
    document = report(recording.save(tmp_path / "perf.data"), "-M", "ipc",
                      "-m", "x=instructions / (cycles + 0 * instructions)")
    for estimate in rows(document)[":7;[main]"]["self"]["metrics"].values():
        assert estimate["trust"] == "ok" and estimate["value"] == sum(ys) / 64000
        assert estimate["low"] == pytest.approx(estimate["value"] * math.exp(-half), rel=1e-4)
        assert estimate["high"] == pytest.approx(estimate["value"] * math.exp(half), rel=1e-4)


def test_rare_numerators_get_poisson_limits_and_none_is_not_zero(tmp_path):
    recording = Recording("cycles", "instructions")
    for time in range(1, 101):
        recording.sample("none", time=time)
        recording.sample("three", time=time)
    for time in (10, 50, 90):
        recording.sample("three", event=1, period=500, time=time)
    paths = rows(report(recording.save(tmp_path / "perf.data")))
    none, three = (paths[f":7;[{name}]"]["self"]["metrics"]["ipc"] for name in ("none", "three"))
    assert (none["value"], none["low"], none["trust"]) == (None, 0, "few")
    assert none["high"] == pytest.approx(3.689 * 500 / 100000, rel=1e-3)
    assert (three["low"], three["high"]) == pytest.approx((0.6187 * 0.005, 8.767 * 0.005), rel=1e-3)


@pytest.mark.parametrize("visit, trust", [(1, "smeared"), (2, "smeared"), (25, "ok")])
def test_short_visits_under_a_leader_are_smeared(visit, trust, tmp_path):
    recording = Recording("cycles", "instructions", fields=USUAL | READ)
    for step in range(1, 2001):
        recording.sample("main;" + "ab"[step // visit % 2], time=step * 1000, totals=[step * 100, step * 50])
    paths = rows(report(recording.save(tmp_path / "perf.data")))
    estimate = paths[":7;[main];[a]"]["total"]["metrics"]["ipc"]
    assert estimate["trust"] == trust and (estimate["low"] is None) == (trust == "smeared")
    assert paths[":7;[main]"]["total"]["metrics"]["ipc"]["trust"] == "ok"


def test_time_spent_unsampled_in_the_kernel_smears_the_next_path(tmp_path):
    recording, time = Recording("cpu-clock:u", "page-faults:u", fields=USUAL | READ, flags=[EXCLUDE_KERNEL]), 0
    for step in range(1000):
        time += 30000 if step % 50 == 25 else 1000
        recording.sample("ab"[step // 25 % 2], time=time, totals=[time, step])
    paths = rows(report(recording.save(tmp_path / "perf.data")))
    assert [paths[f":7;[{name}]"]["self"]["metrics"]["page_faults_per_second"]["trust"] for name in "ab"] == [
        "ok", "smeared"]


def test_the_table_ranks_by_excess_cost_and_not_by_the_worst_ratio():
    text = "main;tiny 100 1\nmain;big 5000 2500\nmain;good 4900 17499\n"
    table = run("report", "-", "--columns", "cycles,instructions", "--by", "path", input=text).stdout
    gains = table.split("typical ipc of 2.00")[1]
    assert gains.index("3750") < gains.index("big") < gains.index("tiny") and "good" not in gains


def test_the_paths_of_a_large_tree_are_those_of_the_full_view(tmp_path):
    chance, recording = random.Random(6), Recording("cycles", "instructions")
    for time in range(1, 6000):
        stack = chance.choices("abcdefgh", k=2 if time % 5 == 0 else 20)
        recording.sample(";".join(stack), event=time % 2, period=chance.randrange(1000), time=time)
    path = recording.save(tmp_path / "perf.data")
    default, full = (run("report", path, *options).stdout.split("\n\n") for options in (["--by", "path"], ["--top", 5]))
    assert default[:2] == full[:2] and "Functions by self" in default[2]


@pytest.mark.parametrize("width", [40, 60, 100])
@pytest.mark.parametrize("options", [[], ["--by", "path"], ["--tree"], ["--by", "function"], ["--callers", "leaf"]])
def test_deep_long_names_fit_the_width(width, options):
    name = "std::vector<std::map<std::string, std::pair<int, 字字字>>>::push_back"
    lines = [";".join(f"{name}{i % (2 + fork)}" for i in range(90)) + f";leaf{fork} 50 20" for fork in range(12)]
    table = run("report", "-", "--columns", "cycles,instructions", *options, input="\n".join(lines),
                env={**os.environ, "COLUMNS": str(width)}).stdout
    assert max(len(line) + line.count("字") for line in table.splitlines()) <= width
    assert ("push_back" if options else "leaf0") in table
    assert options != ["--by", "path"] or width < 100 or len(table.splitlines()) < 45


def test_names_stay_text(tmp_path):
    recording = Recording("cycles")
    recording.name(b"=1+1\x1b[2J;\xff\"")
    recording.sample("main")
    path = recording.save(tmp_path / "perf.data")
    for arguments in (["report"], ["report", "--format", "csv"], ["report", "--format", "folded"], ["script"]):
        assert "\x1b" not in run(*arguments, path).stdout
    assert list(csv.reader(io.StringIO(run("report", path, "--format", "csv").stdout)))[1][0].startswith("'=1+1")
    assert report(path)["rows"][0]["frames"][0] == "=1+1\x1b[2J;\ufffd\""


def test_colour_only_on_a_terminal(threads):
    master, slave = pty.openpty()
    subprocess.run([STACKMETER, "report", threads], stdout=slave, stderr=subprocess.DEVNULL, check=True,
                   env={**os.environ, "TERM": "xterm", "NO_COLOR": ""})
    assert b"\x1b[1m" in os.read(master, 65536)
    assert "\x1b" not in run("report", threads).stdout
    os.close(master)
    os.close(slave)


def test_outputs_follow_their_extension_and_survive_failures(threads, tmp_path):
    output = tmp_path / "out.json"
    run("report", threads, "-o", output)
    before = output.read_text()
    assert before.startswith('{"schema":1')
    run("report", threads, "-o", output, "-m", "x=1 +", status=2)
    assert output.read_text() == before and sorted(os.listdir(tmp_path)) == ["out.json", "perf.data"]
    assert "is an input" in run("report", threads, "-o", threads, "--format", "json", status=2).stderr
    assert "looks like a recording" in run("report", threads, "-o", tmp_path / "other.data", status=2).stderr
    assert "No space left" in run("report", threads, "-o", "/dev/full", status=2).stderr


def test_mistakes_in_usage_get_a_hint(tmp_path):
    assert "did you mean report" in run("reprot", status=2).stderr
    assert "did you mean format" in run("report", "--fromat", "json", status=2).stderr
    assert "absent.data: No such file" in run("report", tmp_path / "absent.data", status=2).stderr
    assert "--focus PATTERN" in run("report", "--help").stdout


def test_a_path_through_a_library_shows_the_programs_own_caller():
    text = "app;main;find_user;" + ";".join(f"std::__detail::helper{i}" for i in range(20)) + " 5\n"
    assert "… ← find_user …" in run("report", "-", "--by", "path", input=text).stdout


@pytest.mark.parametrize("stack, path", [
    ("sort;main;" + "[sort];" * 30 + "memcmp", "memcmp ← [sort] ×30 ← main ← sort"),
    ("sort;main;[sort];[sort]", "[sort] ×2 ← main ← sort"),
    ("sort;sort;a;b;a", "a ← b ← a ← sort ← sort"),
    ("app;find_user;" + "".join(f"std::helper{i};" for i in range(20)) + "std::f;" * 29 + "std::f", "… ← find_user …"),
])
def test_a_repeated_frame_is_named_once(stack, path):
    assert path in run("report", "-", "--by", "path", input=f"{stack} 5\n").stdout


@pytest.mark.parametrize("key, view", [("sym", "function"), ("comm,dso", "module"), ("cpu", "cpu")])
def test_perfs_sort_keys_point_to_views(key, view):
    assert f"use --by {view}" in run("report", "-", "--sort", key, input=STACKS, status=2).stderr


@pytest.mark.parametrize("seed", range(3))
def test_hiding_frames_equals_deleting_them_from_the_input(seed):
    chance = random.Random(seed)
    lines = [(chance.choices(["py::a", "py::b", "eval", "call", "callable"], k=chance.randint(1, 6)),
              chance.randint(1, 99)) for _ in range(200)]

    def text(keeps):
        return "".join(f"{';'.join(filter(keeps, frames)) or '[hidden]'} {value} 1\n" for frames, value in lines)

    for options, keeps in [(["--only", "py::"], lambda name: "py::" in name),
                           (["--hide", "call"], lambda name: name != "call"),
                           (["--hide", "^call", "--hide", "eval"], lambda name: "py::" in name),
                           (["--only", "py::", "--only", "eval", "--hide", "b$"], ("py::a", "eval").__contains__)]:
        for view in ([], ["--bottom-up"], ["--by", "function"]):
            assert stacks(*options, *view, text=text(bool))["rows"] == stacks(*view, text=text(keeps))["rows"]


def test_a_hidden_end_of_a_branch_keeps_its_place(tmp_path):
    recording = Recording("cycles", fields=USUAL | BRANCH_STACK, branch_type=1 << 3)
    recording.sample("f", branches=[(recording.address("f"), recording.address("g"))])
    row, = report(recording.save(tmp_path / "perf.data"), "--by", "branch", "--hide", "g")["rows"]
    assert row["frames"] == ["[f]", "[hidden]"]


def test_hiding_keeps_threads_and_other_patterns_see_hidden_frames(threads, tmp_path):
    assert cycles(report(threads, "--only", "scan")) == {"app;[scan]": 11, "io": 100}
    assert cycles(report(threads, "--hide", "app|io|scan|kernel")) == {"app;[main]": 11, "io;[main];[read]": 100}
    assert cycles(report(threads, "--only", "scan", "--by", "module")) == {"scan": 11, "[hidden]": 100}
    assert cycles(stacks("--hide", "alloc", "--focus", "alloc", "--by", "function")) == {
        "parse": 20, "solve": 30, "loop": 5}
    assert "No function is left by --hide and --only." in report(threads, "--only", "py::")["warnings"]
    run("report", threads, "--only", "scan", "-o", tmp_path / "scan.pb.gz")
    assert cycles(report(tmp_path / "scan.pb.gz")) == {"app;[scan]": 11, "io": 100}
    for name in ("table", "csv", "folded", "svg", "speedscope"):
        assert "[main]" in run("report", threads, "--tree", "--format", name).stdout
        assert "[main]" not in run("report", threads, "--tree", "--format", name, "--hide", "main").stdout
    compared = run("diff", threads, threads, "--only", "scan", "--format", "json").stdout
    assert "[scan]" in compared and "[main]" not in compared
