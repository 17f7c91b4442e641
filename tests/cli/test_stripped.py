"""Names in binaries with no symbol table, and the warnings about them. The unstripped binary is the witness."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import WORKLOADS, report, rows, run
from perf_data import Recording
from placed import BASE, code_addresses, llvm_chains, names, output, program, recording_of, symbols

FUNCTIONS = ("churn", "call_library", "main")


def stripped(binary, folder, tool="strip"):
    folder.mkdir(exist_ok=True)
    output(tool, binary, "-o", folder / "app")
    return folder / "app"


def record(original, folder, **options):
    """Samples at both ends of each function."""
    ends = [at for name in FUNCTIONS for start, size in [symbols(original)[name]] for at in (start, start + size - 1)]
    return recording_of(stripped(original, folder), ends, **options).write(folder / "data")


def by_address(original):
    return {f"app+{symbols(original)[name][0]:#x}" for name in FUNCTIONS}


def functions(document):
    return {row["frames"][0] for row in document["rows"]}


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-Wl,--no-eh-frame-hdr",)])
def test_functions_are_told_apart_by_their_unwind_ranges(flags, tmp_path):
    original = program("gcc", *flags)
    frames, warnings = names(record(original, tmp_path))
    assert not warnings
    for name in FUNCTIONS:
        start, size = symbols(original)[name]
        assert frames[f"{start:x}"] == frames[f"{start + size - 1:x}"] == [f"app+{start:#x}"]


EXPORTS = """
    .globl unsized, versioned; .type unsized, @function; .type versioned, @function
    unsized: .cfi_startproc; .fill 16; .cfi_endproc
    .cfi_startproc; .fill 16; .cfi_endproc
    .fill 16
    versioned: .fill 16; .size versioned, 16; .symver versioned, much_longer_name@@V_1.0
