// The columns of the function table.

import { exactText, metricTitle, percentText, quantityText } from "./format.js";

/** @typedef {import("./profile_scene.js").ProfileScene} ProfileScene */

/**
 * Wide enough for its heading.
 * @param {string} title
 * @param {number} least
 */
function columnWidth(title, least) {
  return Math.max(least, Math.min(160, 22 + 6.4 * title.length));
}

/**
 * @param {ProfileScene} scene
 * @param {number} event
 * @param {boolean} inclusive
 * @returns {Column}
 */
function eventColumn(scene, event, inclusive) {
  const scope = inclusive ? "total" : "self", { name } = scene.header.events[event], isWidth = event === scene.event;
  const region = scene.tree.functions.region.bind(scene.tree.functions), { starts } = scene.subset.cells;
  const value = (/** @type {number} */ label) => scene.subset.amount("value", event, region(label, inclusive));
  return {
    key: isWidth ? scope : `${name}, ${scope}`, title: name, note: scope, width: columnWidth(name, 124),
    rank: label => ({
      tier: Number(!inclusive && !region(label, false).nodes.some(node => starts[node + 1] > starts[node])),
      value: value(label), tie: scene.subset.amount("value", event, region(label, true)),
    }),
    figure: label => {
      const { text, hint, share } = scene.amountFigure(event, value(label));
      return { text, hint, note: percentText(share), share: isWidth ? share : 0 };
    },
  };
}

/**
 * @param {ProfileScene} scene
 * @param {Metric} metric
 * @param {boolean} inclusive
 * @returns {Column}
 */
function metricColumn(scene, metric, inclusive) {
  const { estimator, tree } = scene, title = metricTitle(metric), scope = inclusive ? "total" : "self";
  const region = (/** @type {number} */ label) => tree.functions.region(label, inclusive);
  return {
    key: `${metric.name}, ${scope}`, title, note: scope, width: columnWidth(title, 90), isLowWorst: metric.better > 0,
    rank: label => ({ ...estimator.rank(metric, region(label)), tie: scene.weigh(region(label)) }),
    figure: label => scene.metricCell(metric, estimator.glance(metric, region(label))),
  };
}

/**
 * These are totals of the whole input, so they make no sense under a filter. The table has its own "total".
 * @param {ProfileScene} scene
 * @returns {Column[]}
 */
function extraColumns({ header, subset }) {
  const columns = subset.tasks || subset.time ? [] : header.extra.filter(column => column.name !== "total");
  return columns.map(({ name, isCounter, values }) => {
    const value = (/** @type {number} */ label) => values[label] === null ? NaN : Number(values[label]);
    const unit = isCounter ? header.events[0].unit : "count";
    return {
      key: name, title: name.replace(/_/g, " "), note: "", width: columnWidth(name, 80),
      rank: label => ({ tier: Number(values[label] === null), value: value(label), tie: 0 }),
      figure: label => ({ text: quantityText(value(label), unit), hint: exactText(value(label)) }),
    };
  });
}

/**
 * @param {ProfileScene} scene
 * @returns {Listing}
 */
export function functionListing(scene) {
  const { tree, metric, subset } = scene, scopes = [false, true];
  const others = scene.metrics.filter(each => each !== metric && !each.wholeRunOnly);
  const metrics = metric ? [metric, ...others] : others;
  const present = new Uint8Array(tree.names.length), presence = subset.presence();
  for (let node = 1; node < tree.size; node++) {
    if (presence[node] && !tree.isThread[node]) present[tree.label[node]] = 1;
  }
  return {
    byPath: false,
    rows: [...present.keys()].filter(label => present[label]),
    columns: [
      ...scopes.map(inclusive => eventColumn(scene, scene.event, inclusive)),
      ...metrics.flatMap(each => scopes.map(inclusive => metricColumn(scene, each, inclusive))),
      ...scene.shown.filter(event => event !== scene.event).map(event => eventColumn(scene, event, false)),
      ...extraColumns(scene),
    ],
  };
}
