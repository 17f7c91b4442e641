"""Drives the terminal browser through tmux."""

import re
import shlex
import shutil
import subprocess
import time

import pytest

from harness import STACKMETER

needs_tmux = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


class Terminal:
    def __init__(self, folder):
        self.socket = folder / "tmux"

    def tmux(self, *arguments):
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *map(str, arguments)], check=True,
                              capture_output=True, encoding="utf-8").stdout

    def start(self, *arguments, before="", command=("report", "--tui")):
        command = shlex.join(map(str, [STACKMETER, *command, *arguments]))
        self.tmux("new-session", "-d", "-x", 110, "-y", 30, "sh", "-c", f"{before}{command}; echo status $?; read line")
        return self.expect("1 Tree.*q quit")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def expect(self, pattern):
        """Waits until the screen matches."""
        deadline = time.monotonic() + 30
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p"), re.S):
            assert time.monotonic() < deadline, f"{pattern} is not in\n{screen}"
            time.sleep(0.03)
        return screen

    def quit(self):
        self.press("q")
        self.expect("status 0")

    def close(self):
        subprocess.run(["tmux", "-S", self.socket, "kill-server"], capture_output=True)
