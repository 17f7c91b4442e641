"""--format firefox and chrome for samples: the report's weights, in time order, and read by those tools' loaders."""

import collections
import json
import os
import shutil
import subprocess

import pytest
from harness import compiled, report, rows, run
from pictures import HOSTILE, write_shop
from recording import needs_counting


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return write_shop(tmp_path_factory.mktemp("timed") / "shop.txt", 600)


@pytest.fixture(scope="module")
def waits(tmp_path_factory):
    path = tmp_path_factory.mktemp("timed") / "perf.data"
    run("record", "-e", "cpu-clock", "--off-cpu", "--no-inherit", "-o", path, compiled("waiting.c"), 2, 20000)
    return path


def exported(kind, *arguments):
    return json.loads(run("report", "--format", kind, *arguments).stdout)


def firefox_paths(profile):
    weights = collections.Counter()
    for thread in profile["threads"]:
        stacks, samples = thread["stackTable"], thread["samples"]
        assert samples["time"] == sorted(samples["time"]) and len(samples["time"]) == samples["length"]
        for stack, weight in zip(samples["stack"], samples["weight"], strict=True):
            names = []
            while stack is not None:
                function = thread["frameTable"]["func"][stacks["frame"][stack]]
                names.insert(0, thread["stringArray"][thread["funcTable"]["name"][function]])
                stack = stacks["prefix"][stack]
            weights[";".join([thread["name"], *names])] += weight
    return weights


def chrome_paths(trace, event):
    """Totals by path. Slices must come in time order, and nest."""
    names = {each["tid"]: each["args"]["name"] for each in trace["traceEvents"] if each["name"] == "thread_name"}
    slices = [each for each in trace["traceEvents"] if each["ph"] == "X"]
    assert [each["ts"] for each in slices] == sorted(each["ts"] for each in slices)
    weights, opened = collections.Counter(), collections.defaultdict(list)
    for each in slices:
        start, stack = round(each["ts"] * 1000), opened[each["tid"]]
        while stack and stack[-1][1] <= start:
            stack.pop()
        stack.append((each["name"], start + round(each["dur"] * 1000)))
        assert len(stack) == 1 or stack[-1][1] <= stack[-2][1]
        weights[";".join([names[each["tid"]], *(name for name, _ in stack)])] += each["args"][event]
    return weights


@pytest.mark.parametrize("options", [[], ["--focus", "walk"], ["--ignore", "worker", "--hide", "serve"],
                                     ["--tid", "8", "--time", "100.2,100.4"], ["--show", "instructions"]])
def test_every_path_weighs_what_it_does_in_the_report(shop, options):
    event = "instructions" if "--show" in options else "cycles"
    reported = {path: row for path, row in rows(report(shop, *options)).items() if ";" in path}
    assert firefox_paths(exported("firefox", shop, *options)) == {
        path: row["self"]["events"][event] for path, row in reported.items() if row["self"]["events"][event]}
    assert chrome_paths(exported("chrome", shop, *options), event) == {
        path: row["total"]["events"][event] for path, row in reported.items()}


def test_a_call_lasts_while_samples_in_a_row_have_it(tmp_path):
    (tmp_path / "a.txt").write_text("".join(
        f"a 1 1.{ms:03}000: 1000000 cpu-clock:\n\t1 {name} (/a)\n\t2 main (/a)\n\n"
        for ms, name in ((1, "f"), (2, "f"), (3, HOSTILE), (50, "f"))))
    assert [(each["name"], each["ts"] - 1e6, each["dur"]) for each in exported("chrome", tmp_path / "a.txt")[
        "traceEvents"] if each["ph"] == "X"] == [
        ("main", 0, 3000), ("f", 0, 2000), (HOSTILE, 2000, 1000), ("main", 49000, 1000), ("f", 49000, 1000)]


def test_a_second_event_has_tracks_of_its_own(shop):
    threads = exported("firefox", shop, "--show", "cycles,instructions")["threads"]
    assert sorted(thread["name"] for thread in threads) == ["shop", "shop (instructions)", "worker",
                                                            "worker (instructions)"]
    assert len({thread["tid"] for thread in threads}) == 4


@needs_counting
def test_waiting_joins_its_threads_track(waits):
    shown = ("--show", "cpu-clock,off-cpu")
    reported = rows(report(waits, "--by", "function"))["in_sleep"]["total"]["events"]
    weight = sum(ms for path, ms in firefox_paths(exported("firefox", waits, *shown)).items() if ";in_sleep;" in path)
    assert weight * 1e6 == pytest.approx(reported["cpu-clock"] + reported["off-cpu"])
    assert any(each.get("cat") == "waiting" for each in exported("chrome", waits, *shown)["traceEvents"])


@pytest.mark.parametrize("kind", ["firefox", "chrome"])
def test_what_has_no_times_is_refused(tmp_path, shop, kind):
    (tmp_path / "a.folded").write_text("main 1\n")
    (tmp_path / "a.txt").write_text("a 1 1000 cycles:\n\t1 main (/a)\n\n")
    for name in ("a.folded", "a.txt"):
        assert "needs samples with their times" in run("report", "--format", kind, tmp_path / name, status=2).stderr
    assert b"save that to a file" in run("report", "--format", kind, "-", input=shop.read_bytes(), status=2).stderr


@pytest.mark.skipif(not shutil.which("profiler-cli"), reason="needs Mozilla's profiler-cli, from npm")
def test_the_firefox_profiler_reads_the_reports_totals(shop, tmp_path):
    def ask(*words):
        return subprocess.run(["profiler-cli", *words], env=os.environ | {"PROFILER_CLI_SESSION_DIR": str(tmp_path)},
                              capture_output=True, text=True, check=True).stdout

    run("report", shop, "--tid", "8", "-o", tmp_path / "a.firefox.json")
    ask("load", tmp_path / "a.firefox.json")
    try:
        found = json.loads(ask("thread", "samples", "--json"))["topFunctionsByTotal"]
    finally:
        ask("stop")
    assert {each["name"].split("!")[1]: (each["selfSamples"], each["totalSamples"]) for each in found} == {
        name: (row["self"]["events"]["cycles"], row["total"]["events"]["cycles"])
        for name, row in rows(report(shop, "--tid", "8", "--by", "function")).items()}


@pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs chromium and chromedriver")
def test_chromiums_devtools_nest_the_reports_paths(shop):
    with pytest.importorskip("browser").chromium() as browser:
        browser.get("devtools://devtools/bundled/trace_app.html")
        weights = browser.execute_async_script("""
            const [text, done] = arguments, weights = {};
            const walk = ({ entry, children }, above) => {
              const path = `${above};${entry.name}`;
              weights[path] = (weights[path] || 0) + entry.args.cycles;
              children.forEach(callee => walk(callee, path));
            };
            import("devtools://devtools/bundled/models/trace/trace.js").then(async ({ TraceModel }) => {
              const model = TraceModel.Model.createWithAllHandlers();
              await model.parse(JSON.parse(text).traceEvents);
              for (const { threads } of model.parsedTrace().data.Renderer.processes.values()) {
                for (const { name, tree } of threads.values()) tree.roots.forEach(root => walk(root, name));
              }
              return weights;
            }).then(done, error => done(String(error)));""", run("report", "--format", "chrome", shop).stdout)
    assert weights == {path: row["total"]["events"]["cycles"]
                       for path, row in rows(report(shop)).items() if ";" in path}
