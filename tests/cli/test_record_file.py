"""The recording as a file: what perf makes of it, and how it survives trouble."""

import contextlib
import json
import os
import resource
import shutil
import signal
import subprocess
import time

import pytest

from harness import STACKMETER, compiled, needs_perf, report, rows, run
from perf_data import unfinish
from recording import (event_named, needs_counting, needs_nobody, perf_lines, perf_totals, run_as_nobody, totals, truth)

pytestmark = needs_counting

EVENTS = ["-e", "cpu-clock,page-faults"]
ENDLESS = ["-r", "1000000", "-p", "250", "-s", "500000"]


@contextlib.contextmanager
def started(*command, **options):
    process = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_grown(path):
    return lambda: path.exists() and path.stat().st_size > 30_000


def functions(*arguments, **options):
    return rows(report("--by", "function", *arguments, **options))


@needs_perf
@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("options", [[], ["-z"], ["--sampling", "leader"], ["--call-graph", "dwarf", "-z3"],
                                     ["-c", "50021"], ["--call-graph", "none"]], ids=" ".join)
def test_perf_reads_equal_totals(tmp_path, options, piped):
    data = tmp_path / "perf.data"
    result = run("record", *EVENTS, *options, "-o", "-" if piped else data, truth(), "-t", 3, "-r", 2, text=False)
    if piped:
        data.write_bytes(result.stdout)
        assert b"faulter" in result.stderr
    ours = totals(report(data))
    assert ours and ours == perf_totals(data)


@needs_perf
def test_perf_finds_the_functions_and_the_machine(tmp_path):
    data = tmp_path / "perf.data"
    run("record", "-o", data, "--call-graph", "dwarf", truth(), "-r", 3)
    assert {"computer", "worker", "main"} <= {line[1] for line in perf_lines(data, "ip,sym") if len(line) > 1}
    header = subprocess.run(["perf", "report", "--header-only", "-I", "-i", data], capture_output=True, text=True,
                            check=True).stdout
    assert f"hostname : {os.uname().nodename}" in header and f"nrcpus online : {os.cpu_count()}" in header
    assert "sibling threads" in header


def test_the_file_is_private_and_an_older_one_is_kept(tmp_path):
    (tmp_path / "perf.data").write_text("precious")
    run("record", "true", cwd=tmp_path, umask=0)
    assert (tmp_path / "perf.data.old").read_text() == "precious"
    assert (tmp_path / "perf.data").stat().st_mode & 0o777 == 0o600
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("arguments, message", [
    (["./absent"], "cannot run ./absent: No such file"),
    (["-e", "page-fualts", "true"], "did you mean page-faults"),
    (["-e", "duration_time", "true"], "stackmeter stat"),
    (["-F", "99", "-c", "99", "true"], "not both"),
    (["-F", "0", "true"], "at least 1"),
    (["--call-graph", "dwarf,70000", "true"], "65528"),
    (["--mmap-pages", "lots", "true"], "number of pages"),
    (["-p", "2147483647"], "no process 2147483647"),
    (["-p", "1", "-a"], "cannot be combined"),
    (["-C", "60000", "true"], "not online"),
    (["-o", "absent/perf.data", "true"], "cannot write absent/perf.data"),
    (["-o", "-", "--bundle", "true"], "needs a file"),
    ([], "nothing to measure"),
])
def test_a_refusal_leaves_an_existing_file_alone(tmp_path, arguments, message):
    (tmp_path / "perf.data").write_text("precious")
    assert message in run("record", *arguments, cwd=tmp_path, status=2).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("perf.data", "precious")]


def test_a_crash_leaves_a_whole_file_and_its_status(tmp_path):
    result = run("record", *EVENTS, "sh", "-c", f"{truth()} -r 2; kill -SEGV $$", cwd=tmp_path, status=139)
    assert "Segmentation fault" in result.stderr
    assert event_named(report(tmp_path / "perf.data"), "page-faults")["total"] == pytest.approx(20_000, rel=0.05)


