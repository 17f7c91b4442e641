// What the stacks that end in each node weighed, by event, slice of time and thread.

import { startsOf } from "./tree.js";

export class Cells {
  /**
   * Those of node N are from `starts[N]` up to `starts[N + 1]`, by event and then slice. `missing` is what may belong
   * beside a cell of the counts that were not sampled.
   * @param {import("./payload.js").Payload} payload
   * @param {number} nodes
   */
  constructor(payload, nodes) {
    const starts = startsOf(payload.indexes(nodes)), count = starts[nodes];
    this.starts = starts;
    this.event = payload.indexes(count);
    this.task = payload.indexes(count);
    this.slice = payload.indexes(count);
    this.samples = payload.amounts(count);
    this.value = payload.amounts(count);
    this.missing = payload.amounts(count);
    for (let node = 0; node < nodes; node++) {
      for (let cell = starts[node] + 1; cell < starts[node + 1]; cell++) {
        if (this.event[cell] === this.event[cell - 1]) this.slice[cell] += this.slice[cell - 1];
      }
    }
  }
}

/** Which threads and time count. */
export class CellFilter {
  /**
   * @param {ProfileHeader} header
   * @param {number[] | null} tasks
   * @param {number[] | null} time the first slice, and one past the last
   */
  constructor(header, tasks, time) {
    this.keepsTask = new Uint8Array(header.tasks.length).fill(tasks ? 0 : 1);
    for (const task of tasks || []) this.keepsTask[task] = 1;
    this.isTimed = Boolean(time);
    this.first = time ? time[0] : -Infinity;
    this.end = time ? time[1] : Infinity;
    /** By event: the slices that one unit of a cell's value lasted. A piece of a wait lies around its slice. */
    this.lasts = Float64Array.from(header.events, event => event.waiting && header.sliceNs ? 1 / header.sliceNs : 0);
    /** No piece is this long; perf's sums of waiting, which have no time, can be. */
    this.longest = Math.max(2, header.slices / 8);
  }

  /**
   * How much of a cell counts, from 0 to 1.
   * @param {Cells} cells
   * @param {number} cell
   */
  part({ task, slice, value, event }, cell) {
    if (!this.keepsTask[task[cell]]) return 0;
    if (!this.isTimed) return 1;
    const { first, end } = this, at = slice[cell], length = value[cell] * this.lasts[event[cell]];
    if (length <= 1) return at >= first && at < end ? 1 : 0;
    if (!at && length > this.longest) return 0;
    return Math.max(0, Math.min(end, at + (1 + length) / 2) - Math.max(first, at + (1 - length) / 2)) / length;
  }
}
