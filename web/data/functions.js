// Where each function occurs in the tree.

import { startsOf } from "./tree.js";

/**
 * Sorts nodes by label, keeping their order within one.
 * @param {import("./tree.js").CallTree} tree
 * @param {Uint32Array} nodes
 */
function byLabel(tree, nodes) {
  const counts = new Uint32Array(tree.names.length);
  for (let i = 0; i < nodes.length; i++) counts[tree.label[nodes[i]]]++;
  const starts = startsOf(counts), next = starts.slice(), sorted = new Uint32Array(nodes.length);
  for (let i = 0; i < nodes.length; i++) sorted[next[tree.label[nodes[i]]]++] = nodes[i];
  return { starts, sorted };
}

export class FunctionIndex {
  /** @param {import("./tree.js").CallTree} tree */
  constructor(tree) {
    const all = new Uint32Array(tree.size - 1), outermost = new Uint32Array(tree.size - 1);
    const coveredUntil = new Uint32Array(tree.names.length);
    let count = 0, outerCount = 0;
    for (let node = 1; node < tree.size; node++) {
      if (tree.isThread[node]) continue;
      all[count++] = node;
      if (node < coveredUntil[tree.label[node]]) continue;
      coveredUntil[tree.label[node]] = tree.end[node];
      outermost[outerCount++] = node;
    }
    this.all = byLabel(tree, all.subarray(0, count));
    this.outermost = byLabel(tree, outermost.subarray(0, outerCount));
  }

  /**
   * A recursive function's total counts each stack once.
   * @param {number} label
   * @param {boolean} inclusive
   * @returns {Region}
   */
  region(label, inclusive) {
    const { starts, sorted } = inclusive ? this.outermost : this.all;
    return { nodes: sorted.subarray(starts[label], starts[label + 1]), inclusive };
  }
}
