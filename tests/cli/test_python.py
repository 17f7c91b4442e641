"""The Python module: loaded profiles against the command's JSON, and live counts against known work."""

import json
import subprocess
import sys

import pytest

import standin
from families import FAMILIES, HYBRIDS, NAMES, hybrid_machine
from harness import ROOT, compiled, needs_perf, report
from python_harness import python_environment, python_json, run_python
from recording import needs_root

AS_JSON = """
    def known(number):
        return None if number != number else number
    def scope(values):
        return {"events": values.events, "samples": values.samples,
                "metrics": {name: [*map(known, estimate)] for name, estimate in values.metrics.items()}}
"""
FAULT = """
    import mmap, os
    def fault(pages):
        with mmap.mmap(-1, pages * mmap.PAGESIZE) as memory:
            memory.madvise(mmap.MADV_NOHUGEPAGE)
            memory[::mmap.PAGESIZE] = bytes(pages)
    me = os.getpid()
"""
RAISES = """
    def raises(kind, words, function, *arguments, **options):
        try:
            function(*arguments, **options)
        except kind as error:
            assert words in str(error), error
        else:
            raise AssertionError(f"no {kind}")
"""


@pytest.fixture
def folded(tmp_path):
    (tmp_path / "in.folded").write_text("main;parse 10 1\nmain;parse;scan 30 90\nmain;<b>\"idle 5 0\n")
    return tmp_path / "in.folded"


@needs_perf
@pytest.mark.parametrize("by", ["path", "function", "line"])
def test_rows_are_those_of_the_command(tmp_path, by):
    data = tmp_path / "perf.data"
    subprocess.run(["perf", "record", "-q", "-g", "-e", "cpu-clock,page-faults", "-o", data, compiled("truth.c"),
                    "-r", "5"], check=True)
    got = python_json(AS_JSON + r"""
    profile = stackmeter.load(sys.argv[1], lines=sys.argv[2] == "line")
    rows = profile.rows(sys.argv[2], formulas={"rate": r"page\-faults / cpu\-clock"})
    print(json.dumps({"rows": [[row.frames, scope(row.self), scope(row.total)] for row in rows],
                      "events": [[e.name, e.unit, e.samples, e.total] for e in profile.events],
                      "whole": rows.whole.metrics["rate"].value, "warnings": len(profile.warnings)}))
    """, data, by)
    expected = report(data, "--by", by, "-m", r"rate=page\-faults / cpu\-clock")

    def scope(values):
        return {"events": values["events"], "samples": values["samples"],
                "metrics": {name: [each[key] for key in ("value", "low", "high", "trust")]
                            for name, each in values["metrics"].items()}}
    assert got == {"rows": [[row["frames"], scope(row["self"]), scope(row["total"])] for row in expected["rows"]],
                   "events": [[e["name"], e["unit"], e["samples"], e["total"]] for e in expected["events"]],
                   "whole": expected["metrics"][0]["value"], "warnings": len(expected["warnings"])}


def test_columns_share_the_library_s_memory_and_outlive_their_profile(folded):
    run_python("""
    import gc, numpy
    rows = stackmeter.load(sys.argv[1], columns="cycles,instructions").rows("function", sort="cycles")
    first, second = (numpy.asarray(rows.column("cycles")) for _ in range(2))
    assert numpy.shares_memory(first, second) and not first.flags.writeable and first.dtype == numpy.uint64
    ipc = rows.column("ipc", total=True)
    del rows, second
    gc.collect()
    assert first.tolist() == [30, 10, 5, 0]
    assert ipc.tolist() == [3, 91 / 40, 0, 91 / 45]
    """, folded)


def test_pandas_notebooks_and_files(folded, tmp_path):
    run_python("""
    import html, re
    profile = stackmeter.load(sys.argv[1], columns=["cycles", "instructions"])
    table = profile.to_pandas(formulas="twice=2 * cycles", metrics="ipc").set_index("name")
    assert table.loc["scan", ["frames", "cycles", "ipc", "twice"]].tolist() == [("main", "parse", "scan"), 30, 3, 60]
    assert table.loc["parse", "total.instructions"] == 91
    page = re.fullmatch(r'<iframe sandbox="allow-scripts" [^<>]*srcdoc="([^"<>]*)"></iframe>', profile._repr_html_())
    assert "<canvas" in html.unescape(page[1])
    assert "scan" in str(profile.rows("function"))
    profile.rows(focus="scan").write(sys.argv[2])
    assert [event.total for event in stackmeter.load(sys.argv[2]).events] == [30, 90]
    """, folded, tmp_path / "part.pb.gz")


def test_fractions_are_floats(tmp_path):
    (tmp_path / "in.folded").write_text("a;b 1.25\na 0.5\n")
    assert python_json("""
    rows = stackmeter.load(sys.argv[1]).rows("function")
    print(json.dumps([rows.column("samples").tolist(), rows.whole.events]))
    """, tmp_path / "in.folded") == [[1.25, 0.5], {"samples": 1.75}]


