// Two sets of runs as the views see them. The verdicts were reached by `stackmeter diff`; the page only shows them.

import { exactText, metricText, metricTitle, quantityText, UNKNOWN } from "./format.js";
import { briefly } from "./profile_scene.js";
import { CallTree, EVERYTHING, sumOver } from "./tree.js";

/** @typedef {{base: number, now: number, ends: number[], shares: number[], verdict: number}} Change */
/** @typedef {ComparisonHeader["columns"][0]} ComparedColumn */

const VERDICTS = ["unclear", "higher", "lower", "same"];
const SAME = VERDICTS.indexOf("same");
/** @type {Look["mark"][]} */
const PRESENCE_MARKS = [undefined, "new", "vanished"];
const SIDES = ["base + new", "base", "new"];
/** The two sides, the ends of the change's interval, and those of the relative change's. */
const NUMBERS = 6;
const UNTESTED = ", noise included";
/** The faintest tone of a clear change, which must not pass for neutral. */
const LEAST_TONE = 0.25;

export class Comparison {
  /** @param {import("./payload.js").Payload} payload */
  constructor(payload) {
    this.header = /** @type {ComparisonHeader} */ (payload.header);
    this.tree = new CallTree(payload);
    const count = this.tree.size * 2 * this.header.columns.length;
    this.numbers = payload.doubles(NUMBERS * count);
    this.verdicts = payload.indexes(count);
    this.presence = payload.indexes(this.tree.size);
  }

  /**
   * @param {number} node
   * @param {boolean} inclusive
   * @param {number} column
   * @returns {Change}
   */
  change(node, inclusive, column) {
    const at = (2 * node + Number(inclusive)) * this.header.columns.length + column, { numbers } = this;
    const first = NUMBERS * at;
    return {
      base: numbers[first], now: numbers[first + 1], ends: [numbers[first + 2], numbers[first + 3]],
      shares: [numbers[first + 4], numbers[first + 5]], verdict: this.verdicts[at],
    };
  }

  /**
   * The width that goes with a colour: an event's own, so that all that changed in it has a frame.
   * @param {string} color
   * @param {string} width
   */
  widthFor(color, width) {
    const column = this.header.columns.find(each => each.isEvent && [each.name, each.name + UNTESTED].includes(color));
    return column ? `${column.name}, ${SIDES.find(side => width.endsWith(`, ${side}`))}` : width;
  }

  /** @param {State} state */
  scene(state) {
    return new ComparisonScene(this, state);
  }
}

/**
 * @param {ComparedColumn} column
 * @param {number} value
 */
function valueText(column, value) {
  return column.isEvent ? quantityText(value, column.unit) : metricText(column, value);
}

/** @param {Change} change */
function isClear({ verdict }) {
  return verdict > 0 && verdict !== SAME;
}

/** @param {number} value */
function signText(value) {
  return ["−", "", "+"][Math.sign(value) + 1];
}

/** @param {number} share */
function shareText(share) {
  const percent = Math.abs(100 * share);
  if (percent === Infinity) return `${signText(share)}∞`;
  const digits = percent < 0.1 ? Number(percent.toPrecision(1)) : percent.toFixed(percent < 100 ? 1 : 0);
  return `${signText(share)}${digits}%`;
}

/**
 * An amount of change: as a share of the base, unless a side is 0 or `absolute` says otherwise.
 * @param {ComparedColumn} column
 * @param {{base: number, now: number}} change
 * @param {number} amount
 */
function changeText(column, { base, now }, amount, absolute = false) {
  if (!Number.isFinite(amount)) return UNKNOWN;
  if (absolute || !base || !now) return signText(amount) + valueText(column, Math.abs(amount));
  return shareText(amount / Math.abs(base));
}

/**
 * @param {ComparedColumn} column
 * @param {Change} change
 * @returns {Figure}
 */
