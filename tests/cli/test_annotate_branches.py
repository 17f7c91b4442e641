"""Branch records in annotate: perf's counts for real recordings, and the truth for a generated one."""

import re
import subprocess

import perf_data
import pytest
from harness import SHARED, compiled, needs_shared, run
from placed import BASE, PID, symbols
from test_annotate import annotated, objdump
from test_memory import expected

PROGRAMS = {
    "cycles": ("572ac72487ae1966000000000000000000000000", "build/work/11ef31a2a8be9640fa8d4c917e76f0db3923/google3/"
               "blaze-out/k8-opt/genfiles/devtools/crosstool/autofdo/testdata/propeller_sample_1.bin.gen"),
    "mispredicts": ("04e6da50a63d4b859b0be7e235937cd5a7996ecf", "google/src/cloud/shenhan/autofdo2-fig/google3/"
                    "devtools/crosstool/autofdo/testdata/propeller_sample.bin")}


def stand_in(symfs, name):
    """The programs are not public. This has one function of one-byte instructions, each at its offset in the file."""
    build_id, path = PROGRAMS[name]
    (symfs / path).parent.mkdir(parents=True)
    subprocess.run(["cc", "-shared", "-nostdlib", f"-Wl,-z,noseparate-code,--build-id=0x{build_id}", "-xassembler", "-",
                    "-o", symfs / path], input=b".type all,%function\nall: .skip 0x2000,0x90\n.size all,0x2000\n",
                   check=True)


@needs_shared
@pytest.mark.parametrize("name", PROGRAMS)
def test_real_branches_and_blocks_are_perfs(tmp_path, name):
    stand_in(tmp_path, name)
    file = f"lbr/skylake-{name}.data"
    [function] = annotated("all", SHARED / "hardware" / file, "--symfs", tmp_path)["functions"]
    blocks = {(block["start"], block["end"]): (block["count"], block["cycles"]) for block in function["blocks"]}
    wanted = {(row["start"], row["end"]): (int(row["count"]), int(row["cycles"]))
              for row in expected("lbr-blocks.tsv") if row["file"] == file}
    assert wanted and {key: blocks.get(key) for key in wanted} == wanted
    branches = {item["address"]: (item.get("taken"), item.get("mispredicted")) for item in function["instructions"]}
    wanted = {row["from"]: (int(row["taken"]), int(row["mispredicted"]))
              for row in expected("lbr-branches.tsv") if row["file"] == file}
    assert wanted and {key: branches[key] for key in wanted} == wanted


@pytest.mark.parametrize("is_told", [True, False])
def test_a_loop_shows_its_counts_and_cycles(tmp_path, is_told):
    binary = compiled("data.c")
    listing = objdump(binary, "fill")
    source, target = next((at, int(found[1], 16)) for at, text in listing.items()
                          if (found := re.match(r"(?:j\w+|b\.\w+)\s+(\w+)", text)) and int(found[1], 16) < at)
    recording = perf_data.Recording("cycles", fields=perf_data.USUAL | perf_data.BRANCH_STACK, branch_type=1 << 3)
    recording.map(binary, BASE, 1 << 20, pid=PID)
    mispredicted, predicted = 1, 2
    flags = [(7 << 4 | kind) * is_told for kind in (mispredicted, predicted, predicted, predicted)]
    for _ in range(5):
        recording.sample([BASE + symbols(binary)["fill"][0]], pid=PID,
                         branches=[(BASE + source, BASE + target, word) for word in flags])
    data = recording.save(tmp_path / "perf.data")
    [function] = annotated("fill", data)["functions"]
    assert [(int(item["address"], 16), item["taken"], item["mispredicted"]) for item in function["instructions"]
            if "taken" in item] == [(source, 20, 5 if is_told else None)]
    assert function["blocks"] == [{"start": hex(target), "end": hex(source), "count": 15,
                                   "cycles": 105 if is_told else None}]
    table = run("annotate", "fill", data).stdout
    assert ("taken 20, mispredicted 5" in table and "7.0 cycles, 15 times" in table) == is_told