@needs_perf
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_command_and_leaves_a_whole_file(tmp_path, number):
    data = tmp_path / "perf.data"
    with started(STACKMETER, "record", "-o", data, truth(), *ENDLESS,
                 preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as recorder:
        wait_for(has_grown(data))
        recorder.send_signal(number)
        assert recorder.wait(60) == 128 + number
    assert totals(report(data)) == perf_totals(data) != {}


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_a_killed_recorder_leaves_what_it_had_written(tmp_path, options):
    data = tmp_path / "perf.data"
    with started(truth(), *ENDLESS) as workload:
        with started(STACKMETER, "record", *options, "-o", data, "-p", workload.pid):
            wait_for(has_grown(data))
    assert "computer" in functions(data) and "computer" in run("script", data).stdout
    os.truncate(data, data.stat().st_size - 1000)
    assert "computer" in functions(data)


@needs_perf
@pytest.mark.parametrize("recorder", [[STACKMETER, "record"], ["perf", "record"], ["perf", "record", "--threads"]])
def test_an_unfinished_compressed_recording_has_all_its_samples(tmp_path, recorder):
    data = tmp_path / "perf.data"
    subprocess.run([*recorder, "-z", "-e", "page-faults", "-c", "7", "-o", data, truth(), "-r", "2", "-s", "0"],
                   check=True, capture_output=True)
    wanted = list(perf_totals(data).values())
    unfinish(data / "data" if data.is_dir() else data)
    assert list(totals(report(data)).values()) == wanted != []


@needs_perf
@pytest.mark.parametrize("options", [[], ["-z"]])
def test_a_full_disk_gives_an_error_and_a_readable_file(tmp_path, options):
    data, room = tmp_path / "perf.data", 40_000
    result = run("record", "-o", data, *options, truth(), *ENDLESS, status=2,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert f"cannot write {data}" in result.stderr
    assert totals(report(data)) == perf_totals(data) != {}


def test_no_room_at_all_leaves_the_old_file(tmp_path):
    (tmp_path / "perf.data").write_text("precious")
    run("record", "true", cwd=tmp_path, status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9)))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("perf.data", "precious")]


def test_a_closed_pipe_ends_the_recording():
    with started(STACKMETER, "record", "-o", "-", truth(), *ENDLESS, stdout=subprocess.PIPE,
                 stderr=subprocess.PIPE) as recorder:
        recorder.stdout.read(10_000)
        recorder.stdout.close()
        assert recorder.wait(60) == 2 and b"Broken pipe" in recorder.stderr.read()


def test_too_few_descriptors_are_explained_and_a_soft_limit_is_no_obstacle(tmp_path):
    events = ["-e", ",".join(f"page-faults/name=f{number}/" for number in range(30))]
    result = run("record", *events, "true", cwd=tmp_path, status=2,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (30, 30)))
    assert "ulimit -n" in result.stderr and not list(tmp_path.iterdir())
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    result = run("record", *events, "sh", "-c", "ulimit -n", cwd=tmp_path,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (30, hard)))
    assert result.stdout == "30\n"


@needs_nobody
def test_a_low_limit_on_locked_memory_shrinks_the_buffers():
    result = run_as_nobody("run", "--mmap-pages", "64M", "./truth", "-r", 2,
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)))
    assert "ulimit -l" in result.stderr and "computer" in result.stdout


def test_lost_samples_are_reported(tmp_path):
    stop_recorder = f"kill -STOP $PPID; {truth()} -r 2; kill -CONT $PPID"
    result = run("record", "-e", "page-faults", "-c", 1, "--mmap-pages", 1, "sh", "-c", stop_recorder, cwd=tmp_path)
    assert "records were lost" in result.stderr
    warnings = " ".join(report(tmp_path / "perf.data")["warnings"])
    assert "lost" in warnings and "counted" in warnings


@needs_perf
@pytest.mark.slow
def test_perf_reads_past_a_loss_that_early_page_faults_report(tmp_path):
    stop_recorder = f"for i in 1 2 3; do kill -STOP $PPID; {truth()}; kill -CONT $PPID; sleep 0.05; done; {truth()}"
    assert "records were lost" in run("record", *EVENTS, "--call-graph", "fp", "--mmap-pages", 1, "sh", "-c",
                                      stop_recorder, cwd=tmp_path).stderr
    assert perf_totals(tmp_path / "perf.data") == totals(report(tmp_path / "perf.data"))


def test_the_command_gets_ordinary_signals_and_no_stray_descriptors(tmp_path):
    show = ["sh", "-c", "grep -E 'SigBlk|SigIgn' /proc/self/status; ls /proc/self/fd"]
    alone = subprocess.run(show, capture_output=True, text=True, check=True).stdout
    assert run("record", *show, cwd=tmp_path).stdout == alone


def test_a_recording_resolves_after_a_rebuild(tmp_path):
    program = shutil.copy(compiled("truth.c", "-Wl,--build-id=0x1122334455667788"), tmp_path / "app")
    run("record", program, "-r", 2, cwd=tmp_path)
    shutil.copyfile(compiled("lockstep.c"), program)  # in place, which a hard link would not survive
    assert "computer" in functions(tmp_path / "perf.data")


def test_a_program_that_removes_itself_keeps_its_names(tmp_path):
    shutil.copy(compiled("truth.c", "-Wl,--build-id=0x99887766554433221100aabbccddeeff"), tmp_path / "app")
    result = run("run", "--by", "function", "--format", "json", "sh", "-c", "./app -r 10 && rm app", cwd=tmp_path)
    assert "computer" in rows(json.loads(result.stdout))


