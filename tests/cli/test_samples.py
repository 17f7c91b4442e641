"""Streams of samples in Python and C, against recordings whose samples we chose, and against perf."""

import collections
import functools
import random
import subprocess
from pathlib import Path

import perf_data
import pytest
from harness import BUILD, SHARED, compiled, needs_perf, needs_shared, report, rows, run, scratch
from python_harness import python_json, run_python

AS_ROWS = "print(json.dumps(list(stackmeter.samples(sys.argv[1], **json.loads(sys.argv[2])))))"
EVENTS = "cycles", "instructions"


@functools.cache
def scrambled():
    """A recording of several batches and chunks, written one CPU after another, and its samples in time order."""
    choose, recording, wanted = random.Random(1), perf_data.Recording(*EVENTS), []
    recording.name("app")
    stack = ["main"]
    for time in range(1, 30000):
        # Late samples bring new names, so that later batches have more of them.
        stack = stack[:choose.randint(1, 9)] + [f"f{choose.randrange(2 + time // 1000)}"] * choose.randrange(3)
        tid = choose.choice([7, 8])
        wanted.append([time * 10, 7, tid, choose.randrange(4), "app" if tid == 7 else ":8", choose.choice(EVENTS),
                       choose.randrange(1, 10 ** 12), [f"[{name}]" for name in stack]])
    for time, _, tid, cpu, _, event, period, frames in sorted(wanted, key=lambda sample: -sample[3]):
        recording.sample(";".join(name[1:-1] for name in frames), EVENTS.index(event), period, time, tid=tid, cpu=cpu)
    return recording.save(Path(scratch().name) / "scrambled.data"), wanted


def bare(folder):
    """Samples with no time, CPU or period."""
    recording = perf_data.Recording("cycles", fields=perf_data.IP | perf_data.TID, flags=[perf_data.FREQ])
    recording.sample("main")
    return recording.save(folder / "bare.data")


def test_samples_come_in_time_order():
    path, wanted = scrambled()
    assert python_json(AS_ROWS, path, "{}") == wanted


def test_filters():
    path, wanted = scrambled()
    options = '{"tid": 8, "cpu": "1-2", "time": [5000, 250000]}'
    assert python_json(AS_ROWS, path, options) == [
        sample for sample in wanted if sample[2] == 8 and sample[3] in (1, 2) and 5000 <= sample[0] <= 250000]
    assert python_json(AS_ROWS, path, '{"comms": "nobody"}') == []


def test_the_text_of_script_gives_the_same_stacks(tmp_path):
    path, wanted = scrambled()
    (tmp_path / "text").write_text(run("script", path).stdout)
    assert [sample[4:] for sample in python_json(AS_ROWS, tmp_path / "text", "{}")] == [each[4:] for each in wanted]


def test_a_group_gives_the_change_of_each_counter(tmp_path):
    recording = perf_data.Recording(*EVENTS, fields=perf_data.USUAL | perf_data.READ)
    for time, (stack, totals) in enumerate([("a;b", [10, 5]), ("c;d", [10, 5]), ("c;e", [30, 5])], 1):
        recording.sample(stack, time=time, totals=totals)
    assert [sample[5:] for sample in python_json(AS_ROWS, recording.save(tmp_path / "data"), "{}")] == [
        ["cycles", 10, ["[a]", "[b]"]], ["instructions", 5, ["[a]", "[b]"]], ["cycles", 20, ["[c]", "[e]"]]]


def test_what_the_file_does_not_say_is_unknown(tmp_path):
    assert python_json(AS_ROWS, bare(tmp_path), "{}") == [[None, 7, 7, None, ":7", "cycles", None, ["[main]"]]]
    run_python("""
        row = stackmeter.samples(sys.argv[1]).to_pandas().isna().iloc[0]
        assert list(row[row].index) == ["time", "cpu", "period"], row""", bare(tmp_path))


def test_a_data_frame():
    path, wanted = scrambled()
    assert python_json("""
        table = stackmeter.samples(sys.argv[1]).to_pandas()
        assert tuple(table) == stackmeter.Sample._fields and table.time.dtype == "int64"
        assert table.event.dtype == "category"
        assert tuple(stackmeter.samples(sys.argv[1], pid=1).to_pandas()) == stackmeter.Sample._fields
        print(json.dumps(list(table.itertuples(index=False))))""", path) == wanted


@pytest.mark.slow
def test_arrow(tmp_path):
    from test_fleet import environment
    path, wanted = scrambled()
    script = """if True:
        import ast, sys, pyarrow.parquet, stackmeter
        batches = list(stackmeter.samples(sys.argv[1]).batches())
        table = stackmeter.samples(sys.argv[1]).to_arrow()
        table.validate(full=True)
        assert len(batches) > 2 and [row for batch in batches for row in batch.to_pylist()] == table.to_pylist()
        assert [list(row.values()) for row in table.to_pylist()] == ast.literal_eval(sys.stdin.read())
        pyarrow.parquet.write_table(table, "table.parquet")
        assert pyarrow.parquet.read_table("table.parquet").to_pylist() == table.to_pylist()
        assert stackmeter.samples(sys.argv[1], pid=1).to_arrow().schema == table.schema
        row, = stackmeter.samples(sys.argv[2]).to_arrow().to_pylist()
        assert [name for name in row if row[name] is None] == ["time", "cpu", "period"]"""
    subprocess.run([environment()["STACKMETER_PYTHON"], "-c", script, path, bare(tmp_path)], input=repr(wanted),
                   text=True, env=environment(), cwd=tmp_path, check=True)


