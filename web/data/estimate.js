// A region's metrics, and how sure they are. This follows src/analysis/estimate.c, and a test holds the two together.

import { Smear } from "./smear.js";
import { gammaQuantile, studentQuantile } from "./stats.js";
import { EVERYTHING } from "./tree.js";

const FEW_SAMPLES = 10;
const SMEAR_PERSISTENCE = 0.7;
const MOST_MISSING = 0.1;
const T_STEPS = 64;
const POISSON_LOW = Array.from({ length: FEW_SAMPLES }, (_, n) => n && gammaQuantile(0.025, n));
const POISSON_HIGH = Array.from({ length: FEW_SAMPLES }, (_, n) => gammaQuantile(0.975, n + 1));
/** @type {Map<number, number>} */
const T_QUANTILES = new Map();

/**
 * One input of a metric in one region. `samples` are its own or its leader's, and `event` is its first.
 * @typedef {{value: number, samples: number, weight: EventInfo["weight"], event: number}} Input
 * @typedef {(field: "value" | "samples", event: number) => number} Amounts
 * @typedef {ReturnType<import("./subset.js").Subset["tally"]>} Tally
 */

/** @param {number} freedom */
function tQuantile(freedom) {
  const step = Math.floor(freedom * T_STEPS);
  const [below, above] = [step, step + 1].map(at => {
    if (!T_QUANTILES.has(at)) T_QUANTILES.set(at, studentQuantile(0.975, at / T_STEPS));
    return Number(T_QUANTILES.get(at));
  });
  return below + (above - below) * (freedom * T_STEPS - step);
}

/**
 * An input with no samples is unknown, not 0.
 * @param {Input[]} inputs
 */
function valuesOf(inputs) {
  return inputs.map(({ value, samples, weight }) => samples || value > 0 || weight === "exact" ? value : NaN);
}

/** @param {Input[]} inputs */
function fewestSamples(inputs) {
  return Math.min(...inputs.map(input => input.weight === "exact" ? Infinity : input.samples));
}

/**
 * How much the metric changes when one input grows by a small part of itself, for each whole such part.
 * @param {Metric} metric
 * @param {number[]} values
 * @param {number} input
 */
function sensitivity(metric, values, input) {
  if (metric.numerator >= 0) return metric.evaluate(values) * (input === metric.numerator ? 1 : -1);
  const step = 1e-6, [above, below] = [1 + step, 1 - step].map(factor =>
    metric.evaluate(values.map((value, at) => at === input ? value * factor : value)));
  return (above - below) / (2 * step);
}

/**
 * The input whose blocks say when the region was running: the one most like a denominator.
 * @param {Metric} metric
 * @param {Input[]} inputs
 * @param {number[]} slopes
 */
function referenceInput(metric, inputs, slopes) {
  if (metric.denominator >= 0) return metric.denominator;
  const ranks = slopes.map((slope, at) => inputs[at].value > 0 && !Number.isNaN(slope) ? slope : Infinity);
  return ranks.indexOf(Math.min(...ranks));
}

export class Estimator {
  /** @param {import("./subset.js").Subset} subset */
  constructor(subset) {
    const { events } = subset.profile.header;
    this.subset = subset;
    this.events = events;
    this.whole = subset.tally(EVERYTHING);
    this.smear = new Smear(subset);
    // A member of a group is read at every sample of its leader, also when it did not move.
    this.samplers = events.map((event, index) => [...events.keys()].filter(at => at === index || (
      event.weight === "delta" && events[at].weight === "delta" && events[at].group === event.group &&
      this.sampled(at).samples >= this.sampled(index).samples)));
  }

  /**
   * An event's samples and stored total in the profile, or in the chosen part of it.
   * @param {number} event
   */
  sampled(event) {
    const { subset, whole } = this;
    return subset.tasks || subset.time ? { samples: whole.samples[event], total: whole.values[event] }
      : this.events[event];
  }

  /**
   * @param {number} event
   * @param {number} stored
   */
  corrected(event, stored) {
    return stored / this.events[event].divisor * this.events[event].scale;
  }

