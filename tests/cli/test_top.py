"""`top`, on a process of our own. test_record_guest.py watches a whole system."""

import contextlib
import re
import subprocess

import pytest

from harness import compiled, run
from recording import made_public, needs_counting, needs_nobody, run_as_nobody
from terminal import needs_tmux

pytestmark = needs_counting


@contextlib.contextmanager
def started(*arguments, **options):
    with subprocess.Popen([made_public(compiled("waiting.c")), *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_each_screen_has_the_latest_seconds_alone():
    with started(10**6, 5000) as process:
        screens = run("top", "-p", process.pid, "-n", 3, "-d", 0.8, "--window", 0.5).stdout.split("\nwaiting (pid")
    assert len(screens) == 3 and "500ms" in screens[2].splitlines()[0]
    assert re.search(r" lock .*in_lock", screens[2]) and "compute" in screens[2]


@needs_nobody
def test_ones_own_process_needs_no_privilege_and_the_system_does():
    with started("contend", 1, 10**9, user=65534, group=65534, extra_groups=[]) as process:
        assert re.search(r"% .*update_table", run_as_nobody("top", "-p", process.pid, "-n", 1, "-d", 0.6).stdout)
    assert "perf_event_paranoid" in run_as_nobody("top", "-n", 1, status=2).stderr


@needs_nobody
def test_without_privilege_the_kernels_time_includes_new_children():
    script = "sleep 0.5; timeout 3 dd if=/dev/urandom of=/dev/null bs=64k"
    with subprocess.Popen(["sh", "-c", script + "; true"], user=65534, group=65534, extra_groups=[]) as shell:
        screen = run_as_nobody("top", "-p", shell.pid, "-n", 1, "-d", 2.5, "--window", 1).stdout
    shares = dict(re.findall(r"(kernel|ready) (\d+)%", screen))
    assert int(shares["kernel"]) > 15 and int(shares["kernel"]) + int(shares.get("ready", 0)) > 40, screen


def test_it_ends_with_its_process():
    with subprocess.Popen(["sleep", "1.5"]) as sleeper:
        assert "sleep (pid" in run("top", "-p", sleeper.pid, "-d", 0.3, timeout=30).stdout


@pytest.mark.parametrize("arguments, message", [(["-p", 1, "./app"], "stackmeter run"),
                                                (["-p", 1, "--window", 61], "from 0.1 to 60")])
def test_bad_usage_is_refused(arguments, message):
    assert message in run("top", *arguments, status=2).stderr


@needs_tmux
def test_the_browser_keeps_its_place_as_screens_come(terminal):
    with started(10**6, 5000) as process:
        terminal.start("-p", process.pid, "-d", 0.2, "--window", 1, command=["top"])
        terminal.expect("lock .*in_lock")
        terminal.press("2", "/", "compute", "Enter", "c")
        first = terminal.expect("callers of compute.* main")
        terminal.expect(rf"\A(?!{re.escape(first)}).*callers of compute")
        terminal.press("p")
        terminal.expect("Paused")
        terminal.press("p", "0")
        terminal.expect("called from")
        terminal.quit()
