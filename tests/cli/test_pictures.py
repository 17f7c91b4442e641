"""The static flame graphs, and the file for speedscope."""

import json
import re
from xml.etree import ElementTree

import pytest
from harness import report, rows, run
from pictures import HOSTILE, write_masked_runs, write_runs, write_shop, write_trade

SVG = "{http://www.w3.org/2000/svg}"


def frames(*arguments, **options):
    """Each frame's name, tooltip and rectangles, from the top down."""
    picture = ElementTree.fromstring(run(*arguments, "--format", "svg", **options).stdout)
    assert not list(picture.iter(f"{SVG}script"))
    return [(*group.find(f"{SVG}title").text.split("\n", 1), group.findall(f"{SVG}rect"))
            for group in picture.iter(f"{SVG}g")]


def warmth(rectangles):
    red, _, blue = bytes.fromhex(rectangles[0].get("fill")[1:])
    return red - blue


def test_svg_has_widths_colours_and_numbers(tmp_path):
    shop = write_shop(tmp_path / "shop.txt")
    reported = rows(report(shop, "--tid", "7"))
    drawn = {name: (tooltip, rectangles) for name, tooltip, rectangles in frames("report", shop, "--tid", "7")}
    scan = reported["shop;main;serve;scan"]["total"]
    share = scan["events"]["cycles"] / reported["shop"]["total"]["events"]["cycles"]
    part, whole = (float(drawn[name][1][0].get("width")) for name in ("scan", "all"))
    assert part / whole == pytest.approx(share, 0.01)
    assert warmth(drawn["scan"][1]) > 80 and warmth(drawn["parse"][1]) < -80
    (ipc,) = scan["metrics"].values()
    assert f"({ipc['low']:.3f} to {ipc['high']:.3f})" in drawn["scan"][0]
    assert drawn["rare"][1][1].get("fill") == "url(#few)" and "too few samples" in drawn["rare"][0]


def test_svg_of_a_flat_view_puts_self_amounts_side_by_side():
    drawn = frames("report", "-", "--by", "function", input="main;a 30\nmain;a;b 10\n")
    widths = {name: float(rectangles[0].get("width")) for name, _, rectangles in drawn}
    assert widths == pytest.approx({"all": widths["all"], "a": widths["all"] * 0.75, "b": widths["all"] / 4}, 0.01)


def test_svg_names_stay_text():
    drawn = frames("report", "-", input=f"{HOSTILE};a\x1b[2J\uffff;漢字 5\n".encode().replace(b"a\x1b", b"\xff\x1b"))
    assert [frame[0] for frame in drawn] == ["all", HOSTILE, "\\xff\\x1b[2J\ufffd", "漢字"]


def test_svg_of_nothing_says_so():
    assert "No samples" in run("report", "-", "--format", "svg", "--focus", "absent", input="main 5\n").stdout
    assert "No samples" in run("report", "-", "--format", "svg", input="").stdout


def test_differential_svg_keeps_unclear_changes_neutral_and_vanished_paths_visible(tmp_path):
    drawn = {name: rectangles for name, _, rectangles in frames("diff", *write_runs(tmp_path))}
    assert warmth(drawn["slower"]) > 120 and warmth(drawn["faster"]) < -100
    assert drawn["steady"][0].get("fill") == drawn["main"][0].get("fill") == "#efe9da"
    assert [drawn[name][1].get("fill") for name in ("gone", "fresh")] == ["url(#vanished)", "url(#new)"]
    assert float(drawn["gone"][0].get("width")) == pytest.approx(float(drawn["steady"][0].get("width")) / 2, 0.05)


def test_differential_svg_shows_a_clear_change_above_noisy_callees(tmp_path):
    drawn = {name: rectangles for name, _, rectangles in frames("diff", *write_masked_runs(tmp_path))}
    assert warmth(drawn["slower"]) > 120 and drawn["noisy"][0].get("fill") == "#efe9da"


def test_speedscope_holds_every_stack_of_every_event(tmp_path):
    output = tmp_path / "p.speedscope.json"
    run("report", "-", "--columns", "cpu-clock,faults", "-o", output, input='main;a "b" 1.5 0\nmain 2 7\nmain;c 3 1\n')
    document = json.loads(output.read_text())
    names = [frame["name"] for frame in document["shared"]["frames"]]
    assert document["$schema"] == "https://www.speedscope.app/file-format-schema.json"
    assert [(profile["type"], profile["name"], profile["startValue"], profile["endValue"],
             {";".join(names[frame] for frame in stack): weight
              for stack, weight in zip(profile["samples"], profile["weights"], strict=True)})
            for profile in document["profiles"]] == [
        ("sampled", "cpu-clock", 0, 6.5, {'main;a "b"': 1.5, "main": 2, "main;c": 3}),
        ("sampled", "faults", 0, 8, {"main": 7, "main;c": 1})]


def test_a_faster_program_is_blue_and_its_heading_has_the_verdicts(tmp_path):
    svg = run("diff", *write_trade(tmp_path), "--fail-on", "page-faults>+5%", "--format", "svg", status=1).stdout
    assert re.search(r"Whole program: cpu-clock 200ms → 106ms \(-47.0%, lower\) · page-faults .*\+400%, higher", svg)
    assert "page-faults&gt;+5%: failed" in svg
    red, _, blue = bytes.fromhex(re.search(r'<title>main\n.*?fill="#(\w+)"', svg, re.S)[1])
    assert blue - red > 80


def test_a_picture_states_its_filters_and_its_inversion(tmp_path):
    svg = run("report", write_shop(tmp_path / "a.txt"), "--ignore", "scan", "--comms", "shop", "--callers", "walk",
              "--format", "svg").stdout
    assert "Filtered: --comms shop --ignore scan." in svg and "Only the stacks with walk, inverted" in svg
