"""The names of data, from the page faults of workloads/data.c, which has the truth."""

import json
import re
import shutil

import pytest
from harness import WORKLOADS, compiled, needs_perf, report, rows, run
from placed import output
from recording import made_public, needs_counting, needs_no_pmu, needs_nobody, run_as_nobody
from test_annotate import annotated, sampled_everywhere

pytestmark = needs_counting

GLOBALS = {"stats.hits": 1, "stats.misses": 1, "stats.inner.late": 1, "table[].id": 100, "grid[]": 30}
TYPED = {"struct node.key": 200, "double[] via weights": 150, "struct item.count": 60}
BUILDS = [("cc", "-O0"), ("cc", "-O2"), ("cc", "-O2", "-no-pie", "-gdwarf-4"), ("cc", "-O2", "-static"),
          ("clang", "-O0"), ("clang", "-O2"), ("g++", "-O2", "-fpermissive", "-w")]


def faults(document):
    return {name: sum(row["self"]["samples"].values()) for name, row in rows(document).items()}


def recorded(folder, program, *options):
    run("record", "--mem", *options, "-o", folder / "perf.data", program)
    return folder / "perf.data"


def in_own_code(data, *options):
    """The faults of the workload's functions alone, by data."""
    functions = "touch_globals|set_key|fill|restock|scribble"
    return faults(report(data, "--by", "data", "--focus", functions, *options))


@needs_no_pmu
@pytest.mark.parametrize("compiler, flags", [(build[0], build[1:]) for build in BUILDS], ids=map(" ".join, BUILDS))
def test_each_variable_and_field_has_its_faults(tmp_path, compiler, flags):
    found = in_own_code(recorded(tmp_path, compiled("data.c", *flags, compiler=compiler)))
    assert found.pop("[stack]") == pytest.approx(100, abs=4) and found.pop("[heap]") == pytest.approx(80, abs=4)
    assert found == GLOBALS | TYPED


@needs_no_pmu
@pytest.mark.parametrize("flag, names", [("-g0", {"stats": 3, "table": 100, "grid": 30}), ("-s", {"[data]": 133})])
def test_what_the_binary_does_not_say_stays_unknown(tmp_path, flag, names):
    found = faults(report(recorded(tmp_path, compiled("data.c", flag)), "--by", "data"))
    assert {name: found[name] for name in names} == pytest.approx(names, abs=5 * (flag == "-s"))
    assert found["[anon]"] >= 410 and not set(found) & set(TYPED)


@needs_no_pmu
@needs_nobody
def test_the_first_command_needs_no_privilege_and_says_what_it_samples():
    result = run_as_nobody("run", "--mem", made_public(compiled("data.c", "-O0")))
    assert "addresses of page faults" in result.stderr
    assert "struct node.key ← set_key" in result.stdout and "latency" not in result.stdout


@needs_no_pmu
def test_a_field_leads_to_its_callers(tmp_path):
    data = recorded(tmp_path, compiled("data.c", "-O0"))
    paths = rows(report(data, "--by", "data"))["struct node.key"]["paths"]
    assert [(path["frames"][-2], *path["events"].values()) for path in paths] == [("insert", 150), ("rebuild", 50)]
    assert "Page faults never do" in run("report", "--by", "level", data).stderr


@needs_perf
def test_perfs_own_recording_of_addresses(tmp_path):
    data = tmp_path / "perf.data"
    output("perf", "record", "-N", "-d", "-g", "-e", "page-faults:u", "-c", "1", "-o", data, compiled("data.c"))
    assert in_own_code(data).items() >= (GLOBALS | TYPED).items()
    result = run("script", "--format", "jsonl", data)
    assert "damaged" not in result.stderr
    assert [int(json.loads(line)["addr"], 16) for line in result.stdout.splitlines()] == [
        int(line, 16) for line in output("perf", "script", "-i", data, "-F", "addr").split()]


@pytest.mark.parametrize("tools", ["", "aarch64-linux-gnu-"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_annotate_names_the_operands_of_any_profile(tmp_path, tools, level):
    if not shutil.which(tools + "gcc"):
        pytest.skip(f"needs {tools}gcc")
    binary = compiled("data.c", level, compiler=tools + "gcc")
    for name, touched in {"set_key": {"struct node.key"}, "fill": {"double[] via weights"},
                          "restock": {"struct shelf.size", "struct shelf.items", "struct item.count"},
                          "scribble": set()}.items():
        _, data = sampled_everywhere(binary, name, tmp_path / "data", tool=tools + "objdump", arch="any")
        [function] = annotated(name, data)["functions"]
        assert {item["data"] for item in function["instructions"]} - {None} == touched


@pytest.mark.parametrize("compiler, tools", [("gcc", ""), ("clang", ""),
                                             ("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-")])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_an_index_gives_the_right_field_or_none(tmp_path, compiler, tools, level):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    binary, found = compiled("indexed.c", level, compiler=compiler), {}
    for name in re.findall(r"^void (\w+)", (WORKLOADS / "indexed.c").read_text(), re.M):
        _, data = sampled_everywhere(binary, name, tmp_path / "data", tool=tools + "objdump", arch="any")
        found[name] = {item["data"] for item in annotated(name, data)["functions"][0]["instructions"]} - {None}
    assert found == {name: {"struct bits"} if name == "bits_unknown" else set() if name.endswith("unknown")
                     else {"struct " + name.replace("_", ".").replace("second", "second[]")} for name in found}


@needs_no_pmu
def test_top_keeps_the_table_by_data():
    assert "Data by" in run("run", "--mem", "--top", "3", compiled("data.c")).stdout
