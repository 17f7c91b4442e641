"""The page's timeline, and what is one click from a frame: waiting, source, data and findings."""

import json
import re
import shlex

import pytest
from harness import ROOT, compiled, report, rows, run
from page import assert_agrees, browser, page, shop  # noqa: F401
from recording import needs_counting, needs_no_pmu, needs_root
from selenium.webdriver import ActionChains, Keys

THUMBNAILS = ROOT / "examples/thumbnails.c"


def drag(page, start, pixels):
    ActionChains(page.browser, duration=0).move_to_element_with_offset(page.find("#timeline"), start, -10) \
        .click_and_hold().move_by_offset(pixels, 0).release().perform()
    return shlex.split(page.text("#range-tools code"))


def test_a_range_gives_the_figures_of_the_option_that_it_names(page, shop):
    page.open(shop)
    option = drag(page, 140, 400)
    assert "index" not in page.names() and "scan" in page.names()
    assert_agrees(page.figures(), rows(report(shop, *option)))


def test_the_timeline_starts_with_the_recording_and_zooms_to_single_samples(page, shop):
    page.open(shop)
    option = page.js("const { clock } = stackmeter.profile; return clock.option(clock.whole)")
    start, end = map(float, option.split(","))
    assert 99.9999 < start <= 100 and 102.999 < end < 102.9992
    drag(page, 0, 20)
    page.click("#range-tools button", "Zoom to range")
    option = drag(page, 0, 100)
    samples = report(shop, *option)["events"][0]["samples"]
    assert 2 <= samples <= 6 and f"{samples} samples" in page.text("#details")
    page.find("#timeline").send_keys(Keys.BACKSPACE)
    assert "Timeline zoomed" not in page.text("#chips")


def test_a_track_shows_its_own_phases_and_its_name_keeps_its_thread(page, tmp_path):
    source = tmp_path / "phases.txt"
    source.write_text("".join(
        f"{name} 5/{tid} {1 + at / 1000:.6f}: {period} {event}:\n\t1 f{at // 500} (/a)\n\n" for at in range(1000)
        for name, tid, ipc in (("changing", 5, 1 + 2 * (at >= 500)), ("steady", 6, 2))
        for event, period in (("cycles", 1001 - tid), ("instructions", 1000 * ipc))))
    page.open(source, fragment="theme=light")
    warmth = page.js("""
        const { canvas } = stackmeter.timeline, context = canvas.getContext("2d");
        return [57, 73].map(y => [0.3, 0.8].map(x => context.getImageData(x * canvas.width, y, 1, 1).data)
          .map(([red, , blue]) => red - blue));""")
    assert warmth[0][0] > 80 and warmth[0][1] < -80 and warmth[1][0] == pytest.approx(warmth[1][1], abs=5)
    box, actions = page.find("#timeline").rect, ActionChains(page.browser, duration=0)
    actions.w3c_actions.pointer_action.move_to_location(round(box["x"]) + 20, round(box["y"]) + 68)
    actions.click().perform()
    assert "steady 6" in page.text("#chips")


