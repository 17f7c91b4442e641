"""annotate, with objdump and llvm-symbolizer as witnesses."""

import collections
import json
import os
import re
import shutil
import struct

import pytest
from harness import WORKLOADS, compiled, needs_perf, report, rows, run
from placed import BASE, PID, Recording, build_id, llvm_chains, output, program, recording_of, symbols


def annotated(*arguments):
    return json.loads(run("annotate", "--format", "json", *arguments).stdout)


def weight(item):
    return sum(item["self"]["events"].values()) if item["self"] else 0


def objdump(binary, function, tool="objdump"):
    """Address to text, of each instruction."""
    listing = output(tool, "-d", "--no-show-raw-insn", f"--disassemble={function}", binary)
    return {int(address, 16): text for address, text in re.findall(r"^ +(\w+):\t(.*)$", listing, re.M)}


def sampled_everywhere(binary, function, path, step=1, tool="objdump", **machine):
    addresses = list(objdump(binary, function, tool))
    return addresses, recording_of(binary, addresses[::step], **machine).write(path)


@pytest.mark.skipif(not shutil.which("llvm-symbolizer"), reason="needs llvm-symbolizer as a witness")
@pytest.mark.parametrize("tools", ["", "aarch64-linux-gnu-"])
def test_instructions_and_lines_get_their_own_samples(tools, tmp_path):
    if not shutil.which(tools + "gcc"):
        pytest.skip(f"needs {tools}gcc")
    binary = compiled("inlined.c", "-O2", compiler=tools + "gcc")
    addresses, data = sampled_everywhere(binary, "churn", tmp_path / "data", 3, tools + "objdump", arch="any")
    weights = {address: place for place, address in enumerate(addresses[::3], 1)}
    [function] = annotated("churn", data)["functions"]
    assert {int(item["address"], 16): weight(item) for item in function["instructions"]} == {
        address: weights.get(address, 0) for address in addresses}
    assert function["instructions"][-1]["text"].startswith("ret")

    by_line = collections.Counter()
    for address, chain in zip(addresses, llvm_chains(binary, addresses)):
        by_line[chain[-1][2]] += weights.get(address, 0)
    source = (WORKLOADS / "inlined.c").read_text().expandtabs(4).split("\n")
    assert {line["line"]: (weight(line), line["source"]) for line in function["lines"]} == {
        number: (total, source[number - 1]) for number, total in by_line.items()}


def test_an_inlined_function_and_several_files(tmp_path):
    _, data = sampled_everywhere(program("gcc"), "churn", tmp_path / "data")
    [function] = annotated("mix", data, data)["functions"]
    assert function["inlined_into"] == "churn"
    assert {item["function"] for item in function["instructions"]} == {"mix", "scramble"}
    assert weight(function) == 2 * sum(rows(report(data, "--by", "function"))["mix"]["total"]["events"].values())


def test_two_builds_are_not_added_up(tmp_path):
    files = []
    for name, binary in (("old", program("gcc")), ("new", program("gcc", "-gdwarf-4"))):
        files.append(recording_of(binary, [symbols(binary)["churn"][0]], "/app").write(tmp_path / name))
        cached = tmp_path / f"{name}.debug/.build-id" / build_id(binary)[:2] / build_id(binary)[2:]
        cached.mkdir(parents=True)
        shutil.copy(binary, cached / "elf")
    assert "two builds" in run("annotate", "churn", *files, status=2).stderr


def test_scopes_may_be_left_out(tmp_path):
    binary = program("g++", "-gdwarf-5")
    start = next(start for name, (start, _) in symbols(binary).items() if re.match(r"_ZN4shop6Ledger.*ix.*_$", name))
    data = recording_of(binary, [start]).write(tmp_path / "data")
    assert annotated("operator[]", data)["functions"][0]["name"].startswith("shop::Ledger<")
    for name in ("Ledger::operator[]", "shop::Ledger::operator[](std::string const&)"):
        assert annotated("-s", name, data)["functions"][0]["name"].startswith("shop::Ledger<")
    for name in ("Ledger", "shop::operator[]", "edger::operator[]", "Ledger::operator"):
        run("annotate", name, data, status=2)
    table, everything = (run("annotate", "operator[]", data, *more).stdout for more in ([], ["--all"]))
    assert "without samples" in table and "without samples" not in everything


