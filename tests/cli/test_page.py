"""The profile's page, held to `report`."""

import re

import pytest
from harness import SHARED, compiled, needs_shared, report, rows, run
from page import assert_agrees, browser, page, shop  # noqa: F401
from pictures import HOSTILE, write_shop
from recording import needs_counting
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

FORMULAS = ["ipc=instructions / cycles", "gap=instructions - cycles", "part=cycles / (cycles + instructions)",
            "cpi=1000 / ipc"]
DEFINED = [argument for formula in FORMULAS for argument in ("-m", formula)]


@pytest.mark.parametrize("by", ["path", "function"])
def test_figures_are_those_of_the_report(page, shop, by):
    page.open(shop, *DEFINED)
    assert_agrees(page.figures(by), rows(report(shop, "--by", by, *DEFINED)))


@needs_shared
@pytest.mark.parametrize("name, options", [
    ("corpus/perf-data/group-read-6.1.data", []),
    ("corpus/perf-data/simpleperf-group-read-cycles-instructions.data", []),
    ("corpus/perf-data/hybrid-topology.data", []),
    ("corpus/perf-script/six-events-i686.txt", []),
    ("corpus/perf-script/cycles-instructions-01.txt", []),
    ("corpus/folded/two-columns-zeros.folded", ["--columns", "instructions,cycles"]),
    ("corpus/folded/fractional.folded", []),
])
def test_figures_of_real_profiles_are_those_of_the_report(page, name, options):
    page.open(SHARED / name, *options)
    for by in ("path", "function"):
        assert_agrees(page.figures(by), rows(report(SHARED / name, "--by", by, *options)))


@needs_counting
@pytest.mark.parametrize("arguments", [("short", 300, 700, 100), ("first", 100, 70, 2000)], ids=["short", "first"])
def test_unsampled_counts_and_partial_rows_are_those_of_the_report(page, tmp_path, arguments):
    data, metric = tmp_path / "perf.data", ("-m", r"each=page\-faults / page\-faults", "-m", r"all=cpu\-clock")
    run("record", "-o", data, "-e", "cpu-clock,page-faults", "-F", 1400, compiled("fleeting.c"), *arguments)
    page.open(data, *metric)
    reported = rows(report(data, "--by", "function", *metric))
    assert "[unsampled]" in reported
    assert any(estimate.get("partial") for row in reported.values() for estimate in row["total"]["metrics"].values())
    assert_agrees(page.figures("function"), reported)


def test_smear_is_that_of_the_report_and_looks_different(page, tmp_path):
    source = write_shop(tmp_path / "grouped.txt", grouped=True)
    page.open(source, fragment="tasks=worker+8&theme=light")
    shown = page.figures()
    assert_agrees(shown, rows(report(source, "--tid", "8")))
    assert [shown[path]["total"]["metrics"]["ipc"]["trust"] for path in ("worker", "worker;main;serve;scan")] == [
        "ok", "smeared"]
    dots = page.colors("worker;main;serve;scan", rows=6)
    assert len(dots) > 1 and all(max(color) - min(color) < 25 for color in dots)


def test_typed_formulas_give_what_m_gives(page, shop):
    page.open(shop)
    for formula in FORMULAS:
        page.press("f")
        page.find("#formula").clear()
        page.find("#formula").send_keys(formula, Keys.ENTER)
    assert Select(page.find("#color")).first_selected_option.text == "cpi"
    assert_agrees(page.figures(), rows(report(shop, *DEFINED)))


def test_a_bad_formula_is_explained(page, shop):
    page.open(shop)
    page.press("f", "x = cycles / (2 +", Keys.ENTER)
    assert "column 18" in page.text("#formula-error")
    page.press(" stalls)", Keys.ENTER)
    assert "'stalls'" in page.text("#formula-error")


def test_a_thread_gives_the_figures_of_a_filtered_report(page, shop):
    page.open(shop)
    page.press("t")
    page.js("stackmeter.threads.render()")
    page.find("#only-1").click()
    assert "worker 8" in page.text("#chips")
    assert_agrees(page.figures(), rows(report(shop, "--tid", "8")))


