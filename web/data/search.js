// Finds labels as --focus does (src/analysis/pattern.c), and more loosely only where that finds none.

import { shortForms } from "./names.js";
import { Pattern, PatternError } from "./regex.js";
import { FRAME_FLAGS, MARKS } from "./tree.js";

/**
 * `remark` says how they were found unless --focus finds the same, or why none was.
 * @typedef {{marked: Uint8Array, count: number, remark: string}} Found
 */

/**
 * @param {import("./tree.js").CallTree} tree
 * @param {(name: string) => boolean} fits
 * @param {string} remark
 * @returns {Found}
 */
function findWhere({ names }, fits, remark) {
  const marked = new Uint8Array(names.length);
  let count = 0;
  for (let label = 1; label < names.length; label++) {
    if (!fits(names[label])) continue;
    marked[label] = MARKS.anywhere;
    count++;
  }
  return { marked, count, remark };
}

/**
 * @param {import("./tree.js").CallTree} tree
 * @param {string} text
 * @returns {Found}
 */
function findAsFocus(tree, text) {
  const label = tree.labelOf(text);
  if (label > 0 && (tree.functions.region(label, false).nodes.length || tree.flags[label] & FRAME_FLAGS.thread)) {
    return { marked: tree.mark([label]), count: 1, remark: "" };
  }
  try {
    const pattern = new Pattern(text);
    return findWhere(tree, name => pattern.test(name), "");
  } catch (error) {
    if (!(error instanceof PatternError)) throw error;
    return { marked: tree.mark([]), count: 0, remark: `as a regular expression, ${error.message}` };
  }
}

/**
 * @param {import("./tree.js").CallTree} tree
 * @param {string} text
 */
export function search(tree, text) {
  const strict = findAsFocus(tree, text), plain = text.trim(), lower = plain.toLowerCase();
  if (strict.count || !plain) return strict;
  const words = plain.replace("(anonymous)", "").match(/\w+/g) || [];
  const short = findWhere(tree, name => words.every(word => name.includes(word)) && shortForms(name).includes(plain),
    "by the short name");
  if (short.count) return short;
  const loose = findWhere(tree, name => name.toLowerCase().includes(lower), "as text in any case");
  return loose.count ? loose : strict;
}
