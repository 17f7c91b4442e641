"""The shared library, through its examples."""

import re
import subprocess

from harness import BUILD, ROOT


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_exactly_the_public_functions_are_exported_with_a_version():
    headers = "".join(path.read_text() for path in (ROOT / "include" / "stackmeter").glob("*.h"))
    declared = set(re.findall(r"SM_API [^;(#]*?(\w+)\(", re.sub(r"#define.*", "", headers)))
    symbols = output("nm", "-D", "--defined-only", BUILD / "packaging" / "libstackmeter.so")
    exported = re.findall(r" [^A] (\S+)", symbols)
    assert len(declared) > 30
    assert {name.partition("@@STACKMETER_")[0] for name in exported if "@@" in name} == declared
    assert len(exported) == len(declared)


def test_each_header_stands_alone_in_c_and_cpp():
    for header in (ROOT / "include" / "stackmeter").glob("*.h"):
        for language, standard in ("c", "c99"), ("c++", "c++11"):
            output("cc", "-x", language, f"-std={standard}", "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
                   "-I", ROOT / "include", header)


def test_the_example_reads_rows_and_metrics(tmp_path):
    (tmp_path / "in.folded").write_text("main;parse 10 1\nmain;parse;scan 30 90\n")
    assert output(BUILD / "examples" / "top_functions", tmp_path / "in.folded").splitlines()[:2] == [
        "scan\tcol1=30\tcol2=90", "parse\tcol1=10\tcol2=1"]


def test_the_example_counts_a_block():
    values = dict(line.split() for line in output(BUILD / "examples" / "count_block").splitlines())
    faults = int(values.get("page-faults") or values["page-faults:u"])
    assert 8 <= faults < 6000  # 16 MiB, in huge pages or small ones
    assert 0 < float(values["CPUs_utilized"]) < 1.1
