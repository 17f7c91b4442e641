// Draws one track of the timeline, and says what a place in it holds.

import { metricText, percentText, quantityText } from "../data/format.js";
import { BY_BOTTLENECK } from "../data/profile_scene.js";

/** @typedef {{x: number, y: number, width: number, height: number}} Box */

export class TrackPainter {
  /**
   * @param {import("../data/profile_scene.js").ProfileScene} scene
   * @param {import("../data/tracks.js").TrackSums} sums
   * @param {import("./palette.js").Palette} palette
   * @param {boolean[]} isProcess by row
   */
  constructor(scene, sums, palette, isProcess) {
    this.isProcess = isProcess;
    this.scene = scene;
    this.sums = sums;
    this.palette = palette;
    this.knowsStates = scene.header.events.some(event => event.runningNs);
    /** @type {Estimate[][]} by row */
    this.known = [];
  }

  /** @param {number} row */
  estimates(row) {
    const { metric, estimator } = this.scene;
    return this.known[row] || (this.known[row] = metric ? this.sums.estimates(row, estimator, metric) : []);
  }

  /**
   * @param {number} row
   * @param {number} bin
   * @returns {Look}
   */
  look(row, bin) {
    const { scene } = this;
    if (scene.metric) return scene.lookOf(this.estimates(row)[bin]);
    return scene.color === BY_BOTTLENECK ? {} : { group: this.sums.group(row, bin) };
  }

  /**
   * The width's event, as bars.
   * @param {CanvasRenderingContext2D} context
   * @param {number} row
   * @param {Box} box
   */
  drawAmounts(context, row, box) {
    const { sums, scene } = this;
    const amounts = Array.from({ length: sums.bins }, (_, bin) => sums.at("value", row, bin, scene.event));
    const tallest = Math.max(...amounts), isWait = scene.header.events[scene.event].waiting;
    amounts.forEach((amount, bin) => {
      const fill = isWait ? this.palette.theme[isWait === "ready" ? "ready" : "hatch"] : this.look(row, bin);
      if (amount) this.drawBar(context, box, bin, 0, amount / tallest, fill);
    });
  }

  /**
   * Running, ready and blocked, from the bottom up.
   * @param {CanvasRenderingContext2D} context
   * @param {number} row
   * @param {Box} box
   */
  drawStates(context, row, box) {
    const { sums, palette: { theme } } = this;
    const all = Array.from({ length: sums.bins }, (_, bin) => sums.states(row, bin));
    const busiest = Math.max(1, ...all.map(({ running, ready }) => running + ready));
    all.forEach(({ running, ready, blocked }, bin) => {
      // A process is as tall as its most threads at work, and a thread as its own time.
      const whole = this.isProcess[row] ? busiest : Math.max(1, running + ready + blocked);
      const tops = [running, running + ready, running + ready + blocked].map(sum => Math.min(1, sum / whole));
      if (tops[2] > tops[1]) this.drawBar(context, box, bin, tops[1], tops[2], theme.blocked);
      if (tops[1] > tops[0]) this.drawBar(context, box, bin, tops[0], tops[1], theme.ready);
      if (running) this.drawBar(context, box, bin, 0, Math.max(tops[0], 1 / box.height), this.look(row, bin));
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {number} bin
   * @param {number} bottom
   * @param {number} top
   * @param {Look | string} fill
   */
  drawBar(context, { x, y, width, height }, bin, bottom, top, fill) {
    const [left, right] = [bin, bin + 1].map(edge => Math.round(x + edge * width / this.sums.bins));
    const { theme } = this.palette, isPlain = typeof fill === "string";
    // A sample must not pass for waiting, so one with no colour is darker here than in the graph.
    context.fillStyle = isPlain ? fill : this.palette.fill(fill).replace(theme.blank, theme.running);
    context.fillRect(left, y + height * (1 - top), right - left, height * (top - bottom));
  }

  /**
   * @param {number} row
   * @param {number} bin
   */
  describe(row, bin) {
    const { sums, scene } = this, { metric } = scene, { name, unit, divisor } = scene.header.events[scene.event];
    const states = sums.states(row, bin), lines = [];
    const amount = (/** @type {number} */ threads) =>
      row && !this.isProcess[row] ? percentText(Math.min(1, threads)) : `${threads.toFixed(1)} threads`;
    if (this.knowsStates) lines.push(`running ${amount(states.running)}`);
    else lines.push(`${name} ${quantityText(sums.at("value", row, bin, scene.event) / divisor, unit)}`);
    if (scene.header.events.some(event => event.waiting)) {
      lines.push(`ready ${amount(states.ready)}`, `waiting ${amount(states.blocked)}`);
    }
    if (metric) {
      const { value, trust } = this.estimates(row)[bin];
      lines.push(`${metric.name} around here: ${trust === "few" ? "too few samples" : metricText(metric, value)}`);
    }
    return lines;
  }
}
