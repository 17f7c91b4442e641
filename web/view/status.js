// What surrounds the graph: the heading, the legend, the matched totals, and a chip for each filter in force.

import { countText, quantityText } from "../data/format.js";
import { byId, freshContext, make } from "./dom.js";

/** @param {Header} header */
export function renderHeading({ title, origin, warnings }) {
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
export function renderLegend({ scene, palette }) {
  const { title, ticks, ends, keys } = scene.legend, parts = [];
  if (ticks.length) {
    const bar = make("div");
    bar.style.background = `linear-gradient(to right, ${palette.theme.ramp})`;
    const scale = make("div", {}, ...ticks.map(tick => make("small", {}, tick)));
    const ramp = make("div", { className: "ramp" }, bar, scale);
    parts.push(make("b", {}, title), make("div", { className: "key" }, ends[0], ramp, ends[1]));
  }
  for (const { text, look } of keys) {
    const swatch = make("canvas");
    palette.paint(freshContext(swatch, 18, 13), look, 0, 0, 18, 13);
    parts.push(make("div", { className: "key" }, swatch, text));
  }
  byId("legend").replaceChildren(...parts);
}

/** @param {import("../app.js").App} app */
export function renderMatched({ found, scene, tree }) {
  const count = found ? found.reduce((sum, mark) => sum + mark, 0) : 0, box = byId("matched");
  if (!found || !count) box.replaceChildren(found ? "No match" : "");
  else box.replaceChildren(make("b", {}, countText(count, "name")), `: ${scene.summary(tree.containing(found))}`);
}

/** @param {import("../app.js").App} app */
export function renderChips(app) {
  const { state, tree, profile, zoomed } = app;
  /** @type {[string, Partial<State>][]} */
  const chips = [];
  if (profile && state.time) {
    const ends = state.time.map(slice => quantityText(slice * profile.header.sliceNs, "ns"));
    chips.push([ends.join(" to "), { time: null }]);
  }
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
  byId("chips").replaceChildren(...chips.map(([text, undo]) =>
    make("button", { title: `${text}\nClick to remove`, onclick: () => app.update(undo) },
      make("span", {}, text), "×")));
}