@needs_perf
def test_a_real_run_has_metrics_intervals_and_the_skid_note(tmp_path):
    data = tmp_path / "data"
    output("perf", "record", "-N", "-g", "-e", "cpu-clock/period=200000/,page-faults/period=7/", "-o", data,
           compiled("truth.c"), "-s", "3000000")
    formula = ("-m", r"rate=page\-faults / cpu\-clock")
    document = annotated("shared", data, *formula)
    [function] = document["functions"]
    assert function["self"] == rows(report(data, "--by", "function", *formula))["shared"]["self"]
    touch, spin = (next(line["self"] for line in function["lines"] if word in line["source"])
                   for word in ("TOUCH", "SPIN"))
    faults = document["events"][1]["name"]
    assert spin["events"][faults] == 0 and touch["events"][faults] == function["self"]["events"][faults] > 0
    assert touch["metrics"]["rate"]["low"] < touch["metrics"]["rate"]["value"] < touch["metrics"]["rate"]["high"]
    assert "cpu-clock" in document["skid"] and "page-faults" not in document["skid"]

    table = run("annotate", "shared", data, *formula).stdout
    assert "SPIN(x, iterations);" in table and "rate" in table and "skid" in table
    assert "did you mean shared?" in run("annotate", "shard", data, status=2).stderr


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs an x86-64 assembler")
def test_instructions_that_capstone_lacks_keep_their_length(tmp_path):
    source = """.globl f; .type f, @function; f: endbr64; vpcmpeqb 32(%rdi,%rax), %ymm16, %k0; kmovd %k0, %eax
        vpternlogd $0xde, 0x1234(%rsi), %ymm17, %ymm18; vptestnmb %zmm1, %zmm2, %k1; vgf2p8mulb 8(%rip), %ymm1, %ymm2
        vzeroupper; ret; .size f, . - f\n"""
    output("cc", "-shared", "-nostdlib", "-x", "assembler", "-", "-o", tmp_path / "lib.so", input=source)
    addresses, data = sampled_everywhere(tmp_path / "lib.so", "f", tmp_path / "data", step=100)
    document = annotated("f", data)
    assert [int(item["address"], 16) for item in document["functions"][0]["instructions"]] == addresses
    assert any("no source lines" in text for text in document["warnings"])


def test_without_the_code_the_sampled_addresses_are_listed(tmp_path):
    (tmp_path / f"perf-{PID}.map").write_text("1000 100 hot\x1b[2J\n")
    data = Recording().map("//anon", 0x1000, 0x1000).sample("a", 0x1040).write(tmp_path / "data")
    result = run("annotate", "hot\x1b[2J", data, "--symfs", tmp_path)
    assert "1040  ?" in result.stdout and "\x1b" not in result.stdout and "not at hand" in result.stderr


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64 code")
def test_kernel_code_comes_from_the_recordings_kcore(tmp_path):
    start, folder = BASE | 0xFFFF << 48, tmp_path / "kcore_dir"
    folder.mkdir()
    (folder / "kallsyms").write_text(f"{start:x} T _text\n{start + 1:x} T idle\n{start + 3:x} T _etext\n")
    header = struct.pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    (folder / "kcore").write_bytes(header + struct.pack("<II6Q", 1, 5, 120, start, 0, 3, 3, 1) + b"\x90\xf4\xc3")
    Recording().map("[kernel.kallsyms]_text", start, 3, start, kernel=True).sample("a", start + 2).write(
        tmp_path / "data")
    [function] = annotated("idle", tmp_path)["functions"]
    assert [(item["text"], weight(item)) for item in function["instructions"]] == [("hlt", 0), ("retq", 1)]


def test_other_inputs_are_refused(tmp_path):
    (tmp_path / "stacks").write_text("main;scan 3\n")
    assert "needs a perf.data" in run("annotate", "scan", tmp_path / "stacks", status=2).stderr
