"""No input crashes or hangs a parser, or gives rows that do not add up. Also replays what fuzzing found."""

import os
import subprocess

import fuzz_seeds
import pytest
from harness import BUILD, ROOT

TURNS = {"perf_data": 300, "trace": 20, "text": 1000, "folded": 300, "pprof": 1000, "self_profile": 1000,
         "formula": 300, "events": 300, "metric_file": 300, "jitdump": 1000, "machine_code": 100,
         "symbol_list": 300, "gate": 100, "memory": 300, "spe": 300,
         "binary": 1000, "package": 300, "mangled": 300}


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz") / "seeds"
    fuzz_seeds.make(folder)
    return folder


def replay(target, turns, files, symfs):
    result = subprocess.run([BUILD / "tests/fuzz/replay", str(turns), *files], capture_output=True, text=True,
                            timeout=300, env={**os.environ, "FUZZ_TARGET": target, "FUZZ_SYMFS": str(symfs)})
    assert result.returncode == 0, result.stderr
    return int(result.stdout)


@pytest.mark.parametrize("one_in", [20, pytest.param(1, marks=pytest.mark.slow)], ids=["briefly", "fully"])
@pytest.mark.parametrize("target", TURNS)
def test_cut_and_damaged_inputs(target, one_in, seeds):
    turns = TURNS[target] // one_in
    assert replay(target, turns, sorted((seeds / target).iterdir()), seeds.parent / "symfs") > turns
    found = sorted((ROOT / "tests/fuzz/found").glob(f"{target}/*"))
    assert replay(target, 0, found, seeds.parent / "symfs") == len(found)
