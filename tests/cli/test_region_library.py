"""libstackmeter-region: what it needs, and how it gets on with libstackmeter. test_regions.py tests what it records."""

import json
import os
import re
import shutil
import subprocess

import pytest

import standin
from harness import ROOT, compiled, report, rows
from placed import output
from test_regions import FAULTS, LIBRARY, program, record, sanitizers, values

SMALL, WHOLE = "stackmeter-region", "stackmeter"


def needed(path):
    names = re.findall(r"NEEDED.*\[(.*)\]", output("readelf", "-d", path))
    return {name for name in names if not re.match(r"lib\w+san\.|ld-linux", name)}


def exported(library):
    return set(re.findall(r" [^A] (\S+)", output("nm", "-D", "--defined-only", LIBRARY / f"lib{library}.so")))


def test_it_needs_only_libc():
    assert needed(LIBRARY / f"lib{SMALL}.so") == {"libc.so.6"}
    assert needed(program()) == {f"lib{SMALL}.so.0", "libc.so.6"}


def test_it_exports_the_region_header_with_the_versions_of_the_whole_library():
    headers = "".join((ROOT / "include/stackmeter" / name).read_text() for name in ("region.h", "error.h"))
    declared = set(re.findall(r"SM_API [^;(#]*?(\w+)\(", re.sub(r"#define.*", "", headers)))
    assert {symbol.partition("@@")[0] for symbol in exported(SMALL)} == declared
    assert exported(SMALL) < exported(WHOLE)


def test_a_program_linked_to_the_whole_library_records_as_well(tmp_path):
    assert needed(program(library=WHOLE)) == {f"lib{WHOLE}.so.0", "libc.so.6"}
    record(tmp_path, FAULTS, "faults", library=WHOLE)
    found = values(report(tmp_path), FAULTS)
    assert (found["second;outer;hundred"], found["second;outer;seven"]) == (100, 21)


@pytest.mark.parametrize("scope", ["local", "global"])
@pytest.mark.parametrize("order", [(SMALL, WHOLE), (WHOLE, SMALL)], ids=["small first", "whole first"])
def test_both_libraries_in_one_process_share_a_handle_and_write_one_file(tmp_path, scope, order):
    flags = (f"-I{ROOT / 'include'}", *sanitizers())
    plugins = [compiled("region_plugins.c", *flags, "-DPLUGIN", "-shared", "-fPIC", f"-L{LIBRARY}",
                        f"-Wl,-rpath,{LIBRARY}", f"-l{library}") for library in order]
    subprocess.run([compiled("region_plugins.c", *flags, "-ldl"), scope, *plugins], check=True,
                   env=os.environ | {"STACKMETER_REGION_OUTPUT": str(tmp_path)})
    assert len(list(tmp_path.iterdir())) == 1
    document = report(tmp_path)
    assert {path.partition(";")[2] for path in rows(document)} - {""} == {"outer", "outer;inner", "outer;next"}
    assert not [warning for warning in document["warnings"] if "finish" in warning or "ended more" in warning]


def with_vendor_event(folder):
    machine = standin.intel(folder, model=85)
    machine.count((standin.CORE_TYPE, 0x2D1), 1000)
    (folder / "events.json").write_text(json.dumps([{"EventName": "L2.HIT", "EventCode": "0xD1", "UMask": "0x02"}]))
    return machine.env() | {"STACKMETER_METRIC_PATH": str(folder / "events.json")}


@pytest.mark.parametrize("library", [SMALL, WHOLE])
def test_a_vendors_name_is_counted(tmp_path, library):
    record(tmp_path / "out", "l2.hit:u", "spin", library=library, env=with_vendor_event(tmp_path))
    assert values(report(tmp_path / "out"), "l2.hit:u")["second;outer;empty"] == 1000
    assert len(list((tmp_path / "out").iterdir())) == 1


@pytest.mark.parametrize("counters, loads", [("wall-time,page-faults:u", False), ("cpu/event=0xd1,umask=2/u", False),
                                             ("l2.hit:u", True)])
def test_only_a_vendors_name_loads_the_whole_library(tmp_path, counters, loads):
    log = record(tmp_path / "out", counters, "spin", env=with_vendor_event(tmp_path) | {"LD_DEBUG": "files"})
    assert f"lib{SMALL}.so.0" in log and (f"lib{WHOLE}.so.0" in log) == loads


def test_a_vendors_name_says_what_it_needs_if_the_whole_library_is_of_another_release(tmp_path):
    shutil.copy(LIBRARY / f"lib{SMALL}.so.0", tmp_path)
    subprocess.run(["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", tmp_path / f"lib{WHOLE}.so.0"], check=True,
                   input='const char *sm_version(void) { return "0.0.1"; }', text=True)
    env = with_vendor_event(tmp_path) | {"LD_LIBRARY_PATH": str(tmp_path)}
    message = record(tmp_path / "out", "l2.hit:u", "spin", status=2, env=env)
    assert "a vendor's name needs libstackmeter.so.0" in message and "found another release" in message
    (tmp_path / f"lib{WHOLE}.so.0").write_text("")
    assert "file too short" in record(tmp_path / "out", "l2.hit:u", "spin", status=2, env=env)
    assert not (tmp_path / "out").exists()