  /**
   * Waits are timed, so none is 0, and a few may be sure. They count as the samples that would be as sure.
   * @param {Metric} metric
   * @param {Amounts} amounts
   * @param {Region} [region] without one, waiting passes as exact
   * @returns {Input[]}
   */
  inputs(metric, amounts, region) {
    return metric.inputs.map(events => {
      const [event] = events, { periodMissing, weight, waiting } = this.events[event];
      let value = 0, samples = 0;
      for (const each of events) {
        value += this.corrected(each, amounts("value", each));
        samples += this.samplers[each].reduce((most, sampler) => Math.max(most, amounts("samples", sampler)), 0);
      }
      if (!waiting || weight !== "period") return { value, samples, weight: periodMissing ? "summed" : weight, event };
      const error = region ? this.subset.waitError(event, region) / Math.max(value, 1) : 0;
      return error > 0 ? { value, samples: Math.ceil(1 / (error * error)), weight, event }
        : { value, samples, weight: "exact", event };
    });
  }

  /**
   * @param {Metric} metric
   * @param {Region} region
   */
  inputsIn(metric, region) {
    return this.inputs(metric, (field, event) => this.subset.amount(field, event, region), region);
  }

  /**
   * A row's value, and its tier in an order by it: 0 with enough samples, 1 with few, 2 with no value. As in
   * sm_report_rank().
   * @param {Metric} metric
   * @param {Region} region
   */
  rank(metric, region) {
    const inputs = this.inputsIn(metric, region), value = metric.evaluate(valuesOf(inputs));
    const hasFew = fewestSamples(inputs.filter(input => input.weight !== "summed")) < FEW_SAMPLES;
    return { value, tier: Number.isNaN(value) ? 2 : Number(hasFew) };
  }

  /**
   * The value, and the trust as far as the counts of samples decide it.
   * @param {Metric} metric
   * @param {Input[]} inputs
   * @returns {Estimate}
   */
  byCounts(metric, inputs) {
    const isSummed = inputs.some(input => input.weight === "summed");
    const trust = isSummed ? "unknown" : fewestSamples(inputs) < FEW_SAMPLES ? "few" : "ok";
    return { value: metric.evaluate(valuesOf(inputs)), low: NaN, high: NaN, trust };
  }

  /**
   * @param {Metric} metric
   * @param {Region} region
   */
  value(metric, region) {
    return metric.evaluate(valuesOf(this.inputsIn(metric, region)));
  }

  /**
   * Enough to colour by, which for most frames needs no pass over their cells. With too few samples, it has an interval
   * only where the numerator alone is rare.
   * @param {Metric} metric
   * @param {Region} region
   */
  glance(metric, region) {
    const inputs = this.inputsIn(metric, region), rough = this.byCounts(metric, inputs);
    const hasDivisor = metric.denominator >= 0 && inputs[metric.denominator].samples >= FEW_SAMPLES;
    return rough.trust === "ok" || hasDivisor ? this.estimate(metric, region) : rough;
  }

  /**
   * Enough to colour a stretch of a track by.
   * @param {Metric} metric
   * @param {Amounts} amounts
   * @returns {Estimate}
   */
  rough(metric, amounts) {
    const inputs = this.inputs(metric, amounts), rough = this.byCounts(metric, inputs);
    const [low, high] = (rough.trust === "few" && this.rareBounds(metric, inputs)) || [NaN, NaN];
    return { ...rough, low, high };
  }

  /**
   * @param {Metric} metric
   * @param {Region} region
   * @returns {Estimate}
   */
  estimate(metric, region, tally = this.subset.tally(region)) {
    const inputs = this.inputs(metric, (field, event) => tally[field === "value" ? "values" : field][event], region);
    const rough = this.byCounts(metric, inputs);
    if (rough.trust === "unknown" || fewestSamples(inputs) === Infinity) return rough;
    const groups = new Set(metric.inputs.flat().map(event => this.events[event])
      .filter(event => event.weight === "delta" && region !== EVERYTHING).map(event => event.group));
    if ([...groups].some(group => this.smear.persistence(region, group) < SMEAR_PERSISTENCE)) {
      return { ...rough, trust: rough.trust === "few" ? "few" : "smeared" };
    }
    const missing = this.inputs(metric, (_, event) => tally.missing[event]);
    const isPartial = rough.trust === "ok" && inputs.some(({ value }, at) => missing[at].value > MOST_MISSING * value);
    if (isPartial || inputs.some(({ weight, samples, value }) => weight !== "exact" && !samples && value > 0)) {
      return { ...rough, trust: "few" };
    }
    const [low, high] = this.rareBounds(metric, inputs) || this.blockBounds(metric, inputs, tally);
    return Number.isFinite(low) && Number.isFinite(high) ? { ...rough, low, high } : { ...rough, trust: "few" };
  }

