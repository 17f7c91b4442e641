// Slices of time, as the timeline and --time write them.

import { quantityText } from "./format.js";

const SECOND = 1e9;

export class Clock {
  /** @param {ProfileHeader} header */
  constructor(header) {
    this.header = header;
    /** The recording's first slice, and one past its last. */
    this.whole = [header.firstSlice, header.slices];
  }

  /**
   * Seconds on the recording's own clock.
   * @param {number} sinceSliceZero in nanoseconds
   */
  stamp(sinceSliceZero) {
    const ns = this.header.startNs + sinceSliceZero;
    return `${this.header.startSeconds + Math.floor(ns / SECOND)}.${String(ns % SECOND).padStart(9, "0")}`;
  }

  /**
   * The value of --time that keeps the same samples.
   * @param {number[]} range
   */
  option([first, end]) {
    return `${this.stamp(first * this.header.sliceNs)},${this.stamp(end * this.header.sliceNs - 1)}`;
  }

  /**
   * The slices that such a value touches, or null.
   * @param {string} text
   */
  parse(text) {
    const { startSeconds, startNs, sliceNs } = this.header, found = /^(\d+)\.?(\d*),(\d+)\.?(\d*)$/.exec(text);
    if (!found || !sliceNs) return null;
    const [first, last] = [1, 3].map(at => Math.floor(((Number(found[at]) - startSeconds) * SECOND - startNs +
      Number(found[at + 1].padEnd(9, "0").slice(0, 9))) / sliceNs));
    const range = [Math.max(this.whole[0], first), Math.min(this.whole[1], last + 1)];
    return range[0] < range[1] ? range : null;
  }

  /**
   * Nanoseconds since the first sample.
   * @param {number} slice
   */
  elapsed(slice) {
    return (slice - this.whole[0]) * this.header.sliceNs;
  }

  /**
   * With digits enough to tell it from a time that is `step` nanoseconds away.
   * @param {number} ns
   * @param {number} step
   */
  text(ns, step) {
    if (step >= ns / 100) return quantityText(ns, "ns").replace(/\.0+ /, " ");
    return `${(ns / SECOND).toFixed(Math.min(9, Math.max(0, Math.ceil(Math.log10(SECOND / step)))))} s`;
  }
}