def test_a_rate_over_the_whole_duration_is_not_shown_for_a_part(page, shop):
    page.open(shop, "-m", "speed=cycles / duration_time")
    assert "speed" in page.text("#totals")
    page.visit("time=100.2,101")
    assert "speed" not in page.text("body")


def test_colour_tells_good_from_bad_from_unsure(page, shop):
    page.open(shop, fragment="theme=light")
    assert page.warmth("shop;main;serve;scan") > 80
    assert page.warmth("shop;main;serve;parse") < -80
    assert all(word in page.text("#legend") for word in ("better", "worse", "too few samples"))
    page.js("stackmeter.zoom(stackmeter.frames.find(arguments[0].map(name => stackmeter.tree.names.indexOf(name))))",
            ["shop", "main", "rare"])
    stripes = page.colors("shop;main;rare")
    assert len(stripes) > 1 and all(max(color) - min(color) < 25 for color in stripes)


def test_width_follows_the_chosen_counter(page, shop):
    page.open(shop)
    reported = rows(report(shop))
    for event in ("instructions", "cycles"):
        Select(page.find("#width")).select_by_visible_text(event)
        share = reported["shop;main;serve;scan"]["total"]["events"][event] / reported["shop"]["total"]["events"][event]
        assert page.place("shop;main;serve;scan")["width"] / page.place("shop")["width"] == pytest.approx(share)


def test_hover_and_selection_give_the_numbers(page, shop):
    page.open(shop)
    row = rows(report(shop))["shop;main;serve;parse"]
    (ipc,) = row["total"]["metrics"].values()
    expected = ["parse", f"{row['self']['samples']['cycles']} samples", f"{ipc['low']:.2f} to {ipc['high']:.2f}"]
    page.point("shop;main;serve;parse").perform()
    assert all(text in page.text("#tooltip") for text in expected)
    page.point("shop;main;serve;parse").click().perform()
    assert all(text in page.text("#details") for text in expected)
    assert page.text("#table [aria-selected=true]").startswith("parse")


def test_zoom_and_the_address_restore_the_view(page, shop):
    page.open(shop)
    whole = page.place("shop")["width"] + page.place("worker")["width"]
    page.point("worker;main;index").double_click().perform()
    assert page.place("worker;main;index")["width"] == pytest.approx(whole)
    page.press("w", "d", "/", "sc.n")
    state = page.js("return stackmeter.state")
    page.visit(page.fragment())
    assert page.js("return stackmeter.state") == state
    assert page.place("worker;main;index")["width"] == pytest.approx(whole)
    assert page.find("#search").get_property("value") == "sc.n"


def test_the_wheel_zooms_about_the_pointer_and_back_undoes_a_zoom(page, shop):
    page.open(shop)
    before = page.place("worker;main;index")
    page.js("stackmeter.flame.canvas.dispatchEvent(new WheelEvent('wheel', arguments[0]))",
            {"ctrlKey": True, "deltaY": -100, "clientX": before["x"], "clientY": before["y"]})
    after = page.place("worker;main;index")
    assert after["width"] > 1.5 * before["width"] and after["x"] == pytest.approx(before["x"], abs=2)
    page.point("worker;main;index").double_click().perform()
    assert "Zoomed to index" in page.text("#chips")
    page.browser.back()
    page.wait(lambda: page.text("#chips").startswith("Zoomed\n"))
    page.press("f", "twice = 2 * ipc", Keys.ENTER)
    page.browser.back()
    page.wait(lambda: "Zoomed" not in page.text("#chips"))
    assert Select(page.find("#color")).first_selected_option.text == "twice"


def test_a_mangled_address_gives_the_first_view(page, shop):
    page.open(shop, fragment="zoom=9999&time=7,2&tasks=x&width=y&span=2&pivots=-1&picked=1e9&selected=0&pane=z&row=x")
    assert page.names()[0] == "scan" and page.text("#chips") == ""


NAMES = ["malloc", "_int_malloc", "Malloc_Hook", "[truncated]", "operator()", "a.b", "aXb", "x9", "größe", "worker",
         "ns::Table<std::basic_string<char, std::char_traits<char>, std::allocator<char> > >::find", "a" * 60]
