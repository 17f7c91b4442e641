// Holds the state, works out what follows from it, and redraws the views that a change touches.

import { FrameTree } from "./data/frames.js";
import { Profile } from "./data/profile.js";
import { ProfileScene } from "./data/profile_scene.js";
import { fromFragment, startState, toFragment } from "./state.js";
import { hideTooltip, renderDetails } from "./view/details.js";
import { clamp, inputById } from "./view/dom.js";
import { FlameView } from "./view/flame.js";
import { Palette } from "./view/palette.js";
import { renderChips, renderLegend, renderMatched, renderTotals } from "./view/status.js";
import { TableView } from "./view/table.js";
import { ThreadMenu } from "./view/threads.js";
import { TimelineView } from "./view/timeline.js";
import { renderToolbar } from "./view/toolbar.js";

/** @typedef {import("./data/frames.js").Frame} Frame */

const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");
/** Changes that the browser's Back button undoes. */
const HISTORY_KEYS = ["zoom", "pivots", "bottomUp", "time", "tasks"];
const UNZOOMED = { zoom: [], span: null, selected: null };

export class App {
  /** @param {Profile | import("./data/comparison.js").Comparison} source */
  constructor(source) {
    this.source = source;
    this.tree = source.tree;
    this.profile = source instanceof Profile ? source : null;
    this.state = fromFragment(location.hash.slice(1), source.header);
    this.palette = this.choosePalette();
    /** @type {Scene} */
    this.scene = source.scene(this.state);
    this.frames = new FrameTree(this.tree, this.scene, this.state.bottomUp, this.state.pivots);
    this.zoomed = this.frames.root;
    /** @type {Frame | null} */
    this.selected = null;
    /** @type {Uint8Array | null} the labels that the search found */
    this.found = null;
    /** @type {Uint8Array | null} those, or the function picked in the table */
    this.highlighted = null;
    this.pendingSave = 0;

    const { profile } = this;
    this.flame = new FlameView(this);
    this.table = new TableView(this);
    const hasTime = profile && profile.header.sliceNs && profile.header.slices > 1;
    this.timeline = hasTime ? new TimelineView(this, profile) : null;
    this.threads = profile && profile.header.tasks.length > 1 ? new ThreadMenu(this, profile) : null;
    addEventListener("hashchange", () => this.apply(fromFragment(location.hash.slice(1), source.header)));
    PREFERS_DARK.addEventListener("change", () => this.render(() => true));
  }

  choosePalette() {
    const { theme } = this.state;
    const name = theme === "dark" || (theme !== "light" && PREFERS_DARK.matches) ? "dark" : "light";
    document.documentElement.dataset.theme = name;
    return new Palette(name);
  }

  /** @param {Partial<State>} change */
  update(change) {
    const changed = this.apply({ ...this.state, ...change });
    const address = `#${toFragment(this.state, startState(this.source.header))}`;
    clearTimeout(this.pendingSave);
    // Browsers limit how often the address may change, which a pan would exceed.
    if (changed(...HISTORY_KEYS)) history.pushState(null, "", address);
    else if (changed("span")) this.pendingSave = setTimeout(() => history.replaceState(null, "", address), 200);
    else history.replaceState(null, "", address);
  }

  /** @param {State} state */
  apply(state) {
    const keys = /** @type {(keyof State)[]} */ (Object.keys(state))
      .filter(key => JSON.stringify(state[key]) !== JSON.stringify(this.state[key])).map(String);
    const changed = (/** @type {string[]} */ ...some) => some.some(key => keys.includes(key));
    this.state = state;
    const isNewScene = changed("width", "color", "formulas", "tasks", "time");
    if (isNewScene) this.scene = this.source.scene(state);
    if (isNewScene || changed("bottomUp", "pivots")) {
      this.frames = new FrameTree(this.tree, this.scene, state.bottomUp, state.pivots);
    }
    this.render(isNewScene || changed("theme") ? () => true : changed);
    return changed;
  }

