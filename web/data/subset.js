// The samples of the chosen threads and time, added up by node and by time.

import { CellFilter } from "./cells.js";
import { EVERYTHING, sumOver } from "./tree.js";

/** As SM_MAX_BLOCKS. */
const MAX_BLOCKS = 48;

/**
 * The first slice of the first block, and the slices in a block: those of a report on just the cells that are kept.
 * @param {import("./profile.js").Profile} profile
 * @param {CellFilter} filter
 */
function cutBlocks({ cells }, filter) {
  let first = Infinity, last = 0, size = 1;
  for (let cell = 0; cell < cells.slice.length; cell++) {
    const slice = cells.slice[cell];
    if ((slice >= first && slice <= last) || !filter.part(cells, cell)) continue;
    first = Math.min(first, Math.max(slice, filter.first));
    last = Math.max(last, Math.min(slice, filter.end - 1));
  }
  while (Math.floor(last / size) - Math.floor(first / size) >= MAX_BLOCKS) size *= 2;
  return [first > last ? 0 : first - first % size, size];
}

/**
 * The kept cells, merged into blocks of time so that passes over them are quick, and the nodes that have any. Only
 * waiting keeps its threads apart.
 * @param {import("./profile.js").Profile} profile
 * @param {CellFilter} filter
 * @param {number[]} blocks
 */
function condense({ cells, header }, filter, [origin, size]) {
  const most = cells.value.length, starts = new Uint32Array(header.nodes + 1), leaves = new Uint32Array(header.nodes);
  const event = new Uint16Array(most), task = new Uint32Array(most), block = new Uint8Array(most);
  const value = new Float64Array(most), samples = new Float64Array(most), missing = new Float64Array(most);
  let count = 0, leafCount = 0;
  for (let node = 0, cell = 0; node < header.nodes; starts[++node] = count) {
    for (; cell < cells.starts[node + 1]; cell++) {
      const part = filter.part(cells, cell);
      if (!part) continue;
      const at = Math.max(0, Math.min(MAX_BLOCKS - 1, Math.floor((cells.slice[cell] - origin) / size)));
      if (count === starts[node] || block[count - 1] !== at || event[count - 1] !== cells.event[cell] ||
          (task[count - 1] !== cells.task[cell] && filter.lasts[cells.event[cell]])) {
        block[count] = at;
        event[count] = cells.event[cell];
        task[count++] = cells.task[cell];
      }
      value[count - 1] += part < 1 ? Math.round(cells.value[cell] * part) : cells.value[cell];
      samples[count - 1] += cells.samples[cell];
      missing[count - 1] += cells.missing[cell];
    }
    if (count > starts[node]) leaves[leafCount++] = node;
  }
  return { starts, event, task, block, value, samples, missing, leaves: leaves.subarray(0, leafCount) };
}

export class Subset {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {number[] | null} tasks
   * @param {number[] | null} time the first slice, and one past the last
   */
  constructor(profile, tasks, time) {
    const { header } = profile;
    this.profile = profile;
    this.tasks = tasks;
    this.time = time;
    this.filter = new CellFilter(header, tasks, time);
    this.blocks = MAX_BLOCKS;
    this.cells = condense(profile, this.filter,
      (tasks || time) && header.sliceNs ? cutBlocks(profile, this.filter) : [0, header.slicesPerBlock]);
    /** The nodes that have a cell which is kept. */
    this.leaves = this.cells.leaves;
    /** @type {number[] | null} each thread's time off the CPU */
    this.waited = time ? null : header.taskWaits;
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
      const { tree } = this.profile, { starts, event: eventOf } = this.cells, amounts = this.cells[field];
      const self = new Float64Array(tree.size);
      for (const node of this.leaves) {
        for (let cell = starts[node]; cell < starts[node + 1]; cell++) {
          if (eventOf[cell] === event) self[node] += amounts[cell];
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
    const { tree, header } = this.profile, { cells, blocks } = this, { starts, event, block, value, samples } = cells;
    const count = header.events.length, byBlock = new Float64Array(count * blocks), counts = new Float64Array(count);
    const missing = new Float64Array(count);
    let isComplete = false;
    for (let i = 0; i < nodes.length; i++) {
      const end = starts[inclusive ? tree.end[nodes[i]] : nodes[i] + 1];
      for (let cell = starts[nodes[i]]; cell < end; cell++) {
        byBlock[event[cell] * blocks + block[cell]] += value[cell];
        counts[event[cell]] += samples[cell];
        missing[event[cell]] += cells.missing[cell];
        isComplete = isComplete || (samples[cell] === 0 && value[cell] > 0 && !header.events[event[cell]].waiting);
      }
    }
    const series = header.events.map((_, each) => byBlock.subarray(each * blocks, (each + 1) * blocks));
    const values = series.map(parts => parts.reduce((a, b) => a + b));
    return { series, samples: counts, values, missing: isComplete ? missing.fill(0) : missing };
  }

  /**
   * The value and the samples of each thread that has some of a waiting event in a region.
   * @param {number} wanted
   * @param {Region} region
   */
  waits(wanted, { nodes, inclusive }) {
    const { starts, event, task, value, samples } = this.cells, { end } = this.profile.tree;
    /** @type {Map<number, number[]>} */
    const parts = new Map();
    for (const node of nodes) {
      for (let cell = starts[node]; cell < starts[inclusive ? end[node] : node + 1]; cell++) {
        if (event[cell] !== wanted) continue;
        const [before, count] = parts.get(task[cell]) || [0, 0];
        parts.set(task[cell], [before + value[cell], count + samples[cell]]);
      }
    }
    return parts;
  }

  /**
   * The standard error of a region's waiting, in nanoseconds, as in src/analysis/wait_error.c.
   * @param {number} event
   * @param {Region} region
   */
  waitError(event, region) {
    const grain = this.profile.header.events[event].waitGrain;
    if (!grain) return 0;
    if (!this.waited) {
      this.waited = [];
      for (const [task, [value]] of this.waits(event, EVERYTHING)) this.waited[task] = value;
    }
    let variance = 0;
    for (const [task, [value, samples]] of this.waits(event, region)) {
      variance += grain * Math.min(value, grain * Math.max(samples, 1)) * (1 - value / Math.max(this.waited[task], 1));
    }
    return Math.sqrt(variance);
  }
}
