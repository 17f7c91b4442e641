"""The page's evaluator against results from perf's own parser."""

import json
import math
import shutil
import subprocess

import pytest
from harness import ROOT, SHARED, needs_shared, run

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs node")

EVALUATE = """
import { readFileSync } from "fs";
import { compile, constant, FormulaError, link, matchesCpuid, parse } from "./web/data/formula.js";

function evaluate(text, vector) {
  const { values = {}, literals = {}, metrics = {}, source_counts: sources = {}, cpuid = "" } = vector;
  return compile(link(parse(text), ({ op, name }) => {
    if (op === "literal") return constant(literals[name.toLowerCase()]);
    if (op === "strcmp_cpuid_str") return constant(Number(matchesCpuid(name, cpuid)));
    if (op === "has_event") return constant(Number(name in values));
    if (op === "source_count") return constant(name in values ? sources[name] || 1 : NaN);
    return constant(name in metrics ? evaluate(metrics[name], vector) : Number(values[name]));
  }))([]);
}

for (const vector of JSON.parse(readFileSync(0, "utf8"))) {
  try {
    console.log(String(evaluate(vector.expr, vector)));
  } catch (error) {
    if (!(error instanceof FormulaError)) throw error;
    console.log("error");
  }
}
"""


def evaluate(vectors):
    result = subprocess.run(["node", "--input-type=module", "-e", EVALUATE], input=json.dumps(vectors), cwd=ROOT,
                            text=True, stdout=subprocess.PIPE, check=True)
    return [normal(line) for line in result.stdout.splitlines()]


def normal(result):
    return result if result == "error" else "nan" if math.isnan(float(result)) else float(result)


def shared_vectors(quirks):
    vectors = map(json.loads, (SHARED / "metrics/vectors.jsonl").read_text().splitlines())
    return [vector for vector in vectors if (vector["kind"] == "quirk") == quirks]


@needs_shared
def test_results_are_perfs():
    vectors = shared_vectors(quirks=False)
    assert len(vectors) > 500
    assert [(vector["expr"], result) for vector, result in zip(vectors, evaluate(vectors), strict=True)
            if result != normal(vector["result"])] == []


@needs_shared
def test_perfs_accidents_are_treated_as_the_command_treats_them():
    vectors = shared_vectors(quirks=True)
    for vector, result in zip(vectors, evaluate(vectors), strict=True):
        values = {**vector.get("values", {}), **vector.get("literals", {})}
        ours = run("eval", *(f"--set={name}={value}" for name, value in values.items()), vector["expr"], status=None)
        assert result == normal("error" if ours.returncode else ours.stdout), vector["expr"]


def test_deep_nesting_is_an_error():
    assert evaluate([{"expr": "(" * 100000 + "1"}, {"expr": "(" * 100 + "2" + ")" * 100}]) == ["error", 2]
