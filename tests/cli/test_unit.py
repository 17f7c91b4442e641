"""Runs the suites of tests/unit, beside the other tests."""

import re
import subprocess

import pytest
from harness import BUILD, ROOT

SUITES = [name for path in sorted((ROOT / "tests/unit").glob("*.c"))
          for name in re.findall(r'UNIT_SUITE\("([^"]+)"', path.read_text())]


@pytest.mark.parametrize("suite", SUITES)
def test_suite(suite):
    result = subprocess.run([BUILD / "tests/unit", suite], cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
