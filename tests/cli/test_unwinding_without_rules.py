"""Stacks through code with missing or wrong unwind rules, and stacks that switch."""

import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import perf_data
import pytest
from harness import WORKLOADS, compiled, report, run
from perf_data import USUAL, Recording
from test_unwinding import BARE, on_x86, shares

NO_TABLES = ("-fno-asynchronous-unwind-tables", "-g0")


def record(folder, *command, graph="dwarf,16384"):
    run("record", "-e", "cpu-clock:u", "-F", "2000", "--call-graph", graph, "-o", folder / "perf.data", "--", *command,
        cwd=folder)
    return folder / "perf.data"


def assert_paths(path, patterns):
    """Nine tenths of the time below each function is in stacks that match its pattern, after the thread's name."""
    stacks = shares(path)
    for function, pattern in patterns.items():
        below = {stack: share for stack, share in stacks.items() if re.search(f";{function}(;|$)", stack)}
        right = sum(share for stack, share in below.items() if re.fullmatch(f"[^;]*;{pattern}", stack))
        assert right > 0.9 * sum(below.values()) > 0, (function, below)


def cut_warnings(path):
    return [text for text in report(path)["warnings"] if "cut short" in text]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


@on_x86
@pytest.mark.parametrize("flags", [BARE, ("-O2",), BARE + NO_TABLES])
def test_assembly_without_rules_has_its_true_caller(flags, tmp_path):
    leaves = ["pushes", "computed", "leaves", "misdescribed", "stale", "red_zone"]
    callers = ["scratch", "realigns", "exits"]
    path = record(tmp_path, compiled("ruleless.c", *flags), *leaves, *callers)
    assert_paths(path, {name: f"_start;.*;main;driver;{name}" + ";spin" * (name in callers)
                        for name in leaves + callers})


@on_x86
@pytest.mark.parametrize("linker", [pytest.param(name, marks=needs(f"ld.{name}")) for name in ("gold", "lld", "mold")])
def test_a_stub_of_any_linker_has_its_caller(linker, tmp_path):
    path = record(tmp_path, compiled("stubs.c", *BARE, f"-fuse-ld={linker}"))
    assert_paths(path, {"toascii.plt": "_start;.*;main;caller;toascii.plt"})


@on_x86
@pytest.mark.parametrize("logged, graph", [("rules", "dwarf"), ("bytes", "dwarf"), ("rules", "auto")])
def test_a_jitdump_leads_through_code_with_no_frame_pointer(logged, graph, tmp_path):
    path = record(tmp_path, compiled("generating.c", *BARE), logged, graph=graph)
    assert_paths(path, {"spin": "_start;.*;main;enter;generated;spin"})


@on_x86
def test_cpythons_trampolines_need_no_frame_pointer(tmp_path):
    path = record(tmp_path, compiled("generating.c", *BARE), "python")
    assert_paths(path, {"spin": r"_start;.*;act_as_python;\[perf-\d+.map\];_PyEval_EvalFrameDefault;spin"})


@on_x86
def test_the_frame_pointer_of_a_caller_does_not_skip_it(tmp_path):
    path = record(tmp_path, compiled("generating.c", "-O2"), "nothing")
    assert_paths(path, {"spin": r"\[truncated\];generated;spin"})
    assert ["generated code keeps no frame pointer" in text for text in cut_warnings(path)] == [True]


@on_x86
@pytest.mark.parametrize("compiler, flags", [
    pytest.param("musl-gcc", ("-static",), marks=needs("musl-gcc")),
    pytest.param("musl-gcc", NO_TABLES, marks=needs("musl-gcc")),
    pytest.param("cc", ("-m32",), marks=pytest.mark.skipif(not Path("/usr/lib32/crt1.o").exists(),
                                                           reason="needs libc6-dev-i386"))])
def test_threads_and_signals_of_other_c_libraries(compiler, flags, tmp_path):
    path = record(tmp_path, compiled("switching.c", *BARE, *flags, compiler=compiler), "thread", "signal", "siginfo")
    assert_paths(path, {"in_thread": r"(?!\[truncated)[^;]+;[^;]+;in_thread;spin",
                        **{name: f"_start;.*;main;interrupted;raise;.*;{name};spin"
                           for name in ("on_signal", "on_siginfo")}})


@on_x86
def test_a_coroutine_is_whole_at_its_entry(tmp_path):
    path = record(tmp_path, compiled("switching.c", *BARE), "context", "planted", "trampoline")
    assert_paths(path, {"in_context": "__start_context;in_context;spin", "in_planted": "finish;in_planted;spin",
                        "in_trampoline": "trampoline;in_trampoline;spin"})


@on_x86
def test_callers_on_another_stack_get_advice_that_works(tmp_path):
    program = compiled("switching.c", "-O0")
    path = record(tmp_path, program, "altstack", "borrowed")
    assert_paths(path, {"on_altstack": r"\[truncated\];[^;]+;[^;]+;on_altstack;spin",
                        "in_borrowed": r"\[truncated\];borrow;in_borrowed;spin"})
    (warning,) = cut_warnings(path)
    assert "stack of their own" in warning and "--call-graph fp" in warning and "symfs" not in warning
    assert_paths(record(tmp_path, program, "borrowed", graph="fp"), {"in_borrowed": ".*main;.*in_borrowed;spin"})