def test_a_bundle_resolves_elsewhere(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    here.mkdir()
    program = shutil.copy(compiled("truth.c", "-Wl,--build-id=0xabcdef0123456789"), tmp_path / "app")
    run("record", "--bundle", "-N", program, "-r", 2, cwd=here)
    os.unlink(program)
    here.rename(there)
    assert "computer" in functions(there / "perf.data")
    shutil.rmtree(next(path for path in there.iterdir() if path.is_dir()))
    assert "computer" not in functions(there / "perf.data")


@pytest.mark.parametrize("sampling", ["independent", "leader"])
def test_a_running_process_is_recorded_with_all_threads_and_lives_on(tmp_path, sampling):
    data = tmp_path / "perf.data"
    with started(truth(), "-t", 3, *ENDLESS) as workload:
        wait_for(lambda: len(os.listdir(f"/proc/{workload.pid}/task")) == 3)
        run("record", "-o", data, "--sampling", sampling, "-p", workload.pid, "--duration", 0.5)
        assert workload.poll() is None
    assert len(report(data, "--by", "thread")["rows"]) == 3
    assert "computer" in functions(data)


def test_one_thread_is_recorded_while_a_command_runs(tmp_path):
    with started(truth(), "-t", 3, *ENDLESS) as workload:
        wait_for(lambda: len(os.listdir(f"/proc/{workload.pid}/task")) == 3)
        thread = os.listdir(f"/proc/{workload.pid}/task")[-1]
        run("record", "-t", thread, "sleep", 0.4, cwd=tmp_path)
    samples = run("script", "--format", "jsonl", tmp_path / "perf.data").stdout.splitlines()
    assert {json.loads(sample)["tid"] for sample in samples} == {int(thread)}


def test_recording_ends_with_the_watched_process(tmp_path):
    data = tmp_path / "perf.data"
    with started(truth(), *ENDLESS) as workload, started(STACKMETER, "record", "-o", data, "-p",
                                                         workload.pid) as recorder:
        wait_for(has_grown(data))
        workload.kill()
        assert recorder.wait(60) == 0


def test_a_delay_skips_the_start_but_not_its_mappings(tmp_path):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    script = f"{compiled('lockstep.c')} 1000 5; read go <{gate}; exec {truth()} -r 2"
    data = tmp_path / "perf.data"
    with started(STACKMETER, "record", "-o", data, "-D", 1500, "sh", "-c", script) as recorder:
        with open(gate, "w") as opened:
            time.sleep(2)
            opened.write("\n")
        assert recorder.wait(60) == 0
    assert "computer" in functions(data) and "first_half" not in functions(data)


def test_a_duration_ends_the_command(tmp_path):
    run("record", "--duration", 0.4, truth(), *ENDLESS, cwd=tmp_path)
    assert event_named(report(tmp_path / "perf.data"), "c")["samples"] > 0


def test_children_can_be_left_out(tmp_path):
    run("record", *EVENTS, "--no-inherit", "sh", "-c", f"{truth()} -r 2; true", cwd=tmp_path)
    assert event_named(report(tmp_path / "perf.data"), "page-faults")["total"] < 2000


@needs_nobody
def test_another_users_process_and_the_whole_system_are_refused_with_the_reason():
    assert "ptrace" in run_as_nobody("record", "-p", os.getpid(), status=2).stderr
    assert "perf_event_paranoid=0" in run_as_nobody("record", "-a", "true", status=2).stderr


def test_run_leaves_no_recording_behind_when_its_reader_goes_away(tmp_path):
    with started(STACKMETER, "run", "true", stdout=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}) as tool:
        tool.stdout.close()
        tool.wait(60)
    assert not list(tmp_path.iterdir())


def test_run_checks_its_report_before_the_command_starts(tmp_path):
    for options in (["-o", tmp_path / "absent" / "report.html"], ["-m", "broken=1+"], ["--format", "punch-cards"]):
        assert "it ran" not in run("run", *options, "echo", "it ran", status=2).stdout


def test_run_keeps_the_recording_when_the_report_fails(tmp_path):
    result = run("run", "--show", "nope", truth(), "-r", 2, status=2, env=os.environ | {"TMPDIR": str(tmp_path)})
    [kept] = tmp_path.iterdir()
    assert str(kept) in result.stderr and "computer" in functions(kept)


def test_perfs_spellings_are_taken(tmp_path):
    run("record", "-gTPi", "--sample-cpu", "-k", "mono", "-e", "page-faults", "-c", "2k", truth(), "-r", 2,
        cwd=tmp_path)
    [(samples, total)] = totals(report(tmp_path / "perf.data")).values()
    assert total == 2000 * samples
    assert "CLOCK_MONOTONIC" in run("record", "-k", "realtime", "true", cwd=tmp_path, status=2).stderr
