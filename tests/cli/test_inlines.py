"""Inlined frames and lines, wherever the debug information is kept, with llvm-symbolizer as the witness."""

import http.server
import os
import random
import re
import shutil
import threading

import pytest
from harness import WORKLOADS, run
from placed import (assert_agrees_with_llvm, build_id, code_addresses, llvm_chains, names, output, program,
                    recording_of, symbols)

pytestmark = pytest.mark.skipif(not shutil.which("llvm-symbolizer"), reason="needs llvm-symbolizer as a witness")


def needs(tool):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")


@pytest.mark.parametrize("build", [
    "gcc -gdwarf-4", "gcc -gdwarf-5 -gz", "gcc -gdwarf64", "gcc -flto -gz", "gcc -no-pie", "clang -gdwarf-4",
    "g++ -gdwarf-5", "clang++ -gdwarf-5", "gcc -gsplit-dwarf -gdwarf-4", "g++ -gsplit-dwarf",
    "rustc", "go"])
def test_chains_and_lines_agree_with_llvm(build, tmp_path):
    needs(build.split()[0])
    binary = program(*build.split())
    addresses = code_addresses(binary)
    assert_agrees_with_llvm(recording_of(binary, addresses).write(tmp_path / "data"), binary, addresses)


def test_split_dwarf_of_clang(tmp_path):
    needs("clang")
    output("clang", "-O2", "-g", "-gsplit-dwarf", "-c", WORKLOADS / "inlined.c", cwd=tmp_path)
    output("clang", "inlined.o", "-o", "app", cwd=tmp_path)
    addresses = code_addresses(tmp_path / "app")
    data = recording_of(tmp_path / "app", addresses).write(tmp_path / "data")
    assert_agrees_with_llvm(data, tmp_path / "app", addresses)

    (tmp_path / "inlined.dwo").unlink()
    os.mkfifo(tmp_path / "inlined.dwo")
    frames, warnings = names(data, timeout=60)
    assert ["churn"] in frames.values()
    assert len(warnings) == 1 and ".dwo" in warnings[0]


@pytest.mark.parametrize("build, packer", [
    ("g++ -gdwarf-4 -gsplit-dwarf", "dwp"), ("g++ -gdwarf-5 -gsplit-dwarf -gz -fdebug-types-section", None),
    ("clang++ -gdwarf-4 -gsplit-dwarf", "llvm-dwp"), ("clang++ -gdwarf-5 -gsplit-dwarf", "llvm-dwp"),
    ("clang++ -gdwarf-5 -gsplit-dwarf=single", None)])
def test_split_dwarf_that_was_packed_or_moved(build, packer, tmp_path):
    """The program is in the second of two units, and the witness reads a build of it that is not split."""
    needs(packer or build.split()[0])
    built, shipped = tmp_path / "built", tmp_path / "shipped"
    built.mkdir()
    (built / "first.cc").write_text("int g(int); inline int h(int x) { return x ? g(x) : 3; }"
                                    "int f(int x) { return h(x) * h(x + 1); } int g(int x) { return x * f(x / 2); }")
    for name, flags in (("whole", ["-gno-split-dwarf"]), ("app", [])):
        output(*build.split(), *flags, "-O2", "-g", "-c", "first.cc", "-xc++", WORKLOADS / "inlined.c", cwd=built)
        output(build.split()[0], "first.o", "inlined.o", "-o", name, cwd=built)
    addresses = code_addresses(built / "app")
    wanted = [[name for name, _, _ in chain[1:]] for chain in llvm_chains(built / "whole", addresses)]
    assert any(wanted)
    if packer:
        output(packer, "-e", "app", "-o", "app.dwp", cwd=built)
        for path in built.glob("*.dwo"):
            path.unlink()
    built.rename(shipped)
    data = recording_of(shipped / "app", addresses).write(tmp_path / "data")
    frames, warnings = names(data, "--no-demangle")
    assert ([frames[f"{at:x}"][1:] for at in addresses], warnings) == (wanted, [])


class Shipped:
    """A copy of the C program to strip and damage, and a recording of it."""

    def __init__(self, folder):
        self.folder, self.original, self.binary = folder, program("gcc"), folder / "app"
        shutil.copy(self.original, self.binary)
        self.addresses = code_addresses(self.original)
        self.data = recording_of(self.binary, self.addresses).write(folder / "data")
        self.id = build_id(self.original)

    def split(self, debug_file):
        debug_file.parent.mkdir(parents=True, exist_ok=True)
        output("objcopy", "--only-keep-debug", "--compress-debug-sections", self.binary, debug_file)
        output("strip", self.binary)
        return debug_file

    def check(self, *options, **run_options):
        assert_agrees_with_llvm(self.data, self.original, self.addresses, *options, **run_options)


@pytest.fixture
def shipped(tmp_path):
    return Shipped(tmp_path)


