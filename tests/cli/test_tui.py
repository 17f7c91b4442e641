"""The terminal browser, through tmux."""

import re
import shlex
import unicodedata

import pytest
from harness import compiled, report, rows, run
from pictures import write_shop
from terminal import needs_tmux

pytestmark = needs_tmux


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return write_shop(tmp_path_factory.mktemp("tui") / "shop.txt")


def test_the_tree_opens_on_the_hot_path_and_folds(terminal, shop):
    screen = terminal.start(shop, "--tid", "7")
    reported = rows(report(shop, "--tid", "7"))
    scan = reported["shop;main;serve;scan"]["total"]
    share = 100 * scan["events"]["cycles"] / reported["shop"]["total"]["events"]["cycles"]
    (ipc,) = scan["metrics"].values()
    assert re.search(rf"{share:.1f}% +{share:.1f}% +{ipc['value']:.3f} .* scan", screen)
    assert re.search(r"\?[\d.]+ .* rare", screen) and "walk" not in screen
    terminal.press("Down", "Down", "Down")
    terminal.expect(rf"\({ipc['low']:.3f} to {ipc['high']:.3f}\)")
    terminal.press("Down", "e")
    terminal.expect("▾ parse.*▾ walk.* walk")
    terminal.press("Left", "Left", "Left")
    terminal.expect("▸ serve")
    terminal.quit()


def test_functions_sort_and_lead_to_callers(terminal, shop):
    terminal.start(shop)
    terminal.press("2")
    terminal.expect("function.* scan .* parse .* walk .* index ")
    terminal.press(">", ">")
    terminal.expect("function.* scan .* walk .* index .* parse .* rare ")
    terminal.press("r")
    terminal.expect("function.* parse .* index .* walk .* scan .* rare ")
    terminal.press("Down", "Down", "Down", "Enter")
    terminal.expect("callers of scan.*▾ scan.*▾ serve.*▸ index")
    terminal.press("Escape")
    terminal.expect("function.* parse ")
    terminal.quit()


def test_search_finds_closed_rows(terminal, shop):
    terminal.start(shop)
    terminal.press("/", "INDEX", "Enter")
    terminal.expect("▸ index.*Match 1 of 1")
    terminal.press("/", "walk", "Enter", "n", "N", "n")
    terminal.expect(r"Match \d of 4")
    terminal.press("/", "quux", "Enter")
    terminal.expect("No match for 'quux'")
    terminal.quit()


def test_wide_and_hostile_names_survive_any_size(terminal, tmp_path):
    source = tmp_path / "wide.folded"
    source.write_text(f"主;{'解析器' * 40} 5\n主;a\x1b[2Jb 3\n" + ";".join(["deep"] * 300) + ";bottom 1\n")
    assert "a\\x1b[2Jb" in terminal.start("-", before=f"cat {shlex.quote(str(source))} | ")
    for columns, lines in ((41, 12), (3, 2), (1, 1), (200, 50), (60, 20)):
        terminal.tmux("resize-window", "-x", columns, "-y", lines)
        terminal.press("Down", "Up")
    screen = terminal.expect("\n─ 主 ─{55}\n")
    (line,) = [line for line in screen.splitlines() if "解析" in line]
    assert "…" in line and sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in line) in range(57, 61)
    terminal.press("/", "bottom", "Enter")
    terminal.expect("% +bottom")
    terminal.press("/", "解析x", "BSpace", "Enter")
    terminal.expect("Match 1 of 1 for '解析'")
    terminal.quit()


def test_annotation_shows_the_source_and_leads_back(terminal, tmp_path):
    run("record", "-o", tmp_path / "truth.data", "-e", "cpu-clock:u", "--", compiled("truth.c"), "-r", 50)
    terminal.start(tmp_path / "truth.data", "--by", "function")
    terminal.press("a")
    terminal.expect(r"truth\.c.*q back")
    terminal.press("q")
    terminal.expect("2 Functions")
    terminal.quit()


def test_annotation_of_text_input_is_refused_in_place(terminal, shop):
    terminal.start(shop, "--by", "function")
    terminal.press("a")
    terminal.expect("perf.data")


def test_an_empty_input_takes_every_key(terminal):
    assert "No samples" in terminal.start("/dev/null")
    terminal.press(*"2 3 b c a e E C > > < r x Enter Left Right End / x Enter n N Tab w q ? q".split())
    terminal.quit()


def test_without_a_terminal_it_says_so(shop):
    assert "terminal" in run("report", "--tui", shop, status=2).stderr
