// The keyboard. The help dialog in page.html lists the keys.

import { byId } from "./dom.js";
import { showFormulaForm } from "./toolbar.js";

/**
 * @param {string[]} choices
 * @param {string} current
 * @param {number} step
 */
function cycle(choices, current, step) {
  return choices[(choices.indexOf(current) + step + choices.length) % choices.length];
}

/**
 * The frame beside another in its row, within the zoom.
 * @param {import("../app.js").App} app
 * @param {import("../data/frames.js").Frame} frame
 * @param {number} step
 */
function beside({ frames, zoomed }, frame, step) {
  for (let from = frame, above; (above = from.parent) && from !== zoomed; from = above) {
    const siblings = frames.children(above);
    let next = siblings[siblings.indexOf(from) + step];
    if (!next) continue;
    while (next.depth < frame.depth && frames.children(next).length) {
      const children = frames.children(next);
      next = children[step > 0 ? 0 : children.length - 1];
    }
    return next;
  }
  return frame;
}

/** @param {import("../app.js").App} app */
function stepBack(app) {
  const { state } = app;
  if (state.search) app.update({ search: "" });
  else if (state.selected || state.picked >= 0) app.select(null);
  else if (state.zoom.length || state.span) app.zoom(app.frames.root);
  else app.update({ pivots: [], time: null, window: null, tasks: null });
}

/**
 * @param {import("../app.js").App} app
 * @returns {Record<string, () => unknown>}
 */
function keyActions(app) {
  const { scene, frames, selected, zoomed, state } = app, label = app.currentLabel();
  return {
    ArrowDown: () => app.visit(selected ? frames.children(selected)[0] || selected : zoomed),
    ArrowUp: () => app.visit(selected ? selected.parent || selected : zoomed),
    ArrowLeft: () => app.visit(selected ? beside(app, selected, -1) : zoomed),
    ArrowRight: () => app.visit(selected ? beside(app, selected, 1) : zoomed),
    Enter: () => selected ? app.zoom(selected) : app.nextMatch(1),
    Backspace: () => app.zoom(zoomed.parent || zoomed),
    Escape: () => stepBack(app),
    0: () => app.zoom(frames.root),
    "+": () => app.magnify(1.5, 0.5),
    "=": () => app.magnify(1.5, 0.5),
    "-": () => app.magnify(1 / 1.5, 0.5),
    "/": () => byId("search").focus(),
    n: () => app.nextMatch(1),
    N: () => app.nextMatch(-1),
    w: () => app.update({ width: cycle(scene.widths, scene.width, 1) }),
    W: () => app.update({ width: cycle(scene.widths, scene.width, -1) }),
    c: () => app.recolor(cycle(scene.colors, scene.color, 1)),
    C: () => app.recolor(cycle(scene.colors, scene.color, -1)),
    b: () => app.invert(!state.bottomUp),
    "<": () => app.pivot(label, true),
    ">": () => app.pivot(label, false),
    f: () => app.profile && showFormulaForm(true),
    t: () => {
      if (!app.threads) return;
      byId("threads-summary").click();
      byId("thread-search").focus();
    },
    d: () => byId("theme").click(),
    "?": () => byId("help-button").click(),
  };
}

/** @param {import("../app.js").App} app */
export function bindKeys(app) {
  addEventListener("keydown", event => {
    const target = /** @type {HTMLElement} */ (event.target), { key } = event;
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
    if (key === "Escape" && target.closest("#formula-form, #threads")) {
      byId("threads").removeAttribute("open");
      showFormulaForm(false);
      return;
    }
    if (key === "Escape") byId("flame").focus();
    else if (target.matches("input, select") || (key === "Enter" && target.matches("button, summary"))) return;
    const action = keyActions(app)[key];
    if (!action) return;
    event.preventDefault();
    action();
  });
}