PATTERNS = [*NAMES[:-1], "alloc", "^_?[[:lower:]_]+$", r"\<malloc", r"(\w+:*)+d\>", "[]x][0-9]", "a{2,}", "^a{,1}X|9$",
            "gr..e", r"\bb$", "[^a-z]", "(|x)9", "l+o", r"\.", "shop|9", r"\W\S"]


@pytest.fixture
def named(tmp_path):
    path = tmp_path / "named.txt"
    path.write_text("".join(f"{('shop 7', 'worker 8')[at % 2]} 1.{at:06}: {1 << at} cycles:\n\t1 {name} (/a)\n"
                            f"\t2 {NAMES[0] if at == 1 else 'main'} (/a)\n\n" for at, name in enumerate(NAMES)))
    return path


def found_weight(page, text):
    page.search(text)
    return page.js("const { scene, tree, found, frames } = stackmeter;"
                   "return scene.weigh(tree.containing(found.marked, frames.root.region))")


def focused_weight(*arguments):
    return sum(row["self"]["events"]["cycles"] for row in report(*arguments)["rows"])


def test_a_search_finds_the_stacks_that_focus_keeps(page, named):
    page.open(named)
    assert {text: found_weight(page, text) for text in PATTERNS} == {
        text: focused_weight(named, "--focus", text) for text in PATTERNS}


def test_a_search_is_loose_only_where_focus_finds_nothing(page, named):
    page.open(named)
    assert page.search("ns::Table::find").startswith("1 name (by the short name)")
    assert page.names() == ["ns::Table::find"]
    assert page.search("MALLOC").startswith("3 names (as text in any case)")
    assert page.search(r"(\w+:*)+zz") == "No match"
    assert "repeats too much" in page.search("(a{1,1000}){1,1000}b") and "not closed" in page.search("(x")


def test_the_search_line_counts_each_stack_once_and_follows_the_callers_view(page, shop):
    page.open(shop)
    whole = focused_weight(shop)
    share = 100 * focused_weight(shop, "--focus", "parse") / whole
    assert page.search("walk|parse").startswith(f"2 names: {share:.1f}%")
    assert page.names() == ["parse", "walk"]
    page.open(shop, "--callers", "scan")
    share = focused_weight(shop, "--callers", "scan", "--focus", "index") / focused_weight(shop, "--callers", "scan")
    assert page.search("index").startswith(f"1 name: {100 * share:.1f}% of cycles in this graph")


def test_enter_goes_to_what_was_searched_for(page, shop):
    page.open(shop)
    page.click("#table td:first-child", "scanshop")
    page.press("/", "walk", Keys.ENTER)
    assert page.text("#details h2") == "walk"


def test_enter_gathers_a_function_that_is_spread_thin(page, tmp_path):
    (tmp_path / "a.folded").write_text("main 100000\n" + "".join(f"main;f{at};thin 1\n" for at in range(3000)))
    page.open(tmp_path / "a.folded")
    page.press("/", "thin", Keys.ENTER)
    assert "Callers of thin" in page.text("#chips") and page.place("thin")["width"] > 1000


@pytest.fixture
def deep(tmp_path):
    path = tmp_path / "deep.folded"
    path.write_text("".join(";".join(f"f{at}" for at in range(depth)) + f" {200 - depth}\n" for depth in range(1, 120)))
    return path


def test_a_double_click_on_the_last_row_in_sight_opens_that_function(page, deep):
    page.open(deep)
    x, y, name = page.js("""
        const { left, top } = stackmeter.table.box.getBoundingClientRect();
        const y = top + stackmeter.table.box.clientHeight - 3;
        return [left + 20, y, document.elementFromPoint(left + 20, y).firstChild.data];""")
    actions = ActionChains(page.browser, duration=0)
    actions.w3c_actions.pointer_action.move_to_location(round(x), round(y))
    actions.double_click().perform()
    assert f"Callers of {name}\n" in page.text("#chips")