  /** @param {(...keys: string[]) => boolean} changed */
  render(changed) {
    const { state, tree, frames, scene, table } = this, isNewGraph = changed("bottomUp", "pivots");
    const selected = state.selected && frames.find(state.selected), zoomDepth = this.zoomed.depth;
    this.selected = selected && state.selected && selected.depth === state.selected.length ? selected : null;
    this.zoomed = frames.find(state.zoom);
    if (changed("search")) this.found = state.search ? tree.search(state.search) : null;
    this.highlighted = state.picked >= 0 ? tree.mark([state.picked]) : this.found;
    hideTooltip();
    if (changed("theme")) {
      this.palette = this.choosePalette();
      renderLegend(this);
      renderTotals(this);
      if (this.threads) this.threads.render();
      if (this.timeline && scene instanceof ProfileScene) this.timeline.show(scene.bars());
    }
    if (isNewGraph) renderToolbar(this);
    if (changed("search")) {
      inputById("search").value = state.search;
      renderMatched(this);
    }
    renderChips(this);
    if (this.zoomed.depth !== zoomDepth || !changed("theme") && isNewGraph) this.flame.reveal(this.zoomed, true);
    else if (this.selected && changed("selected")) this.flame.reveal(this.selected, false);
    this.flame.show(changed("zoom") && !isNewGraph);
    if (changed("sort", "ascending")) table.sort();
    if (changed("sort", "ascending", "search")) table.filter();
    if (changed("selected", "picked")) table.reveal();
    else table.draw();
    if (isNewGraph || changed("selected", "picked")) renderDetails(this);
  }

  /** The function of the selected frame or table row, or -1. */
  currentLabel() {
    return this.selected ? this.selected.label : this.state.picked;
  }

  /** @param {Frame | null} frame */
  select(frame) {
    this.update({ selected: frame && frame.path(), picked: -1 });
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.update({ zoom: frame.path(), span: null });
  }

  /**
   * Selects a frame, and zooms out or in until it can be seen.
   * @param {Frame} frame
   */
  visit(frame) {
    const [, width] = this.flame.extent(frame.start, frame.weight);
    let around = frame;
    while (around.parent && around.parent.weight < frame.weight * 50) around = around.parent;
    this.update({ selected: frame.path(), picked: -1, ...width < 3 ? { zoom: around.path(), span: null } : {} });
  }

  /**
   * Shows a part of the zoomed frame.
   * @param {number} from
   * @param {number} size
   */
  look(from, size) {
    const left = clamp(from, 0, 1 - size);
    this.update({ span: size < 1 ? [left, Math.min(1, left + size)] : null });
  }

  /**
   * @param {number} factor
   * @param {number} anchor the part of the screen's width that stays in place
   */
  magnify(factor, anchor) {
    const [from, to] = this.state.span || [0, 1], size = clamp((to - from) / factor, 1e-7, 1);
    this.look(from + (to - from - size) * anchor, size);
  }

  /** @param {boolean} bottomUp */
  invert(bottomUp) {
    if (this.profile && bottomUp !== this.state.bottomUp) this.update({ bottomUp, ...UNZOOMED });
  }

  /**
   * Starts the graph at a function, towards its callers or its callees.
   * @param {number} label
   * @param {boolean} bottomUp
   */
  pivot(label, bottomUp) {
    if (!this.profile || label < 0) return;
    this.update({ ...UNZOOMED, pivots: [label], bottomUp, selected: [label], picked: -1 });
  }

  /** @param {number} step */
  nextMatch(step) {
    const marked = this.highlighted || (this.selected && this.tree.mark([this.selected.label]));
    const matches = marked ? this.frames.matches(marked) : [], at = this.selected ? matches.indexOf(this.selected) : -1;
    if (matches.length) this.visit(matches[at < 0 ? 0 : (at + step + matches.length) % matches.length]);
  }
}
