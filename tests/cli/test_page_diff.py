"""The page of a comparison, held to `diff`."""

import json

import pytest
from harness import run
from page import browser, page  # noqa: F401
from pictures import write_masked_runs, write_runs, write_speedup, write_trade
from profdata import Writer
from selenium.webdriver.support.select import Select


def test_the_differential_graph_colours_only_clear_changes(page, tmp_path):
    page.open(*write_runs(tmp_path), command="diff", fragment="theme=light")
    assert page.warmth("main;slower") > 120 and page.warmth("main;faster") < -100
    assert page.colors("main;steady") == page.colors("main") == {(0xef, 0xe9, 0xda)}
    assert page.place("main;gone")["width"] > 100 and len(page.colors("main;gone")) > 1
    assert page.names()[-1] in ("main", "steady")
    page.point("main;slower").click().perform()
    assert "higher" in page.text("#details")


def test_the_differential_graph_shows_a_clear_change_above_noisy_callees(page, tmp_path):
    page.open(*write_masked_runs(tmp_path), command="diff", fragment="theme=light")
    assert page.warmth("slower") > 120 and page.colors("slower;noisy") == {(0xef, 0xe9, 0xda)}
    assert "in operator<" in page.text("body")


def test_the_differential_graph_has_the_relative_interval_of_the_table(page, tmp_path):
    page.open(*write_speedup(tmp_path), command="diff")
    assert "−86.6% to −60.3%" in page.text("#details")


def test_it_leads_with_time_and_any_colour_gives_that_columns_changes(page, tmp_path):
    runs = write_trade(tmp_path)
    page.open(*runs, command="diff", fragment="theme=light")
    assert page.warmth("app;main") < -80 and "(-47.0%, lower)" in page.text("#notes")
    page.open(*runs, "--sort", "page-faults", command="diff")
    assert page.order()[0] == "grow"
    Select(page.find("#color")).select_by_visible_text("cpu-clock")
    theirs = json.loads(run("diff", *runs, "--sort", "cpu-clock", "--format", "json").stdout)["rows"]
    assert page.order()[:2] == [row["frames"][-1] for row in theirs[:2]] == ["compute", "grow"]
    assert page.place("app;main;compute")["width"] > 1000


@pytest.mark.parametrize("options, first", [(["--bottom-up"], "compute"), (["--callers", "grow"], "grow")])
def test_an_inverted_row_starts_at_its_function(page, tmp_path, options, first):
    runs = [*write_trade(tmp_path), *options, "--sort", "cpu-clock"]
    page.open(*runs, command="diff")
    assert page.text("#table tbody tr:nth-child(2) td").startswith(f"{first}in main")
    assert "nverted" in page.text("#notes") and f"  {first} ← main ← app\n" in run("diff", *runs).stdout


def test_a_search_by_function_counts_callees(page, tmp_path):
    page.open(*write_runs(tmp_path), "--by", "function", command="diff")
    assert page.search("main").startswith("1 name: samples with callees 50.")
    assert "of the largest, main, with callees 50." in page.search("main|er$")


def test_new_and_vanished_paths_and_a_failed_gate_are_named(page, tmp_path):
    page.open(*write_runs(tmp_path), "--fail-on", "samples>+5% in slower", command="diff", status=1)
    cells = dict(zip(page.names(), page.js(
        "return [...document.querySelectorAll('#table td:nth-child(2) small')].map(note => note.textContent)")))
    assert (cells["fresh"], cells["gone"]) == ("new", "vanished")
    page.point("main;gone").click().perform()
    assert "vanished" in page.text("#details")
    assert page.text("#notes .alarm").startswith("Gate samples>+5% in slower: failed")
    assert page.is_in_sight("#notes .alarm")
    page.press("?")
    assert "vanished" in page.text("#help") and "Smeared" not in page.text("#help")


def test_an_exact_count_that_did_not_change_is_the_same(page, tmp_path):
    sides = [Writer("instructions:u").event("kept", 0, 100).event("grown", 100, end)
             .save(tmp_path / f"{end}.mm_profdata")
             for end in (200, 300)]
    page.open(*sides, command="diff", fragment="selected=kept")
    assert "same" in page.text("#details") and "unclear" not in page.text("#panels")
    assert "kept\ninstructions:u: 100 → 100, +0.0%, same" in run("diff", *sides, "--format", "svg").stdout


def test_with_one_run_a_side_the_reason_for_no_colour_is_in_sight(page, tmp_path):
    runs = write_runs(tmp_path)
    page.open(runs[1], runs[-1], command="diff")
    assert page.is_in_sight("#remark") and "samples, noise included" in page.text("#remark")
    Select(page.find("#color")).select_by_visible_text("samples, noise included")
    assert not page.find("#remark").is_displayed()


def test_a_filtered_total_is_not_called_the_whole_program(tmp_path):
    for form in "table", "svg":
        whole, part = (run("diff", *write_runs(tmp_path), "--format", form, *focus).stdout
                       for focus in ([], ["--focus", "slower"]))
        assert "Whole program" in whole and "Whole program" not in part and "What the filters keep" in part
