"""Running processes as targets, in a PID namespace whose /proc is the host's."""

import json
import os
import subprocess
import sys

import pytest

import guest
from harness import STACKMETER, compiled, report, rows
from python_harness import python_environment
from recording import needs_root, truth

pytestmark = needs_root

# Attaches to a process with a second thread, which is ended once it has done known work under observation. Ids in
# the namespace start at 1, so on the host they are those of processes that never end.
ATTACH = """
import mmap, os, subprocess, sys, threading, time
from pathlib import Path
ready, go = os.pipe(), os.pipe()
def work():
    Path("/proc/thread-self/comm").write_text("second")
    os.write(ready[1], b"%d" % threading.get_native_id())
    os.read(go[0], 1)
    with mmap.mmap(-1, 5000 * mmap.PAGESIZE) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        memory[::mmap.PAGESIZE] = bytes(5000)
if not (pid := os.fork()):
    Path("/proc/self/comm").write_text("first")
    (thread := threading.Thread(target=work)).start()
    thread.join()
    if "-t" in sys.argv:
        time.sleep(600)
    os._exit(0)
tid = int(os.read(ready[0], 20))
print(pid, tid, flush=True)
observer = subprocess.Popen([word.format(pid=pid, tid=tid, go=go[1]) for word in sys.argv[1:]], pass_fds=[go[1]])
sys.exit(observer.wait(60))
"""
# It starts once the counters do, and outlasts the time allowed, so only the target's end can end the measurement.
GO = ["--", "sh", "-c", "echo >/dev/fd/{go}; exec sleep 600"]


def inside(*command, status=0, env=os.environ, **options):
    """LeakSanitizer looks for its own threads in /proc."""
    result = subprocess.run(["unshare", "--pid", "--fork", "--kill-child", *map(str, command)], capture_output=True,
                            text=True, env=env | {"ASAN_OPTIONS": "detect_leaks=0"}, timeout=120, **options)
    assert result.returncode == status, result.stderr
    return result


def attach(kernel, *arguments, **options):
    launcher = [compiled("old_pidfd.c"), kernel] if kernel else []
    return inside(sys.executable, "-c", ATTACH, *launcher, STACKMETER, *arguments, *GO, **options)


TARGETS = pytest.mark.parametrize("kernel, target", [
    (None, "-p {pid}"), (None, "-p {tid}"), (None, "-t {tid}"), ("processes", "-p {pid}"), ("processes", "-t {tid}")])


@TARGETS
def test_record_has_the_names_and_mappings_and_ends_with_its_target(tmp_path, kernel, target):
    attach(kernel, "record", "-e", "page-faults", "-c", 1, "-o", tmp_path / "data", *target.split())
    assert 5000 <= rows(report(tmp_path / "data"))["second"]["total"]["events"]["page-faults"] < 5500
    module = rows(report(tmp_path / "data", "--by", "module"))
    assert sum(row["self"]["events"].get("page-faults", 0) for name, row in module.items()
               if name.startswith(("python", "libpython", "mmap."))) >= 5000


@TARGETS
def test_stat_counts_the_right_threads_and_ends_with_its_target(tmp_path, kernel, target):
    output = attach(kernel, "stat", "-e", "page-faults", "--per-thread", "-o", tmp_path / "out.json", *target.split())
    pid, tid = map(int, output.stdout.split())
    threads = {entry["tid"]: entry for entry in json.loads((tmp_path / "out.json").read_text())["threads"]}
    assert {id: entry["name"] for id, entry in threads.items()} == (
        {tid: "second"} if "-t" in target else {pid: "first", tid: "second"})
    assert 5000 <= threads[tid]["events"][0]["total"] < 5500


def test_a_process_of_the_host_is_not_there():
    assert "there is no process" in inside(STACKMETER, "stat", "-p", os.getpid(), "true", status=2).stderr


@pytest.mark.parametrize("command", ["record", "stat"])
def test_ids_that_cannot_be_translated_are_refused_with_the_remedy(tmp_path, command):
    message = attach("none", command, "-p", "{pid}", status=2, cwd=tmp_path).stderr
    assert "outer PID namespace" in message and "--mount-proc" in message
    inside(compiled("old_pidfd.c"), "none", STACKMETER, command, truth(), "-r", 1, cwd=tmp_path)


def test_stack_copies_end_below_the_environment(tmp_path):
    inside(STACKMETER, "record", "-e", "cpu-clock", "--call-graph", "dwarf,65528", "--duration", 0.3, truth(),
           "-r", 1000000, cwd=tmp_path, env=os.environ | {"SECRET": "open-sesame"})
    assert report(tmp_path / "perf.data")["events"][0]["samples"]
    assert b"open-sesame" not in (tmp_path / "perf.data").read_bytes()


def test_python_counts_its_own_threads():
    script = """if True:
        import mmap, os, stackmeter
        with stackmeter.measure(events="page-faults") as result, mmap.mmap(-1, 5000 * mmap.PAGESIZE) as memory:
            memory.madvise(mmap.MADV_NOHUGEPAGE)
            memory[::mmap.PAGESIZE] = bytes(5000)
        assert list(stackmeter.thread_map(0)) == list(stackmeter.thread_map(os.getpid())) == [os.getpid()]
        print(int(*result.events.values()))"""
    assert 5000 <= int(inside(sys.executable, "-c", script, env=python_environment()).stdout) < 5500


@guest.needs_guest
def test_all_cpus_has_the_names_of_this_namespace_and_not_of_one_beside_it(tmp_path):
    guest.compile_into(tmp_path, "ratio.c", "-DUNIT=300000UL")
    (tmp_path / "ours.sh").write_text("""
        ./ratio 1000000 >/dev/null 2>&1 &
        touch started
        until [ -e beside ]; do sleep 0.1; done
        stackmeter record -a -e cycles -o data sleep 0.2""")
    # The other namespace has the same ids, and comes later in /proc.
    guest.run(tmp_path, """
        export PERF_BUILDID_DIR=$PWD/cache
        unshare -p -f sh ours.sh &
        ours=$!
        until [ -e started ]; do sleep 0.1; done
        unshare -p -f sh -c 'sleep 600 & sleep 600 & touch beside; wait' >/dev/null 2>&1 &
        wait $ours""")
    paths = rows(report(tmp_path / "data", "--buildid-dir", tmp_path / "cache"))
    assert {path.split(";")[0] for path in paths if path.endswith(";outer;five")} == {"ratio"}