def test_a_link_keeps_its_function_and_its_scrolling_in_a_page_written_again(page, deep):
    page.open(deep)
    page.js("let frame = stackmeter.frames.root; while (frame.depth < 81) [frame] = stackmeter.frames.children(frame);"
            "stackmeter.select(frame); stackmeter.flame.scrollTo(75 * 18)")
    page.wait(lambda: "row=75" in page.fragment())
    link = page.fragment()
    deep.write_text("aardvark 5\n" + deep.read_text())
    page.open(deep, fragment=link)
    assert page.text("#details h2") == "f80" and page.js("return stackmeter.flame.topRow()") == 75
    assert page.is_in_sight("#table [aria-selected=true]")
    page.visit(re.sub("&row=75", "", link))
    top, height = page.js("const { box } = stackmeter.flame; return [box.scrollTop, box.clientHeight]")
    assert 0 < 81 * 18 - top < height


def test_a_filtered_page_says_so(page, shop):
    page.open(shop, "--focus", "walk", "--tid", "7", "--time", "100.5,")
    share = 100 * focused_weight(shop, "--focus", "walk", "--tid", "7", "--time", "100.5,") / focused_weight(
        shop, "--tid", "7", "--time", "100.5,")
    assert "--tid 7 --time 100.5, --focus walk" in page.text("#notes") and f"{share:.1f}%" in page.text("#notes")
    assert "--focus walk" in page.text("#details h2") and "100%" not in page.text("#details")


def test_a_narrow_window_keeps_names_in_sight_and_the_page_in_place(page, shop):
    page.browser.set_window_size(800, 800)
    page.open(shop, *DEFINED)
    page.js("stackmeter.table.box.scrollLeft = 500")
    assert page.js("return stackmeter.table.box.scrollLeft") > 200
    assert page.is_in_sight("#table tbody tr:nth-child(2) td")
    page.press("t")
    assert page.js("return [scrollX, document.documentElement.scrollWidth - innerWidth]") == [0, 0]
    assert "too few samples" in page.text("#marks")


def test_the_focus_can_be_seen(page, shop):
    page.open(shop)
    seen = {}
    for _ in range(25):
        page.press(Keys.TAB)
        name, style = page.js("const at = document.activeElement; return [at.id, getComputedStyle(at).outlineStyle]")
        seen[name] = style
    assert [seen[name] for name in ("timeline", "flame", "table-box")] == ["solid"] * 3


def test_the_legend_of_modules_names_no_function(page, tmp_path):
    (tmp_path / "a.txt").write_text("a 1 1.0: 1 cycles:\n\t1 f (/lib/one.so)\n\t2 shared (/lib/one.so)\n\n"
                                    "a 1 1.1: 1 cycles:\n\t1 g (/lib/two.so)\n\t2 shared (/lib/two.so)\n\n")
    page.open(tmp_path / "a.txt")
    assert page.text("#legend").split() == ["Module", "one.so", "two.so", "other"]


def test_a_formula_takes_aliases_and_can_be_removed(page, shop):
    formula = r"x = inst_retired.any / cpu\-cycles"
    page.open(shop)
    page.press("f", formula, Keys.ENTER)
    assert page.figures()["shop"]["total"]["metrics"]["x"]["value"] == pytest.approx(
        rows(report(shop, "-m", formula.replace(" ", "")))["shop"]["total"]["metrics"]["x"]["value"])
    page.find("#chips button").click()
    assert "x" not in [option.text for option in Select(page.find("#color")).options]


@needs_counting
def test_a_leader_recording_is_ordered_as_in_the_report(page, tmp_path):
    data, metrics = tmp_path / "perf.data", ("-m", r"rate=page\-faults / cpu\-clock")
    run("record", "-o", data, "--sampling", "leader", "-e", "cpu-clock,page-faults", "-F", 5000,
        "/usr/bin/python3", "-c",
        "import json; [json.loads(json.dumps([list(range(999))] * 300)) for _ in range(9)]")
    for options in (["--sort", "rate"], ["--sort", "+rate"], ["--sort", "rate", "--children"],
                    ["--sort", "page-faults"]):
        page.open(data, *metrics, *options)
        reported = report(data, "--by", "function", *metrics, *options)
        assert page.order() == [row["frames"][0] for row in reported["rows"]], options
    assert {row["self"]["metrics"]["rate"]["trust"] for row in reported["rows"]} >= {"few", "smeared"}
    assert_agrees(page.figures("function"), rows(reported))


