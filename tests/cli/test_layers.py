"""The layer check, on small made-up trees, and that the inner headers get on with each other."""

import subprocess
import sys

import pytest

from harness import BUILD, ROOT

CLEAN = {
    "src/base/text.h": "struct sm_text {\n};\nvoid sm_text_add(void);\n",
    "src/base/text.c": '#include "base/text.h"\nvoid sm_text_add(void)\n{\n}\n',
    "src/model/tree.h": '#include "base/text.h"\nstruct sm_tree {\n};\n',
    "src/model/tree.c": '#include "model/tree.h"\nvoid sm_tree_grow(void)\n{\n\tsm_text_add(); // sm_node_new\n}\n',
    "src/model/node.h": '#include "model/tree.h"\n',
    "src/model/node.c": '#include "model/node.h"\nvoid sm_node_new(void)\n{\n\tsm_tree_grow();\n}\n',
    "src/import/load.h": '#include "model/tree.h"\n',
    "src/export/table.c": '#include "model/tree.h"\n',
    "src/ops/report.c": '#include "import/load.h"\n',
    "cli/main.c": '#include "import/load.h"\n',
    "python/module.c": "#include <stackmeter/stackmeter.h>\n",
}


def check(root, additions):
    for name in CLEAN | additions:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(CLEAN.get(name, "") + additions.get(name, ""))
    result = subprocess.run([sys.executable, ROOT / "scripts/check_layers.py", root], capture_output=True, text=True)
    return result.returncode, result.stderr.splitlines()


def test_a_clean_tree_passes(tmp_path):
    assert check(tmp_path, {}) == (0, [])


@pytest.mark.parametrize("name, addition, words", [
    ("src/base/buf.c", '#include "model/tree.h"\n', ["src/base/buf.c: includes model/, which is not below base/"]),
    ("src/expr/parse.c", '#include "model/tree.h"\n', ["includes model/, which is not below expr/"]),
    ("src/model/tree.c", '#include "model/node.h"\n', ["a circle", "src/model/tree needs src/model/node"]),
    ("src/model/tree.c", "static void f(void)\n{\n\tsm_node_new();\n}\n", ["a circle", "tree needs src/model/node"]),
    ("src/export/table.c", '#include "import/load.h"\n', ["src/export/table.c: includes import/, but an export"]),
    ("src/model/node.h", "struct sm_text {\n};\n", ["sm_text is defined in src/base/text.h and src/model/node.h"]),
    ("python/module.c", '#include "base/text.h"\n', ["includes base/, which is not public"]),
    ("src/misc/thing.c", "", ["src/misc/thing.c: its folder is in no layer"]),
], ids=["upward", "sideways", "circle of includes", "circle of calls", "export reads a source", "type twice",
        "python inside", "no layer"])
def test_each_fault_is_refused_and_named(tmp_path, name, addition, words):
    status, faults = check(tmp_path, {name: addition})
    assert status == 1 and len(faults) == 1
    assert all(word in faults[0] for word in words), faults


def test_all_inner_headers_can_be_included_together():
    headers = sorted(path for top in ("include", "src", "cli") for path in (ROOT / top).rglob("*.h"))
    if "SM_HAVE_LIBIPT" not in (BUILD / "build.ninja").read_text():
        headers = [header for header in headers if header.parent.name != "pt"]
    assert len(headers) > 100
    folders = [ROOT / "include", ROOT / "src", ROOT / "cli", BUILD / "src"]
    result = subprocess.run(["cc", "-std=gnu11", "-D_GNU_SOURCE", "-Werror", "-fsyntax-only", "-x", "c", "-",
                             *(f"-I{folder}" for folder in folders)], capture_output=True, text=True,
                            input="".join(f'#include "{header}"\n' for header in headers))
    assert result.returncode == 0, result.stderr
