"""node, Java, .NET and Python name their functions with no flags, and each piece of advice works on the real thing.

Python 3.12 or later and .NET are not in Debian 12: $TEST_PYTHON and $TEST_DOTNET name them if they are not on PATH.
"""

import functools
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import STACKMETER, WORKLOADS, run, scratch
from python_harness import python_json
from recording import needs_counting, needs_nobody, run_as_nobody, running, share_of

pytestmark = needs_counting
SOURCES = WORKLOADS / "runtimes"
SAMPLING = ["-e", "cpu-clock:u", "-F", "1000"]
PYTHON = os.environ.get("TEST_PYTHON") or next(filter(None, (shutil.which(f"python3.{minor}", path=os.defpath)
                                                             for minor in range(12, 20))), None)
DOTNET = os.environ.get("TEST_DOTNET") or shutil.which("dotnet")
needs_java = pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
needs_python = pytest.mark.skipif(not PYTHON, reason="needs Python 3.12 or later")
RUNTIMES = ["node", pytest.param("Java", marks=[needs_java, pytest.mark.slow]),
            pytest.param("Python", marks=needs_python),
            pytest.param(".NET", marks=[pytest.mark.skipif(not DOTNET, reason="needs .NET's SDK"), pytest.mark.slow])]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "PYTHONPERFSUPPORT", "DOTNET_PerfMapEnabled"):
        monkeypatch.delenv(name, raising=False)


def built_for_dotnet(folder):
    root = Path(DOTNET).resolve().parent
    framework = max(root.glob("shared/Microsoft.NETCore.App/*"))
    references = [f"-r:{framework}/System.{name}.dll" for name in ("Private.CoreLib", "Runtime", "Console")]
    subprocess.run([DOTNET, max(root.glob("sdk/*/Roslyn/bincore/csc.dll")), "-o+", f"-out:{folder}/Spin.dll",
                    *references, SOURCES / "Spin.cs"], check=True)
    Path(folder, "Spin.runtimeconfig.json").write_text(json.dumps(
        {"runtimeOptions": {"framework": {"name": framework.parent.name, "version": framework.name}}}))
    return f"{folder}/Spin.dll"


@functools.cache
def spinner(runtime):
    """The command, less its seconds."""
    if runtime == "Java":
        subprocess.run(["javac", "-d", scratch().name, SOURCES / "Spin.java"], check=True)
        return ["java", "-cp", scratch().name, "Spin"]
    if runtime == ".NET":
        return [DOTNET, built_for_dotnet(scratch().name)]
    return ["node", str(SOURCES / "spin.js")] if runtime == "node" else [PYTHON, str(SOURCES / "spin.py")]


def profile(*words, **options):
    return run("run", *SAMPLING, "--format", "folded", *words, **options)


def is_named(stacks):
    """On whole stacks. Starting up takes an unknown part of the time."""
    return share_of(stacks, "innerLoop") > 0.1 and share_of(stacks, r"\[truncated\]", among="innerLoop") < 0.05


def script(text):
    Path("start").write_text(f"#!/bin/sh\n{text}\n")
    Path("start").chmod(0o755)
    return "./start"


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_runtime_behind_a_script_is_switched_on_and_leaves_nothing(runtime):
    Path("below").mkdir()
    result = profile("--", script(f"cd below; env {shlex.join(spinner(runtime))} 0.3; ls"))
    assert is_named(result.stdout)
    assert runtime != ".NET" or share_of(result.stdout, r"Lazy.*\[PreJIT\]", among="innerLoop") > 0.9
    assert f"switched on function names in {runtime}" in result.stderr and "isolate" not in result.stderr
    assert sorted(path.name for path in Path().rglob("*")) == ["below", "start"]


def following(advice, command):
    """The command as a message tells the user to start it."""
    how, words = re.search(r"start the program (as|with) `([^`]*)`", advice).groups()
    return [command[0], *words.split()[1:], *command[1:]] if how == "as" else ["env", *words.split(), *command]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_advice_for_a_runtime_that_was_left_alone_works(runtime):
    command = [*spinner(runtime), "0.2"]
    plain = profile("--no-runtime-setup", "--", *command)
    assert "innerLoop" not in plain.stdout and "switched on" not in plain.stderr
    if runtime == "Python":  # it generates no code that a report could miss
        plain = profile("--", PYTHON, "-I", *command[1:])
    assert is_named(profile("--no-runtime-setup", "--", *following(plain.stderr, command)).stdout)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_attaching_prints_the_step_for_that_process(runtime):
    with running(*spinner(runtime), "60") as pid:
        said = run("record", *SAMPLING, "-p", pid, "--duration", "0.1").stderr
        assert f"process {pid} runs {runtime}; to name its functions, " in said
        if runtime != "Java":
            return
        step = f"`jcmd {pid} Compiler.perfmap`"
        assert step in said and "`java -XX:+PreserveFramePointer`" in said and step in run("report").stderr
        subprocess.run(step.strip("`").split(), check=True, capture_output=True)
    assert share_of(run("report", "--format", "folded").stdout, "innerLoop") > 0.5


