// The numbers of one frame or function, in the tooltip and in the panel.

import { FRAME_FLAGS } from "../data/tree.js";
import { byId, make } from "./dom.js";

/** @typedef {import("../app.js").App} App */
/** @typedef {import("../data/frames.js").Frame} Frame */

const MAX_CALLERS = 200;

/**
 * @param {Figure} figure
 * @param {import("./palette.js").Palette} [palette] for its `look`
 */
export function figureCell({ text, note, hint, style, share, look }, palette) {
  const cell = make("td", { title: hint || "", className: style || "" }, text);
  if (note) cell.append(make("small", {}, note));
  if (share !== undefined) {
    cell.classList.add("share");
    cell.style.setProperty("--share", `${share * 100}%`);
  }
  if (look && palette) cell.prepend(dot(palette.fill(look)));
  return cell;
}

/** @param {string} color */
export function dot(color) {
  const element = make("span", { className: "dot" });
  element.style.background = color;
  return element;
}

/** @param {Sheet} sheet */
function sheetTable({ heads, rows }) {
  return make("table", { className: "sheet" },
    make("tr", {}, make("th"), ...heads.map(head => make("th", {}, head))),
    ...rows.map(row => make("tr", { className: row.active ? "active" : "" },
      make("th", { title: row.hint }, row.name), ...row.figures.map(figure => figureCell(figure)))));
}

/**
 * Which stacks the graph has.
 * @param {App} app
 */
function wholeTitle({ source, state, tree }) {
  const limits = [
    source.header.filters, state.tasks && "the chosen threads", state.time && "the chosen time",
    state.pivots.length && `those with ${state.pivots.map(label => tree.names[label]).join(", ")}`,
  ].filter(limit => limit);
  return limits.length ? `Stacks shown: ${limits.join("; ")}` : "The whole profile";
}

/**
 * @param {App} app
 * @param {number} label
 * @param {Region} region
 */
function heading(app, label, region) {
  const { tree, scene } = app;
  if (label < 0) return [make("h2", {}, wholeTitle(app))];
  const kinds = Object.entries(FRAME_FLAGS).filter(([, bit]) => tree.flags[label] & bit).map(([kind]) => kind);
  const presence = scene.presence && scene.presence(region);
  const notes = [presence && `${presence} path`, tree.modules[tree.module[label]], ...kinds].filter(note => note);
  return [make("h2", {}, tree.names[label]), make("small", {}, notes.join(" · "))];
}

/**
 * @param {App} app
 * @param {number} label
 * @returns {[string, Region][]}
 */
function functionParts({ tree }, label) {
  return [["Self", tree.functions.region(label, false)], ["Total", tree.functions.region(label, true)]];
}

/**
 * @param {App} app
 * @param {Frame} frame
 * @returns {[string, Region][]}
 */
function partsOf(app, { parent, region, label, depth }) {
  if (!parent) return [["Total", region]];
  if (/** @type {ComparisonHeader} */ (app.source.header).isInverted) {
    return [[depth > 1 ? "Through this caller" : "From all callers", region]];
  }
  if (!app.frames.inverted) return [["Self", { nodes: region.nodes, inclusive: false }], ["Total", region]];
  if (depth > 1) return [[region.inclusive ? "Total through this caller" : "Self through this caller", region]];
  return functionParts(app, label);
}

/** @type {Frame | null} */
let hovered = null;

/**
 * @param {App} app
 * @param {Frame} frame
 * @param {MouseEvent} event
 */
export function showTooltip(app, frame, event) {
  const tooltip = byId("tooltip");
  if (frame !== hovered) {
    tooltip.replaceChildren(...heading(app, frame.label, frame.region),
      sheetTable(app.scene.sheet(partsOf(app, frame), true)));
  }
  hovered = frame;
  placeTooltip(event);
}

/**
 * For what is no frame.
 * @param {string} title
 * @param {string[]} lines
 * @param {MouseEvent} event
 */
export function showPlainTooltip(title, lines, event) {
  hovered = null;
  byId("tooltip").replaceChildren(make("h2", {}, title), ...lines.map(line => make("div", {}, line)));
  placeTooltip(event);
}

/** @param {MouseEvent} event */
function placeTooltip({ clientX, clientY }) {
  const tooltip = byId("tooltip");
  tooltip.hidden = false;
  const x = Math.max(0, Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 8));
  const fitsBelow = clientY + 18 + tooltip.offsetHeight < innerHeight;
  const y = fitsBelow ? clientY + 18 : Math.max(0, clientY - 12 - tooltip.offsetHeight);
  tooltip.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px)`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}

/**
 * The ways from a function to its waiting, its source, its data and its findings, where it has any.
 * @param {App} app
 * @param {number} label
 */
function linksOf(app, label) {
  const scene = app.profileScene(), region = app.currentRegion(), name = app.tree.names[label];
  if (!scene) return [];
  const { subset, attachments, header: { events } } = scene, total = app.tree.functions.region(label, true);
  const isWaiting = Boolean(events[scene.event].waiting);
  const other = scene.shown.find(event => Boolean(events[event].waiting) !== isWaiting);
  const pane = (/** @type {string} */ key) => () => app.update({ pane: key });
  const hasFinding = attachments.findings.some(each => each.function === name) || scene.findingOf(region, label) >= 0;
  return [
    other !== undefined && subset.amount("value", other, total) > 0 && {
      text: isWaiting ? "Running" : "Waiting", title: `All that it calls, by ${events[other].name}`,
      onclick: () => app.pivot(label, false, events[other].name),
    },
    attachments.sources.has(name) && { text: "Source", title: "Its lines and instructions", onclick: pane("source") },
    attachments.touched(subset, region).size && { text: "Data", title: "What it touched", onclick: pane("data") },
    hasFinding && { text: "Finding", title: "Why it is slow", onclick: pane("findings") },
  ].flatMap(link => link ? [link] : []);
}

/**
 * @param {App} app
 * @param {number} label
 * @param {string[]} path
 */
function actions(app, label, path) {
  const { selected } = app, bar = make("div", { className: "actions" });
  /** @type {(text: string, title: string, onclick: () => void) => void} */
  const add = (text, title, onclick) => bar.append(make("button", { title, onclick }, text));
  if (selected) add("Zoom", "Enter", () => app.zoom(selected));
  if (app.profile) {
    add("Callers", "Every way into this function (<)", () => app.pivot(label, true));
    add("Callees", "All that it calls, merged (>)", () => app.pivot(label, false));
  }
  for (const { text, title, onclick } of linksOf(app, label)) add(text, title, onclick);
  add("Copy", "Copy the path", () => navigator.clipboard.writeText(path.join(";")));
  return bar;
}

/** @param {App} app */
export function renderDetails(app) {
  const { selected, scene, tree, state } = app, label = app.currentLabel();
  /** @type {[string, Region][]} */
  let parts = [["Total", app.frames.root.region]];
  if (selected) parts = partsOf(app, selected);
  else if (label >= 0) parts = functionParts(app, label);
  const path = (selected ? selected.path() : [label]).map(each => tree.names[each]);
  const isInverted = state.bottomUp || /** @type {ComparisonHeader} */ (app.source.header).isInverted;
  const callers = isInverted ? [] : path.slice(-MAX_CALLERS, -1).reverse();
  byId("details").replaceChildren(...heading(app, label, app.currentRegion()),
    label < 0 ? "" : actions(app, label, path),
    sheetTable(scene.sheet(parts, false)),
    make("ol", { className: "path" }, ...callers.map(name => make("li", { title: name }, name))));
}
