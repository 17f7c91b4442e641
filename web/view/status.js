// What surrounds the graph: the heading, the legend, the matched totals, and a chip for each filter in force.

import { countText } from "../data/format.js";
import { dot } from "./details.js";
import { byId, freshContext, make } from "./dom.js";

/** @param {Header & Partial<ProfileHeader>} header */
export function renderHeading({ kind, title, origin, notes, alarms, diagnosis, ...header }) {
  const { warnings } = diagnosis || header;
  document.body.dataset.kind = kind;
  byId("notes").replaceChildren(...alarms.map(text => make("p", { className: "alarm" }, text)),
    ...notes.map(text => make("p", {}, text)));
  document.title = `${title} · stackmeter`;
  Object.assign(byId("title"), { textContent: title, title });
  Object.assign(byId("origin"), { textContent: origin, title: origin });
  const box = byId("warnings");
  box.hidden = !warnings.length;
  box.children[0].textContent = countText(warnings.length, "warning");
  box.children[1].replaceChildren(...warnings.map(text => make("li", {}, text)));
}

/** @param {import("../app.js").App} app */
export function renderTotals({ scene }) {
  byId("totals").replaceChildren(...scene.totals().map(([name, { text, note, hint, style }]) =>
    make("div", { title: [hint, note].filter(line => line).join("\n") },
      make("small", {}, name), make("b", { className: style || "" }, text))));
}

/** @param {import("../app.js").App} app */
export function renderLegend({ scene, palette, timeline }) {
  const { title, ticks, ends, keys, remark } = scene.legend, parts = [];
  Object.assign(byId("remark"), { textContent: remark || "", hidden: !remark });
  if (title && (ticks.length || keys.length)) parts.push(make("b", {}, title));
  if (ticks.length) {
    const bar = make("div");
    bar.style.background = `linear-gradient(to right, ${palette.theme.ramp})`;
    const scale = make("div", {}, ...ticks.map(tick => make("small", {}, tick)));
    const ramp = make("div", { className: "ramp" }, bar, scale);
    parts.push(make("div", { className: "key" }, ends[0], ramp, ends[1]));
  }
  for (const { text, look } of keys) {
    const swatch = make("canvas");
    palette.paint(freshContext(swatch, 18, 13), look, 0, 0, 18, 13);
    parts.push(make("div", { className: "key" }, swatch, text));
  }
  byId("legend").replaceChildren(...parts);
  const hasWaiting = timeline && timeline.profile.header.events.some(event => event.waiting);
  byId("states").replaceChildren(...hasWaiting ? [
    "Tracks:", dot(palette.theme.running), "running (in the graph's colours where known)",
    dot(palette.theme.ready), "ready", dot(palette.theme.blocked), "waiting",
  ] : []);
}

/** @param {import("../app.js").App} app */
export function renderMatched({ found, scene, tree, frames }) {
  const box = byId("matched"), remark = found && found.remark ? ` (${found.remark})` : "", within = frames.root.region;
  if (!found || !found.count) {
    box.replaceChildren(found ? `No match${remark}` : "");
  } else {
    box.replaceChildren(make("b", {}, countText(found.count, "name")),
      `${remark}: ${scene.summary(tree.containing(found.marked, within), within)}`);
  }
  box.title = box.textContent || "";
}

/**
 * What can be done with a range of time.
 * @param {import("../app.js").App} app
 * @param {import("../data/clock.js").Clock} clock
 * @param {number[]} time
 */
function rangeTools(app, clock, time) {
  const option = `--time ${clock.option(time)}`, isShown = String(app.state.window) === String(time);
  return [
    isShown ? "" : make("button", { className: "tool", onclick: () => app.update({ window: time }) }, "Zoom to range"),
    make("code", { title: "The same samples in a terminal" }, option),
  ];
}

/** @param {import("../app.js").App} app */
export function renderChips(app) {
  const { state, tree, profile, zoomed } = app;
  /** @type {[string, Partial<State>][]} */
  const chips = [];
  if (profile && state.time) {
    const { clock } = profile, [from, to] = state.time.map(slice => clock.elapsed(slice));
    chips.push([[from, to].map(ns => clock.text(ns, (to - from) / 10)).join(" to "), { time: null }]);
  }
  if (state.window) chips.push(["Timeline zoomed", { window: null }]);
  if (profile && state.tasks) {
    const { tasks } = state;
    chips.push([tasks.length === 1 ? profile.taskName(tasks[0]) : countText(tasks.length, "thread"), { tasks: null }]);
  }
  if (state.pivots.length) {
    const names = state.pivots.map(label => tree.names[label]).join(", ");
    chips.push([`${state.bottomUp ? "Callers" : "Callees"} of ${names}`,
      { pivots: [], zoom: [], span: null, selected: null }]);
  }
  if (zoomed.parent || state.span) {
    chips.push([zoomed.parent ? `Zoomed to ${tree.names[zoomed.label]}` : "Zoomed", { zoom: [], span: null }]);
  }
  for (const formula of state.formulas) {
    chips.push([formula, { formulas: state.formulas.filter(each => each !== formula) }]);
  }
  byId("range-tools").replaceChildren(...profile && state.time ? rangeTools(app, profile.clock, state.time) : []);
  byId("chips").replaceChildren(...chips.map(([text, undo]) =>
    make("button", { title: `${text}\nClick to remove`, onclick: () => app.update(undo) },
      make("span", {}, text), "×")));
}
