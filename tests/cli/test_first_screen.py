"""What `run` and `report` print when they are given no view."""

import re
import shlex

import pytest

from harness import SHARED, compiled, needs_shared, run
from recording import made_public, needs_counting, needs_no_pmu, needs_nobody, run_as_nobody


def fits(result):
    """The screen, once it is seen to fit 30 lines of 100 columns with its warnings, as a terminal wraps those."""
    said = [line for line in result.stderr.splitlines() if line.startswith("stackmeter")]
    lines = result.stdout.splitlines()
    assert max(map(len, lines)) <= 100 and len(said) <= 3 + ("switched on" in result.stderr), result
    assert len(lines) + sum(-(-len(line) // 100) for line in said) <= 30, result
    return result.stdout


def places(screen, heading):
    """The rows of the list whose first column has this heading."""
    return re.search(rf"^ *{heading} .*called from\n((?: *[\d.]+%.*\n)+)", screen, re.M)[1].splitlines()


def of_stacks(tmp_path, text, *options):
    (tmp_path / "a.folded").write_text(text)
    return fits(run("report", tmp_path / "a.folded", *options))


@needs_counting
def test_a_sleep_is_headed_by_its_length():
    screen = fits(run("run", "sleep", 0.5))
    assert re.match(r"sleep 0.5 · 5\d\dms elapsed", screen)
    assert re.search(r"waiting (9\d|100)% .*: sleep", screen) and " sleep " in places(screen, "waiting")[0]
    assert "Most to gain" not in screen


@needs_counting
@needs_no_pmu
def test_a_few_page_faults_get_no_column():
    assert "page_faults" not in fits(run("run", compiled("waiting.c"), 10, 5000))


@pytest.mark.parametrize("runner", [pytest.param(run, marks=needs_counting),
                                    pytest.param(run_as_nobody, marks=needs_nobody)])
def test_idle_workers_do_not_drown_the_thread_that_works(runner):
    screen = fits(runner("run", made_public(compiled("waiting.c")), 15, 5000, 40))
    assert re.search(r"left out: .* by [45]\d idle threads", screen) and "idle_worker" not in screen
    assert re.search(r" lock .*in_lock", screen)


@needs_counting
@pytest.mark.parametrize("waiter", ["", "threading.Thread(target=ask).start(); time.sleep(0.01)"], ids=["main", "pool"])
def test_a_ticking_thread_does_not_hide_the_wait_for_a_server(waiter):
    screen = fits(run("run", "/usr/bin/python3", "-S", "-c", f"""if True:
        import socket, threading, time
        near, far = socket.socketpair()
        def tick():
            for _ in range(100):
                time.sleep(0.01)
            far.send(b"!")
        def ask():
            near.recv(1)
        threading.Thread(target=tick).start()
        {waiter or "ask()"}"""))
    assert any(" network " in row for row in places(screen, "waiting")[:3]), screen


@needs_counting
def test_only_time_is_divided(tmp_path):
    screen = fits(run("run", "-e", "page-faults", "--off-cpu", "sleep", 0.1))
    assert "user " not in screen and "waiting" in screen
    for name, option in (("with", "--off-cpu"), ("without", "--no-off-cpu")):
        run("record", option, "-o", tmp_path / name, compiled("waiting.c"), 2, 5000)
    assert not re.search(r"waiting \d+%", run("report", tmp_path / "with", tmp_path / "without").stdout)


@needs_counting
def test_the_commands_to_try_keep_the_options(tmp_path):
    (tmp_path / "Makefile").write_text("all:\n\t@sleep 0.1\n")
    screen = run("run", "--no-inherit", "-F", 500, "--color", "never", "make", cwd=tmp_path).stdout
    assert "Clean the build first" in screen and screen.endswith(" --no-inherit -F 500 -- make\n")
    screen = run("run", "-F", 500, "--comms", "sleep", "--data", "a.data", "make", cwd=tmp_path).stdout
    assert "Clean" not in screen and screen.endswith(".html --comms sleep a.data\n")


@needs_counting
def test_a_contended_lock_leads():
    screen = fits(run("run", compiled("waiting.c"), "contend", 6, 400))
    assert re.search(r" lock .*update_table", places(screen, "waiting")[0])
    assert "update_table" in places(screen, "on CPU")[0]


@needs_counting
@pytest.mark.parametrize("workload", [(5, 5000), ("contend", 1, 1000)], ids=["waits", "computes"])
@pytest.mark.parametrize("options", [[], ["--data", "kept one.data"]], ids=["run", "kept"])
def test_the_commands_to_try_work_as_printed(tmp_path, workload, options):
    (tmp_path / "app").symlink_to(compiled("waiting.c"))
    commands = re.findall(r"^(?:Try| or): stackmeter (.*)$", fits(run("run", *options, "./app", *workload,
                                                                      cwd=tmp_path)), re.M)
    first, second = (run(*shlex.split(command), cwd=tmp_path) for command in commands)
    assert re.search(r"in_\w+|hold|serve|update_table|waiting.c:", first.stdout) and not second.stdout
    assert len(list(tmp_path.glob("*.html"))) == 1


def test_recursion_is_one_row(tmp_path):
    screen = of_stacks(tmp_path, "".join(f"main;load{';parse' * depth} 10\n" for depth in range(1, 9)) + "main;f 20\n")
    assert re.fullmatch(r" *80.0% +80 +parse ← load ← main", places(screen, "share")[0])


def test_the_c_library_is_charged_to_the_function_that_called_it(tmp_path):
    screen = of_stacks(tmp_path, "main;copy_rows;memcpy 60\nmain;build;malloc;_int_malloc 30\nmain 10\n")
    first, second = places(screen, "share")[:2]
    assert re.search("60.0%.*memcpy ← copy_rows ← main", first) and re.search("30.0%.*malloc ← build ← main", second)


def test_a_flat_profile_is_summed_up_into_callers(tmp_path):
    text = "".join(f"main;{stage};{stage}_step{number} {weight}\n" for number in range(300)
                   for stage, weight in (("plan", 3), ("execute", 7)))
    first, second = places(of_stacks(tmp_path, text), "share")[:2]
    assert re.search(r"70.0%.*execute \+ small callees", first) and re.search("30.0%.*plan", second)


def test_stacks_with_no_function_of_the_users_are_summed_up_too(tmp_path):
    text = "".join(f"_dl_start;_dl_step{number} 3\nmain;step{number} 1\n" for number in range(300))
    assert re.search(r"75.0%.*_dl_start \+ small callees", places(of_stacks(tmp_path, text), "share")[0])


def test_any_view_or_order_gives_the_table(tmp_path):
    for options in (["--by", "path"], ["--top", 3], ["--sort", "samples"], ["--tree"]):
        assert "called from" not in of_stacks(tmp_path, "main;work 10\n", *options)


@needs_shared
def test_every_real_recording_fits():
    paths = [*(SHARED / "corpus/perf-data").glob("*.data"), *(SHARED / "hardware/offcpu").glob("*.data")]
    results = [run("report", path, status=None) for path in paths]
    assert sum("called from" in fits(result) for result in results if result.stdout) > 30
    cut = next(result for result in results if "more: --verbose" in result.stderr)
    assert len(run(*cut.args[1:], "--verbose").stderr.splitlines()) > 3