function changeFigure(column, change, absolute = false) {
  const { base, now, ends, shares, verdict } = change;
  if (verdict === SAME && base) return { text: "0", note: "same", style: "same" };
  if (!base && !now) return { text: changeText(column, change, now - base), style: "unclear" };
  const isRelative = !absolute && shares[0] < shares[1];
  const interval = isRelative ? shares.map(shareText) : ends.map(end => changeText(column, change, end, true));
  const isGood = (verdict === 1) === (column.better > 0);
  return {
    text: changeText(column, change, now - base, absolute),
    note: [ends[0] < ends[1] && interval.join(" to "), VERDICTS[verdict]].filter(part => part).join(" · "),
    hint: `${exactText(base * column.scale)} → ${exactText(now * column.scale)}`,
    style: verdict ? column.better ? isGood ? "better" : "worse" : "" : "unclear",
  };
}

/** @implements {Scene} */
class ComparisonScene {
  /**
   * @param {Comparison} comparison
   * @param {State} state
   */
  constructor(comparison, state) {
    const { header, tree } = comparison, { columns } = header, names = columns.map(column => column.name);
    this.comparison = comparison;
    this.columns = columns;
    this.widths = columns.filter(each => each.isEvent).flatMap(each => SIDES.map(side => `${each.name}, ${side}`));
    this.width = this.widths.includes(state.width) ? state.width : header.start.width;
    this.colors = [...names, ...names.map(name => name + UNTESTED)];
    this.color = this.colors.includes(state.color) ? state.color : header.start.color;
    this.event = Math.floor(this.widths.indexOf(this.width) / SIDES.length);
    this.column = this.colors.indexOf(this.color) % names.length;
    this.untested = !names.includes(this.color);
    const side = this.widths.indexOf(this.width) % SIDES.length;
    this.weights = tree.accumulate(new Float64Array(tree.size).map((_, node) => {
      const { base, now } = comparison.change(node, false, this.event);
      return [base + now, base, now][side] || 0;
    }));
    const { better } = columns[this.column];
    const ticks = ["−50%", "−16%", this.untested ? "0" : "unclear", "+19%", "+100%"];
    /** @type {Legend} */
    this.legend = {
      title: `Change in ${this.color}`,
      remark: header.showsNoise || this.untested || comparison.change(0, true, this.column).verdict ? ""
        : `One run on a side gives no verdict, and so no colour. Choose "${this.color}${UNTESTED}" to see the changes.`,
      ticks: better > 0 ? ticks.reverse() : ticks,
      ends: better ? ["better", "worse"] : ["lower", "higher"],
      keys: PRESENCE_MARKS.flatMap(mark => mark ? [{ text: mark, look: { tone: 0, mark } }] : []),
    };
  }

  /** @param {Region} region */
  weigh(region) {
    return sumOver(this.weights, region.nodes);
  }

  /**
   * As src/export/diff/flame.c.
   * @param {Region} region
   * @returns {Look}
   */
  look({ nodes: [node] }) {
    const whole = this.comparison.change(node, this.comparison.header.isTree || !node, this.column);
    const own = this.comparison.change(node, !node, this.column);
    const { base, now, verdict } = isClear(own) && !isClear(whole) && !this.untested ? own : whole;
    const mark = PRESENCE_MARKS[this.comparison.presence[node]];
    if (Number.isNaN(now - base)) return { mark };
    if (now === base || !(verdict || this.untested)) return { tone: 0, mark };
    const size = now / base > 0 ? Math.sqrt(Math.min(1, Math.abs(Math.log2(now / base)))) : 1;
    const direction = Math.sign(now - base) * (this.columns[this.column].better > 0 ? -1 : 1);
    return { tone: direction * Math.max(size, this.untested ? 0 : LEAST_TONE), mark };
  }

