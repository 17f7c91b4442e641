// perf's formula language, as src/expr reads and evaluates it.

export class FormulaError extends Error {}

/**
 * An operator with its operands, or a leaf: a "number", a "name", a "literal", a function of a name, or an "input".
 * @typedef {{op: string, operands: Term[], name?: string, value?: number}} Term
 */

const MAX_NESTING = 200;
/** @type {Map<string, number>} */
const PRECEDENCE = new Map([["|"], ["^"], ["&"], ["<", ">", "<=", ">="], ["+", "-"], ["*", "/", "%"]]
  .flatMap((level, at) => level.map(op => /** @type {[string, number]} */ ([op, at + 1]))));
const OF_TWO_VALUES = ["min", "max", "d_ratio"];
const OF_A_NAME = ["source_count", "aggr_nr", "has_event", "strcmp_cpuid_str"];
const KEYWORDS = ["if", "else", "NaN", ...OF_TWO_VALUES, ...OF_A_NAME];
const LITERALS = ["#smt_on", "#system_tsc_freq", "#num_cpus", "#num_cpus_online", "#num_cores", "#num_dies",
  "#num_packages", "#has_pmem", "#slots", "#core_wide", "#target_cpu"];
const NAME = /^#?(?:[\w.:@?]|\\[ -~])+/;
const NUMBER = /^(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?/;

/** @type {(a: number, b: number, holds: boolean) => number} */
const truth = (a, b, holds) => Number.isNaN(a) || Number.isNaN(b) ? NaN : Number(holds);

/** @type {Record<string, (a: number, b: number) => number>} */
const OPERATIONS = {
  negate: a => -a,
  min: (a, b) => a < b ? a : b,
  max: (a, b) => a > b ? a : b,
  d_ratio: (a, b) => b === 0 ? 0 : a / b,
  "|": (a, b) => a || b ? 1 : truth(a, b, false),
  "^": (a, b) => truth(a, b, !a !== !b),
  "&": (a, b) => a === 0 || b === 0 ? 0 : truth(a, b, true),
  "<": (a, b) => truth(a, b, a < b),
  ">": (a, b) => truth(a, b, a > b),
  "<=": (a, b) => truth(a, b, a <= b),
  ">=": (a, b) => truth(a, b, a >= b),
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => b === 0 ? NaN : a / b,
  "%": (a, b) => Math.trunc(a) % Math.trunc(b) + 0,
};

/**
 * An event's name as a formula has it.
 * @param {string} name
 */
export function escapeName(name) {
  return name.replace(/\//g, "@").replace(/[^\w.:@?]/g, "\\$&");
}

/**
 * @param {number} value
 * @returns {Term}
 */
export function constant(value) {
  return { op: "number", operands: [], value };
}

class Parser {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
    this.at = 0;
    this.token = "";
    this.kind = "";
    this.nesting = 0;
    this.advance();
  }

  /** Steps past the token, and returns it. The longest token wins, and on a tie a number beats a name. */
  advance() {
    const passed = this.token, rest = this.text.slice(this.at + passed.length).replace(/^[ \t\r\n]+/, "");
    const [name] = NAME.exec(rest) || [""], [number] = NUMBER.exec(rest) || [""];
    this.at = this.text.length - rest.length;
    if (number && number.length >= name.length) [this.kind, this.token] = ["number", number];
    else if (name.startsWith("#")) [this.kind, this.token] = ["literal", name];
    else if (name) [this.kind, this.token] = [KEYWORDS.includes(name) ? "keyword" : "name", name];
    else [this.kind, this.token] = ["sign", (/^(?:[<>]=|.)/su.exec(rest) || [""])[0]];
    return passed;
  }

  /** @param {string} problem */
  error(problem) {
    return new FormulaError(`column ${this.at + 1}: ${problem}`);
  }

  /** @param {string} wanted */
  unexpected(wanted) {
    return this.error(`expected ${wanted}, ${this.token ? `not '${this.token}'` : "but the formula ends"}`);
  }

  /** @param {string} token */
  accept(token) {
    return this.token === token && Boolean(this.advance());
  }

  /** @param {string} token */
  expect(token) {
    if (!this.accept(token)) throw this.unexpected(`'${token}'`);
  }

  name() {
    return this.advance().replace(/\\(.)/g, "$1");
  }

  /** @returns {Term} */
  call() {
    const op = this.advance();
    /** @type {Term} */
    const term = { op, operands: [] };
    this.expect("(");
    if (OF_A_NAME.includes(op)) {
      if (this.kind !== "name") throw this.unexpected("a name");
      term.name = this.name();
    } else {
      term.operands.push(this.binary(1));
      this.expect(",");
      term.operands.push(this.binary(1));
    }
    this.expect(")");
    return term;
  }

  /** @returns {Term} */
  operand() {
    const { kind, token } = this;
    if (kind === "literal" && !LITERALS.includes(token.toLowerCase())) throw this.error(`unknown literal '${token}'`);
    if (kind === "name" || kind === "literal") return { op: kind, operands: [], name: this.name() };
    if (kind === "number" && Number(token) === Infinity) throw this.error("this number is too large");
    if (kind === "number" || token === "NaN") return constant(Number(this.advance()));
    if (OF_TWO_VALUES.includes(token) || OF_A_NAME.includes(token)) return this.call();
    if (this.accept("-")) return { op: "negate", operands: [this.nested(this.operand)] };
    if (!this.accept("(")) throw this.unexpected("a number, a name or '('");
    const inner = this.conditional();
    this.expect(")");
    return inner;
  }

  /** @param {() => Term} method */
  nested(method) {
    if (this.nesting++ > MAX_NESTING) throw this.error(`the formula nests more than ${MAX_NESTING} deep`);
    const term = method.call(this);
    this.nesting--;
    return term;
  }

  /**
   * @param {number} loosest
   * @returns {Term}
   */
  binary(loosest) {
    let term = this.nested(this.operand);
    for (let level; (level = PRECEDENCE.get(this.token) || 0) >= loosest;) {
      term = { op: this.advance(), operands: [term, this.binary(level + 1)] };
    }
    return term;
  }

  /** @returns {Term} */
  conditional() {
    const first = this.binary(1);
    if (!this.accept("if")) return first;
    const condition = this.binary(1);
    this.expect("else");
    return { op: "if", operands: [first, condition, this.nested(this.conditional)] };
  }
}

/** @param {string} text */
export function parse(text) {
  const parser = new Parser(text), term = parser.conditional();
  if (parser.token) throw parser.unexpected("an operator");
  return term;
}

/**
 * Replaces each named leaf, folds constants, and drops the branches that they rule out.
 * @param {Term} term
 * @param {(leaf: Term & {name: string}) => Term} resolve
 * @returns {Term}
 */
export function link(term, resolve) {
  const { op, name } = term;
  if (name !== undefined) return resolve({ ...term, name });
  if (!term.operands.length) return term;
  if (op === "if") {
    const [first, test, second] = term.operands, condition = link(test, resolve);
    if (condition.op === "number") return link(condition.value !== 0 ? first : second, resolve);
    return { op, operands: [link(first, resolve), condition, link(second, resolve)] };
  }
  const operands = term.operands.map(operand => link(operand, resolve));
  if (op === "%" && operands[1].op === "number" && operands[1].value === 0) {
    throw new FormulaError("a remainder by zero");
  }
  const linked = { op, operands };
  return operands.every(operand => operand.op === "number") ? constant(compile(linked)([])) : linked;
}

/**
 * @param {Term} term linked, so that its leaves are numbers and inputs
 * @returns {(inputs: ArrayLike<number>) => number}
 */
export function compile({ op, operands, value = NaN }) {
  if (op === "number") return () => value;
  if (op === "input") return inputs => inputs[value];
  const [a, b, c] = operands.map(compile), operation = OPERATIONS[op];
  if (op === "if") return inputs => b(inputs) !== 0 ? a(inputs) : c(inputs);
  return op === "negate" ? inputs => -a(inputs) : inputs => operation(a(inputs), b(inputs));
}

/**
 * The inputs above and below the line, if the formula is a positive constant times one over another.
 * @param {Term} term
 */
export function ratioOf(term) {
  const sides = [-1, -1];
  /** @type {(term: Term, side: number) => boolean} */
  const collect = ({ op, operands, value = NaN }, side) => {
    if (op === "number") return value > 0;
    if (op === "input") return sides[side] < 0 && (sides[side] = value) >= 0;
    if (op !== "*" && op !== "/" && op !== "d_ratio") return false;
    return collect(operands[0], side) && collect(operands[1], op === "*" ? side : 1 - side);
  };
  return collect(term, 0) && Math.min(...sides) >= 0 && sides[0] !== sides[1] ? sides : [-1, -1];
}

/**
 * strcmp_cpuid_str(): on x86 a pattern for the whole id; on Arm the same part, at this revision or a later one.
 * @param {string} pattern
 * @param {string} cpuid
 */
export function matchesCpuid(pattern, cpuid) {
  if (/^0x[\da-f]+$/i.test(pattern) && /^0x/.test(cpuid)) {
    const revision = 0xf0000f, wanted = Number(pattern), actual = Number(cpuid);
    return (wanted & ~revision) === (actual & ~revision) && (actual & revision) >= (wanted & revision);
  }
  try {
    return new RegExp(`^(?:${pattern})$`).test(cpuid.split("-", pattern.split("-").length > 3 ? 4 : 3).join("-"));
  } catch (error) {
    return false;
  }
}
