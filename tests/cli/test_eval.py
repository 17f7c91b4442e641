"""The formula language, against values from perf's own parser."""

import json
import math
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import SHARED, needs_shared, run


def value(*arguments):
    return float(run("eval", *arguments).stdout)


def disagreement(vector):
    arguments = [f"--set={name}={number!r}" for key in ("values", "literals")
                 for name, number in vector.get(key, {}).items()]
    arguments += [f"--metric={name}={formula}" for name, formula in vector.get("metrics", {}).items()]
    arguments += [f"--source-count={name}={count}" for name, count in vector.get("source_counts", {}).items()]
    arguments += ["--cpuid", vector["cpuid"]] if "cpuid" in vector else []
    result = run("eval", vector["expr"], *arguments, status=None)
    got = {0: result.stdout.strip(), 2: "error"}[result.returncode]
    got = got if got in ("nan", "error") else float(got)
    return None if got == vector["result"] else (vector["expr"], vector["result"], got, result.stderr)


@needs_shared
@pytest.mark.slow
def test_agrees_with_perf_on_every_vector():
    vectors = [json.loads(line) for line in (SHARED / "metrics/vectors.jsonl").read_text().splitlines()]
    vectors = [vector for vector in vectors if vector["kind"] != "quirk"]
    with ThreadPoolExecutor(2) as pool:
        assert [wrong for wrong in pool.map(disagreement, vectors) if wrong] == []
    assert len(vectors) > 500


@pytest.mark.parametrize("formula, expected", [
    ("6 >= 6", 1), ("6 <= 6", 1), ("5 >= 6", 0), ("1e+3", 1000), ("1 if 1 else 5 % 0", 1), ("#NUM_CORES-1", 15),
    ("-1", -1), ("--2", 2), ("-(3)", -3), ("-#num_cores", -16),
])
def test_perfs_accidents_are_fixed(formula, expected):
    assert value(formula, "--set", "#num_cores=16") == expected


def test_a_literal_that_is_not_set_is_this_machines():
    assert value("#num_cpus_online") == os.cpu_count()


def test_a_remainder_by_a_fraction_is_nan():
    assert math.isnan(value("5 % 0.5"))


@pytest.mark.parametrize("formula, column, words", [
    ("a + * b", 5, "not '*'"), ("(a + b", 7, "')'"), ("a$ + b", 2, "'$'"), ("sqrt(a)", 1, "unknown function"),
    ("1 + #smt_off", 5, "did you mean #smt_on"), ("cpu/cycles/", 12, "cpu@cycles@"), ("a == 1", 3, "comparisons"),
    ("a × b", 3, "'×'"), ("min(a if 1 else b, c)", 7, "parentheses"), ("4 % 0", 3, "zero"),
])
def test_errors_point_at_their_column(formula, column, words):
    first, shown, caret = run("eval", formula, status=2).stderr.splitlines()
    assert f"column {column}:" in first and words in first
    assert caret.index("^") - shown.index(formula) == column - 1


def test_a_name_with_no_value_suggests_near_ones():
    result = run("eval", "cycels", "--set", "cycles=1")
    assert result.stdout == "nan\n" and "did you mean cycles" in result.stderr


def test_nesting_is_limited_but_length_is_not():
    assert value("(" * 256 + "1" + ")" * 256) == 1
    assert value("+".join(["1"] * 50000)) == 50000
    for formula in ("(" * 50000 + "1" + ")" * 50000, "0" + "-" * 50000 + "1", "1 if 0 else " * 5000 + "1"):
        assert "nests more than 256" in run("eval", formula, status=2).stderr


def test_metrics_may_not_form_a_cycle():
    assert "cycle" in run("eval", "a", "-m", "a=b", "-m", "b=a + 1", status=2).stderr