  /**
   * @param {[string, Region][]} parts
   * @param {boolean} brief
   * @returns {Sheet}
   */
  sheet(parts, brief) {
    const all = [...this.columns.keys()];
    const rows = (brief ? briefly(all, this.column) : all).map(index => {
      const column = this.columns[index];
      const figures = parts.map(([, { nodes, inclusive }]) => {
        const change = this.comparison.change(nodes[0], inclusive, index), figure = changeFigure(column, change);
        const sides = `${valueText(column, change.base)} → ${valueText(column, change.now)}`;
        return figure.note ? { ...figure, note: `${sides}\n${figure.note}` } : figure;
      });
      return { name: column.isEvent ? column.name : metricTitle(column), hint: column.expr, figures };
    });
    const { name } = this.columns[this.column];
    return { heads: parts.map(([head]) => head), rows: rows.map(row => ({ ...row, active: row.name === name })) };
  }

  /** @returns {[string, Figure][]} */
  totals() {
    return this.sheet([["", EVERYTHING]], true).rows.map(({ name, figures: [figure] }) =>
      [["unclear", "same"].includes(figure.style || "") && figure.note ? `${name} (${figure.style})` : name, figure]);
  }

  /**
   * "new", "vanished" or "".
   * @param {Region} region
   */
  presence({ nodes: [node] }) {
    return PRESENCE_MARKS[this.comparison.presence[node]] || "";
  }

  /**
   * The totals of a flat view overlap, so of several rows the largest stands for all.
   * @param {Region} region
   */
  summary(region) {
    const { comparison } = this, column = this.columns[this.event], sum = { base: 0, now: 0 };
    const { isTree } = comparison.header;
    const total = (/** @type {number} */ node) => comparison.change(node, true, this.event);
    const size = (/** @type {number} */ node) => total(node).base + total(node).now;
    const nodes = isTree || !region.nodes.length ? [...region.nodes]
      : [region.nodes.reduce((a, b) => size(b) > size(a) ? b : a)];
    for (const { base, now } of nodes.map(total)) {
      sum.base += base;
      sum.now += now;
    }
    const verdict = nodes.length === 1 ? VERDICTS[total(nodes[0]).verdict] : "not tested";
    const which = nodes.length < region.nodes.length
      ? ` of the largest, ${comparison.tree.names[comparison.tree.label[nodes[0]]]},` : "";
    return `${column.name}${isTree ? "" : `${which} with callees`} ${valueText(column, sum.base)} → ` +
      `${valueText(column, sum.now)} (${changeText(column, sum, sum.now - sum.base)}, ${verdict})`;
  }

  /** @returns {Listing} */
  listing() {
    const { comparison } = this, column = this.columns[this.column];
    /** @type {(node: number, inclusive: boolean) => Change} */
    const change = (node, inclusive) => comparison.change(node, inclusive, this.column);
    /** @type {Column[]} */
    const changes = [false, true].map(inclusive => {
      const key = inclusive ? "total" : "self";
      return {
        key, title: column.name, note: `${key} change`, width: 150,
        rank: node => ({
          tier: Number(!isClear(change(node, inclusive))), tie: this.weights[node],
          value: Math.abs(change(node, inclusive).now - change(node, inclusive).base),
        }),
        figure: node => {
          const figure = changeFigure(column, change(node, inclusive), true);
          const word = PRESENCE_MARKS[comparison.presence[node]] || VERDICTS[change(node, inclusive).verdict];
          return { ...figure, hint: figure.note, note: figure.note && word };
        },
      };
    });
    /** @type {Column[]} */
    const sides = /** @type {const} */ (["base", "now"]).map(key => ({
      key, title: key === "base" ? "base" : "new", note: "self", width: 80,
      rank: node => ({ tier: 0, value: change(node, false)[key], tie: this.weights[node] }),
      figure: node => ({ text: valueText(column, change(node, false)[key]) }),
    }));
    const rows = [...this.weights.keys()]
      .filter(node => node && (change(node, true).base || change(node, true).now));
    return { byPath: true, rows, columns: [changes[0], ...sides, changes[1]] };
  }
}
