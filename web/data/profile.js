// A profile as the page holds it: the tree, and cells that weigh each node by event, thread and slice of time.

import { FormulaError } from "./formula.js";
import { defineMetric, restoreMetric } from "./metrics.js";
import { ProfileScene } from "./profile_scene.js";
import { Subset } from "./subset.js";
import { CallTree, startsOf } from "./tree.js";

export class Profile {
  /** @param {import("./payload.js").Payload} payload */
  constructor(payload) {
    const header = /** @type {ProfileHeader} */ (payload.header), { nodes, cells, transitions } = header;
    this.header = header;
    this.tree = new CallTree(payload);
    /**
     * Sorted by node: those of node N are from `starts[N]` up to `starts[N + 1]`. `missing` is what may belong beside a
     * cell of the counts that were not sampled.
     */
    this.cells = {
      starts: startsOf(payload.indexes(nodes)), event: payload.indexes(cells), task: payload.indexes(cells),
      slice: payload.indexes(cells), samples: payload.amounts(cells), value: payload.amounts(cells),
      missing: payload.amounts(cells),
    };
    /** Sorted likewise: how often a leader's sample in a node came right after one in `from`. */
    this.transitions = {
      starts: startsOf(payload.indexes(nodes)), group: payload.indexes(transitions), task: payload.indexes(transitions),
      from: payload.indexes(transitions), count: payload.amounts(transitions),
    };
    this.stored = header.metrics.map(restoreMetric);
    this.subset = new Subset(this, null, null);
  }

  /**
   * Throws a FormulaError that says what is wrong.
   * @param {string} definition
   * @param {import("./metrics.js").BoundMetric[]} known
   */
  define(definition, known) {
    const metric = defineMetric(definition, this.header, known);
    if (metric.wholeRunOnly) throw new FormulaError("this needs the run's duration, which no call path has");
    return metric;
  }

  /**
   * A definition replaces an earlier metric of its name. One that was mangled in the address is left out.
   * @param {string[]} definitions
   */
  metrics(definitions) {
    let metrics = this.stored;
    for (const definition of definitions) {
      try {
        const metric = this.define(definition, metrics);
        metrics = [...metrics.filter(each => each.name !== metric.name), metric];
      } catch (error) {
        if (!(error instanceof FormulaError)) throw error;
      }
    }
    return metrics;
  }

  /** @param {State} state */
  scene(state) {
    const { tasks, time } = this.subset;
    if (JSON.stringify([tasks, time]) !== JSON.stringify([state.tasks, state.time])) {
      this.subset = new Subset(this, state.tasks, state.time);
    }
    return new ProfileScene(this.subset, this.metrics(state.formulas), state);
  }

  /** @param {number} task */
  taskName(task) {
    const { name, tid } = this.header.tasks[task];
    return tid < 0 ? name : `${name} ${tid}`.trim();
  }

  /**
   * Each thread's share of an event.
   * @param {string} eventName
   * @param {number[] | null} time
   */
  taskShares(eventName, time) {
    const { event, task, slice, value } = this.cells, [first, end] = time || [0, Infinity];
    const wanted = this.header.events.findIndex(each => each.name === eventName);
    const sums = new Float64Array(this.header.tasks.length);
    for (let cell = 0; cell < value.length; cell++) {
      if (event[cell] === wanted && slice[cell] >= first && slice[cell] < end) sums[task[cell]] += value[cell];
    }
    const total = sums.reduce((a, b) => a + b);
    return sums.map(sum => sum / total);
  }
}