  /**
   * Exact Poisson limits for a rare numerator; null if it is not rare.
   * @param {Metric} metric
   * @param {Input[]} inputs
   */
  rareBounds(metric, inputs) {
    if (metric.numerator < 0) return null;
    const top = inputs[metric.numerator], bottom = inputs[metric.denominator], isSampled = top.weight === "period";
    if (isSampled ? top.samples >= FEW_SAMPLES : top.value > 0 || top.weight !== "delta" || !top.samples) return null;
    const count = isSampled ? top.samples : 0, values = valuesOf(inputs), all = this.sampled(top.event);
    const period = count ? top.value / count : this.corrected(top.event, all.total) / all.samples;
    values[metric.numerator] = isSampled ? period : 1;
    const each = metric.evaluate(values), bounds = [each * POISSON_LOW[count], each * POISSON_HIGH[count]];
    if (bottom.weight === "period" && bottom.samples && bottom.samples < FEW_SAMPLES) {
      bounds[0] *= bottom.samples / POISSON_HIGH[bottom.samples];
      bounds[1] *= bottom.samples / POISSON_LOW[bottom.samples];
    }
    return each < 0 ? bounds.reverse() : bounds;
  }

  /**
   * Each block's share of an input.
   * @param {number[]} events
   * @param {number} whole
   * @param {Tally} tally
   */
  blockShares(events, whole, { series }) {
    const shares = new Float64Array(this.subset.blocks);
    for (const event of events) {
      const factor = this.corrected(event, 1) / whole;
      for (let block = 0; block < shares.length; block++) shares[block] += series[event][block] * factor;
    }
    return shares;
  }

  /**
   * The delta method over blocks of time. For one input over another it is the usual ratio estimator.
   * @param {Metric} metric
   * @param {Input[]} inputs
   * @param {Tally} tally
   */
  blockBounds(metric, inputs, tally) {
    const values = valuesOf(inputs), value = metric.evaluate(values);
    const slopes = inputs.map((input, at) => input.value > 0 ? sensitivity(metric, values, at) : 0);
    const reference = referenceInput(metric, inputs, slopes);
    const shares = inputs.map((input, at) => this.blockShares(metric.inputs[at], input.value, tally));
    const blocks = 1 / shares[reference].reduce((sum, share) => sum + share * share, 0);
    const isTimed = this.subset.profile.header.slices > 0;
    if (Number.isNaN(value) || (isTimed && !(blocks >= 2))) return [NaN, NaN];
    let half;
    if (isTimed) {
      const variance = shares[reference].reduce((sum, share, block) => sum + slopes.reduce(
        (residual, slope, at) => residual + (slope === 0 ? 0 : slope * (shares[at][block] - share)), 0) ** 2, 0);
      // A formula that grows with the region's size also has the error of that size.
      const sizeVariance = slopes.reduce((a, b) => a + b) ** 2 / Math.max(inputs[reference].samples, 1);
      // Large blocks have large residuals, so a few of them decide the variance (Satterthwaite).
      const fourths = shares[reference].reduce((sum, share) => sum + share ** 4, 0);
      const freedom = Math.max(1, Math.min(blocks - 1, 1 / (blocks * blocks * fourths)));
      half = tQuantile(freedom) * Math.sqrt(variance * blocks / (blocks - 1) + sizeVariance);
    } else {
      half = 1.96 * Math.sqrt(inputs.reduce(
        (sum, { samples, weight }, at) => sum + (samples && weight !== "exact" ? slopes[at] ** 2 / samples : 0), 0));
    }
    const isProduct = value > 0 && slopes.every(slope => Math.abs(slope) <= value * 1.001);
    return isProduct ? [value * Math.exp(-half / value), value * Math.exp(half / value)] : [value - half, value + half];
  }
}
