// The samples of the chosen threads and time, added up by node and by time.

import { sumOver } from "./tree.js";

/** As SM_MAX_BLOCKS. */
const MAX_BLOCKS = 48;

export class Subset {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {number[] | null} tasks
   * @param {number[] | null} time the first slice, and one past the last
   */
  constructor(profile, tasks, time) {
    const { header, cells } = profile, [first, end] = time || [0, Math.max(1, header.slices)];
    this.profile = profile;
    this.tasks = tasks;
    this.time = time;
    this.keepsTask = new Uint8Array(header.tasks.length).fill(tasks ? 0 : 1);
    for (const task of tasks || []) this.keepsTask[task] = 1;
    // A range is cut into blocks anew, as a report on that range alone would be.
    const slicesPerBlock = time ? Math.ceil((end - first) / MAX_BLOCKS) : header.slicesPerBlock;
    this.blocks = Math.ceil((end - first) / slicesPerBlock);
    /** Each cell's block, or -1 if it is left out. */
    this.blockOf = new Int16Array(cells.value.length);
    const leaves = new Uint32Array(Math.min(header.nodes, header.cells));
    let leafCount = 0;
    for (let node = 0, cell = 0; node < header.nodes; node++) {
      let isLeaf = false;
      for (; cell < cells.starts[node + 1]; cell++) {
        const slice = cells.slice[cell], kept = this.keepsTask[cells.task[cell]] === 1 && slice >= first && slice < end;
        this.blockOf[cell] = kept ? (slice - first) / slicesPerBlock : -1;
        isLeaf = isLeaf || kept;
      }
      if (isLeaf) leaves[leafCount++] = node;
    }
    /** The nodes that have a cell which is kept. */
    this.leaves = leaves.subarray(0, leafCount);
    /** @type {Record<"value" | "samples", Float64Array[][]>} by event: self, then total */
    this.columns = { value: [], samples: [] };
  }

  /**
   * Stored values or sample counts by node, made on first use.
   * @param {"value" | "samples"} field
   * @param {number} event
   * @param {boolean} inclusive
   */
  column(field, event, inclusive) {
    if (!this.columns[field][event]) {
      const { tree, cells } = this.profile;
      const { starts, event: eventOf } = cells, amounts = cells[field], { blockOf } = this;
      const self = new Float64Array(tree.size);
      for (const node of this.leaves) {
        for (let cell = starts[node]; cell < starts[node + 1]; cell++) {
          if (eventOf[cell] === event && blockOf[cell] >= 0) self[node] += amounts[cell];
        }
      }
      this.columns[field][event] = [self, tree.accumulate(self)];
    }
    return this.columns[field][event][inclusive ? 1 : 0];
  }

  /**
   * @param {"value" | "samples"} field
   * @param {number} event
   * @param {Region} region
   */
  amount(field, event, { nodes, inclusive }) {
    return sumOver(this.column(field, event, inclusive), nodes);
  }

  /** Marks the nodes that have a cell in or below them. */
  presence() {
    const { parent, size } = this.profile.tree, present = new Uint8Array(size);
    for (let node of this.leaves) {
      for (; !present[node]; node = parent[node]) present[node] = 1;
    }
    return present;
  }

  /**
   * One pass over a region's cells: each event's stored value and samples, its value in each block, and what it may
   * lack. A region that holds unsampled counts is a thread or the whole program, and lacks nothing.
   * @param {Region} region
   */
  tally({ nodes, inclusive }) {
    const { tree, cells, header } = this.profile, { blockOf, blocks } = this, { starts, event, value, samples } = cells;
    const count = header.events.length, byBlock = new Float64Array(count * blocks), counts = new Float64Array(count);
    const missing = new Float64Array(count);
    let isComplete = false;
    for (let i = 0; i < nodes.length; i++) {
      const end = starts[inclusive ? tree.end[nodes[i]] : nodes[i] + 1];
      for (let cell = starts[nodes[i]]; cell < end; cell++) {
        if (blockOf[cell] < 0) continue;
        byBlock[event[cell] * blocks + blockOf[cell]] += value[cell];
        counts[event[cell]] += samples[cell];
        missing[event[cell]] += cells.missing[cell];
        isComplete = isComplete || (samples[cell] === 0 && value[cell] > 0);
      }
    }
    const series = header.events.map((_, each) => byBlock.subarray(each * blocks, (each + 1) * blocks));
    const values = series.map(parts => parts.reduce((a, b) => a + b));
    return { series, samples: counts, values, missing: isComplete ? missing.fill(0) : missing };
  }

  /** Stored values and samples by slice and then event, whatever range is chosen. */
  timeline() {
    const { cells, header } = this.profile, count = header.events.length;
    const value = new Float64Array(header.slices * count), samples = value.slice();
    for (let cell = 0; cell < cells.value.length; cell++) {
      if (!this.keepsTask[cells.task[cell]]) continue;
      value[cells.slice[cell] * count + cells.event[cell]] += cells.value[cell];
      samples[cells.slice[cell] * count + cells.event[cell]] += cells.samples[cell];
    }
    return { value, samples };
  }
}
