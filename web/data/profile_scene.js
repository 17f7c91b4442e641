// One profile as the views see it: weights, colours, legend and figures.

import { Estimator } from "./estimate.js";
import { countText, exactText, metricText, metricTitle, percentText, quantityText, UNKNOWN } from "./format.js";
import { functionListing } from "./listing.js";
import { ColorScale, SCALE_MIN_SHARE } from "./scale.js";
import { EVERYTHING, sumOver } from "./tree.js";

const BY_MODULE = "(module)";
/** Of each kind, in a tooltip or the page's heading. */
const BRIEF_ROWS = 4;
const TRUST_WORDS = { few: "too few samples", smeared: "smeared" };

/** @param {EventInfo["weight"]} weight */
function isSampled(weight) {
  return weight === "period" || weight === "delta";
}

/**
 * The first few items, with room made for the one in use.
 * @template Item
 * @param {Item[]} items
 * @param {Item | undefined} active
 */
export function briefly(items, active) {
  const few = items.slice(0, BRIEF_ROWS);
  return active === undefined || few.includes(active) || !items.includes(active) ? few : [...few.slice(0, -1), active];
}

/** @implements {Scene} */
export class ProfileScene {
  /**
   * @param {import("./subset.js").Subset} subset
   * @param {Metric[]} metrics
   * @param {State} state
   */
  constructor(subset, metrics, state) {
    const { header, tree } = subset.profile, names = header.events.map(event => event.name);
    this.subset = subset;
    this.leaves = subset.leaves;
    this.tree = tree;
    this.header = header;
    this.estimator = new Estimator(subset);
    this.metrics = metrics;
    this.shown = [...names.keys()].filter(event => header.events[event].shown);
    this.widths = this.shown.map(event => names[event]);
    this.width = this.widths.includes(state.width) ? state.width : header.start.width;
    this.event = names.indexOf(this.width);
    const choices = metrics.filter(metric => !metric.wholeRunOnly);
    this.colors = [...choices.map(metric => metric.name), BY_MODULE];
    this.metric = choices.find(metric => metric.name === state.color);
    this.color = this.metric ? this.metric.name : BY_MODULE;
    this.weights = [false, true].map(inclusive => subset.column("value", this.event, inclusive));
    this.scale = this.metric && this.scaleFor(this.metric);
    this.legend = this.makeLegend();
  }

  /** @param {Metric} metric */
  scaleFor(metric) {
    const { tree, estimator } = this, weights = this.weights[1], values = [];
    for (let node = 1; node < tree.size;) {
      if (weights[node] > 0 && weights[node] >= weights[0] * SCALE_MIN_SHARE) {
        const { value, trust } = estimator.glance(metric, { nodes: Uint32Array.of(node++), inclusive: true });
        if (Number.isFinite(value) && trust !== "few" && trust !== "smeared") values.push(value);
      } else {
        node = tree.end[node];
      }
    }
    return new ColorScale(estimator.value(metric, EVERYTHING), values, metric.better);
  }

  /** @returns {Legend} */
  makeLegend() {
    const { metric, scale, header } = this;
    if (!metric || !scale) {
      const keys = header.groups.map((text, group) => ({ text, look: { group } })).filter(key => key.text);
      return { title: "", ticks: [], ends: ["", ""], keys };
    }
    const weights = metric.inputs.flat().map(event => header.events[event].weight);
    /** @type {Legend["keys"]} */
    const keys = [];
    if (weights.some(isSampled)) keys.push({ text: TRUST_WORDS.few, look: { mark: "few" } });
    if (weights.includes("delta")) keys.push({ text: TRUST_WORDS.smeared, look: { mark: "smeared" } });
    keys.push({ text: "no value", look: {} });
    return {
      title: metricTitle(metric),
      ticks: scale.ticks().map((value, at) => `${at === 2 ? "all: " : ""}${metricText(metric, value)}`),
      ends: metric.better ? ["better", "worse"] : ["lower", "higher"],
      keys,
    };
  }

  /** @param {Region} region */
  weigh({ nodes, inclusive }) {
    return sumOver(this.weights[inclusive ? 1 : 0], nodes);
  }

  /**
   * A rare event's rate is in doubt, but may be surely low: then its upper limit gives a pale tint.
   * @param {Estimate} estimate
   * @returns {Look}
   */
  lookOf({ value, high, trust }) {
    const { scale } = this;
    if (trust === "few" && scale && high < scale.middle) return { mark: trust, tone: scale.tone(high) / 2 };
    if (trust === "few" || trust === "smeared") return { mark: trust };
    return scale && Number.isFinite(value) ? { tone: scale.tone(value) } : {};
  }