@pytest.fixture(scope="module", params=[[], ["--all-user"]], ids=["copied", "read"])
def waits(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("waits") / "perf.data"
    run("record", "--no-inherit", *request.param, "-o", path, compiled("waiting.c"), 2, 60000)
    return path


@needs_counting
def test_waiting_is_in_the_tracks_in_ranges_and_in_formulas(page, waits):
    formula = ("-m", r"blocked=off\-cpu / (off\-cpu + runqueue + 1000)")
    page.open(waits, *formula)
    reported = report(waits, "--by", "function", *formula)
    assert_agrees(page.figures("function"), rows(reported), interval_error=0.02)
    states = page.js("""
        const { sums } = stackmeter.timeline.painter;
        const all = Array.from({ length: sums.bins }, (_, bin) => sums.states(1, bin));
        return [all.reduce((sum, each) => sum + each.blocked * sums.binNs, 0),
                Math.max(...all.map(each => each.blocked))];""")
    blocked = next(event["total"] for event in reported["events"] if event["name"] == "off-cpu")
    assert states[0] == pytest.approx(blocked, rel=0.02) and 0.99 < states[1] < 2.1
    at_start = page.js("const { clock } = stackmeter.profile, [first, end] = clock.whole;"
                       "return clock.option([first, first + Math.ceil((end - first) / 20)])")
    for option in drag(page, -200, 300), ("--time", at_start):
        page.js("stackmeter.update({ time: stackmeter.profile.clock.parse(arguments[0]) })", option[1])
        blocked = next(event["total"] for event in report(waits, *option)["events"] if event["name"] == "off-cpu")
        assert page.js("const { estimator, header } = stackmeter.scene; return estimator.whole.values[header.events"
                       ".findIndex(event => event.name === 'off-cpu')]") == pytest.approx(blocked, rel=0.005, abs=1e5)


@needs_counting
def test_a_functions_waiting_is_one_click_away(page, waits):
    page.open(waits, fragment="picked=in_sleep")
    page.click("#details button", "Waiting")
    assert page.js("return stackmeter.scene.width") == "off-cpu" and page.place("in_sleep")["width"] > 1000


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    path = tmp_path_factory.mktemp("faults") / "perf.data"
    run("record", "-e", "cpu-clock,page-faults", "-o", path, compiled(THUMBNAILS))
    return path


@needs_counting
def test_source_is_there_on_request_with_the_figures_of_annotate(page, faults):
    page.open(faults, fragment="picked=decode")
    assert "Source" not in page.text("#panels")
    assert page.js("return stackmeter.profile.attachments.sources.size") == 0
    page.open(faults, "--source", fragment="picked=decode")
    page.click("#details button", "Source")
    for name in ("decode", "shrink"):
        assert page.js("return stackmeter.profile.attachments.source(arguments[0]).functions", name) == json.loads(
            run("annotate", name, faults, "--format", "json").stdout)["functions"]
    assert re.search(r"100%.*\t10\t\s*pixels\[i\] = seed", page.text("#pane"))
    page.find("#instructions").click()
    assert re.search(r"0x[0-9a-f]+\t\w+ .*thumbnails.c:10", page.text("#pane"))


def test_source_is_refused_where_it_cannot_be_had(shop, tmp_path):
    assert "needs a perf.data" in run("report", shop, "--source", "-o", tmp_path / "a.html", status=2).stderr
    assert "is for the page" in run("report", shop, "--source", status=2).stderr


@needs_counting
@needs_no_pmu
def test_a_frames_data_is_that_of_the_report(page, tmp_path):
    source, data = tmp_path / "touch.c", tmp_path / "perf.data"
    source.write_text("char big[1 << 20], small[1 << 18];\n"
                      "void fill(volatile char *at, int size) { while (size -= 4096) at[size] = 1; }\n"
                      "int main(void) { fill(big, sizeof(big)); fill(small, sizeof(small)); }\n")
    run("record", "--mem", "-o", data, compiled(source, "-O0"))
    page.open(data, fragment="picked=fill")
    assert_agrees(page.figures("function"), rows(report(data, "--by", "function")))
    page.click("#details button", "Data")
    shown = [line.split("\t") for line in page.text("#pane").strip().split("\n")[1:]]
    reported = report(data, "--by", "data", "--focus", "fill")["rows"]
    assert [cells[0] for cells in shown[:2]] == [row["frames"][0] for row in reported[:2]] == ["big[]", "small[]"]
    assert shown[0][1].startswith(str(max(reported[0]["self"]["events"].values())))


@needs_counting
@needs_no_pmu
def test_data_that_is_named_as_code_is_listed_too(page, tmp_path):
    data = tmp_path / "perf.data"
    run("record", "--mem", "-o", data, "/usr/bin/python3", "-c", "import json, zlib")
    page.open(data, fragment="pane=data")
    shown = {line.split("\t")[0] for line in page.text("#pane").strip().split("\n")[1:]}
    reported = list(rows(report(data, "--by", "data")))
    assert set(reported[:50]) <= shown and any(name.startswith("[python") for name in reported[:50])


@needs_root
@needs_no_pmu
def test_findings_colour_their_frames_and_lead_to_them(page):
    page.open(compiled(THUMBNAILS), command="diagnose", fragment="theme=light&pane=functions&picked=decode")
    page.click("#details button", "Finding")
    assert "decode: page faults" in page.text("#pane .current") and "page faults" in page.text("#legend")
    page.find("#pane .current button").click()
    page.press(Keys.ESCAPE)
    assert "Callees of decode" in page.text("#chips") and page.warmth("decode") > 100
