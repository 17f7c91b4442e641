// Holds the state, works out what follows from it, and redraws the views that a change touches.

import { Address } from "./address.js";
import { FrameTree } from "./data/frames.js";
import { Profile } from "./data/profile.js";
import { ProfileScene } from "./data/profile_scene.js";
import { search } from "./data/search.js";
import { fromFragment } from "./state.js";
import { hideTooltip, renderDetails } from "./view/details.js";
import { clamp, inputById } from "./view/dom.js";
import { FlameView } from "./view/flame.js";
import { Palette } from "./view/palette.js";
import { renderPane } from "./view/panes.js";
import { renderChips, renderLegend, renderMatched, renderTotals } from "./view/status.js";
import { TableView } from "./view/table.js";
import { ThreadMenu } from "./view/threads.js";
import { TimelineView } from "./view/timeline.js";
import { renderToolbar } from "./view/toolbar.js";

/** @typedef {import("./data/frames.js").Frame} Frame */

const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");
const UNZOOMED = { zoom: [], span: null, selected: null };

export class App {
  /** @param {Profile | import("./data/comparison.js").Comparison} source */
  constructor(source) {
    this.source = source;
    this.tree = source.tree;
    this.profile = source instanceof Profile ? source : null;
    const { state, row } = fromFragment(location.hash.slice(1), source);
    this.state = state;
    this.firstRow = row;
    this.palette = this.choosePalette();
    /** @type {Scene} */
    this.scene = source.scene(this.state);
    this.frames = new FrameTree(this.tree, this.scene, this.state.bottomUp, this.state.pivots);
    this.zoomed = this.frames.root;
    /** @type {Frame | null} */
    this.selected = null;
    /** @type {import("./data/search.js").Found | null} */
    this.found = null;
    /** @type {Uint8Array | null} the labels found, or the function picked in the table */
    this.highlighted = null;

    const { profile } = this;
    this.flame = new FlameView(this);
    this.table = new TableView(this);
    const hasTime = profile && profile.header.sliceNs && profile.header.slices > profile.header.firstSlice + 1;
    this.timeline = hasTime ? new TimelineView(this, profile) : null;
    this.threads = profile && profile.header.tasks.length > 1 ? new ThreadMenu(this, profile) : null;
    this.address = new Address(this);
    PREFERS_DARK.addEventListener("change", () => this.render(() => true));
  }

  choosePalette() {
    const { theme } = this.state;
    const name = theme === "dark" || (theme !== "light" && PREFERS_DARK.matches) ? "dark" : "light";
    document.documentElement.dataset.theme = name;
    return new Palette(name);
  }

  start() {
    this.render(() => true);
    this.flame.restore(this.firstRow);
  }

  /**
   * Gives a test of whether any of some keys differ in a state.
   * @param {State} state
   */
  compare(state) {
    const keys = /** @type {(keyof State)[]} */ (Object.keys(state))
      .filter(key => JSON.stringify(state[key]) !== JSON.stringify(this.state[key])).map(String);
    return (/** @type {string[]} */ ...some) => some.some(key => keys.includes(key));
  }

  /** @param {Partial<State>} change */
  update(change) {
    const state = { ...this.state, ...change };
    this.address.record(this.compare(state), () => this.apply(state));
  }

  /** @param {State} state */
  apply(state) {
    const changed = this.compare(state);
    this.state = state;
    const isNewScene = changed("width", "color", "formulas", "tasks", "time");
    if (isNewScene) this.scene = this.source.scene(state);
    if (isNewScene || changed("bottomUp", "pivots")) {
      this.frames = new FrameTree(this.tree, this.scene, state.bottomUp, state.pivots);
    }
    this.render(isNewScene || changed("theme") ? () => true : changed);
  }

  /** @param {(...keys: string[]) => boolean} changed */
  render(changed) {
    const { state, tree, frames, table } = this, isNewGraph = changed("bottomUp", "pivots");
    const selected = state.selected && frames.find(state.selected), zoomDepth = this.zoomed.depth;
    this.selected = selected && state.selected && selected.depth === state.selected.length ? selected : null;
    this.zoomed = frames.find(state.zoom);
    if (changed("search")) this.found = state.search ? search(tree, state.search) : null;
    this.highlighted = state.picked >= 0 ? tree.mark([state.picked]) : this.found && this.found.marked;
    hideTooltip();
    if (changed("theme")) {
      this.palette = this.choosePalette();
      renderLegend(this);
      renderTotals(this);
      if (this.threads) this.threads.render();
    }
    if (this.timeline && changed("window")) this.timeline.draw();
    if (isNewGraph) renderToolbar(this);
    if (changed("search")) inputById("search").value = state.search;
    if (isNewGraph || changed("search")) renderMatched(this);
    renderChips(this);
    if (this.zoomed.depth !== zoomDepth || !changed("theme") && isNewGraph) this.flame.reveal(this.zoomed, true);
    else if (this.selected && changed("selected")) this.flame.reveal(this.selected, false);
    this.flame.show(changed("zoom") && !isNewGraph);
    if (isNewGraph || changed("pane", "selected", "picked")) renderPane(this);
    if (changed("sort", "ascending")) table.sort();
    if (changed("sort", "ascending", "search")) table.filter();
    if (changed("selected", "picked", "pane")) table.reveal();
    else table.draw();
    if (isNewGraph || changed("selected", "picked")) renderDetails(this);
  }

  /** The scene, unless it is of a comparison. */
  profileScene() {
    return this.scene instanceof ProfileScene ? this.scene : null;
  }

  /** The stacks of the selected frame or function, or else of the whole graph. */
  currentRegion() {
    const { selected, state } = this;
    if (selected) return selected.region;
    return state.picked >= 0 ? this.tree.functions.region(state.picked, true) : this.frames.root.region;
  }

  /** @param {string} color */
  recolor(color) {
    const { source, scene } = this;
    this.update(source instanceof Profile ? { color } : { color, width: source.widthFor(color, scene.width) });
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
  pivot(label, bottomUp, width = this.state.width) {
    if (!this.profile || label < 0) return;
    this.update({ ...UNZOOMED, pivots: [label], bottomUp, width, selected: [label], picked: -1 });
  }

  /** @param {number} step */
  nextMatch(step) {
    const marked = this.highlighted || (this.selected && this.tree.mark([this.selected.label]));
    const matches = marked ? this.frames.matches(marked) : [], at = this.selected ? matches.indexOf(this.selected) : -1;
    if (matches.length) this.visit(matches[at < 0 ? 0 : (at + step + matches.length) % matches.length]);
    else if (marked) this.gather(marked);
  }

  /**
   * For functions whose frames are all too thin to visit: shows the heaviest one's merged, or else one of its frames.
   * @param {Uint8Array} marked
   */
  gather(marked) {
    const { tree, scene } = this, { nodes } = tree.containing(marked);
    /** @type {Map<number, number>} */
    const weights = new Map();
    let best = 0;
    for (const node of nodes) {
      const key = this.profile ? tree.label[node] : node;
      weights.set(key, (weights.get(key) || 0) + scene.weigh({ nodes: Uint32Array.of(node), inclusive: true }));
      if (Number(weights.get(key)) > (weights.get(best) || 0)) best = key;
    }
    if (best && this.profile) this.pivot(best, true);
    else if (best) this.visit(this.frames.find(tree.path(best)));
  }
}
