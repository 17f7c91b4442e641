"""The interactive page in a browser, and fixtures that run each test in Chromium and in Firefox."""

import importlib.util
import json
import shutil

import pytest
from harness import run
from pictures import write_shop

if not (shutil.which("chromium") and shutil.which("chromedriver") and importlib.util.find_spec("selenium")):
    pytest.skip("needs chromium, chromedriver and selenium", allow_module_level=True)

from browser import chromium, firefox, visit  # noqa: E402
from selenium.webdriver import ActionChains  # noqa: E402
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

    def open(self, *arguments, command="report", fragment="", status=0):
        run(command, "-o", self.file, *arguments, status=status)
        self.visit(fragment)

    def visit(self, fragment):
        visit(self.browser, self.file, fragment)
        assert self.text("#failure[hidden]") == ""
        self.js("window.errors = []; addEventListener('error', event => window.errors.push(event.message))")

    def wait(self, condition):
        WebDriverWait(self.browser, 30, 0.02).until(lambda _: condition())

    def fragment(self):
        return self.browser.current_url.partition("#")[2]

    def search(self, text):
        self.js("const box = document.getElementById('search'); box.value = arguments[0]; box.focus();"
                "box.dispatchEvent(new Event('input'))", text)
        return self.text("#matched")

    def click(self, selector, text):
        """The element with this text."""
        self.js("return [...document.querySelectorAll(arguments[0])].find(each => each.textContent === arguments[1])",
                selector, text).click()

    def is_in_sight(self, selector):
        return self.js("""
            const element = document.querySelector(arguments[0]), box = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(box.left + 5, box.top + box.height / 2));""", selector)

    def order(self):
        """Of all rows of the table, in sight or not."""
        return self.js("return stackmeter.table.shown.map(row => stackmeter.tree.names[stackmeter.table.labelOf(row)])")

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


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    if request.param == "firefox" and not shutil.which("firefox-esr"):
        pytest.skip("needs firefox-esr")
    with chromium("--force-prefers-reduced-motion") if request.param == "chromium" else firefox() as started:
        yield started


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path)
    assert browser.execute_script("return window.errors || []") == []
    browser.set_window_size(1400, 1000)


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
