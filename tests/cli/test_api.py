"""C and Python give what the command gives for the same input, and record what is known to happen."""

import json
import math
import os
import re
import signal
import subprocess
import sys

import pytest

from harness import BUILD, ROOT, compiled, report, rows, run
from perf_data import Recording
from placed import code_addresses, program, recording_of
from profdata import Writer
from python_harness import python_environment, python_json, run_python, sanitizer_runtime
from recording import needs_root

KERNEL = 0xffffffff81000000


def mixed(path, cycles=1000):
    """Two processes, three threads and two CPUs, with a sample every millisecond."""
    recording = Recording("cycles", "instructions")
    for function in "main", "parse", "scan", "emit":
        recording.address(function)
    recording.fork(9, 7, time=0)
    for name, pid, tid in ("app", 7, 7), ("worker", 7, 8), ("other", 9, 9):
        recording.name(name, pid, tid)
    for step in range(600):
        pid, tid = [(7, 7), (7, 8), (9, 9)][step % 3]
        stack = ["main;parse;scan", "main;emit;scan", "main;emit", "main;parse"][step // 6 % 4]
        recording.sample(stack, event=step % 2, period=(900 if step % 2 else cycles) + step % 7,
                         time=step * 10 ** 6 + 1, pid=pid, tid=tid, cpu=step // 2 % 2)
    recording.sample("main", kernel=[KERNEL], time=10 ** 9)
    return recording.save(path)


@pytest.fixture
def sides(tmp_path):
    return [[mixed(tmp_path / f"{cycles}-{run}", cycles + run) for run in range(3)] for cycles in (1000, 2000)]


def c_output(program, *arguments, **options):
    """Runs a program that is linked to the library, sanitized or not."""
    library = BUILD / "packaging"
    linked = compiled(program, f"-I{ROOT}/include", f"-L{library}", "-lstackmeter", f"-Wl,-rpath,{library}")
    return subprocess.run([linked, *arguments], capture_output=True, text=True,
                          env=os.environ | {"LD_PRELOAD": " ".join(sanitizer_runtime())}, **options)


REPORTS = [
    ("--pid 9", {"pid": 9}, {}),
    ("--tid 7,9", {"tid": [7, 9]}, {}),
    ("--tid 8-9", {"tid": "8-9"}, {}),
    ("--cpu 1", {"cpu": 1}, {}),
    ("--comms app,worker", {"comms": "app,worker"}, {}),
    ("--time 0.100000001,0.2", {"time": (100_000_001, 200_000_000)}, {}),
    ("--time 0.3,", {"time": (300_000_000, None)}, {}),
    ("--time ,0.3", {"time": ",0.3"}, {}),
    ("--by cpu", {"cpus": True}, {"by": "cpu"}),
    ("--focus parse --ignore scan", {}, {"focus": "parse", "ignore": "scan"}),
    ("--callers scan", {}, {"callers": "scan"}),
    ("--only a --hide scan", {}, {"only": "a", "hide": "scan"}),
    ("--bottom-up --merge-threads", {}, {"bottom_up": True, "merge_threads": True}),
    ("--fold-kernel", {}, {"fold_kernel": True}),
    ("--show instructions", {}, {"show": "instructions"}),
    ("--sort ipc --children --top 4", {}, {"sort": "ipc", "sort_by_total": True, "top": 4}),
    ("--tree", {}, {"tree": True}),
    ("--tree --percent-limit 20", {}, {"tree": True, "percent_limit": 20}),
    ("--color always", {}, {"color": True}),
]


def test_every_filter_and_view_gives_the_command_s_report(tmp_path):
    data = mixed(tmp_path / "data")
    got = python_json(f"""
    results = []
    for _, reading, view in {REPORTS!r}:
        rows = stackmeter.load(sys.argv[1], **reading).rows(**view)
        results.append([rows.to_dict(), str(rows), [[row.frames, row.self.events] for row in rows]])
    print(json.dumps(results))
    """, data)

    def command(*flags):
        return report(data, *flags), run("report", data, "--by", "path", *flags,
                                         env=os.environ | {"COLUMNS": "120"}).stdout
    seen = [command()]
    for (flags, _, _), (document, table, listed) in zip(REPORTS, got, strict=True):
        expected = command(*flags.split())
        assert expected not in seen, f"{flags} changes nothing in this recording"
        seen.append(expected)
        assert (document, table) == expected, flags
        assert listed == [[row["frames"], row["self"]["events"]] for row in expected[0]["rows"]], flags


def test_names_can_stay_mangled(tmp_path):
    data = recording_of(program("g++"), code_addresses(program("g++"))).write(tmp_path / "data")
    document = python_json("print(json.dumps(stackmeter.load(sys.argv[1], demangle=False).rows().to_dict()))", data)
    assert document == report(data, "--no-demangle") != report(data)


def test_every_flag_of_report_has_an_argument():
    renamed = {"input": "path", "output": "path", "metric": "formulas", "children": "sort_by_total", "jobs": "threads",
               "buildid_dir": "build_id_dir"}
    flags = {flag.removeprefix("no-").replace("-", "_")
             for flag in re.findall(r"(?m)^  (?:-\w, |    )--([\w-]+)", run("report", "--help").stdout)}
    arguments = python_json("""
    import inspect
    functions = stackmeter.load, stackmeter.Profile.rows, stackmeter.Rows.write
    print(json.dumps([name for function in functions for name in inspect.signature(function).parameters]))
    """)
    assert {renamed.get(flag, flag) for flag in flags} - set(arguments) == {"tui", "verbose"}


def test_bad_arguments_are_refused(tmp_path):
    run_python("""
    data = sys.argv[1]
    for kind, words, call in [
        (ValueError, "pid: expected a number", lambda: stackmeter.load(data, pid=[])),
        (ValueError, "cpu: write a list", lambda: stackmeter.load(data, cpu="3-1")),
        (ValueError, "the start is after the stop", lambda: stackmeter.load(data, time=(2, 1))),
        (TypeError, "whole nanoseconds", lambda: stackmeter.load(data, time=(0.1, 0.2))),
        (ValueError, "do not go with `by` module", lambda: stackmeter.load(data).rows("module", callers="scan")),
        (ValueError, "a profile on each side", lambda: stackmeter.diff([], data)),
        (ValueError, "needs a limit", lambda: stackmeter.diff(data, data, fail_on_inconclusive=True)),
        (ValueError, "is an input", lambda: stackmeter.diff(data, data).write(data)),
        (TypeError, "pids", lambda: stackmeter.diff(data, data, pids=7)),
        (ValueError, "is an input", lambda: stackmeter.load(data).rows().write(data)),
        (TypeError, "to keep only some, pass cpu", lambda: stackmeter.load(data, cpus=[1])),
        (TypeError, "paths, not a Profile", lambda: stackmeter.diff(stackmeter.load(data), data)),
        (TypeError, "frequency is a whole number", lambda: stackmeter.record(["true"], data, frequency="99")),
        (TypeError, "call_graph is text", lambda: stackmeter.record(["true"], data, call_graph=True)),
        (TypeError, "until is a function", lambda: stackmeter.record(["true"], data, until=True)),
        (TypeError, "a list of words", lambda: stackmeter.record("ls -l", data)),
        (ValueError, "name a function", lambda: stackmeter.annotate("", data)),
        (ValueError, "nothing to measure", lambda: stackmeter.record([], data)),
        (ValueError, "call_graph: 'x'", lambda: stackmeter.record(["true"], data, call_graph="x")),
        (ValueError, "sampling: 'x'", lambda: stackmeter.record(["true"], data, sampling="x")),
        (ValueError, "period cannot be -1", lambda: stackmeter.record(["true"], data, period=-1)),
        (ValueError, "`duration` takes", lambda: stackmeter.record(["true"], data, duration=float("nan"))),
        (FileNotFoundError, "cannot run ./absent", lambda: stackmeter.record(["./absent"], data)),
    ]:
        try:
            call()
        except kind as error:
            assert words in str(error), error
        else:
            raise AssertionError(words)
    assert stackmeter.load(data).events[1].samples == 300
    """, mixed(tmp_path / "data"))


@pytest.mark.parametrize("flags", [[], ["--by-argument"]])
def test_a_trace_can_be_written_after_a_change_of_directory(tmp_path, flags):
    writer = Writer()
    writer.event(writer.string("parse\x1emain.c"), 10, 20)
    writer.save(tmp_path / "a.mm_profdata")
    (tmp_path / "elsewhere").mkdir()
    run_python(f"""
    import os
    profile = stackmeter.load("a.mm_profdata", by_argument={bool(flags)})
    os.chdir("elsewhere")
    profile.rows().write("x.trace")
    """, cwd=tmp_path)
    trace = (tmp_path / "elsewhere/x.trace").read_text()
    assert trace == run("report", tmp_path / "a.mm_profdata", "--format", "chrome", *flags).stdout
    assert [event["name"] for event in json.loads(trace)["traceEvents"] if event["ph"] == "X"] == [
        "parse(main.c)" if flags else "parse"]


@pytest.mark.parametrize("runs, flags, options, outcome, status", [
    (3, "--fail-on cycles>+5%", {"fail_on": "cycles>+5%"}, "failed", 1),
    (3, "--fail-on cycles>+500% --by function --tid 8 --top 2 --sort ipc",
     {"fail_on": ["cycles>+500%"], "by": "function", "tid": 8, "top": 2, "sort": "ipc"}, "passed", 0),
    (1, "--fail-on cycles>+5% --by cpu", {"fail_on": "cycles>+5%", "by": "cpu"}, "inconclusive", 0),
    (1, "--fail-on cycles>+5% --fail-on-inconclusive", {"fail_on": "cycles>+5%", "fail_on_inconclusive": True},
     "inconclusive", 1)])
def test_a_diff_is_that_of_the_command(sides, runs, flags, options, outcome, status):
    base, new = ([str(path) for path in side[:runs]] for side in sides)
    document, gate, failed, warnings = python_json(f"""
    diff = stackmeter.diff({base}, {new}, **{options})
    print(json.dumps([diff.to_dict(), vars(diff.gates[0]), diff.failed, diff.warnings]))
    """)
    expected = json.loads(run("diff", "--base", *base, "--new", *new, *flags.split(), "--format", "json",
                              status=status).stdout)
    assert document == expected
    assert (gate.pop("name"), gate["outcome"], failed) == ("cycles", outcome, bool(status))
    assert gate.items() <= expected["gates"][0].items()
    assert len(warnings) == len(expected["warnings"]) and "--" not in "".join(warnings)


def test_c_reads_the_rows_of_a_diff(sides):
    expected = json.loads(run("diff", "--base", *sides[0], "--new", *sides[1], "--pid", 7, "--format", "json").stdout)
    whole = {column["name"]: column for column in expected["events"] + expected["metrics"]}
    keys = "base", "new", "change", "low", "high", "relative"
    gate, *lines = c_output("api_user.c", "diff", "cycles>+5%", *sides[0], *sides[1], check=True).stdout.splitlines()
    assert gate == "failed 1"
    assert [words[:3] + [None if math.isnan(number) else number for number in map(float.fromhex, words[3:])]
            for words in map(str.split, lines)] == [
        [";".join([*row["frames"], scope]), name, change["verdict"], *(change[key] for key in keys)]
        for row in [{"frames": [], "self": whole, "total": whole}, *expected["rows"]]
        for scope in ("self", "total") for name, change in row[scope].items()]


def test_a_listing_is_that_of_the_command(tmp_path):
    data = recording_of(program("gcc"), code_addresses(program("gcc"))).write(tmp_path / "data")
    expected = json.loads(run("annotate", "churn", data, "--format", "json").stdout)
    table = run("annotate", "churn", data, "--all", env=os.environ | {"COLUMNS": "120"}).stdout
    assert python_json("""
    listing = stackmeter.annotate("churn", sys.argv[1], all=True)
    print(json.dumps([listing.to_dict(), str(listing)]))
    """, data) == [expected, table]

    event = expected["events"][0]["name"]
    lines = [f"{copy} {at['address']} {at['file']}:{at['line']} {at['function']} {event}="
             + "/".join(str(at["self"][key][event] if at["self"] else 0) for key in ("events", "samples"))
             + f" {at['text']}" for copy, body in enumerate(expected["functions"]) for at in body["instructions"]]
    assert lines and c_output("api_user.c", "annotate", "churn", data, check=True).stdout.splitlines() == lines


def test_a_recording_holds_the_known_faults_and_names_its_command(tmp_path):
    workload = compiled("touch_pages.c", "-DPAGES=700")
    status, samples, origin = python_json("""
    recording = stackmeter.record([sys.argv[1]], "a.data", events="page-faults", period=1, compression_level=1)
    print(json.dumps([recording.status, recording.samples, stackmeter.load(recording).origin]))
    """, workload, "-a", cwd=tmp_path)
    document = report(tmp_path / "a.data", "--by", "function")
    assert (status, samples) == (0, document["events"][0]["samples"])
    assert list(rows(document)["touch"]["self"]["events"].values()) == [700]
    assert origin["command"] == f"stackmeter record -- {workload}" and "system_wide" not in origin


@needs_root
def test_a_recording_of_all_cpus_says_so(tmp_path):
    assert python_json("""
    recording = stackmeter.record(events="cpu-clock", frequency=100, all_cpus=True, duration=0.05, build_id_cache=False)
    print(json.dumps(stackmeter.load(recording).origin["system_wide"]))
    """, cwd=tmp_path)


def test_recording_leaves_the_caller_s_process_alone(tmp_path):
    assert run_python("""
    import os, re, resource, signal
    def state():
        signals = re.findall(r"Sig(?:Blk|Ign|Cgt).*", open("/proc/thread-self/status").read())
        return signals, resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (500, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    stackmeter.record(["true"])  # the C library sets a handler of its own when the first thread starts
    before, during, descriptors = state(), [], os.listdir("/proc/self/fd")
    recording = stackmeter.record(["sh", "-c", "echo kept; exit 3"], until=lambda: during.append(state()))
    assert recording.status == 3 and during and all(each == before for each in [*during, state()])
    assert os.listdir("/proc/self/fd") == descriptors
    for number in signal.SIGPIPE, signal.SIGTERM:
        killed = stackmeter.record(["sh", "-c", f"echo lost; kill -{number:d} $$"], discard_output=True)
        assert killed.status == 128 + number and "killed by signal" in killed.warnings[-1]
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    assert stackmeter.record(["false"]).status is None
    """, cwd=tmp_path) == "kept\n"


def test_a_running_process_is_recorded_until_told_to_stop(tmp_path):
    faults = python_json("""
    import mmap, os, threading
    started, done = threading.Event(), threading.Event()
    def work():
        started.wait()
        with mmap.mmap(-1, 300 * mmap.PAGESIZE) as memory:
            memory.madvise(mmap.MADV_NOHUGEPAGE)
            for page in range(300):
                memory[page * mmap.PAGESIZE] = 1
        done.set()
    worker = threading.Thread(target=work)
    worker.start()
    recording = stackmeter.record(pid=os.getpid(), events="page-faults", period=1, build_id_cache=False,
                                  until=lambda: started.set() or done.is_set())
    print(stackmeter.load(recording, tid=worker.native_id).events[0].total)
    """, cwd=tmp_path)
    assert 300 <= faults < 400


def test_ctrl_c_leaves_a_whole_recording_and_no_child(tmp_path):
    run_python(f"""
    import os, signal
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        stackmeter.record(["sh", "-c", "kill -{signal.SIGINT:d} $PPID; exec sleep 1000"],
                          events="page-faults", period=1)
    except KeyboardInterrupt:
        assert open(f"/proc/self/task/{{os.getpid()}}/children").read() == ""
    else:
        raise AssertionError("not interrupted")
    """, cwd=tmp_path)
    document = report(tmp_path / "perf.data")
    assert document["events"][0]["samples"] > 0 and "cut" not in "".join(document["warnings"])


@pytest.mark.parametrize("language", ["c", "py"])
def test_the_example_gates_a_regression(tmp_path, language):
    programs = [compiled("touch_pages.c", f"-DPAGES={count}") for count in (1000, 1500)]
    example = ROOT / f"examples/regression_gate.{language}"
    result = c_output(example, *programs, cwd=tmp_path) if language == "c" else subprocess.run(
        [sys.executable, example, *programs], capture_output=True, text=True, env=python_environment(), cwd=tmp_path)
    assert result.returncode == 1, result.stderr
    assert re.search(r"(?m)^ .* touch\b", result.stdout)
    assert abs(int(re.search(r"page-faults>\+5% failed: (\S+) a run", result.stdout)[1]) - 500) < 10
    assert re.search(r"most of all in touch\n7500 faults at line 12: \s*memory\[page \* page_size\]", result.stdout)


def test_a_gate_cannot_pass_on_no_samples(tmp_path):
    (tmp_path / "a.folded").write_text("main;parse 1000000\n")
    assert python_json("""
    runs = [sys.argv[1]] * 2
    diffs = [stackmeter.diff(runs, runs, fail_on="samples>+5%", focus=focus) for focus in ("parse", "mistyped")]
    print(json.dumps([[diff.gates[0].outcome, diff.gates[0].reason] for diff in diffs]))
    """, tmp_path / "a.folded") == [["passed", None], ["inconclusive", "neither side has a sample left"]]