def test_errors_warnings_and_an_early_end(tmp_path):
    recording = perf_data.Recording("cycles")
    recording.sample("main")
    recording.records.append(recording.writer.lost(perf_data.SampleId(7, 7, 2, id=100), 42))
    recording.save(tmp_path / "lost.data")
    recording.sample("main", time=3, period=2 ** 63)
    recording.save(tmp_path / "huge.data")
    (tmp_path / "in.folded").write_text("a;b 1\n")
    run_python("""
        import os, pytest
        with pytest.raises(FileNotFoundError, match="absent"):
            stackmeter.samples("absent")
        with pytest.raises(ValueError, match="in.folded: folded input has no single samples"):
            stackmeter.samples("in.folded")

        samples = stackmeter.samples("huge.data")
        assert next(samples).frames == ("[main]",)
        with pytest.raises(ValueError, match="huge.data: a sample of cycles has a period"):
            next(samples)

        samples = stackmeter.samples("lost.data")
        assert len(list(samples)) == 1 and "42 samples were lost" in samples.warnings[0]
        with pytest.raises(ValueError, match="read already"):
            samples.to_pandas()

        samples = stackmeter.samples("lost.data", pid=1)
        assert not list(samples) and "the filters leave none" in samples.warnings[-1]

        samples = stackmeter.samples(sys.argv[1])
        if not os.fork():
            with pytest.raises(ValueError, match="before a fork"):
                next(samples)
            del samples
            os._exit(0)
        assert os.wait()[1] == 0 and next(samples).time == 10
        """, scrambled()[0], cwd=tmp_path)


def many_samples(path, count):
    recording = perf_data.Recording("cycles")
    stack = [recording.address(f"f{depth}") for depth in range(30)]
    tail = recording.writer.sample_tail(0, stack)
    recording.records += (recording.writer.sample(0, 100, stack[0], 7, 7, time, 0, 1, tail) for time in range(count))
    return recording.save(path)


def test_samples_that_were_handed_on_take_no_memory(tmp_path):
    script = """
        import os, re
        samples = stackmeter.samples(sys.argv[1])
        next(samples)
        assert len(os.listdir("/proc/self/task")) == 2
        del samples  # with the reader waiting for room
        count = sum(1 for _ in stackmeter.samples(sys.argv[1]))
        print([count, int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])])"""
    env = {"ASAN_OPTIONS": "quarantine_size_mb=1"}
    few, many = (python_json(script, many_samples(tmp_path / "data", count), env=env) for count in (100000, 600000))
    assert (few[0], many[0]) == (100000, 600000)
    assert (many[1] - few[1]) * 1024 < 8 * (many[0] - few[0])  # less than one pointer for each


@needs_perf
def test_a_real_recording_equals_perf_script_and_our_report(tmp_path):
    path = tmp_path / "data"
    subprocess.run(["perf", "record", "-q", "-N", "-g", "-e", "cpu-clock:u,page-faults:u", "-F", "2000", "-o", path,
                    compiled("truth.c")], check=True, stdout=subprocess.DEVNULL)
    ours = python_json(AS_ROWS, path, "{}")
    text = subprocess.check_output(["perf", "script", "-i", path, "--ns", "-G", "-F", "tid,time,period,event"],
                                   text=True)
    assert len(ours) > 100
    assert [[str(tid), "%d.%09d:" % divmod(time, 10 ** 9), str(period), event + ":"]
            for time, _, tid, _, _, event, period, _ in ours] == [line.split() for line in text.splitlines()]
    sums = collections.Counter()
    for *_, comm, event, period, frames in ours:
        sums[";".join([comm, *frames]), event] += period
    assert sums == {(stack, event): value for stack, row in rows(report(path)).items()
                    for event, value in row["self"]["events"].items() if value}


@needs_shared
def test_the_corpus_adds_up_to_its_reports():
    paths = [path for path in sorted((SHARED / "corpus" / "perf-data").iterdir())
             if path.is_file() and path.stat().st_size < 300_000]
    assert int(run_python("""
        import collections
        checked = 0
        for path in sys.argv[1:]:
            try:
                wanted = {event.name: event.total for event in stackmeter.load(path, itrace=False).events
                          if event.samples}
            except ValueError:
                continue
            totals, times = collections.Counter(), []
            for sample in stackmeter.samples(path, itrace=False):
                totals[sample.event] += 1 if sample.period is None else sample.period
                times.append(sample.time or 0)
            assert +totals == +collections.Counter(wanted) and times == sorted(times), path
            checked += 1
        print(checked)""", *paths)) > 20


def test_the_c_example(tmp_path):
    recording = perf_data.Recording("cycles")
    for time, stack in (900, "main;late"), (100, "main;early"), (950, "main"), (200, "main"):
        recording.sample(stack, time=time)
    output = subprocess.check_output([BUILD / "examples" / "longest_gap", recording.save(tmp_path / "data")], text=True)
    assert output == "700 ns with no sample, until one in [late]\n"
