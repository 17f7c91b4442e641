"""Regions from Python."""

from harness import report, rows
from python_harness import run_python
from test_regions import FAULTS, invocations, values


def paths(directory, *options):
    return {path for path in rows(report("--merge-threads", *options, directory)) if path != "[unattributed]"}


def test_blocks_and_decorators_nest_and_end_on_exceptions(tmp_path):
    run_python("""
        @stackmeter.region
        def fail(number):
            "Fails."
            with stackmeter.region("step", number, "é\\0"):
                raise KeyError(number)

        @stackmeter.region("named")
        def work(*, times):
            for number in range(times):
                try:
                    fail(number)
                except KeyError:
                    pass
            return times

        work(times=1)
        with stackmeter.record_regions(sys.argv[1]):
            assert work(times=2) == 2
        work(times=1)
        assert (fail.__name__, fail.__doc__) == ("fail", "Fails.")
        """, tmp_path)
    assert paths(tmp_path, "--by-argument") == {"named", "named;fail", r"named;fail;step(0, é\x00)",
                                                r"named;fail;step(1, é\x00)"}
    assert invocations(tmp_path) == {"named": 1, "fail": 2, "step": 2}


def test_environment_chooses_counter_and_output(tmp_path):
    run_python("""
        import mmap, threading
        def touch():
            memory = mmap.mmap(-1, 5000 * mmap.PAGESIZE, mmap.MAP_PRIVATE)
            memory.madvise(mmap.MADV_NOHUGEPAGE)
            with stackmeter.region("touch"):
                memory[::mmap.PAGESIZE] = bytes(5000)
        thread = threading.Thread(target=touch)
        thread.start()
        touch()
        thread.join()
        """, env={"STACKMETER_REGION_OUTPUT": str(tmp_path), "STACKMETER_REGION_COUNTERS": FAULTS})
    document = report("--by", "function", tmp_path)
    assert 10000 <= values(document, FAULTS)["touch"] < 10200  # the interpreter allocates too
    assert not document["warnings"]


def test_pool_workers_keep_their_regions(tmp_path):
    run_python("""
        import multiprocessing
        @stackmeter.region
        def job(number):
            return number
        with stackmeter.record_regions(sys.argv[1]), stackmeter.region("pool"):
            with multiprocessing.get_context("fork").Pool(2) as pool:
                pool.map(job, range(10))
        """, tmp_path)
    assert invocations(tmp_path) == {"pool": 1, "job": 10}


def test_misuse_raises(tmp_path):
    assert run_python("""
        def attempt(action):
            try:
                action()
            except Exception as error:
                print(type(error).__name__)
        def generator():
            yield
        attempt(lambda: stackmeter.region(generator))
        attempt(stackmeter.record_regions(sys.argv[1], ["wall-time", "no-such-event"]).__enter__)
        with stackmeter.record_regions(sys.argv[1]):
            attempt(stackmeter.record_regions(sys.argv[1]).__enter__)
        """, tmp_path).split() == ["TypeError", "ValueError", "RuntimeError"]