@pytest.mark.slow
@on_x86
@needs("go")
@pytest.mark.parametrize("flags", ["", "-s -w"])
def test_goroutines_and_their_calls_of_c(flags, tmp_path):
    subprocess.run(["go", "build", "-ldflags", flags, "-o", tmp_path / "app", WORKLOADS / "calling_c.go"], check=True)
    in_goroutine = {"main.worker": r"runtime.goexit[^;]*;.*main.worker;main.spin",
                    "main.main;main.spin": r"runtime.goexit[^;]*;runtime.main;main.main;main.spin"}
    in_c = "runtime.asmcgocall[^;]*"
    assert_paths(record(tmp_path, tmp_path / "app"), {**in_goroutine, in_c: rf"\[truncated\];{in_c};.*"})
    assert_paths(record(tmp_path, tmp_path / "app", graph="auto"),
                 {**in_goroutine, in_c: f"runtime.goexit.*;main.main;.*;runtime.cgocall;{in_c};.*"})


@pytest.mark.slow
@on_x86
def test_reading_code_never_contradicts_its_tables(tmp_path):
    path = record(tmp_path, "/usr/bin/perl", "-e", '$h{$_} = sprintf("%x", $_) =~ s/a+/b/gr for 1..200000; sort %h')
    for file in ["/usr/bin/perl", *re.findall(r"/\S+", subprocess.check_output(["ldd", "/usr/bin/perl"], text=True))]:
        copy = Path(f"{tmp_path}/root{Path(file).resolve()}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        eh_frame_segment = (0x6474e550).to_bytes(4, "little")
        copy.write_bytes(Path(file).read_bytes().replace(b".eh_frame", b".no_frame")
                         .replace(eh_frame_segment, bytes(4), 1))

    def chains(*options):
        return [json.loads(line)["callchain"]
                for line in run("script", path, "--no-inline", "--format", "jsonl", *options).stdout.splitlines()]

    outcomes = Counter("same" if read == told else "cut" if read == told[:len(read)] else "wrong"
                       for told, read in zip(chains(), chains("--symfs", tmp_path / "root")))
    assert not outcomes["wrong"] and outcomes["same"] > 0.95 * outcomes.total() > 100


def copied_stacks(arch, registers):
    return Recording("cycles", arch=arch, fields=USUAL | perf_data.REGS_USER | perf_data.STACK_USER,
                     registers=registers)


def test_only_a_missing_binary_gets_the_advice_of_symfs(tmp_path):
    recording = copied_stacks("x86_64", 7 << 6)
    address = recording.address("libgone.so")
    recording.sample([address], registers=[0x7008, 0x7000, address], copy=bytes(64))
    (warning,) = cut_warnings(recording.save(tmp_path / "perf.data"))
    assert "libgone.so is missing" in warning and "--symfs" in warning


ARM64 = """
    .macro function name; .type \\name, %function; \\name:
    .endm
    .globl _start
function _start; bl outer; brk 0; .size _start, .-_start
function outer; sub sp, sp, 32; str x30, [sp, 24]; bl veneer; ldr x30, [sp, 24]; add sp, sp, 32; ret; .size outer, 24
function veneer; adr x16, leaf; br x16; .size veneer, 8
function leaf; stp x29, x19, [sp, -16]!; mov x29, 1; nop; ldp x29, x19, [sp], 16; ret; .size leaf, 20
function lost; mov x30, 5; b .; .size lost, 8
"""


@needs("aarch64-linux-gnu-gcc")
def test_arm64_assembly_and_veneers_and_the_module_at_fault(tmp_path):
    (tmp_path / "a.s").write_text(ARM64)
    subprocess.run(["aarch64-linux-gnu-gcc", "-nostdlib", "-static", "-Wl,-Ttext=0x401000", "a.s", "-o", "hand"],
                   check=True, cwd=tmp_path)
    in_start, in_outer, veneer, in_leaf, lost = 0x401004, 0x401014, 0x401020, 0x401030, 0x401040
    recording = copied_stacks("aarch64", 0xf << 29)
    recording.map(tmp_path / "hand", 0x400000, 0x2000)
    for pc, link, words in [(veneer, in_outer, []), (in_leaf, in_outer, [0, 0]), (lost, 5, [])]:
        recording.sample([pc], registers=[1, link, 0x7000, pc], copy=recording.words([*words, 0, 0, 0, in_start]))
    path = recording.save(tmp_path / "perf.data")
    assert set(shares(path)) == {":7;_start;outer;veneer", ":7;_start;outer;leaf", ":7;[truncated];lost"}
    (warning,) = cut_warnings(path)
    assert "hand has code with no usable unwind rules" in warning and "symfs" not in warning
