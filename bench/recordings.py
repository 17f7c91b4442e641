"""Real recordings for the benchmarks, made once with perf."""

import shlex
import subprocess
from pathlib import Path

from harness import DATA, cached

TYPESCRIPT = Path("/usr/share/nodejs/typescript/lib")
# The TypeScript compiler checks its own source: deep stacks of compiled JavaScript.
COMPILE = (f"node --perf-basic-prof --no-logfile-per-isolate --logfile=/dev/null {TYPESCRIPT}/tsc.js --noEmit "
           f"--allowJs --checkJs --typeRoots none {TYPESCRIPT}/tsc.js")
TEMPLATES = """
#include <future>
#include <iostream>
#include <map>
#include <regex>
#include <variant>
int main() {
    std::map<std::string, std::variant<int, std::regex, std::future<long>>> all;
    std::string line;
    while (std::getline(std::cin, line))
        all.emplace(std::regex_replace(line, std::regex("a+"), "b"), std::async([] { return 1L; }));
}
"""
GO_CHECKER = """
package main
import ("go/importer"; "go/token"; "os"; "sync")
func main() {
    var all sync.WaitGroup
    for _, name := range os.Args[1:] {
        all.Add(1)
        go func(name string) { importer.ForCompiler(token.NewFileSet(), "source", nil).Import(name); all.Done() }(name)
    }
    all.Wait()
}
"""


def record(path: Path, options: str, command: str, least_mb: int) -> None:
    """Repeats the command under perf until the recording is large enough."""
    script = f"while [ $(stat -c %s {shlex.quote(str(path))}) -lt {least_mb * 10**6} ]; do {command}; done; true"
    path.unlink(missing_ok=True)
    subprocess.run(["perf", "record", "-q", "-N", "-m", "8M", "-o", path, *shlex.split(options), "--", "sh", "-c",
                    script], check=True, cwd=DATA, stdout=subprocess.DEVNULL)


def node_recording() -> Path:
    """Two events sampled on their own, with frame pointers."""
    options = "-g -e cpu-clock/freq=8000/,page-faults/freq=2000/"
    return cached("node.data", lambda path: record(path, options, COMPILE, 110))


def leader_recording() -> Path:
    """A timer leads. perf 6.1 follows only the first thread of such a group, so one process does all the work."""
    def make(path: Path) -> None:
        script = (f"const ts = require('{TYPESCRIPT}/typescript.js');"
                  f"while (require('fs').statSync(process.argv[1]).size < 110e6) ts.getPreEmitDiagnostics("
                  f"ts.createProgram(['{TYPESCRIPT}/tsc.js'], {{allowJs: true, checkJs: true, types: []}}))")
        path.unlink(missing_ok=True)
        subprocess.run(["perf", "record", "-q", "-N", "-m", "8M", "-o", path, "-g", "-F", "9999", "-e",
                        "{cpu-clock,page-faults}:S", "--", "node", "--perf-basic-prof", "--no-logfile-per-isolate",
                        "--logfile=/dev/null", "-e", script, path], check=True, cwd=DATA,
                       stdout=subprocess.DEVNULL)
    return cached("leader.data", make)


def go_recording() -> Path:
    """Native code with inlined frames, on every core: a Go program checks the types of Go's own library."""
    def make(path: Path) -> None:
        (DATA / "check.go").write_text(GO_CHECKER)
        subprocess.run(["go", "build", "-o", "check", "check.go"], check=True, cwd=DATA)
        record(path, "-g -F 9000 -e cpu-clock", "CGO_ENABLED=0 ./check net/http go/types crypto/tls encoding/json", 110)
    return cached("go.data", make)


def compiling(compiler: str = "g++") -> list[str]:
    """A command that takes a few seconds, in DATA."""
    DATA.mkdir(parents=True, exist_ok=True)
    (DATA / "templates.cc").write_text(TEMPLATES)
    return [compiler, "-std=c++17", "-O2", "-c", "templates.cc"]


def dwarf_recording() -> Path:
    """g++, which has no frame pointers, compiles templates."""
    options = "--call-graph dwarf -F 4000 -e cpu-clock"
    return cached("g++.data", lambda path: record(path, options, shlex.join(compiling()), 310))


def second_recording() -> Path:
    """One second of a busy program, with perf's default rate."""
    return cached("second.data", lambda path: subprocess.run(
        ["perf", "record", "-q", "-N", "-g", "-e", "cpu-clock", "-o", path, "--", "sh", "-c",
         f"timeout 1 {COMPILE}; true"], check=True, cwd=DATA, stdout=subprocess.DEVNULL))