def test_bad_input_raises(folded):
    run_python(RAISES + """
    raises(FileNotFoundError, "nowhere", stackmeter.load, "nowhere")
    raises(ValueError, sys.executable, stackmeter.load, sys.executable)
    raises(ValueError, "null byte", stackmeter.load, "a\\0b")
    profile = stackmeter.load(sys.argv[1])
    raises(ValueError, "nothing", profile.rows, formulas="x=nothing")
    raises(ValueError, "function", profile.rows, "functions")
    raises(ValueError, "with lines", profile.rows, "line")
    raises(KeyError, "col1", profile.rows().column, "cycles")
    raises(IndexError, "", profile.rows().__getitem__, 4)
    """, folded)


def test_a_window_starts_at_the_latest_enable_and_reads_do_not_move_it():
    first, second, rate = python_json(FAULT + """
    counters = stackmeter.evlist(events="page-faults", formulas={"faults": r"page\\-faults"},
                                 threads=stackmeter.thread_map(me))
    counters.open()
    reads = []
    for pages in 20000, 5000:
        counters.enable()
        fault(pages)
        counters.disable()
        fault(3000)
        reads += [event.read(cpu, thread).val for event in counters
                  for cpu in event.cpus() for thread in event.threads()]
    print(json.dumps([*reads, counters.compute_metric("faults", -1, me)]))
    """)
    assert 20000 <= first < 21000 and 5000 <= second < 6000 and rate == second


def test_a_running_window_reaches_to_now():
    before, after = python_json(FAULT + """
    with stackmeter.evlist(formulas={"faults": r"page\\-faults"}, threads=stackmeter.thread_map(tid=0)) as counters:
        values = [counters.compute_metric("faults", -1, me)]
        fault(5000)
        print(json.dumps([*values, counters.compute_metric("faults", -1, me)]))
    """)
    assert before < 1000 and 5000 <= after - before < 6000


def test_measure_counts_a_block_and_the_threads_it_starts():
    events, metrics, seconds = python_json(FAULT + """
    import threading, time
    start = time.monotonic()
    with stackmeter.measure("page_faults_per_second", events="page-faults", formulas="s=duration_time") as result:
        worker = threading.Thread(target=fault, args=[20000])
        worker.start()
        worker.join()
        time.sleep(0.1)
    print(json.dumps([result.events, result.metrics, time.monotonic() - start]))
    """)
    assert 20000 <= next(iter(events.values())) < 22000
    assert 0.1 <= metrics["s"] <= seconds and metrics["page_faults_per_second"] > 0


@pytest.mark.parametrize("as_first_process", [False, pytest.param(True, marks=needs_root)])
def test_a_forked_child_leaves_the_block_and_the_parent_counts_on(as_first_process):
    """The first processes of two PID namespaces have one pid."""
    in_child, in_parent = map(json.loads, run_python(FAULT + """
    import ctypes
    def fork():
        assert sys.argv[1] == "False" or not ctypes.CDLL(None).unshare(0x20000000)  # CLONE_NEWPID
        child = os.fork()
        assert not child or os.waitpid(child, 0)[1] == 0
        return child
    if fork():
        os._exit(0)
    with stackmeter.measure(events="page-faults", threads=stackmeter.thread_map(tid=0)) as result:
        fault(10000)
        if fork():
            fault(30000)
    print(*result.events.values(), flush=True)
    os._exit(0)
    """, as_first_process).split())
    assert 10000 <= in_child < 15000 and 40000 <= in_parent < 45000


@pytest.mark.parametrize("is_running", [True, False])
@pytest.mark.parametrize("deed", ["counters.disable()", "counters.close()", "del counters",
                                  "raises(ValueError, 'fork', counters.enable)",
                                  "counters.close(); counters.open(); counters.enable(); counters.disable()"])
def test_a_forked_child_neither_starts_nor_stops_the_parents_counters(deed, is_running):
    faults = python_json(FAULT + RAISES + f"""
    counters = stackmeter.parse_events("page-faults", threads=stackmeter.thread_map(tid=0))
    counters.open()
    if {is_running}:
        counters.enable()
    if not os.fork():
        {deed}
        os._exit(0)
    assert os.wait()[1] == 0
    fault(10000)
    print(counters[0].read(-1, me).val)
    """)
    assert 10000 <= faults < 15000 if is_running else faults == 0


