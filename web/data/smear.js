// How long visits to a region last, measured in a leader's samples, as in src/analysis/smear.c.
// Transitions have no time.

/** A region that is all but never entered anew, such as main, has too few foreign deltas to matter. */
const ALWAYS_STAYS = 0.98;

export class Smear {
  /** @param {import("./subset.js").Subset} subset */
  constructor(subset) {
    const { header } = subset.profile;
    this.subset = subset;
    /** By node and by thread; zero between calls. The last node is for stacks that the page does not hold. */
    this.inside = new Uint8Array(header.nodes + 1);
    this.arrivals = new Float64Array(header.tasks.length);
    /** @type {Float64Array[]} by group and thread, whatever stacks the page was filtered to */
    this.taskTransitions = [];
    for (const [group, task, count] of header.taskTransitions) {
      if (!this.taskTransitions[group]) this.taskTransitions[group] = new Float64Array(header.tasks.length);
      this.taskTransitions[group][task] += count;
    }
  }

  /**
   * 1 if visits are long, 0 if one sample says nothing about the next, NaN if there is no pair of samples to go by.
   * @param {Region} region
   * @param {number} group
   */
  persistence(region, group) {
    const { filter: { keepsTask }, profile: { tree, transitions } } = this.subset;
    const { nodes, inclusive } = region, { arrivals } = this;
    const tasks = [], { inside } = this, endOf = (/** @type {number} */ node) => inclusive ? tree.end[node] : node + 1;
    const isScattered = nodes.length > 1;
    if (isScattered) nodes.forEach(node => inside.fill(1, node, endOf(node)));
    let arrived = 0, stayed = 0, byChance = 0;
    for (let i = 0; i < nodes.length; i++) {
      const first = nodes[i], end = endOf(first);
      for (let at = transitions.starts[first]; at < transitions.starts[end]; at++) {
        const task = transitions.task[at], from = transitions.from[at], count = transitions.count[at];
        if (transitions.group[at] !== group || !keepsTask[task] || !count) continue;
        if (!arrivals[task]) tasks.push(task);
        arrivals[task] += count;
        arrived += count;
        if ((from >= first && from < end) || inside[from]) stayed += count;
      }
    }
    if (isScattered) nodes.forEach(node => inside.fill(0, node, endOf(node)));
    // By chance alone a sample follows one in the region as often as the region occurs in that thread.
    for (const task of tasks) {
      byChance += Math.floor(1024 * arrivals[task] * arrivals[task] / this.taskTransitions[group][task]) / 1024;
      arrivals[task] = 0;
    }
    const stay = stayed / arrived, share = byChance / arrived;
    return stay < ALWAYS_STAYS && share < ALWAYS_STAYS ? Math.max((stay - share) / (1 - share), 0) : stay;
  }
}
