"""Runs the commands of each guide as they stand, and looks for what the guide says that they print."""

import os
import re
import shutil
import signal
import subprocess

import pytest

import x86_guest
from harness import ROOT, compiled
from recording import needs_counting, needs_root
from test_vanishing import needs_namespaces

# These must be in the guide, and in the output on any machine and file system.
PHRASES = {
    "slow-program": ["decode ← main", "1. decode: page faults", "most at thumbnails.c:10", r"page-faults .* lower"],
    "slow-service": [r"(disk|poll) +(fdatasync ← flushAppendOnlyFile|epoll_wait)", r"waiting by \d+ idle threads"],
    "regression-in-ci": ["FAILED page-faults>.10% in decode", r"(?m)^1$"],
    "cache-misses": [r"0\.2[45] .* chase", r"table\[\] ← scan", "False sharing on .* queue.produced", r"alignas\(64\)"],
    "container": ["decode ← main", "shrink ← main"],
    "managed-runtime": ["switched on function names in node", r"JS:.countWord \S*words.js", r"\[hidden\]"],
}
# Stands in for Docker: the program exists only in a mount namespace.
CONTAINER = """
cc -O1 -g examples/thumbnails.c -o app
unshare -rpfm --kill-child sh -c 'mount -t tmpfs none /mnt; mv app /mnt; while :; do /mnt/app; done' >log &
parent=$!; sleep 0.5
docker() { cat /proc/$parent/task/$parent/children; }
"""


def script_of(name):
    text = (ROOT / "docs" / "guides" / f"{name}.md").read_text()
    assert all(re.search(phrase, text) for phrase in PHRASES[name])
    commands = re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)", text)
    # Each must succeed, unless the guide goes on to show its status.
    return "\n".join(command if command.endswith("&") or following == "echo $?" else f"{command} || exit"
                     for command, following in zip(commands, [*commands[1:], ""]))


def check_output(name, output):
    assert [phrase for phrase in PHRASES[name] if not re.search(phrase, output)] == [], output


def follow(name, folder, before=""):
    (folder / "examples").symlink_to(ROOT / "examples")
    with open(folder / "output", "w") as output, subprocess.Popen(
            ["bash", "-c", before + script_of(name)], cwd=folder, stdout=output, stderr=output, start_new_session=True,
            env=os.environ | {"PATH": f"{x86_guest.RELEASE}:{folder}:{os.environ['PATH']}"}) as shell:
        try:
            status = shell.wait(240)
        finally:
            subprocess.run(["kill", f"-{signal.SIGKILL.value}", "--", f"-{shell.pid}"], stderr=subprocess.DEVNULL)
    assert status == 0, (folder / "output").read_text()
    check_output(name, (folder / "output").read_text())


def test_every_guide_is_tested():
    assert {path.stem for path in (ROOT / "docs" / "guides").glob("*.md")} == set(PHRASES)


@needs_counting
@pytest.mark.parametrize("name", ["slow-program", "regression-in-ci", "managed-runtime"])
def test_guide(tmp_path, name):
    follow(name, tmp_path)


@needs_counting
@pytest.mark.skipif(not shutil.which("redis-check-rdb"), reason="needs redis-tools")
def test_a_slow_service(tmp_path):
    (tmp_path / "redis-server").symlink_to(shutil.which("redis-check-rdb"))  # the same program, with no service
    follow("slow-service", tmp_path)
    assert "<canvas" in (tmp_path / "waiting.html").read_text()


@needs_root
@needs_namespaces
def test_a_container(tmp_path):
    follow("container", tmp_path, CONTAINER)
    assert list((tmp_path / "web.data.debug").iterdir())


@x86_guest.needs_x86_guest
def test_cache_misses(tmp_path):
    (tmp_path / "guide.sh").write_text(script_of("cache-misses"))
    x86_guest.run(tmp_path, "icelake", "6.12", "try guide as_user sh guide.sh", [compiled("sharing.c")])
    check_output("cache-misses", x86_guest.outcome(tmp_path, "guide")[0])


def test_every_link_leads_somewhere():
    for page in ROOT / "README.md", *(ROOT / "docs").rglob("*.md"):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (page, path)
