// The tracks of the timeline: what each thread and process did in each stretch of time.

/** Stretches are joined until they have this many samples, so that a metric's colour means something. */
const SAMPLES_TO_COLOR = 40;
/** As SM_FAMILY_NONE + 1. */
const GROUPS = 9;

/** @typedef {{name: string, tasks: number[], threads: number, isInner: boolean, work: number}} Track */

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => unknown} keyOf
 */
function groupBy(items, keyOf) {
  /** @type {Map<unknown, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    /** @type {Item[]} */ (groups.get(keyOf(item))).push(item);
  }
  return [...groups.values()];
}

/**
 * The busiest first. A process of several threads has a track above theirs, unless it is the only one.
 * @param {import("./profile.js").Profile} profile
 * @returns {Track[]}
 */
export function listTracks(profile) {
  const { tasks, events } = profile.header;
  const work = profile.taskShares((events.find(event => event.runningNs) || events[0]).name, null);
  const busiestFirst = (/** @type {Track} */ a, /** @type {Track} */ b) => b.work - a.work;
  // A thread that was renamed, as by exec, has several tasks.
  const threads = groupBy([...tasks.keys()], task => tasks[task].tid < 0 ? tasks[task].name : tasks[task].tid)
    .map(own => ({
      name: profile.taskName(own.reduce((a, b) => work[b] > work[a] ? b : a)), tasks: own, threads: 1, isInner: false,
      work: own.reduce((sum, task) => sum + (work[task] || 0), 0),
    })).sort(busiestFirst);
  const processes = groupBy(threads, thread => tasks[thread.tasks[0]].pid < 0 ? thread : tasks[thread.tasks[0]].pid);
  if (processes.length < 2) return threads;
  return processes.map(own => {
    const { pid } = tasks[own[0].tasks[0]], first = own.find(thread => tasks[thread.tasks[0]].tid === pid) || own[0];
    const process = {
      name: `${first.name.replace(/ \d+$/, "")} (process ${pid})`, tasks: own.flatMap(thread => thread.tasks),
      threads: own.length, isInner: false, work: own.reduce((sum, thread) => sum + thread.work, 0),
    };
    return own.length < 2 ? own : [process, ...own.map(thread => ({ ...thread, isInner: true }))];
  }).sort((a, b) => busiestFirst(a[0], b[0])).flat();
}

/** Some tracks' cells, added up in equal bins of time. */
export class TrackSums {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {number[][]} rows the tasks of each
   * @param {number[]} window the first slice, and one past the last
   * @param {number} bins
   */
  constructor(profile, rows, [first, end], bins) {
    const { header, cells, tree } = profile, { events, sliceNs } = header, count = events.length;
    const perSlice = bins / (end - first);
    this.events = events;
    this.bins = bins;
    this.binNs = sliceNs / perSlice;
    /** By row, bin and event. */
    this.value = new Float64Array(rows.length * bins * count);
    this.samples = new Float64Array(rows.length * bins * count);
    /** Samples by row, bin and family of code. */
    this.groups = new Float32Array(rows.length * bins * GROUPS);
    /** @type {number[][]} */
    const rowsOf = header.tasks.map(() => []), { value, samples, groups } = this;
    rows.forEach((tasks, row) => tasks.forEach(task => rowsOf[task].push(row * bins)));
    const isWait = Uint8Array.from(events, event => Number(Boolean(event.waiting)));
    const lasts = Float64Array.from(events, event => (event.waiting ? 1 : event.runningNs) / sliceNs);
    for (let node = 0, cell = 0; node < tree.size; node++) {
      for (const group = tree.group[tree.label[node]]; cell < cells.starts[node + 1]; cell++) {
        const event = cells.event[cell], places = rowsOf[cells.task[cell]];
        // What was counted and never sampled has no time of its own.
        if (!places.length || (!cells.samples[cell] && !isWait[event])) continue;
        // A sample stands for the time before it, and a piece of a wait lies around its slice.
        const length = Math.max(1, cells.value[cell] * lasts[event]);
        const to = (cells.slice[cell] + (isWait[event] ? (1 + length) / 2 : 1) - first) * perSlice;
        const from = to - length * perSlice;
        for (let bin = Math.max(0, Math.floor(from)); bin < to && bin < bins; bin++) {
          const part = (Math.min(to, bin + 1) - Math.max(from, bin)) / (to - from);
          for (let i = 0; i < places.length; i++) {
            value[(places[i] + bin) * count + event] += cells.value[cell] * part;
            samples[(places[i] + bin) * count + event] += cells.samples[cell] * part;
            if (!isWait[event]) groups[(places[i] + bin) * GROUPS + group] += cells.samples[cell] * part;
          }
        }
      }
    }
  }

  /**
   * @param {"value" | "samples"} field
   * @param {number} row
   * @param {number} bin
   * @param {number} event
   */
  at(field, row, bin, event) {
    return this[field][(row * this.bins + bin) * this.events.length + event];
  }

  /**
   * How many threads were running, ready and blocked in a bin, on average.
   * @param {number} row
   * @param {number} bin
   */
  states(row, bin) {
    const states = { running: 0, ready: 0, blocked: 0 };
    this.events.forEach(({ waiting, runningNs }, event) => {
      states[waiting || "running"] += this.at("value", row, bin, event) * (waiting ? 1 : runningNs) / this.binNs;
    });
    return states;
  }

  /**
   * The family of code with most samples.
   * @param {number} row
   * @param {number} bin
   */
  group(row, bin) {
    const at = (row * this.bins + bin) * GROUPS;
    let best = 0;
    for (let group = 1; group < GROUPS; group++) best = this.groups[at + group] > this.groups[at + best] ? group : best;
    return best;
  }

  /**
   * A metric for each bin, from as many bins around it as it needs.
   * @param {number} row
   * @param {import("./estimate.js").Estimator} estimator
   * @param {Metric} metric
   * @returns {Estimate[]}
   */
  estimates(row, estimator, metric) {
    const events = metric.denominator >= 0 ? metric.inputs[metric.denominator] : metric.inputs.flat();
    const ends = [0];
    let seen = 0;
    for (let bin = 0; bin < this.bins; bin++) {
      for (const event of events) seen += this.at("samples", row, bin, event);
      if (seen < SAMPLES_TO_COLOR * (metric.denominator >= 0 ? 1 : events.length)) continue;
      ends.push(bin + 1);
      seen = 0;
    }
    ends[Math.max(1, ends.length - 1)] = this.bins;
    return ends.slice(1).flatMap((end, at) => Array(end - ends[at]).fill(estimator.rough(metric, (field, event) => {
      let sum = 0;
      for (let bin = ends[at]; bin < end; bin++) sum += this.at(field, row, bin, event);
      return field === "samples" ? Math.round(sum) : sum;
    })));
  }
}