"""


@pytest.mark.parametrize("flags", [[], ["-s"]])
def test_a_symbol_ends_at_the_next_function_and_has_no_version(flags, tmp_path):
    (tmp_path / "versions").write_text("V_1.0 { global: *; };")
    output("cc", "-shared", "-nostdlib", "-Wl,--version-script=versions", *flags, "-xassembler", "-", "-o", "lib.so",
           input=EXPORTS, cwd=tmp_path)
    start = int(re.search(r"(\w+) T unsized", output("nm", "-D", tmp_path / "lib.so"))[1], 16)
    addresses = range(start + 8, start + 64, 16)
    frames, _ = names(recording_of(tmp_path / "lib.so", addresses).write(tmp_path / "data"))
    assert [frames[f"{at:x}"][0] for at in addresses] == ["unsized", f"lib.so+{start + 16:#x}", "[lib.so]",
                                                          "much_longer_name"]


def test_script_pprof_and_annotate_know_them(tmp_path):
    original = program("gcc")
    data = record(original, tmp_path)
    (tmp_path / "text").write_text(run("script", data).stdout)
    run("report", data, "-o", tmp_path / "p.pb.gz")
    for path in (data, tmp_path / "text", tmp_path / "p.pb.gz"):
        document = report(path, "--by", "function")
        assert functions(document) == by_address(original)
        assert "100% of cpu-clock is in unresolved frames of app." in " ".join(document["warnings"])
    start, size = symbols(original)["churn"]
    listing = run("annotate", f"app+{start:#x}", data, "--all").stdout
    assert f" {start:x} " in listing and f" {start + size:x} " not in listing


@pytest.mark.parametrize("checked", [True, False])
def test_addresses_are_compared_only_within_one_build(checked, tmp_path):
    ids = () if checked else ("-Wl,--build-id=none",)
    old, new = program("gcc", *ids), program("gcc", "-Os", *ids)
    first, again, other = (record(binary, tmp_path / name, checked=checked)
                           for binary, name in ((old, "first"), (old, "again"), (new, "other")))
    run("report", first, "-o", tmp_path / "p.pb.gz")

    def compared(*paths):
        return functions(json.loads(run("diff", *paths, "--by", "function", "--format", "json").stdout))

    assert compared(first, again) == compared(tmp_path / "p.pb.gz", again) == by_address(old)
    assert compared(first, other) == functions(report(first, other, "--by", "function")) == {"[app]"}


def test_a_diff_matches_names_that_other_tools_left_a_version_on(tmp_path):
    (tmp_path / "a").write_text("main;free@@GLIBC_2.2.5;puts@plt 5\n")
    (tmp_path / "b").write_text("main;free;puts@plt 5\n")
    document = json.loads(run("diff", tmp_path / "a", tmp_path / "b", "--by", "function", "--format", "json").stdout)
    assert functions(document) == {"main", "free", "puts@plt"}


def unresolved(data, **options):
    [warning] = [text for text in report(data, **options)["warnings"] if "unresolved" in text]
    return warning


def test_the_warning_weighs_the_leading_event_and_advises_on_ones_own_binary(tmp_path):
    original = program("gcc")
    start = symbols(original)["churn"][0]
    recording = recording_of(stripped(original, tmp_path), []).sample("a", BASE + start, period=1)
    recording.map(original, 2 * BASE).sample("b", 2 * BASE + start, period=3)
    assert unresolved(recording.write(tmp_path / "data")) == (
        "25% of cpu-clock is in unresolved frames of app. Use a build of it that is not stripped.")


@pytest.mark.skipif("\nID=debian\n" not in Path("/etc/os-release").read_text(), reason="needs Debian")
@pytest.mark.parametrize("path", ["/bin/ls", "/usr/bin/sort"])
def test_the_warning_names_the_debug_package(path, tmp_path, monkeypatch):
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
    package = output("dpkg", "-S", path).partition(":")[0]
    entry = int(re.search(r"Entry point address: *(\w+)", output("readelf", "-h", path))[1], 16)
    warning = unresolved(recording_of(os.path.realpath(path), [entry]).write(tmp_path / "data"))
    assert f"Install {package}-dbgsym, or set DEBUGINFOD_URLS=https://" in warning and "--symfs" not in warning


def test_broken_stacks_are_blamed_on_the_module_where_they_end(tmp_path):
    recording = Recording("cycles")
    recording.sample([recording.address("leaf"), recording.address("careless"), 0x7777777])
    [warning] = [text for text in report(recording.save(tmp_path / "data"))["warnings"] if "broken" in text]
    assert "most often in careless" in warning and "--call-graph auto" in warning


@pytest.mark.skipif(not shutil.which("go") or not shutil.which("llvm-strip"), reason="needs go and llvm")
@pytest.mark.parametrize("tool, flags", [
    ("strip", ()),
    ("llvm-strip", ()),  # which garbles the names of Go's sections
    pytest.param("strip", ("-buildmode=pie",), marks=pytest.mark.slow),
    pytest.param("strip", ("-buildmode=c-shared",), marks=pytest.mark.slow)])
def test_go_keeps_names_inlined_calls_and_lines(tool, flags, tmp_path):
    original = program("go", *flags)
    every = code_addresses(original, 600)
    chains = {at: chain for at, chain in zip(every, llvm_chains(original, every))
              if chain[0][1].endswith(".go") and chain[-1][2]}
    assert sum(len(chain) > 1 for chain in chains.values()) > 50
    data = recording_of(stripped(original, tmp_path, tool), chains).write(tmp_path / "data")
    frames, warnings = names(data)
    assert not warnings
    # Go's two tables disagree at a few addresses, as in the wrappers that the compiler makes.
    assert sum(frames[f"{at:x}"] != [name for name, _, _ in chain] for at, chain in chains.items()) <= 3
    lines = {os.path.basename(name) for name in rows(report(data, "--by", "line"))}
    assert len(lines ^ {f"{file}:{line}" for chain in chains.values() for _, file, line in chain}) <= 6


@pytest.mark.parametrize("version", ["1.2", "1.16", "1.18", "1.20", "1.26"])
def test_every_format_of_gos_table(version, tmp_path):
    output("cc", "-shared", "-nostdlib", f"-DMINOR={version[2:]}", WORKLOADS / "go_table.S", "-o", tmp_path / "lib.so")
    start = symbols(tmp_path / "lib.so")["code"][0]
    data = recording_of(stripped(tmp_path / "lib.so", tmp_path), [start + 3, start + 9]).write(tmp_path / "data")
    inlined = ["main.inner"] if version != "1.2" else []
    assert names(data) == ({f"{start + 3:x}": ["main.outer"], f"{start + 9:x}": ["main.outer", *inlined]}, [])
    assert set(rows(report(data, "--by", "line"))) == {"app.go:10", "app.go:7"}


def demangled(binary, folder):
    data = recording_of(binary, [start for start, _ in symbols(binary).values()]).write(folder / "data")
    return {chain[0] for chain in names(data)[0].values()}


@pytest.mark.parametrize("more, wanted", [("", "uv__io_poll"), ("void __gnat_finalize(void) {}", "uv.io_poll")])
def test_only_programs_with_ada_have_its_names(more, wanted, tmp_path):
    output("cc", "-shared", "-xc", "-", "-o", tmp_path / "lib.so", input="void uv__io_poll(void) {}" + more)
    assert wanted in demangled(tmp_path / "lib.so", tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ocamlopt"), reason="needs ocamlopt")
def test_ocaml(tmp_path):
    shutil.copy(WORKLOADS / "shapes.ml", tmp_path)
    output("ocamlopt", "shapes.ml", "-o", "app", cwd=tmp_path)
    found = demangled(tmp_path / "app", tmp_path)
    assert any(re.fullmatch(r"Shapes\.\+\+\+_\d+", name) for name in found) and "caml_alloc_string" in found
