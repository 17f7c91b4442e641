// The view as a URL fragment. Only what differs from the start is written, and what makes no sense is ignored.
// It holds names and times, so that it means the same in a page that was written again.

import { Profile } from "./data/profile.js";
import { BY_BOTTLENECK } from "./data/profile_scene.js";

/** @typedef {Profile | import("./data/comparison.js").Comparison} Source */

/**
 * @param {Header & Partial<ProfileHeader>} header
 * @returns {State}
 */
export function startState({ start, diagnosis }) {
  const scope = start.sortByTotal ? "total" : "self";
  return {
    bottomUp: Boolean(start.bottomUp), pivots: start.pivots || [], width: start.width,
    color: diagnosis ? BY_BOTTLENECK : start.color, formulas: [], tasks: null, time: null, window: null, search: "",
    zoom: [], span: null, selected: null, picked: -1, sort: start.sortMetric ? `${start.sortMetric}, ${scope}` : scope,
    ascending: Boolean(start.ascending), pane: diagnosis ? "findings" : "functions", theme: "",
  };
}

/**
 * For each part of the state that is not plain text: its values in the address, and its value from those.
 * @param {Source} source
 * @returns {{[Key in keyof State]?: [(value: any) => string[], (texts: string[]) => State[Key]]}}
 */
function codecs(source) {
  const { tree } = source, profile = source instanceof Profile ? source : null;
  const names = (/** @type {number[]} */ labels) => labels.map(label => tree.names[label]);
  const labels = (/** @type {string[]} */ texts) => texts.filter(text => text).map(text => tree.labelOf(text));
  const flag = (/** @type {string[]} */ [text]) => text === "true";
  /** @type {[(range: number[]) => string[], (texts: string[]) => number[] | null]} */
  const range = [ends => profile ? [profile.clock.option(ends)] : [], ([text]) => profile && profile.clock.parse(text)];
  return {
    bottomUp: [value => [String(value)], texts => Boolean(profile) && flag(texts)],
    ascending: [value => [String(value)], flag],
    pivots: [names, texts => profile ? labels(texts).filter(label => label > 0) : []],
    formulas: [texts => texts, texts => profile ? texts : []],
    tasks: [tasks => tasks.map((/** @type {number} */ task) => profile ? profile.taskName(task) : ""), texts => {
      const found = profile ? [...profile.header.tasks.keys()].filter(at => texts.includes(profile.taskName(at))) : [];
      return found.length || !texts[0] ? found : null;
    }],
    time: range,
    window: range,
    zoom: [names, texts => labels(texts).filter((_, at, path) => !path.slice(0, at + 1).includes(-1))],
    span: [ends => ends.map(String), texts => {
      const [from, to] = texts.map(Number);
      return from >= 0 && from < to && to <= 1 ? [from, to] : null;
    }],
    selected: [names, texts => labels(texts).includes(-1) ? null : labels(texts)],
    picked: [label => names([label]), ([text]) => profile && text ? tree.labelOf(text) : -1],
  };
}

/**
 * @param {State} state
 * @param {Source} source
 * @param {number} row the first row of the graph that is in sight
 */
export function toFragment(state, source, row) {
  const fields = new URLSearchParams(), start = startState(source.header), known = codecs(source);
  for (const key of /** @type {(keyof State)[]} */ (Object.keys(state))) {
    if (JSON.stringify(state[key]) === JSON.stringify(start[key])) continue;
    const [encode] = known[key] || [(/** @type {string} */ text) => [text]], texts = encode(state[key]);
    for (const text of texts.length ? texts : [""]) fields.append(key, text);
  }
  if (row) fields.set("row", String(row));
  return fields.toString();
}

/**
 * @param {string} fragment
 * @param {Source} source
 * @returns {{state: State, row: number}}
 */
export function fromFragment(fragment, source) {
  const fields = new URLSearchParams(fragment), state = startState(source.header), known = codecs(source);
  for (const key of /** @type {(keyof State)[]} */ (Object.keys(state))) {
    const codec = known[key];
    if (fields.has(key)) Object.assign(state, { [key]: codec ? codec[1](fields.getAll(key)) : fields.get(key) });
  }
  return { state, row: Math.min(Math.max(0, Number(fields.get("row")) || 0), source.tree.size) };
}