def test_what_is_unknown_raises_as_in_perf():
    run_python(FAULT + RAISES + """
    own = stackmeter.thread_map(me)
    counters = stackmeter.parse_metrics("CPUs_utilized", threads=own)
    raises(ValueError, "not open", counters.enable)
    with counters:
        raises(TypeError, "nonsense", counters.compute_metric, "nonsense", -1, me)
        raises(TypeError, "CPU 0", counters.compute_metric, "CPUs_utilized", 0, me)
        raises(TypeError, "thread -1", counters.compute_metric, "CPUs_utilized", -1, -1)
        raises(TypeError, "CPU 7", counters[0].read, 7, me)
    raises(OSError, "nonsense", stackmeter.parse_metrics, "nonsense")
    raises(TypeError, "nonsense", stackmeter.parse_metrics, "nonsense")
    raises(OSError, "nonsense", stackmeter.parse_events, "nonsense", None, own)
    raises(ValueError, "3-1", stackmeter.cpu_map, "3-1")
    raises(ProcessLookupError, "no process", stackmeter.thread_map, 2 ** 30)
    assert list(stackmeter.cpu_map("4,0-2")) == [0, 1, 2, 4] and list(stackmeter.thread_map()) == [-1]
    """)


def test_multiplexed_counts_are_scaled_and_what_never_ran_is_nan(tmp_path):
    machine = standin.intel(tmp_path, model=0x55, cpus=4)
    machine.count(standin.CYCLES, 4000, running=0.25)
    machine.count(standin.INSTRUCTIONS, 6000, running=0.25)
    machine.count(standin.BRANCHES, 100, running=0)
    run_python("""
    import math
    with stackmeter.evlist(formulas={"c": "cycles"}, metrics="ipc") as counters:
        with stackmeter.evlist(formulas={"b": "max(branches, 0)"}) as starved:
            pass
    assert list(counters.all_cpus()) == list(stackmeter.cpu_map()) == [0, 1, 2, 3]
    cycles = next(event for event in counters if event.name == "cycles").read(3, -1)
    assert counters.compute_metric("c", 3, -1) == cycles.val * 4 and cycles.ena == 4 * cycles.run > 0
    assert counters.compute_metric("c") == cycles.val * 16
    assert counters.compute_metric("ipc", 0, -1) == 1.5
    assert math.isnan(starved.compute_metric("b", 0, -1))
    """, env=machine.env({}))


def topdown_example(machine, *arguments):
    return subprocess.run([sys.executable, ROOT / "examples" / "topdown.py", *arguments], capture_output=True,
                          text=True, env=python_environment(**machine.env({})))


def shares_by_cpu(result):
    assert result.returncode == 0, result.stderr
    shares = {}
    for cpu, name, percent in map(str.split, result.stdout.splitlines()):
        if name in NAMES:
            shares.setdefault(int(cpu), {})[name] = pytest.approx(float(percent.rstrip("%")) / 100, abs=6e-5)
    return shares


@pytest.mark.parametrize("name", FAMILIES)
def test_the_example_follows_each_family_s_events_and_formulas(tmp_path, name):
    family = FAMILIES[name]
    machine = family.machine(tmp_path)
    assert shares_by_cpu(topdown_example(machine)) == {-1: family.shares(family.counts())}
    assert [sorted(group) for group in machine.groups()] == [sorted(family.counts())]


@pytest.mark.parametrize("name", HYBRIDS)
def test_the_example_gives_each_core_type_its_own_shares(tmp_path, name):
    assert shares_by_cpu(topdown_example(hybrid_machine(tmp_path, HYBRIDS[name]), "--all-cpus")) == {
        cpu: family.shares(family.counts()) for cpu, family in enumerate(HYBRIDS[name].values())}


def test_a_machine_without_the_events_says_what_works(tmp_path):
    result = topdown_example(standin.Machine(tmp_path))
    assert result.returncode == 1 and "TopdownL1" in result.stderr.partition("Error: [Errno")[2]


def test_the_catalogue_has_perf_s_keys(tmp_path):
    metrics, pmus = python_json("""
    print(json.dumps([stackmeter.metrics(), {pmu.name(): [event["name"] for event in pmu.events()]
                                             for pmu in stackmeter.pmus()}]))
    """, env=standin.intel(tmp_path, model=0x8F, topdown=True).env({}))
    retiring = next(metric for metric in metrics if metric["MetricName"] == "tma_retiring")
    assert "TopdownL1" in retiring["MetricGroup"] and retiring["ScaleUnit"] == "100%"
    assert set(retiring) == {"MetricName", "MetricGroup", "PMU", "MetricExpr", "MetricThreshold", "ScaleUnit", "Compat",
                             "BriefDescription", "PublicDescription"}
    assert "cpu/slots/" in pmus["cpu"] and "page-faults" in pmus["software"]


def test_the_stubs_list_the_extension_s_names():
    run_python("""
    import ast
    stubs = ast.parse(open(sys.argv[1]).read()).body
    declared = {getattr(node, "name", None) or node.target.id for node in stubs
                if isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.AnnAssign))}
    assert declared == {name for name in dir(stackmeter._native) if not name.startswith("_")}
    """, ROOT / "python" / "stackmeter" / "_native.pyi")
