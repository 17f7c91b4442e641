"""The interactive page, in headless Chromium."""

import importlib.util
import json
import shutil

import pytest
from harness import SHARED, compiled, needs_shared, report, rows, run
from pictures import HOSTILE, write_masked_runs, write_runs, write_shop, write_speedup
from recording import needs_counting

if not (shutil.which("chromium") and shutil.which("chromedriver") and importlib.util.find_spec("selenium")):
    pytest.skip("needs chromium, chromedriver and selenium", allow_module_level=True)

from browser import chromium, visit  # noqa: E402
from selenium.webdriver import ActionChains, Keys  # noqa: E402
from selenium.webdriver.support.select import Select  # noqa: E402
from selenium.webdriver.support.wait import WebDriverWait  # noqa: E402

# Every node's or function's figures, in the shape of the JSON report.
FIGURES = """
const { tree, scene } = stackmeter, { estimator, subset, header } = scene, all = {};
const known = number => Number.isFinite(number) ? number : null;
function figures(region) {
  const each = (items, value) => Object.fromEntries(items.map((item, at) => [item.name, value(item, at)]));
  return {
    events: each(header.events, (event, at) => subset.amount("value", at, region) / event.divisor),
    samples: each(header.events, (_, at) => subset.amount("samples", at, region)),
    metrics: each(scene.metrics, metric => {
      const { value, low, high, trust } = estimator.estimate(metric, region);
      if (estimator.glance(metric, region).trust !== trust) throw new Error("the colour's trust differs");
      return { value: known(value), low: known(low), high: known(high), trust: trust === "unknown" ? null : trust };
    }),
  };
}
const add = (name, region) => all[name] = { self: figures(region(false)), total: figures(region(true)) };
if (arguments[0] === "function") {
  for (const label of scene.listing().rows) add(tree.names[label], whole => tree.functions.region(label, whole));
} else {
  subset.presence().forEach((present, node) => node && present && add(
    tree.path(node).map(label => tree.names[label]).join(";"), inclusive => ({ nodes: [node], inclusive })));
}
return JSON.stringify(all);
"""


class Page:
    def __init__(self, browser, folder):
        self.browser, self.file = browser, folder / "page.html"
        self.js = browser.execute_script

    def open(self, *arguments, command="report", fragment=""):
        run(command, "-o", self.file, *arguments)
        visit(self.browser, self.file, fragment)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.js("return document.querySelector(arguments[0]).innerText", selector)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def place(self, path):
        """Where a frame is in the window; and where it is on the canvas."""
        return self.js("""
            const { frames, tree, flame } = stackmeter, bounds = flame.canvas.getBoundingClientRect();
            const frame = frames.find(arguments[0].map(name => tree.names.indexOf(name)));
            if (frame.depth !== arguments[0].length) throw new Error("no such frame");
            const [x, width] = flame.extent(frame.start, frame.weight), y = frame.depth * 18;
            return { x: bounds.left + x + width / 2, y: bounds.top + y + 10, width, left: x, top: y };
            """, path.split(";"))

    def point(self, path):
        place, actions = self.place(path), ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(round(place["x"]), round(place["y"]))
        return actions

    def colors(self, path, rows=1):
        """The distinct colours along a frame's top edge."""
        place = self.place(path)
        data = self.js("return [...stackmeter.flame.canvas.getContext('2d').getImageData(...arguments).data]",
                       round(place["left"] + place["width"]) - 16, place["top"] + 1, 12, rows)
        return {tuple(data[at:at + 3]) for at in range(0, len(data), 4)}

    def warmth(self, path):
        (red, _, blue), = self.colors(path)
        return red - blue

    def names(self):
        return self.js("return [...document.querySelectorAll('#table td:first-child')].map(td => td.firstChild.data)")

    def figures(self, by="path"):
        return json.loads(self.js(FIGURES, by))


@pytest.fixture(scope="module")
def browser():
    with chromium("--force-prefers-reduced-motion") as started:
        yield started


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path)
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return write_shop(tmp_path_factory.mktemp("page") / "shop.txt")


def assert_agrees(shown, reported, interval_error=1e-6):
    assert shown and set(shown) == set(reported)
    for name, row in reported.items():
        for scope in ("self", "total"):
            ours, theirs = shown[name][scope], row[scope]
            assert ours["events"] == pytest.approx(theirs["events"], rel=1e-12), name
            for event, count in (theirs["samples"] or {}).items():
                assert count is None or ours["samples"][event] == count, name
            for metric, estimate in theirs["metrics"].items():
                for key in ("value", "low", "high", "trust"):
                    wanted = pytest.approx(estimate[key], rel=1e-9 if key == "value" else interval_error, abs=1e-12)
                    assert ours["metrics"][metric][key] == wanted, (name, scope, metric, key)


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
    page.open(source, fragment="tasks=1&theme=light")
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


def test_a_range_of_time_gives_the_figures_of_its_samples(page, shop, tmp_path):
    page.open(shop)
    ActionChains(page.browser, duration=0).move_to_element_with_offset(page.find("#timeline"), 60, 0) \
        .click_and_hold().move_by_offset(500, 0).release().perform()
    shown = page.figures()
    assert "index" not in page.names() and "scan" in page.names()
    step = page.js("return stackmeter.profile.header.sliceNs")
    samples = shop.read_text().split("\n\n")[:-1]
    slices = [round(float(sample.split()[2][:-1]) * 1e6) * 1000 // step for sample in samples]
    kept = range(*page.js("return stackmeter.state.time"))
    origin = slices[0] - page.js("return Math.min(...stackmeter.profile.cells.slice)")
    assert kept.start > 0
    (tmp_path / "part.txt").write_text("".join(f"{sample}\n\n" for sample, at in zip(samples, slices)
                                               if at - origin in kept))
    reported = rows(report(tmp_path / "part.txt"))
    # The blocks are cut at other moments, which moves the ends of an interval a little.
    busy = [name for name in reported if "rare" not in name]
    assert_agrees({name: shown[name] for name in busy}, {name: reported[name] for name in busy}, interval_error=0.03)


def test_a_rate_over_the_whole_duration_is_not_shown_for_a_part(page, shop):
    page.open(shop, "-m", "speed=cycles / duration_time")
    assert "speed" in page.text("#totals")
    visit(page.browser, page.file, "time=0_20")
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
    visit(page.browser, page.file, page.browser.current_url.split("#")[1])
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
    WebDriverWait(page.browser, 30, 0.02).until(lambda _: "index" not in page.text("#chips"))


def test_a_mangled_address_gives_the_first_view(page, shop):
    page.open(shop, fragment="zoom=9999&time=7_2&tasks=x&width=y&formula=(&span=2_1&pivots=-1&picked=1e9&selected=0_0")
    assert page.names()[0] == "scan" and page.text("#chips") == ""


def test_search_counts_each_stack_once(page, shop):
    page.open(shop)
    page.press("/", "WALK|parse")
    document = report(shop, "--by", "function")
    share = rows(document)["parse"]["total"]["events"]["cycles"] / document["events"][0]["total"]
    assert page.text("#matched").startswith(f"2 names: {100 * share:.1f}% of cycles")
    assert page.names() == ["parse", "walk"]
    page.press("(")
    assert page.text("#matched") == "No match"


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
    assert page.names()[:4] == ["parse", "index", "walk", "scan"]
    page.find("th button[name='total']").click()
    assert page.names()[:2] == ["main", "serve"]
    page.find("#table tbody tr:nth-child(3)").click()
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
