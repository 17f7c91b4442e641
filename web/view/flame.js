// Draws the flame graph. The canvas covers only the rows in sight.

import { byId, freshContext } from "./dom.js";
import { LabelFitter } from "./labels.js";

/** @typedef {import("../data/frames.js").Frame} Frame */

const ROW = 18;
const MIN_PIXELS = 1;
/** Rows that are laid out below those in sight, to size the scroll bar. */
const ROWS_AHEAD = 40;
const GLIDE_MS = 160;

export class FlameView {
  /** @param {import("../app.js").App} app */
  constructor(app) {
    this.app = app;
    this.box = byId("flame");
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("flame-canvas"));
    this.fitter = new LabelFitter(app.tree.names);
    /** The weights at the left and right edges. */
    this.window = [0, 1];
    this.width = 0;
    this.glide = 0;
    this.box.addEventListener("scroll", () => {
      this.draw();
      app.address.saveSoon();
    });
    new ResizeObserver(() => this.draw()).observe(this.box);
  }

  /** @param {boolean} smoothly */
  show(smoothly) {
    const { zoomed, state } = this.app, from = this.window, began = performance.now();
    const to = (state.span || [0, 1]).map(part => zoomed.start + part * zoomed.weight);
    const glides = smoothly && !matchMedia("(prefers-reduced-motion)").matches;
    const step = () => {
      const left = glides ? Math.max(0, 1 - (performance.now() - began + 16) / GLIDE_MS) ** 3 : 0;
      this.window = to.map((edge, side) => edge + (from[side] - edge) * left);
      this.draw();
      if (left) this.glide = requestAnimationFrame(step);
    };
    cancelAnimationFrame(this.glide);
    step();
  }

  /**
   * Scrolls a frame's row into sight, or close to the top.
   * @param {Frame} frame
   * @param {boolean} toTop
   */
  reveal(frame, toTop) {
    const { box } = this, y = frame.depth * ROW;
    let top = Math.max(Math.min(box.scrollTop, y), y + 2 * ROW - box.clientHeight);
    if (toTop) top = Math.max(0, y - 3 * ROW);
    this.scrollTo(top);
  }

  /** @param {number} top */
  scrollTo(top) {
    if (top === this.box.scrollTop) return;
    byId("flame-height").style.height = `${top + this.box.clientHeight}px`;
    this.box.scrollTop = top;
  }

  topRow() {
    return Math.round(this.box.scrollTop / ROW);
  }

  /**
   * Scrolls to where a link was made, as far as that leaves the selection in sight.
   * @param {number} row
   */
  restore(row) {
    if (row) this.scrollTo(row * ROW);
    if (this.app.selected) this.reveal(this.app.selected, false);
    this.draw();
  }

  /**
   * A frame's left edge and width on the canvas.
   * @param {number} start
   * @param {number} weight
   */
  extent(start, weight) {
    const [from, to] = this.window, scale = this.width / (to - from);
    const left = Math.max(0, (start - from) * scale);
    return [left, Math.min(this.width, (start + weight - from) * scale) - left];
  }

  draw() {
    const { box, canvas } = this, { frames, palette, selected } = this.app;
    const height = box.clientHeight, top = box.scrollTop;
    this.width = canvas.clientWidth;
    this.outline(null);
    canvas.style.height = `${height}px`;
    const context = freshContext(canvas, this.width, height);
    context.font = `12px ${palette.font}`;
    context.textBaseline = "middle";
    context.translate(0, -top);
    byId("empty").hidden = frames.root.weight > 0;
    const rows = frames.root.weight > 0 ? this.drawRows(context, Math.floor(top / ROW), (top + height) / ROW) : 0;
    byId("flame-height").style.height = `${Math.max((rows + 1) * ROW, top + height)}px`;
    if (!selected || !rows) return;
    const [x, width] = this.extent(selected.start, selected.weight);
    context.globalAlpha = 1;
    context.lineWidth = 2;
    context.strokeStyle = palette.theme.ink;
    if (width > 0) context.strokeRect(x + 1, selected.depth * ROW + 1, Math.max(1, width - 3), ROW - 3);
  }

  /**
   * Returns how many rows there are.
   * @param {CanvasRenderingContext2D} context
   * @param {number} first
   * @param {number} last
   */
  drawRows(context, first, last) {
    const { frames, palette } = this.app, [from, to] = this.window, least = MIN_PIXELS * (to - from) / this.width;
    let depth = 0;
    for (let row = [frames.root]; row.length && depth < last + ROWS_AHEAD; depth++) {
      const next = [];
      for (const frame of row) {
        if (depth >= first && depth < last) this.drawFrame(context, frame);
        const children = frames.children(frame), final = children[children.length - 1];
        for (const child of children) {
          if (child.start >= to) break;
          if (child.weight >= least) {
            if (child.start + child.weight > from + least / 2) next.push(child);
            continue;
          }
          // The rest are too narrow to tell apart, but must not pass for the frame's own time.
          const [x, width] = this.extent(child.start, final.start + final.weight - child.start);
          context.globalAlpha = 0.6;
          context.fillStyle = palette.theme.hatch;
          if (width > 0.25 && depth < last) context.fillRect(x, (depth + 1) * ROW, width, 4);
          break;
        }
      }
      row = next;
    }
    return depth;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Frame} frame
   */
  drawFrame(context, frame) {
    const { frames, palette, highlighted, zoomed } = this.app, look = frames.look(frame), y = frame.depth * ROW;
    const [left, room] = this.extent(frame.start, frame.weight), grid = devicePixelRatio;
    const x = Math.round(left * grid) / grid, width = Math.round((left + room) * grid) / grid - x;
    const dimmed = highlighted ? !highlighted[frame.label] : frame.depth < zoomed.depth;
    context.globalAlpha = dimmed ? 0.3 : 1;
    palette.paint(context, look, x, y, width > 2 ? width - 1 : width, ROW - 1);
    if (highlighted && !dimmed) {
      context.fillStyle = palette.theme.accent;
      context.fillRect(x, y + ROW - 3, width > 2 ? width - 1 : width, 2);
    }
    if (width < 28) return;
    context.globalAlpha = dimmed ? 0.5 : 1;
    context.fillStyle = palette.theme.ink;
    const text = frame.parent ? this.fitter.fit(context, frame.label, width - 9) : "all";
    context.fillText(text, x + 4, y + ROW / 2, width - 7);
  }

  /** @param {Frame | null} frame */
  outline(frame) {
    const box = byId("hover");
    box.hidden = !frame;
    if (!frame) return;
    const [x, width] = this.extent(frame.start, frame.weight);
    box.style.cssText = `left: ${x}px; top: ${frame.depth * ROW}px; width: ${width - 1}px; height: ${ROW - 1}px`;
  }

  /** @param {MouseEvent} event */
  frameAt(event) {
    const { frames } = this.app, bounds = this.canvas.getBoundingClientRect(), [from, to] = this.window;
    const depth = Math.floor((event.clientY - bounds.top + this.box.scrollTop) / ROW);
    const place = from + (event.clientX - bounds.left) / this.width * (to - from);
    /** @type {Frame | undefined} */
    let frame = frames.root;
    while (frame && frame.depth < depth) {
      frame = frames.children(frame).find(child => child.start + child.weight > place);
    }
    return frame && frame.weight >= MIN_PIXELS * (to - from) / this.width && frame.weight > 0 ? frame : null;
  }
}
