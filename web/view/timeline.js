// The width's counter over time, coloured like the graph. Dragging selects a range of slices.

import { quantityText } from "../data/format.js";
import { byId, clamp, followDrag, freshContext } from "./dom.js";

const BARS_HEIGHT = 31;
const TICK_SPACING = 110;

export class TimelineView {
  /**
   * @param {import("../app.js").App} app
   * @param {import("../data/profile.js").Profile} profile
   */
  constructor(app, profile) {
    this.app = app;
    this.profile = profile;
    this.slices = profile.header.slices;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
    /** @type {{weight: number, look: Look}[]} */
    this.bars = [];
    this.canvas.addEventListener("pointerdown", press => this.onPress(press));
    this.canvas.addEventListener("keydown", event => this.onKey(event));
    new ResizeObserver(() => this.draw(app.state.time)).observe(this.canvas);
  }

  /** @param {PointerEvent} press */
  onPress(press) {
    const { left, width } = this.canvas.getBoundingClientRect();
    const rangeTo = (/** @type {PointerEvent} */ event) => {
      const ends = [press, event].map(end => Math.floor((end.clientX - left) / width * this.slices));
      return [Math.max(0, Math.min(...ends)), Math.min(this.slices, Math.max(...ends) + 1)];
    };
    followDrag(press, event => this.draw(rangeTo(event)),
      (event, moved) => this.app.update({ time: moved ? rangeTo(event) : null }));
  }

  /**
   * Arrows move the range; with Shift they move its end.
   * @param {KeyboardEvent} event
   */
  onKey(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key], { time } = this.app.state;
    if (!step) return;
    event.preventDefault();
    const [first, end] = time || [0, Math.ceil(this.slices / 8)];
    const shift = time && !event.shiftKey ? clamp(step, -first, this.slices - end) : 0;
    const newEnd = event.shiftKey ? clamp(end + step, first + 1, this.slices) : end + shift;
    this.app.update({ time: [first + shift, newEnd] });
  }

  /** @param {{weight: number, look: Look}[]} bars */
  show(bars) {
    this.bars = bars;
    this.draw(this.app.state.time);
  }

  /** @param {number[] | null} range */
  draw(range) {
    const { canvas, bars } = this, { palette } = this.app, { theme } = palette, width = canvas.clientWidth;
    const context = freshContext(canvas, width, canvas.clientHeight), step = width / this.slices;
    const tallest = Math.max(...bars.map(bar => bar.weight));
    bars.forEach(({ weight, look }, slice) => {
      const height = weight && Math.max(1, weight / tallest * (BARS_HEIGHT - 2)), x = Math.round(slice * step);
      context.globalAlpha = range && (slice < range[0] || slice >= range[1]) ? 0.3 : 1;
      palette.paint(context, look, x, BARS_HEIGHT - height, Math.round((slice + 1) * step) - x - 1, height);
    });
    context.globalAlpha = 1;
    this.drawAxis(context, width);
    if (!range) return;
    const [left, right] = range.map(slice => Math.round(slice * step));
    context.strokeStyle = theme.accent;
    context.fillStyle = `${theme.accent}14`;
    context.fillRect(left, 0, right - left, BARS_HEIGHT);
    context.strokeRect(left + 0.5, 0.5, right - left - 1, BARS_HEIGHT);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} width
   */
  drawAxis(context, width) {
    const { theme, font } = this.app.palette, duration = this.slices * this.profile.header.sliceNs;
    const least = duration * TICK_SPACING / width, decade = 10 ** Math.floor(Math.log10(least));
    const spacing = decade * ([1, 2, 5].find(factor => decade * factor >= least) || 10);
    context.font = `10.5px ${font}`;
    context.fillStyle = theme.hatch;
    context.fillRect(0, BARS_HEIGHT, width, 1);
    context.fillStyle = theme.faint;
    for (let time = 0; time < duration * (1 - 45 / width); time += spacing) {
      const x = Math.round(time / duration * width);
      context.fillRect(x, BARS_HEIGHT, 1, 4);
      context.fillText(quantityText(time, "ns").replace(/\.0+ /, " "), x + 3, BARS_HEIGHT + 13);
    }
  }
}