  /**
   * @param {Region} region
   * @param {number} label
   */
  look(region, label) {
    if (this.metric) return this.lookOf(this.estimator.glance(this.metric, region));
    return label < 0 ? {} : { group: this.tree.group[label] };
  }

  /** The timeline's bars. */
  bars() {
    const { metric } = this, looks = metric ? this.estimator.bySlice(metric).map(each => this.lookOf(each)) : [];
    const { value } = this.subset.timeline(), { slices, events } = this.header;
    return Array.from({ length: slices }, (_, slice) =>
      ({ weight: value[slice * events.length + this.event], look: looks[slice] || { tone: -0.5 } }));
  }

  /**
   * @param {number} event
   * @param {number} stored
   * @returns {Figure & {share: number}}
   */
  amountFigure(event, stored) {
    const { unit, divisor } = this.header.events[event], value = stored / divisor;
    const share = stored / this.estimator.whole.values[event];
    return { text: quantityText(value, unit), hint: `${exactText(value)}${unit === "count" ? "" : ` ${unit}`}`, share };
  }

  /**
   * @param {number} event
   * @param {ReturnType<import("./subset.js").Subset["tally"]>} tally
   * @returns {Figure}
   */
  eventFigure(event, { values, samples }) {
    const { text, hint, share } = this.amountFigure(event, values[event]);
    const { weight, scale } = this.header.events[event];
    return {
      text,
      note: `${percentText(share)}${isSampled(weight) ? ` · ${countText(samples[event], "sample")}` : ""}`,
      hint: scale === 1 ? hint : `${hint}; metrics use ${scale.toPrecision(3)} times this, as it was multiplexed`,
    };
  }

  /**
   * @param {Metric} metric
   * @param {Estimate} estimate
   * @returns {Figure}
   */
  metricFigure(metric, { value, low, high, trust }) {
    const range = Number.isNaN(low) ? "" : `${metricText(metric, low)} to ${metricText(metric, high)}`;
    const doubt = (trust === "few" || trust === "smeared") && (range || !Number.isNaN(value)) ? TRUST_WORDS[trust] : "";
    return {
      text: metricText(metric, value),
      note: [range, doubt].filter(part => part).join(" · "),
      hint: Number.isNaN(value) ? "no value" : `${(value * metric.scale).toPrecision(8)} ${metric.unit}`.trim(),
      style: doubt && trust,
    };
  }

  /**
   * @param {[string, Region][]} parts
   * @param {boolean} brief
   * @returns {Sheet}
   */
  sheet(parts, brief) {
    const { estimator, header } = this, regions = parts.map(([, region]) => region);
    const tallies = regions.map(region => this.subset.tally(region));
    const isWholeRun = regions[0] === EVERYTHING && !this.subset.time && !this.subset.tasks;
    const metrics = this.metrics.filter(metric => !metric.wholeRunOnly || isWholeRun);
    const eventRows = (brief ? briefly(this.shown, this.event) : this.shown).map(event => ({
      name: header.events[event].name, hint: "", active: event === this.event,
      figures: tallies.map(tally => this.eventFigure(event, tally)),
    }));
    const metricRows = (brief ? briefly(metrics, this.metric) : metrics).map(metric => ({
      name: metricTitle(metric), hint: `${metric.expr}\n${metric.description}`.trim(), active: metric === this.metric,
      figures: regions.map((region, at) => this.metricFigure(metric, estimator.estimate(metric, region, tallies[at]))),
    }));
    return { heads: parts.map(([head]) => head), rows: [...eventRows, ...metricRows] };
  }

  /** @returns {[string, Figure][]} */
  totals() {
    return this.sheet([["", EVERYTHING]], true).rows.map(row => [row.name, row.figures[0]]);
  }

  /** @param {Region} region */
  summary(region) {
    const { metric } = this, { text, share } = this.amountFigure(this.event, this.weigh(region));
    const amount = `${percentText(share)} of ${this.width} (${text})`;
    const figure = metric && this.metricFigure(metric, this.estimator.estimate(metric, region));
    if (!metric || !figure || figure.text === UNKNOWN) return amount;
    return `${amount}, ${metric.name} ${figure.text}${figure.note ? ` (${figure.note})` : ""}`;
  }

  listing() {
    return functionListing(this);
  }
}
