// The tabs below the graph, and the panes of data and of findings.

import { percentText, quantityText } from "../data/format.js";
import { dot, figureCell } from "./details.js";
import { byId, make } from "./dom.js";
import { sourcePane } from "./source.js";

/** @typedef {import("../app.js").App} App */
/** @typedef {import("../data/profile_scene.js").ProfileScene} ProfileScene */

const MOST_DATA = 200;

/**
 * @param {App} app
 * @param {ProfileScene} scene
 */
function dataPane(app, { attachments, subset, header, event: widthEvent }) {
  const rows = [...attachments.touched(subset, app.currentRegion())], label = app.currentLabel();
  const totals = header.events.map((_, event) => rows.reduce((sum, [, values]) => sum + values[event], 0));
  const events = [...totals.keys()].filter(event => totals[event] && header.events[event].hasAccesses);
  const lead = events.includes(widthEvent) ? widthEvent : events[0];
  const subject = label < 0 ? "the stacks shown" : `${app.tree.names[label]} and its callees`;
  if (!rows.length) return [make("p", {}, `No memory sample lies in ${subject}.`)];
  rows.sort(([a, ofA], [b, ofB]) => ofB[lead] - ofA[lead] || (a < b ? -1 : 1));
  const head = make("tr", {}, make("th", {}, `Data of ${subject}`),
    ...events.map(event => make("th", {}, header.events[event].name)));
  return [make("table", { className: "lines" }, head, ...rows.slice(0, MOST_DATA).map(([name, values]) =>
    make("tr", {}, make("td", {}, name), ...events.map(event => figureCell({
      text: quantityText(values[event] / header.events[event].divisor, header.events[event].unit),
      note: percentText(values[event] / totals[event]), share: values[event] / totals[event],
    }))))), rows.length > MOST_DATA ? make("p", {}, `${rows.length - MOST_DATA} smaller ones are left out.`) : ""];
}

/**
 * @param {App} app
 * @param {ProfileScene} scene
 */
function findingsPane(app, scene) {
  const { attachments: { findings, bottlenecks }, header } = scene, label = app.currentLabel();
  const owner = scene.findingOf(app.currentRegion(), label);
  const sections = findings.map((finding, place) => {
    const own = app.tree.labelOf(finding.function || ""), width = finding.event || header.start.width;
    const isCurrent = owner < 0 ? own > 0 && own === label : place === owner;
    const title = make("h2", {}, dot(app.palette.fill({ group: bottlenecks.indexOf(finding.bottleneck) })),
      finding.heading);
    if (own > 0) title.append(make("button", { onclick: () => app.pivot(own, false, width) }, "Show its frames"));
    return make("section", { className: isCurrent ? "current" : "" }, title,
      ...finding.lines.map(line => make("p", {}, make("small", {}, line.label),
        line.isCode ? make("code", {}, line.text) : line.text)));
  });
  const remarks = header.diagnosis ? header.diagnosis.remarks.filter(text => text) : [];
  return [...sections, ...remarks.map(text => make("p", {}, text))];
}

/** @param {App} app */
export function renderPane(app) {
  const scene = app.profileScene(), box = byId("pane");
  /** @type {Record<string, [string, (() => (Node | string)[]) | null]>} */
  const panes = { functions: [scene ? "Functions" : "Changes", null] };
  if (scene && scene.header.diagnosis) panes.findings = ["Findings", () => findingsPane(app, scene)];
  if (scene && scene.header.sources.length) panes.source = ["Source", () => sourcePane(app, scene)];
  if (scene && scene.header.data.length) panes.data = ["Data", () => dataPane(app, scene)];
  const chosen = Object.keys(panes).includes(app.state.pane) ? app.state.pane : "functions", fill = panes[chosen][1];
  const hadFocus = byId("tabs").contains(document.activeElement);
  byId("tabs").replaceChildren(...Object.entries(panes).map(([key, [title]]) => {
    const tab = make("button", { id: `tab-${key}`, onclick: () => app.update({ pane: key }) }, title);
    tab.setAttribute("aria-pressed", String(key === chosen));
    return tab;
  }));
  if (hadFocus) byId(`tab-${chosen}`).focus();
  byId("marks").hidden = !scene || !scene.metrics.length || !["functions", "source"].includes(chosen);
  byId("table-box").hidden = Boolean(fill);
  box.hidden = !fill;
  box.replaceChildren(...fill ? fill() : []);
  const current = /** @type {HTMLElement | null} */ (box.querySelector(".current"));
  if (!current) box.scrollTop = 0;
  else box.scrollTop += current.getBoundingClientRect().top - box.getBoundingClientRect().top -
    Math.max(0, (box.clientHeight - current.offsetHeight) / 2);
}
