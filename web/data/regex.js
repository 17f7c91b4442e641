// POSIX extended regular expressions with GNU's escapes, as --focus takes them, matched without backtracking.

const MOST_STATES = 4000;
const MOST_STEPS = 3e5;
const WORD = /[\p{L}\p{N}_]/u;
/** @type {Record<string, RegExp>} */
const CLASSES = {
  alpha: /\p{L}/u, digit: /\d/, alnum: /[\p{L}\p{N}]/u, upper: /\p{Lu}/u, lower: /\p{Ll}/u, space: /\s/, blank: /[ \t]/,
  punct: /[!-/:-@[-`{-~]/, print: /\P{C}/u, graph: /[^\p{C} ]/u, cntrl: /\p{Cc}/u, xdigit: /[\da-f]/i,
};
/** @type {Record<string, RegExp>} */
const CLASS_ESCAPES = { w: WORD, W: /[^\p{L}\p{N}_]/u, s: /\s/, S: /\S/ };
/**
 * Each is given the characters on both sides of a place, "" at an end.
 * @type {Record<string, (before: string, after: string) => boolean>}
 */
const ANCHORS = {
  "^": before => !before, "$": (_, after) => !after, "\\`": before => !before, "\\'": (_, after) => !after,
  "\\b": (before, after) => WORD.test(before) !== WORD.test(after),
  "\\B": (before, after) => WORD.test(before) === WORD.test(after),
  "\\<": (before, after) => !WORD.test(before) && WORD.test(after),
  "\\>": (before, after) => WORD.test(before) && !WORD.test(after),
};

export class PatternError extends Error {}

/**
 * A state takes one character, or passes an anchor, or only forks. A piece of a pattern adds its states in front of
 * those that follow it.
 * @typedef {{next: number[], takes?: (letter: string) => boolean, anchor?: (typeof ANCHORS)[string]}} PatternState
 * @typedef {(next: number) => number} Piece
 */

class PatternParser {
  /** @param {string} text */
  constructor(text) {
    this.rest = text;
    /** @type {PatternState[]} the first is the end of a match */
    this.states = [{ next: [] }];
  }

  /** @param {RegExp} token */
  take(token) {
    const found = token.exec(this.rest);
    if (found) this.rest = this.rest.slice(found[0].length);
    return found;
  }

  /** @param {PatternState} state */
  add(state) {
    if (this.states.length > MOST_STATES) throw new PatternError("it repeats too much");
    return this.states.push(state) - 1;
  }

  /**
   * @param {boolean} isInner
   * @returns {Piece}
   */
  choice(isInner) {
    /** @type {Piece[][]} */
    const branches = [[]];
    while (this.rest && !(isInner && this.rest[0] === ")")) {
      if (this.take(/^\|/)) branches.push([]);
      else branches[branches.length - 1].push(this.repeated(this.atom()));
    }
    if (isInner && !this.take(/^\)/)) throw new PatternError("a ( is not closed");
    return next => this.add({ next: branches.map(pieces => pieces.reduceRight((after, piece) => piece(after), next)) });
  }

  /** @returns {Piece} */
  atom() {
    const token = String(this.take(/^\\?[^]/u)), letter = [...token].pop() || "";
    if (token === "(") return this.choice(true);
    if (token in ANCHORS) return next => this.add({ next: [next], anchor: ANCHORS[token] });
    if (/^([*+?{\\]|\\[1-9])$/.test(token)) throw new PatternError(`${token} has no meaning here`);
    let takes = (/** @type {string} */ each) => token === "." || each === letter;
    if (token === "[") takes = this.brackets();
    else if (token[0] === "\\" && letter in CLASS_ESCAPES) takes = each => CLASS_ESCAPES[letter].test(each);
    return next => this.add({ next: [next], takes });
  }

  brackets() {
    const isNegated = Boolean(this.take(/^\^/));
    /** @type {((letter: string) => boolean)[]} */
    const members = [];
    do {
      const [, name, low, last] = this.take(/^\[:(\w*):\]|^([^])(?:-([^\]]))?/u) || [], high = last || low;
      if (low ? high < low : !Object.keys(CLASSES).includes(name)) throw new PatternError("a [ ] is not right");
      members.push(each => low ? each >= low && each <= high : CLASSES[name].test(each));
    } while (!this.take(/^\]/));
    return (/** @type {string} */ letter) => members.some(member => member(letter)) !== isNegated;
  }

  /**
   * @param {Piece} piece
   * @returns {Piece}
   */
  repeated(piece) {
    const found = this.take(/^[*+?]|^\{(?=[\d,])(\d*)(,?)(\d*)\}/);
    if (!found) return piece;
    const [least, most] = { "*": [0, Infinity], "+": [1, Infinity], "?": [0, 1] }[found[0]] ||
      [Number(found[1]), found[2] ? Number(found[3] || Infinity) : Number(found[1])];
    if (least > most) throw new PatternError(`${found[0]} is out of order`);
    return this.repeated(end => {
      let next = this.add({ next: [end] });
      if (most === Infinity) this.states[next].next.push(piece(next));
      for (let i = least; i < most && most < Infinity; i++) next = this.add({ next: [piece(next), end] });
      for (let i = 0; i < least; i++) next = piece(next);
      return next;
    });
  }
}

/**
 * The states that a text has led to, the kind of its last character, and where further characters are known to lead.
 * @typedef {{states: number[], before: string, moves: (Progress | true)[]}} Progress
 */

export class Pattern {
  /**
   * This and `test` throw a PatternError.
   * @param {string} text
   */
  constructor(text) {
    const parser = new PatternParser(text);
    this.first = parser.choice(false)(0);
    this.states = parser.states;
    this.steps = 0;
    /** @type {Map<string, Progress>} */
    this.known = new Map();
    /** @type {Progress} */
    this.start = { states: [], before: "", moves: [] };
  }

  /**
   * @param {Progress} progress
   * @param {string} letter "" at the end
   * @returns {Progress | true} true once there is a match
   */
  move({ states, before }, letter) {
    const reached = new Set([this.first, ...states]), taken = new Set();
    for (const at of reached) {
      const { next, takes, anchor } = this.states[at];
      if (!at) return true;
      if (takes && letter && takes(letter)) taken.add(next[0]);
      if (!takes && (!anchor || anchor(before, letter))) next.forEach(each => reached.add(each));
    }
    if ((this.steps += 20 + reached.size) > MOST_STEPS) throw new PatternError("it takes too long to match");
    const after = { states: [...taken].sort(), before: WORD.test(letter) ? "a" : " ", moves: [] };
    const key = after.before + after.states;
    if (!this.known.has(key)) this.known.set(key, after);
    return this.known.get(key) || after;
  }

  /** @param {string} name */
  test(name) {
    let progress = this.start;
    for (let at = 0; at <= name.length; at++) {
      const code = name.codePointAt(at) || 0;
      const next = progress.moves[code] ||
        (progress.moves[code] = this.move(progress, code ? String.fromCodePoint(code) : ""));
      if (next === true) return true;
      progress = next;
      if (code > 0xffff) at++;
    }
    return false;
  }
}
