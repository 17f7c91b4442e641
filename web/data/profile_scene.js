// One profile as the views see it: weights, colours, legend and figures.

import { Estimator } from "./estimate.js";
import { countText, exactText, metricText, metricTitle, percentText, quantityText, UNKNOWN } from "./format.js";
import { functionListing } from "./listing.js";
import { ColorScale, SCALE_MIN_SHARE } from "./scale.js";
import { EVERYTHING, sumOver } from "./tree.js";

export const BY_BOTTLENECK = "(bottleneck)";
/** As SM_FAMILY_OTHER. */
const OTHER_GROUP = 7;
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
    const { header, tree, attachments } = subset.profile, names = header.events.map(event => event.name);
    this.subset = subset;
    this.leaves = subset.leaves;
    this.tree = tree;
    this.header = header;
    this.attachments = attachments;
    this.estimator = new Estimator(subset);
    this.metrics = metrics;
    this.shown = [...names.keys()].filter(event => header.events[event].shown);
    this.widths = this.shown.map(event => names[event]);
    this.width = this.widths.includes(state.width) ? state.width : header.start.width;
    this.event = names.indexOf(this.width);
    const choices = metrics.filter(metric => !metric.wholeRunOnly);
    const byGroup = header.groupsAreModules ? "(module)" : "(name)";
    this.colors = [...header.diagnosis ? [BY_BOTTLENECK] : [], ...choices.map(metric => metric.name), byGroup];
    this.metric = choices.find(metric => metric.name === state.color);
    this.color = this.colors.includes(state.color) ? state.color : byGroup;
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
      const isOfFindings = this.color === BY_BOTTLENECK;
      const keys = (isOfFindings ? this.attachments.bottlenecks : header.groups)
        .map((text, group) => ({ text, look: { group: Math.min(group, OTHER_GROUP) } })).filter(key => key.text);
      const title = isOfFindings ? "" : header.groupsAreModules ? "Module" : "Names that start with";
      const blank = isOfFindings ? [{ text: "no finding", look: {} }] : [];
      return { title, ticks: [], ends: ["", ""], keys: [...keys, ...blank] };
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
    if (this.color !== BY_BOTTLENECK) return label < 0 ? {} : { group: this.tree.group[label] };
    const { findings, bottlenecks } = this.attachments, finding = findings[this.findingOf(region, label)];
    return finding ? { group: Math.min(bottlenecks.indexOf(finding.bottleneck), OTHER_GROUP) } : {};
  }

  /**
   * Its place among the findings, or -1.
   * @param {Region} region
   * @param {number} label
   */
  findingOf(region, label) {
    return this.attachments.owner(region, label, this.tree, Boolean(this.header.events[this.event].waiting));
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
   * @param {boolean} isAll whether it is of all that is shown, which is no share of itself
   * @returns {Figure}
   */
  eventFigure(event, { values, samples }, isAll) {
    const { text, hint, share } = this.amountFigure(event, values[event]);
    const { weight, scale, total } = this.header.events[event];
    const ofWhole = values[event] < total ? `${percentText(values[event] / total)} of the profile` : "";
    return {
      text,
      note: [isAll ? ofWhole : percentText(share), isSampled(weight) && countText(samples[event], "sample")]
        .filter(part => part).join(" · "),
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
   * For a narrow column, with a mark in place of the words of doubt.
   * @param {Metric} metric
   * @param {Estimate} estimate
   * @returns {Figure}
   */
  metricCell(metric, estimate) {
    const { note, ...figure } = this.metricFigure(metric, estimate);
    if (figure.text === UNKNOWN) {
      return estimate.high > 0 ? { ...figure, text: `<${metricText(metric, estimate.high)}`, hint: note } : figure;
    }
    if (figure.style) return { ...figure, text: `${figure.text} ${figure.style === "few" ? "?" : "~"}`, hint: note };
    return metric === this.metric ? { ...figure, look: this.lookOf(estimate) } : figure;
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
      figures: tallies.map((tally, at) => this.eventFigure(event, tally, regions[at] === EVERYTHING)),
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

  /**
   * @param {Region} region
   * @param {Region} within
   */
  summary(region, within) {
    const { metric } = this, weight = this.weigh(region), { text } = this.amountFigure(this.event, weight);
    const where = within === EVERYTHING && !this.header.filters ? "" : " in this graph";
    const amount = `${percentText(weight / this.weigh(within))} of ${this.width}${where} (${text})`;
    const figure = metric && this.metricFigure(metric, this.estimator.estimate(metric, region));
    if (!metric || !figure || figure.text === UNKNOWN) return amount;
    return `${amount}, ${metric.name} ${figure.text}${figure.note ? ` (${figure.note})` : ""}`;
  }

  listing() {
    return functionListing(this);
  }
}
