// Binds formulas to a profile's events: those that came with the page, and those that the user types.

import { compile, constant, escapeName, FormulaError, link, matchesCpuid, parse, ratioOf } from "./formula.js";

/** @typedef {import("./formula.js").Term} Term */
/** @typedef {Metric & {term: Term}} BoundMetric */

/**
 * @param {number} place
 * @returns {Term}
 */
function inputTerm(place) {
  return { op: "input", operands: [], value: place };
}

/**
 * @param {Omit<BoundMetric, "evaluate">} metric
 * @returns {BoundMetric}
 */
function finishMetric(metric) {
  const run = compile(metric.term);
  return { ...metric, evaluate: inputs => inputs.some(Number.isNaN) ? NaN : run(inputs) };
}

/** @param {StoredMetric} stored */
export function restoreMetric(stored) {
  const term = link(parse(stored.formula), leaf => inputTerm(Number(leaf.name.slice("input".length))));
  return finishMetric({ ...stored, term });
}

class Binder {
  /**
   * @param {ProfileHeader} header
   * @param {BoundMetric[]} known
   */
  constructor(header, known) {
    this.header = header;
    this.known = known;
    /** @type {number[][]} */
    this.inputs = [];
    this.wholeRunOnly = false;
  }

  /** @param {string} name */
  eventsOf(name) {
    const { spellings } = this.header, wanted = name.replace(/@/g, "/");
    const found = spellings.find(([each]) => each === name || each === wanted) ||
      spellings.find(([each]) => each.toLowerCase().replace(/@/g, "/") === wanted.toLowerCase());
    return found && found[1];
  }

  /** @param {number[]} events */
  input(events) {
    const place = this.inputs.findIndex(each => String(each) === String(events));
    return inputTerm(place < 0 ? this.inputs.push(events) - 1 : place);
  }

  /**
   * Another metric's formula over our inputs.
   * @param {BoundMetric} metric
   * @param {Term} term
   * @returns {Term}
   */
  adopt(metric, term) {
    this.wholeRunOnly = this.wholeRunOnly || metric.wholeRunOnly;
    if (term.op === "input") return this.input(metric.inputs[Number(term.value)]);
    return { ...term, operands: term.operands.map(operand => this.adopt(metric, operand)) };
  }

  /** @param {string} name */
  literal(name) {
    const value = this.header.literals[name.toLowerCase()];
    if (value === null) throw new FormulaError(`the recording does not give ${name}`);
    return constant(value);
  }

  /** @param {string} name */
  unknown(name) {
    const { spellings } = this.header;
    const longer = spellings.find(([each]) => each.startsWith(name) && "-/ ".includes(each[name.length]));
    const hint = longer ? `; in a formula, ${longer[0]} is written ${escapeName(longer[0])}` : "";
    return new FormulaError(`no single event or metric is called '${name}'${hint}`);
  }

  /** @param {Term & {name: string}} leaf */
  resolve({ op, name }) {
    if (op === "literal") return this.literal(name);
    if (op === "strcmp_cpuid_str") return constant(Number(matchesCpuid(name, this.header.cpuid)));
    if (op === "aggr_nr") return constant(1);
    const events = this.eventsOf(name);
    const metric = this.known.find(each => each.name.toLowerCase() === name.toLowerCase());
    if (op === "has_event") return constant(events ? 1 : 0);
    if (op === "name" && metric) return this.adopt(metric, metric.term);
    if (events) return op === "name" ? this.input(events) : constant(events.length);
    if (name !== "duration_time") throw this.unknown(name);
    this.wholeRunOnly = true;
    return this.literal(name);
  }
}

/**
 * @param {string} definition NAME=FORMULA, or a formula that is its own name
 * @param {ProfileHeader} header
 * @param {BoundMetric[]} known
 */
export function defineMetric(definition, header, known) {
  const [head, given] = /^\s*([\w.%-]+)\s*=(?!=)/.exec(definition) || ["", ""];
  const expr = definition.slice(head.length), binder = new Binder(header, known);
  const term = link(parse(" ".repeat(head.length) + expr), leaf => binder.resolve(leaf));
  const [numerator, denominator] = ratioOf(term), { inputs, wholeRunOnly } = binder;
  return finishMetric({
    name: given || expr.trim(), expr: expr.trim(), description: "", scale: 1, unit: "", better: 0,
    inputs, numerator, denominator, wholeRunOnly, term,
  });
}
