"""Every command on a full disk, a closed pipe, an interrupt and too few descriptors. `record` has more of its own."""

import contextlib
import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess
import termios
import time
from pathlib import Path

import perf_data
import pytest
import traced
from harness import ROOT, STACKMETER, compiled, run
from placed import BASE, PID, Recording, code_addresses, program, recording_of, symbols
from plain import limited, run_plain
from recording import needs_counting, truth

OLD = "an earlier result\n"
CLOCK = ("-e", "cpu-clock:u")
FORMATS = ("table", "json", "csv", "folded", "html", "svg", "pprof", "speedscope")


def command(name, *arguments, marks=()):
    return pytest.param(arguments, id=name, marks=marks)


WRITERS = [
    *(command(name, "report", "app.data", "--format", name) for name in FORMATS),
    command("chrome", "report", ROOT / "tests/stored/format-9.mm_profdata", "--format", "chrome"),
    command("script", "script", "app.data"),
    command("annotate", "annotate", "churn", "app.data"),
    command("diff", "diff", "app.data", "app.data"),
    command("list", "list"),
    command("doctor", "doctor"),
    command("inject", "inject", "trace.data", marks=traced.needs_x86),
    command("stat", "stat", *CLOCK, "--format", "json", "--", "true", marks=needs_counting),
    command("run", "run", *CLOCK, "--", "true", marks=needs_counting),
    command("compare", "compare", *CLOCK, "--runs", "2", "--warmup", "0", "true", "true", marks=needs_counting),
]
PRINTERS = [command("eval", "eval", "1+1"), command("help", "--help"), command("version", "--version"),
            command("generate", "generate", "bash")]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, with inputs. out/result exists, and tmp/ is for temporary files."""
    recording_of(program("gcc"), code_addresses(program("gcc"))).write(tmp_path / "app.data")
    if not traced.needs_x86.args[0]:
        shutil.copy(traced.case("basic")[1], tmp_path / "trace.data")
    for name in ("out", "tmp"):
        (tmp_path / name).mkdir()
    (tmp_path / "out/result").write_text(OLD)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path


def to(output, arguments):
    return (arguments[0], "-o", output, *arguments[1:])


def to_standard_output(arguments):
    return to("-", arguments) if arguments[0] == "inject" else arguments


def start(arguments, **options):
    options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE} | options
    return subprocess.Popen([STACKMETER, *map(str, arguments)], **options)


def finish(process):
    complaints = process.communicate(timeout=300)[1]
    return process.returncode, complaints.decode()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def assert_nothing_changed():
    assert os.listdir("out") == ["result"] and Path("out/result").read_text() == OLD
    assert not os.listdir("tmp")


@pytest.mark.parametrize("arguments", WRITERS)
def test_a_file_that_cannot_grow_leaves_the_old_output(folder, arguments):
    result = run(*to("out/result", arguments), status=2, preexec_fn=limited(FSIZE=64))
    assert "cannot write" in result.stderr and "File too large" in result.stderr
    assert_nothing_changed()


@pytest.mark.parametrize("arguments", WRITERS + PRINTERS)
def test_a_full_disk_under_standard_output_is_an_error(folder, arguments):
    with open("/dev/full", "wb") as full:
        status, complaints = finish(start(to_standard_output(arguments), stdout=full))
    assert status == 2 and "standard output: No space left" in complaints


@pytest.mark.parametrize("inherited", [signal.SIG_DFL, signal.SIG_IGN], ids=["default", "ignored"])
@pytest.mark.parametrize("arguments", WRITERS[7:] + PRINTERS)
def test_a_closed_pipe_is_quiet(folder, arguments, inherited):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(to_standard_output(arguments), stdout=writer,
                    preexec_fn=lambda: signal.signal(signal.SIGPIPE, inherited))
    os.close(writer)
    status, complaints = finish(process)
    assert status in (-signal.SIGPIPE, 128 + signal.SIGPIPE) and "pipe" not in complaints
    assert_nothing_changed()


def has_output_open(process):
    with contextlib.suppress(FileNotFoundError):
        return any("/out/" in os.readlink(link) for link in Path(f"/proc/{process.pid}/fd").iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
@pytest.mark.parametrize("arguments", [
    command("script", "script", "-"),
    command("inject", "inject", "--itrace=i1ig1024l1024", "trace.data", marks=traced.needs_x86)])
def test_an_interrupt_leaves_the_old_output_and_nothing_beside_it(folder, arguments, number):
    try:
        os.close(os.open("out", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("needs a file system with nameless files")
    process = start(to("out/result", arguments), stdin=subprocess.PIPE,
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for(lambda: has_output_open(process))
    process.send_signal(number)
    assert finish(process)[0] == -number
    assert_nothing_changed()


def test_a_link_is_written_through_and_the_mode_is_kept(folder):
    os.chmod("out/result", 0o600)
    os.symlink("out/result", "link")
    run("script", "app.data", "-o", "link")
    assert os.path.islink("link") and Path("out/result").read_text() == run("script", "app.data").stdout
    assert os.stat("out/result").st_mode & 0o777 == 0o600


def test_a_temporary_copy_that_does_not_fit_says_where_it_goes(folder):
    result = run("report", "-", input=Path("app.data").read_bytes(), status=2, preexec_fn=limited(FSIZE=64))
    assert b"TMPDIR" in result.stderr


def test_a_pipe_that_does_not_block_loses_nothing(folder):
    expected = run("script", "app.data").stdout
    (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
    assert fcntl.fcntl(their_out, fcntl.F_SETPIPE_SZ, 4096) < len(expected)
    for end in (their_in, their_out):
        os.set_blocking(end, False)
    process = start(["script", "-"], stdin=their_in, stdout=their_out)
    os.close(their_out)
    content = Path("app.data").read_bytes()
    os.write(our_out, content[:100])
    wait_for(lambda: not any(fcntl.ioctl(their_in, termios.FIONREAD, bytes(4))))
    os.close(their_in)
    with open(our_out, "wb") as pipe:
        pipe.write(content[100:])
    with open(our_in) as pipe:
        assert pipe.read() == expected
    assert finish(process)[0] == 0


def test_an_input_that_shrinks_meanwhile_is_an_error(folder):
    Path("text").write_text("app 1 1.0: 1 cycles:\n\t10 main (/app)\n\n" * 400000)
    process = start(["script", "text"], stdout=subprocess.PIPE)
    process.stdout.read(1)
    os.truncate("text", 0)
    status, complaints = finish(process)
    assert status == 2 and "cut short" in complaints


@needs_counting
def test_closed_standard_descriptors_never_become_the_output(folder):
    run("record", *CLOCK, "-F", "99999999", "-o", "closed.data", "--", "true",
        preexec_fn=lambda: os.closerange(0, 3))
    assert b"stackmeter: " not in Path("closed.data").read_bytes()
    run("report", "closed.data")
    assert "Bad file descriptor" in run("eval", "1", status=2, preexec_fn=lambda: os.close(1)).stderr


def many_binaries(count):
    """Each has debug information, and so holds a descriptor."""
    recording, address = Recording(), symbols(program("gcc"))["churn"][0]
    for number in range(count):
        start = BASE + (number << 24)
        recording.map(shutil.copy(program("gcc"), Path(f"app{number}").resolve()), start, 1 << 20)
        recording.sample(f"t{number}", start + address)
    Path(f"perf-{PID}.map").write_text("1000 10 generated\n")
    Path("kallsyms").write_text("ffffffff81000000 T _text\nffffffff81000100 T work\nffffffff81000200 T _etext\n")
    recording.map("[kernel.kallsyms]_text", 0xffffffff81000000, 0x1000, 0xffffffff81000000, kernel=True)
    recording.map("//anon", 0x1000, 0x1000).sample("jit", 0x1000).sample("kernel", 0xffffffff81000110)
    return recording.write("many.data")


def copied_stack():
    """One sample at the first instruction of a function, whose caller only the unwind tables reveal."""
    binary = compiled("inlined.c", "-O2", "-no-pie")
    recording = perf_data.Recording("cycles", fields=perf_data.USUAL | perf_data.REGS_USER | perf_data.STACK_USER,
                                    registers=0x1c0)
    recording.map(f"/{binary.name}", 0x400000, 0x10000)
    callee, caller = (symbols(binary)[name][0] for name in ("churn", "main"))
    recording.sample([callee], registers=[0, 0x7000, callee], copy=recording.words([caller + 1, 0]))
    shutil.copy(binary, ".")
    return recording.save(Path("copied.data"))


@pytest.mark.parametrize("arguments, sign", [
    (("report", "many.data", "--kallsyms", "kallsyms", "--symfs", ".", "--format", "folded"), "t2;churn"),
    (("script", "many.data", "--symfs", "."), "generated"),
    (("diff", "many.data", "many.data", "--symfs", ".", "--format", "csv"), "churn"),
    (("annotate", "churn", "app.data"), "inlined.c"),
    (("report", ROOT / "tests/stored/format-zstd.data", "--format", "folded"), "truth"),
    (("report", "regions", "--format", "folded"), "outer;inner"),
    pytest.param(("report", "copied.data", "--symfs", ".", "--format", "folded"), "main;churn", marks=traced.needs_x86),
    pytest.param(("script", "--itrace=cr", "trace.data"), "branches", marks=traced.needs_x86),
    pytest.param(("stat", "-e", "page-faults:u,cpu-clock:u", "--format", "json", "--", "true"), "page-faults",
                 marks=needs_counting),
], ids=["report", "script", "diff", "annotate", "compressed", "regions", "unwinding", "trace", "stat"])
def test_too_few_descriptors_give_the_whole_result_or_say_so(folder, arguments, sign):
    many_binaries(3)
    copied_stack()
    os.mkdir("regions")
    shutil.copy(ROOT / "tests/stored/format-9.mm_profdata", "regions")
    whole = run_plain(*arguments, limits={})
    assert sign in whole.stdout
    statuses = set()
    for limit in range(4, 16):
        result = run_plain(*arguments, limits={"NOFILE": limit}, status=None)
        statuses.add(result.returncode)
        if result.returncode:
            assert "ulimit -n" in result.stderr, limit
        elif arguments[0] == "stat":
            assert all(event["total"] for event in json.loads(result.stdout)["events"]), limit
        else:
            assert (result.stdout, result.stderr) == (whole.stdout, whole.stderr), limit
    assert statuses == {0, 2}


@needs_counting
def test_run_with_too_few_descriptors_has_names_or_says_so(folder):
    for limit in range(4, 12 * os.cpu_count() + 20):
        result = run_plain("run", *CLOCK, "--format", "folded", "--", truth(), "-r", 30, limits={"NOFILE": limit},
                           status=None)
        if not result.returncode:
            break
        assert "ulimit -n" in result.stderr, limit
    assert ";computer" in result.stdout
    assert_nothing_changed()


def test_a_soft_limit_on_descriptors_is_no_obstacle(folder):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    result = run("report", many_binaries(40), "--format", "folded",
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, hard)))
    assert result.stdout.count(";churn") == 40


@pytest.mark.parametrize("arguments", [
    command("inject", "inject", "trace.data", "-o", "tmp/data", marks=traced.needs_x86),
    command("run", "run", *CLOCK, "--data", "tmp/data", "--", "true", marks=needs_counting),
    command("bundle", "record", *CLOCK, "--bundle", "-o", "tmp/data", "--", "true", marks=needs_counting),
    command("compare", "compare", *CLOCK, "--runs", "2", "--keep", "tmp", "true", "true", marks=needs_counting)])
def test_recordings_are_private_whatever_the_umask(folder, arguments):
    run(*arguments, umask=0)
    assert {path.stat().st_mode & 0o077 for path in Path("tmp").iterdir()} == {0}
