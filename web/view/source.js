// A hot function's lines and instructions, with the figures that `annotate` gave them.

import { percentText, quantityText } from "../data/format.js";
import { figureCell } from "./details.js";
import { make } from "./dom.js";

/** Rows without samples are shown this close to one that has some, or if there are no more than FEW_ROWS in all. */
const CONTEXT_ROWS = 3;
const FEW_ROWS = 150;
const MOST_ROWS = 400;
const MOST_METRICS = 4;

let showsInstructions = false;

/**
 * By file, in the order that the code first comes to them, and then by number.
 * @param {AnnotatedRow[]} lines
 */
function inOrder(lines) {
  const files = [...new Set(lines.map(line => line.file))];
  return lines.sort((a, b) => files.indexOf(a.file) - files.indexOf(b.file) || Number(a.line) - Number(b.line));
}

class CodeTable {
  /**
   * @param {import("../app.js").App} app
   * @param {import("../data/profile_scene.js").ProfileScene} scene
   * @param {AnnotatedBody} body
   */
  constructor(app, scene, body) {
    const { events } = scene.header, { metric, metrics } = scene;
    this.app = app;
    this.scene = scene;
    this.totals = body.self.events;
    this.events = [...new Set([scene.event, ...scene.shown])].map(event => events[event])
      .filter(event => this.totals[event.name] > 0);
    this.metrics = [...new Set(metric ? [metric, ...metrics] : metrics)]
      .filter(each => scene.subset.profile.stored.includes(/** @type {any} */ (each)) && body.self.metrics[each.name])
      .slice(0, MOST_METRICS);
  }

  /** @param {AnnotatedRow} row */
  heat({ self }) {
    return self && this.events.length ? self.events[this.events[0].name] : 0;
  }

  /** @param {AnnotatedRow} row */
  figures({ self }) {
    if (!self) return [...this.events, ...this.metrics].map(() => make("td"));
    const counts = this.events.map(({ name, unit }) => {
      const value = self.events[name], share = value / this.totals[name];
      return value ? { text: quantityText(value, unit), note: percentText(share), share } : { text: "" };
    });
    const ratios = this.metrics.map(metric => {
      const known = self.metrics[metric.name], [value, low, high] = [known.value, known.low, known.high]
        .map(number => number === null ? NaN : number);
      return this.scene.metricCell(metric, { value, low, high, trust: known.trust || "unknown" });
    });
    return [...counts, ...ratios].map(figure => figureCell(figure, this.app.palette));
  }

  /**
   * @param {AnnotatedRow[]} rows
   * @param {string} title
   */
  draw(rows, title) {
    const heats = rows.filter(row => row.self).map(row => this.heat(row)).sort((a, b) => b - a);
    const least = heats[Math.floor(MOST_ROWS / (1 + 2 * CONTEXT_ROWS))] || 0;
    const columns = [...this.events, ...this.metrics];
    const isHot = (/** @type {AnnotatedRow} */ row) => row.self && (!least || this.heat(row) > least);
    const table = make("table", { className: "lines code" }, make("tr", {},
      ...columns.map(({ name }) => make("th", {}, name)), make("th"), make("th", {}, title)));
    /** @param {string} text */
    const remark = text => table.append(make("tr", {}, make("td", { colSpan: columns.length + 1 }),
      make("td", {}, make("small", {}, text))));
    let skipped = 0, file = "";
    rows.forEach((row, at) => {
      if (rows.length > FEW_ROWS && !rows.slice(Math.max(0, at - CONTEXT_ROWS), at + CONTEXT_ROWS + 1).some(isHot)) {
        skipped++;
        return;
      }
      if (skipped) remark(`${skipped} more with few samples or none`);
      if (!row.address && row.file && row.file !== file) remark(file = row.file);
      skipped = 0;
      const origin = row.address && row.file ? `${row.file.replace(/.*\//, "")}:${row.line}` : "";
      table.append(make("tr", { className: row.self && this.heat(row) === heats[0] ? "current" : "" },
        ...this.figures(row), make("td", { className: "place" }, row.address || String(row.line || "")),
        figureCell({ text: row.text || row.source || "", note: [origin, row.data].filter(each => each).join(" · ") })));
    });
    if (skipped) remark(`${skipped} more with few samples or none`);
    return table;
  }
}

/**
 * @param {import("../app.js").App} app
 * @param {import("../data/profile_scene.js").ProfileScene} scene
 * @returns {(Node | string)[]}
 */
export function sourcePane(app, scene) {
  const { tree } = app, annotation = scene.attachments.source(tree.names[app.currentLabel()]);
  if (!annotation) {
    return [make("p", {}, "The page has the code of these functions:"), make("div", { className: "actions" },
      ...scene.header.sources.map(name =>
        make("button", { onclick: () => app.update({ picked: tree.labelOf(name), selected: null }) }, name)))];
  }
  const toggle = make("input", { type: "checkbox", id: "instructions", checked: showsInstructions });
  toggle.onchange = () => {
    showsInstructions = toggle.checked;
    app.render((...keys) => keys.includes("pane"));
  };
  const remarks = ["Shares are of this function's own code, on all its paths, in all threads and times of the page.",
    ...annotation.warnings, showsInstructions && annotation.skid];
  return [
    make("p", {}, make("label", {}, toggle, "Instructions"), make("small", {}, remarks.filter(text => text).join(" "))),
    ...annotation.functions.map(body => new CodeTable(app, scene, body).draw(
      showsInstructions || !body.lines.some(line => line.source) ? body.instructions : inOrder(body.lines),
      body.inlined_into ? `${body.name}, inlined into ${body.inlined_into}` : body.name)),
  ];
}
