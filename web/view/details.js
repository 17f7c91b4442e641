// The numbers of one frame or function, in the tooltip and in the panel.

import { FRAME_FLAGS } from "../data/tree.js";
import { byId, make } from "./dom.js";

/** @typedef {import("../app.js").App} App */
/** @typedef {import("../data/frames.js").Frame} Frame */

const MAX_CALLERS = 200;

/** @param {Figure} figure */
export function figureCell({ text, note, hint, style }) {
  const cell = make("td", { title: hint || "", className: style || "" }, text);
  if (note) cell.append(make("small", {}, note));
  return cell;
}

/** @param {Sheet} sheet */
function sheetTable({ heads, rows }) {
  return make("table", { className: "sheet" },
    make("tr", {}, make("th"), ...heads.map(head => make("th", {}, head))),
    ...rows.map(row => make("tr", { className: row.active ? "active" : "" },
      make("th", { title: row.hint }, row.name), ...row.figures.map(figureCell))));
}

/**
 * @param {App} app
 * @param {number} label
 */
function heading({ tree }, label) {
  if (label < 0) return [make("h2", {}, "Everything shown")];
  const kinds = Object.entries(FRAME_FLAGS).filter(([, bit]) => tree.flags[label] & bit).map(([kind]) => kind);
  const notes = [tree.modules[tree.module[label]], ...kinds].filter(note => note);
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
export function showTooltip(app, frame, { clientX, clientY }) {
  const tooltip = byId("tooltip");
  if (frame !== hovered) {
    tooltip.replaceChildren(...heading(app, frame.label), sheetTable(app.scene.sheet(partsOf(app, frame), true)));
  }
  hovered = frame;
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
  const callers = state.bottomUp ? [] : path.slice(-MAX_CALLERS, -1).reverse();
  byId("details").replaceChildren(...heading(app, label), label < 0 ? "" : actions(app, label, path),
    sheetTable(scene.sheet(parts, false)),
    make("ol", { className: "path" }, ...callers.map(name => make("li", { title: name }, name))));
}
