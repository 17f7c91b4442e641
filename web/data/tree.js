// The call tree in pre-order, so a node's subtree is the nodes up to its `end`. Node 0 stands for everything.

import { FunctionIndex } from "./functions.js";

export const FRAME_FLAGS = { thread: 1, kernel: 2, inlined: 4, JIT: 8 };

/** How a label is marked. A function's mark does not cover the thread that is named after it. */
export const MARKS = { function: 1, anywhere: 2 };

/** @type {Region} */
export const EVERYTHING = { nodes: Uint32Array.of(0), inclusive: true };

/**
 * Turns counts into the place where each run starts, with one more entry for the end.
 * @param {Uint32Array} counts
 */
export function startsOf(counts) {
  const starts = new Uint32Array(counts.length + 1);
  for (let i = 0; i < counts.length; i++) starts[i + 1] = starts[i] + counts[i];
  return starts;
}

/**
 * @param {Float64Array} column
 * @param {Uint32Array} nodes
 */
export function sumOver(column, nodes) {
  let sum = 0;
  for (let i = 0; i < nodes.length; i++) sum += column[nodes[i]];
  return sum;
}

export class CallTree {
  /** @param {import("./payload.js").Payload} payload */
  constructor(payload) {
    const { labels, nodes, modules, threadNodes } = payload.header;
    this.names = payload.text().split("\0", labels);
    this.modules = modules;
    this.module = payload.indexes(labels);
    this.flags = payload.indexes(labels);
    this.group = payload.indexes(labels);
    this.size = nodes;
    this.label = payload.indexes(nodes);
    this.end = payload.indexes(nodes);
    this.parent = new Uint32Array(nodes);
    for (let node = 0; node < nodes; node++) this.end[node] += node + 1;
    for (let node = 0; node < nodes; node++) {
      for (let child = node + 1; child < this.end[node]; child = this.end[child]) this.parent[child] = node;
    }
    this.isThread = new Uint8Array(nodes);
    for (const node of threadNodes || []) this.isThread[node] = 1;
    this.functions = new FunctionIndex(this);
  }

  /**
   * Or -1.
   * @param {string} name
   */
  labelOf(name) {
    return this.names.indexOf(name);
  }

  /**
   * Each node's value with those of its descendants.
   * @param {Float64Array} self
   */
  accumulate(self) {
    const total = self.slice();
    for (let node = this.size - 1; node > 0; node--) total[this.parent[node]] += total[node];
    return total;
  }

  /**
   * The stacks of an inclusive region that hold one of the marked labels.
   * @param {Uint8Array} marked
   * @returns {Region}
   */
  containing(marked, within = EVERYTHING) {
    const { label, end, size, isThread, flags } = this, nodes = new Uint32Array(size), outer = within.nodes;
    let count = 0, place = 0;
    for (let node = 1; node < size;) {
      const mark = marked[label[node]];
      if (!mark || (mark === MARKS.function && isThread[node] && !(flags[label[node]] & FRAME_FLAGS.thread))) {
        node++;
        continue;
      }
      while (place < outer.length && end[outer[place]] <= node) place++;
      if (outer[place] <= node) nodes[count++] = node;
      else while (outer[place] < end[node]) nodes[count++] = outer[place++];
      node = end[node];
    }
    return { nodes: nodes.subarray(0, count), inclusive: true };
  }

  /** @param {number[]} labels */
  mark(labels) {
    const marked = new Uint8Array(this.names.length);
    for (const label of labels) marked[label] = MARKS.function;
    return marked;
  }

  /**
   * The labels from the root down to a node.
   * @param {number} node
   */
  path(node) {
    const labels = [];
    for (; node; node = this.parent[node]) labels.push(this.label[node]);
    return labels.reverse();
  }
}