def test_the_users_own_settings_stand():
    own = {"NODE_OPTIONS": "--no-warnings", "JAVA_TOOL_OPTIONS": "-Xss2m", "PYTHONPERFSUPPORT": "0",
           "DOTNET_PerfMapEnabled": "0"}
    result = run("record", *SAMPLING, "--", "printenv", *own, env=os.environ | own)
    node, java, python, dotnet = result.stdout.splitlines()
    assert node.endswith(" --no-warnings") and java.endswith(" -Xss2m") and python == dotnet == "0"
    assert "switched on" not in result.stderr


def test_a_node_that_refuses_the_options_still_starts():
    Path("node").write_text('#!/bin/sh\ncase $NODE_OPTIONS in *--interpreted*) exit 9 ;; esac\necho started\n')
    Path("node").chmod(0o755)
    result = run("record", *SAMPLING, "--", script("node"), env=os.environ | {"PATH": f"{Path.cwd()}:{os.defpath}"})
    assert result.stdout == "started\n"


def test_the_log_of_nodes_own_profiler_stays():
    run("record", *SAMPLING, "--", "node", "--prof", "-e", "1")
    assert len(list(Path().glob("isolate-*-v8.log"))) == 1


@pytest.mark.slow
def test_a_comparison_says_it_once():
    assert run("compare", *SAMPLING, "--runs", "2", "node -e 1", "node -e 2").stderr.count("switched on") == 1


def test_the_python_module_sets_up_runtimes_unless_told_not_to():
    assert python_json("""
        print(json.dumps([stackmeter.record(["node", "-e", "1"], events="cpu-clock:u", runtime_setup=on).setup
                          for on in (True, False)]))
        """) == ["switched on function names in node", ""]


@needs_python
def test_a_failing_python_is_told_about_recursion():
    program = "import sys; sys.setrecursionlimit(10**6); f = lambda n: n and f(n - 1); f(200000)"
    assert "after a RecursionError" in run("record", *SAMPLING, "--", PYTHON, "-c", program, status=None).stderr
    run("record", *SAMPLING, "--no-runtime-setup", "--", PYTHON, "-c", program)


@needs_java
@pytest.mark.slow
def test_java_itself_prints_nothing_more_and_has_names_when_time_runs_out():
    result = profile("--duration", "2", "--", *spinner("Java"), "60")
    assert is_named(result.stdout) and "Picked up" not in result.stderr


@needs_java
@pytest.mark.slow
@pytest.mark.parametrize("kill, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)],
                         ids=["Ctrl-C", "outliving its script"])
def test_an_interrupted_jvm_has_names(kill, number):
    command = [STACKMETER, "record", *SAMPLING, "--", script(f"{shlex.join(spinner('Java'))} 60; true")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as recorder:
        try:
            assert recorder.stdout.readline() == b"ready\n"
            kill(recorder.pid, number)
            recorder.wait()
        finally:
            subprocess.run(["kill", "-KILL", "--", f"-{recorder.pid}"], capture_output=True)
    assert "innerLoop" in run("report", "--format", "folded").stdout


@needs_java
@pytest.mark.slow
@pytest.mark.parametrize("options", ["-Xrs", "-XX:+DisableAttachMechanism", "-Xrs -XX:+DisableAttachMechanism"])
def test_a_jvm_that_refuses_jcmd_is_left_in_peace(options):
    java, *rest = spinner("Java")
    run("record", *SAMPLING, "--", script(f"{java} {options} {shlex.join(rest)} 60 >said 2>&1 & echo $! >pid; sleep 1"))
    os.kill(int(Path("pid").read_text()), signal.SIGKILL)
    assert "thread dump" not in Path("said").read_text()


@needs_java
@pytest.mark.slow
def test_the_users_variable_wins_when_the_command_is_java():
    result = run("record", *SAMPLING, "--", "java", "-XX:+PrintFlagsFinal", "-version",
                 env=os.environ | {"JAVA_TOOL_OPTIONS": "-XX:-PreserveFramePointer"})
    assert re.search(r"PreserveFramePointer += false", result.stdout)


@needs_nobody
def test_node_prints_no_log_where_it_cannot_write_one():
    program = ["node", "-e", "function innerLoop(n) { while (n--) Math.sin(n) } innerLoop(3e7); console.log('mine')"]

    def stacks(*command):
        result = run_as_nobody("run", *SAMPLING, "--format", "folded", "--", *command, cwd="/")
        assert "mine" in result.stderr and "MemoryChunk" not in result.stderr
        return result

    assert "innerLoop" in stacks(*program).stdout
    advice = stacks("env", *program).stderr
    assert "innerLoop" in stacks("env", *following(advice, program)).stdout


def test_the_map_of_a_process_without_samples_is_removed():
    pid = run("record", "-e", "major-faults:u", "-c", 1000000, "--", "node", "-p", "process.pid").stdout.strip()
    assert not Path(f"/tmp/perf-{pid}.map").exists()
