"""Running Python code against the module that was built, sanitizers and all."""

import functools
import json
import os
import subprocess
import sys
import textwrap

from harness import BUILD


@functools.cache
def sanitizer_runtime():
    """The libraries that an ordinary interpreter must load first to import a sanitized extension."""
    needed = subprocess.run(["ldd", BUILD / "python" / "_native.abi3.so"], capture_output=True, text=True, check=True)
    return [line.split()[2] for line in needed.stdout.splitlines() if "libasan" in line]


def python_environment(**more):
    preload = " ".join(sanitizer_runtime() + more.pop("LD_PRELOAD", "").split())
    return os.environ | {"PYTHONPATH": str(BUILD / "python"), "LD_PRELOAD": preload, "PYTHONMALLOC": "malloc",
                         "ASAN_OPTIONS": "detect_leaks=0:" + more.pop("ASAN_OPTIONS", "")} | more


def run_python(code, *arguments, python=sys.executable, env=None, **options):
    """Runs a script that has `stackmeter`, `json` and `sys` imported, and returns its standard output."""
    script = "import json, sys, stackmeter\n" + textwrap.dedent(code)
    result = subprocess.run([python, "-c", script, *map(str, arguments)], env=python_environment(**(env or {})),
                            capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def python_json(code, *arguments, **options):
    """What the script printed, as JSON."""
    return json.loads(run_python(code, *arguments, **options))