def test_no_inline_gives_only_real_functions(shipped):
    assert ["churn", "mix", "scramble"] in names(shipped.data)[0].values()
    assert {len(chain) for chain in names(shipped.data, "--no-inline")[0].values()} == {1}


@pytest.mark.parametrize("kind", ["zlib-gnu", "zstd"])
def test_other_compression(shipped, kind):
    output("objcopy", f"--compress-debug-sections={kind}", shipped.binary)
    shipped.check()


@pytest.mark.parametrize("place", ["app.dbg", ".debug/app.dbg"])
def test_debuglink(shipped, place):
    output("objcopy", f"--add-gnu-debuglink={shipped.split(shipped.folder / place)}", shipped.binary)
    shipped.check()


def test_debuglink_to_another_build_is_refused(shipped):
    output("objcopy", f"--add-gnu-debuglink={shipped.split(shipped.folder / 'app.dbg')}", shipped.binary)
    shutil.copy(program("gcc", "-gdwarf-4"), shipped.folder / "app.dbg")
    frames, warnings = names(shipped.data)
    assert {chain[0].partition("+")[0] for chain in frames.values()} == {"app"}
    assert len(warnings) == 1 and "app.dbg" in warnings[0]


@pytest.mark.parametrize("has_binary", [True, False])
def test_build_id_directory(shipped, has_binary):
    root = shipped.folder / "root"
    shipped.split(root / f"usr/lib/debug/.build-id/{shipped.id[:2]}/{shipped.id[2:]}.debug")
    if has_binary:
        shutil.copy(shipped.binary, root)
    shipped.check("--symfs", root)


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_dwz(tmp_path, flags):
    needs("dwz")
    original = program("g++", "-gdwarf-5")
    for name in ("app", "twin"):
        shutil.copy(original, tmp_path / name)
    output("dwz", *flags, "-m", "common.debug", "app", "twin", cwd=tmp_path)
    addresses = code_addresses(original)
    data = recording_of(tmp_path / "app", addresses).write(tmp_path / "data")
    assert_agrees_with_llvm(data, original, addresses)

    (tmp_path / "common.debug").unlink()
    frames, warnings = names(data)
    assert ["main"] in frames.values()
    assert len(warnings) == 1 and "common.debug" in warnings[0]


def test_mini_debug_info(shipped):
    mini = shipped.folder / "mini"
    output("objcopy", "--only-keep-debug", shipped.binary, mini)
    output("strip", "--strip-debug", mini)
    output("xz", mini)
    output("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={mini}.xz", shipped.binary)
    assert names(shipped.data)[0][f"{symbols(shipped.original)['call_library'][0]:x}"] == ["call_library"]


def test_debuginfod_is_asked_only_when_configured(shipped):
    files = {f"/buildid/{shipped.id}/debuginfo": shipped.split(shipped.folder / "served").read_bytes(),
             f"/buildid/{shipped.id}/executable": shipped.binary.read_bytes()}
    shipped.binary.unlink()
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200 if self.path in files else 404)
            self.end_headers()
            self.wfile.write(files.get(self.path, b""))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        assert "Not found" in names(shipped.data)[1][0]
        assert not asked
        shipped.check(env=dict(os.environ, DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}", no_proxy="*",
                               DEBUGINFOD_CACHE_PATH=str(shipped.folder / "cache")))
        server.shutdown()
    assert sorted(asked) == sorted(files)


def section(binary, name):
    found = re.search(rf"{re.escape(name)} +\w+ +\w+ (\w+) (\w+)", output("readelf", "-SW", binary))
    return int(found[1], 16), int(found[2], 16)


@pytest.mark.parametrize("name", [".debug_info", ".debug_abbrev", ".debug_str"])
def test_damaged_dwarf_costs_only_the_inlined_frames(shipped, name):
    start, size = section(shipped.binary, name)
    content = bytearray(shipped.binary.read_bytes())
    content[start:start + size] = b"\xee" * size
    shipped.binary.write_bytes(content)
    frames, warnings = names(shipped.data)
    assert frames == names(shipped.data, "--no-inline")[0] and ["churn"] in frames.values()
    assert len(warnings) == 1 and str(shipped.binary) in warnings[0] and "damaged" in warnings[0]


def test_random_damage_never_fails_the_report(shipped):
    sound, chance = shipped.binary.read_bytes(), random.Random(1)
    for _ in range(int(os.environ.get("STACKMETER_DAMAGE_ROUNDS", 30))):
        content = bytearray(sound)
        for _ in range(chance.choice([3, 20, 200])):
            content[chance.randrange(len(content))] = chance.choice([0, 1, 0xFF, chance.randrange(256)])
        shipped.binary.write_bytes(content)
        assert run("report", shipped.data, "--by", "line", errors="replace").stderr.count(str(shipped.binary)) <= 2
