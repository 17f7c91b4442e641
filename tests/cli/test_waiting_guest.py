"""Waiting and `top` on whole systems, on older kernels, and on arm64."""

import json
import re

import pytest

import guest
import x86_guest
from harness import compiled, rows
from test_waiting import CAUSES, own_times, waited
from x86_guest import document, outcome

RUN = "stackmeter run --by function --format json"


@pytest.fixture(scope="module", params=list(guest.KERNELS))
def made(request, tmp_path_factory):
    return x86_guest.run(tmp_path_factory.mktemp("waiting"), "zen4", request.param, f"""
        try root {RUN} --no-inherit ./waiting 10 20000
        try user as_user {RUN} --no-inherit ./waiting 10 20000
        try system {RUN} -a --comms waiting ./waiting 10 20000
        ./waiting contend 1 1000000000 &
        try top stackmeter top -n 2 -d 1
        kill $!
        """, [compiled("waiting.c")])


@x86_guest.needs_x86_guest
@pytest.mark.parametrize("name, tolerance", [("root", 0.05), ("system", 0.05), ("user", 0.15)])
def test_each_function_waits_as_long_as_it_says(made, name, tolerance):
    found = rows(document(made, name))
    truths = own_times(outcome(made, name)[1])
    del truths["in_child"]  # whose children sleep in it too
    assert {function: waited(found[function]) for function in truths} == pytest.approx(truths, rel=tolerance)
    assert {f"[wait: {cause}]" for cause in CAUSES.values()} <= set(found)


@x86_guest.needs_x86_guest
def test_top_finds_the_busy_function_of_a_system(made):
    screens = outcome(made, "top")[0].split("\nthe whole system")
    assert len(screens) == 2 and re.search(r"ipc .*called from\n.*update_table", screens[1]), screens


@guest.needs_guest
def test_arm64_has_the_waits_of_each_function(tmp_path):
    guest.compile_into(tmp_path, "waiting.c")
    guest.run(tmp_path, f"""
        {RUN} --no-inherit -o copied.json ./waiting 5 20000 2>copied.log
        {RUN} --no-inherit --all-user -o read.json ./waiting 5 20000 2>read.log""")
    for name in ("copied", "read"):
        found = rows(json.loads((tmp_path / f"{name}.json").read_text()))
        truths = own_times((tmp_path / f"{name}.log").read_text())
        assert {function: waited(found[function]) for function in CAUSES if function in found} == pytest.approx(
            truths, rel=0.15), name


@guest.needs_guest
def test_diagnose_on_an_arm64_core_without_top_down_finds_the_waits_and_invents_nothing(tmp_path):
    guest.compile_into(tmp_path, "waiting.c")
    guest.run(tmp_path, "stackmeter diagnose -o found.json --no-inherit ./waiting 5 20000")
    findings = json.loads((tmp_path / "found.json").read_text())["findings"]
    causes = {finding["function"]: finding["bottleneck"] for finding in findings}
    assert causes["in_sleep"] == ["waiting", "sleep"] and causes["in_lock"] == ["lock_contention"]
    assert not [finding for finding in findings if finding["bottleneck"][0].startswith("tma_")]