@pytest.mark.parametrize("options", [["--bottom-up"], ["--callers", "scan"], ["--callers", "walk"]])
def test_inverted_views_are_those_of_the_report(page, shop, options):
    page.open(shop, *options)
    shown = page.js("""
        const { frames, tree } = stackmeter, weights = {}, pending = [...frames.children(frames.root)];
        for (const frame of pending) {
          weights[frame.path().map(label => tree.names[label]).join(";")] = frame.weight;
          pending.push(...frames.children(frame));
        }
        return weights;""")
    assert shown == {path: row["total"]["events"]["cycles"] for path, row in rows(report(shop, *options)).items()}


def test_the_keyboard_walks_the_graph(page, shop):
    page.open(shop, "--tid", "7")
    page.press(*[Keys.DOWN] * 5, Keys.RIGHT)
    assert page.text("#details h2") == "parse"
    page.press(Keys.ENTER)
    assert "Zoomed to parse" in page.text("#chips")
    page.press("<")
    assert "Callers of parse" in page.text("#chips") and page.place("parse;serve;main")["width"] > 1000
    page.press(Keys.ESCAPE, Keys.ESCAPE, "b")
    assert page.text("#chips") == "" and page.place("shop;main")["width"] > 1000


def test_the_table_sorts_and_lights_up_frames(page, shop):
    page.open(shop, "-m", FORMULAS[0], fragment="theme=light")
    page.find("th button[name='ipc, self']").click()
    assert page.order() == [row["frames"][0] for row in report(shop, "--by", "function", "-m", FORMULAS[0], "--sort",
                                                               "ipc")["rows"]]
    assert page.names()[0] == "scan"
    page.find("th button[name='total']").click()
    assert page.names()[:2] == ["main", "serve"]
    page.find("#table tbody tr:nth-child(3) td").click()
    assert page.text("#details h2") == "serve"


def test_names_stay_text_and_nothing_is_fetched(page, tmp_path):
    source = tmp_path / "<b>.txt"
    source.write_text("".join(f"{HOSTILE} {tid} {tid}.500000: 10 cycles:\n\t10 {HOSTILE} (/x/<i>.so)\n\n"
                              for tid in (1, 2)))
    page.open(source)
    page.point(f"{HOSTILE};{HOSTILE}").click().perform()
    page.press("t")
    page.js("stackmeter.threads.render()")
    assert page.text("#details h2") == HOSTILE and HOSTILE in page.text("#thread-list") and page.names() == [HOSTILE]
    assert page.text("#title").endswith("<b>.txt")
    assert page.js("return [window.broken, document.images.length, performance.getEntriesByType('resource')]") == [
        None, 0, []]


@needs_shared
def test_warnings_are_on_top(page):
    source = SHARED / "corpus/perf-data/lost-6.1.data"
    page.open(source)
    warnings = report(source)["warnings"]
    shown = page.js("return [...document.querySelectorAll('#warnings li')].map(li => li.textContent)")
    assert warnings and shown == warnings


@needs_shared
def test_a_self_profile_has_its_own_units_and_columns(page):
    source = SHARED / "selfprofile/profiles/v9-hello.mm_profdata.zst"
    page.open(source)
    assert_agrees(page.figures(), rows(report(source, "--by", "path")))
    page.find("th button[name='invocations']").click()
    calls = {name: row["extra"]["invocations"] for name, row in rows(report(source, "--by", "function")).items()
             if "extra" in row}
    assert [calls[name] for name in page.names()[:5]] == sorted(calls.values(), reverse=True)[:5]
    assert "wall-time\t1.11 s" in page.text("#details") and "sample" not in page.text("#details")


@pytest.mark.parametrize("is_empty", [False, True])
def test_no_samples_is_said(page, shop, is_empty):
    page.open("/dev/null" if is_empty else shop, "--focus", "absent")
    page.press("b", Keys.DOWN, Keys.ENTER, "+", "/", "x", Keys.ENTER)
    assert page.find("#empty").is_displayed() and page.names() == []
