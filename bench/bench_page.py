"""The interactive page at 500,000 nodes, and of a recording of 30 seconds, in headless Chromium with no GPU."""

import importlib
import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import DATA, ROOT, STACKMETER, Row, cached

NODES = 500_000
FUNCTIONS = 30_000

# Each step is timed from the user's action until layout is done and the canvas's pixels can be read back.
STEPS = """
const app = window.stackmeter, search = document.getElementById("search"), times = {};
const done = arguments[0], pause = () => new Promise(resolve => setTimeout(resolve, 60));
async function timed(kind, action) {
  await pause();
  const start = performance.now();
  action();
  document.body.offsetHeight;
  app.flame.canvas.getContext("2d").getImageData(0, 0, 1, 1);
  (times[kind] ||= []).push(performance.now() - start);
}
(async () => {
  for (let frame = app.frames.root, i = 0; i < 10; i++) {
    frame = app.frames.children(frame)[0] || app.frames.root;
    await timed("zoom", () => app.zoom(frame));
  }
  await timed("zoom", () => app.zoom(app.frames.root));
  for (const text of ["p", "pa", "parse", "scan_1", "store::.*7$", "e", "Table<", "nothing", "^net", "42"]) {
    search.value = text;
    await timed("search", () => search.dispatchEvent(new Event("input")));
  }
  search.value = "";
  search.dispatchEvent(new Event("input"));
  const [first, end] = app.profile.clock.whole, { tracks } = app.timeline, { colors, widths } = app.scene;
  for (let i = 0; app.profile.header.events.some(event => event.waiting) && i < 8; i++) {
    const range = [first + Math.floor((end - first) * i / 20), end - Math.floor((end - first) * (i + 1) / 20)];
    await timed("range of time", () => app.update({ time: range }));
    await timed("timeline zoom", () => app.update({ window: range }));
    await timed("thread", () => app.update({ tasks: tracks[i % tracks.length].tasks, time: null }));
    await timed("thread", () => app.update({ tasks: null }));
    await timed("colour", () => app.recolor(colors[(i + 1) % colors.length]));
    await timed("width", () => app.update({ width: widths[(i + 1) % widths.length] }));
  }
  done(times);
})();
"""


def write_samples(path: Path) -> None:
    """perf script text: two events in eight threads, on stacks that branch off one another until there are enough."""
    chance = random.Random(1)
    spaces, verbs = ["net", "store", "query", "util", "codec"], ["parse", "scan", "merge", "flush", "lookup", "visit"]
    names = [f"{chance.choice(spaces)}::Table<T{i % 97}>::{chance.choice(verbs)}_{i}" for i in range(FUNCTIONS)]
    stacks: list[tuple[int, ...]] = [(0,)]
    nodes = set(stacks)
    with path.open("w") as out:
        while len(nodes) < NODES:
            stack = chance.choice(stacks)
            stack = stack[:max(1, len(stack) - int(chance.expovariate(0.25)))][:40]
            for _ in range(chance.randint(1, 8)):
                stack += (chance.randrange(FUNCTIONS),)
                nodes.add(stack)
            stacks.append(stack)
            frames = "".join(f"\t{frame + 4096:x} {names[frame]} (/app)\n" for frame in reversed(stack))
            for event in ("cycles", "instructions"):
                period = chance.randint(50_000, 150_000 * (1 + stack[min(3, len(stack) - 1)] % 3 * (event == "cycles")))
                out.write(f"app {100 + len(stacks) % 8} {len(stacks) / 1e4:.6f}: {period} {event}:\n{frames}\n")


def within(work: str, value: float, limit: float, unit: str) -> Row:
    return Row(work, f"{value:.3g} {unit}", "", "", f"{limit:g} {unit}", value <= limit)


def record_half_a_minute(path: Path) -> None:
    """Two compilers at work, with the default events."""
    source = DATA / "page.cc"
    source.write_text("#include <regex>\nbool fits(const char *text) { return regex_match(text, std::regex(text)); }\n")
    loop = f"while :; do g++ -O2 -c {source} -o /dev/null; done"
    subprocess.run([STACKMETER, "record", "-o", path, "timeout", "30", "sh", "-c", f"({loop}) & {loop}"],
                   stderr=subprocess.DEVNULL)


def measure(name: str, source: Path, least_nodes: int) -> Iterator[Row]:
    sys.path.append(str(ROOT / "tests" / "cli"))
    driver = importlib.import_module("browser")
    page = DATA / "page.html"
    subprocess.run([STACKMETER, "report", source, "-o", page], check=True, stderr=subprocess.DEVNULL)
    yield within(f"page of {name}: size", page.stat().st_size / 1e6, 10, "MB")
    # With no animation, a zoom's one step draws its whole result.
    with driver.chromium("--force-prefers-reduced-motion") as browser:
        loads = []
        for _ in range(3):
            driver.visit(browser, page)
            loads.append(browser.execute_script("return performance.getEntriesByName('drawn')[0].startTime") / 1000)
        if browser.execute_script("return stackmeter.tree.size") < least_nodes:
            raise RuntimeError("the page lost nodes")
        times = browser.execute_async_script(STEPS)
    yield within("  first drawn", statistics.median(loads), 2, "s")
    for kind, taken in times.items():
        yield within(f"  {kind}, median", statistics.median(taken), 50, "ms")
        yield within(f"  {kind}, slowest of {len(taken)}", max(taken), 50, "ms")


def rows() -> Iterator[Row]:
    yield from measure("500,000 nodes", cached("page.txt", write_samples), NODES)
    yield from measure("30 seconds of g++", cached("page.data", record_half_a_minute), 10_000)
