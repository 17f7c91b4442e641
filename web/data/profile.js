// A profile as the page holds it: the tree, and cells that weigh each node by event, thread and slice of time.

import { Attachments } from "./attachments.js";
import { CellFilter, Cells } from "./cells.js";
import { Clock } from "./clock.js";
import { FormulaError } from "./formula.js";
import { defineMetric, restoreMetric } from "./metrics.js";
import { ProfileScene } from "./profile_scene.js";
import { Subset } from "./subset.js";
import { CallTree, startsOf } from "./tree.js";

export class Profile {
  /** @param {import("./payload.js").Payload} payload */
  constructor(payload) {
    const header = /** @type {ProfileHeader} */ (payload.header), { nodes, transitions } = header;
    this.header = header;
    this.tree = new CallTree(payload);
    this.clock = new Clock(header);
    this.cells = new Cells(payload, nodes);
    /** By node, as cells are: how often a leader's sample in a node came right after one in `from`. */
    this.transitions = {
      starts: startsOf(payload.indexes(nodes)), group: payload.indexes(transitions), task: payload.indexes(transitions),
      from: payload.indexes(transitions), count: payload.amounts(transitions),
    };
    this.attachments = new Attachments(payload);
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
    const { cells } = this, { event, task, value } = cells, filter = new CellFilter(this.header, null, time);
    const wanted = this.header.events.findIndex(each => each.name === eventName);
    const sums = new Float64Array(this.header.tasks.length);
    for (let cell = 0; cell < value.length; cell++) {
      if (event[cell] === wanted) sums[task[cell]] += value[cell] * filter.part(cells, cell);
    }
    const total = sums.reduce((a, b) => a + b, 0);
    return sums.map(sum => sum / total);
  }
}
