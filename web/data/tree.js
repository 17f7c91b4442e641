// The call tree in pre-order, so a node's subtree is the nodes up to its `end`. Node 0 stands for everything.

import { FunctionIndex } from "./functions.js";

export const FRAME_FLAGS = { thread: 1, kernel: 2, inlined: 4, JIT: 8 };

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
   * Each node's value with those of its descendants.
   * @param {Float64Array} self
   */
  accumulate(self) {
    const total = self.slice();
    for (let node = this.size - 1; node > 0; node--) total[this.parent[node]] += total[node];
    return total;
  }

  /**
   * The stacks that hold one of the marked labels. A name that a thread shares with a function means the function.
   * @param {Uint8Array} marked
   * @returns {Region}
   */
  containing(marked) {
    const { label, end, size, isThread, flags } = this;
    const nodes = new Uint32Array(size);
    let count = 0;
    for (let node = 1; node < size;) {
      if (marked[label[node]] && (!isThread[node] || flags[label[node]] & FRAME_FLAGS.thread)) {
        nodes[count++] = node;
        node = end[node];
      } else {
        node++;
      }
    }
    return { nodes: nodes.subarray(0, count), inclusive: true };
  }

  /** @param {number[]} labels */
  mark(labels) {
    const marked = new Uint8Array(this.names.length);
    for (const label of labels) marked[label] = 1;
    return marked;
  }

  /**
   * Marks the labels that hold the text, or match it as a regular expression, in any letter case.
   * @param {string} text
   */
  search(text) {
    const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    let pattern;
    try {
      pattern = new RegExp(literal === text ? text : `${new RegExp(text).source}|${literal}`, "i");
    } catch (error) {
      pattern = new RegExp(literal, "i");
    }
    const marked = new Uint8Array(this.names.length);
    for (let label = 0; label < marked.length; label++) marked[label] = pattern.test(this.names[label]) ? 1 : 0;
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
