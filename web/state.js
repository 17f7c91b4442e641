// The view as a URL fragment. Only what differs from the start is written, and what makes no sense is ignored.

/**
 * @param {Header} header
 * @returns {State}
 */
export function startState({ start }) {
  return {
    bottomUp: Boolean(start.bottomUp), pivots: start.pivots || [], width: start.width, color: start.color,
    formulas: [], tasks: null, time: null, search: "", zoom: [], span: null, selected: null, picked: -1,
    sort: "", ascending: false, theme: "",
  };
}

/**
 * @param {State} state
 * @param {State} start
 */
export function toFragment(state, start) {
  const fields = new URLSearchParams();
  for (const key of /** @type {(keyof State)[]} */ (Object.keys(state))) {
    const value = state[key];
    if (key === "formulas") state.formulas.forEach(formula => fields.append("formula", formula));
    else if (JSON.stringify(value) === JSON.stringify(start[key])) continue;
    else fields.set(key, Array.isArray(value) ? value.join("_") : String(value));
  }
  return fields.toString();
}

/**
 * @param {string} fragment
 * @param {Header & Partial<ProfileHeader>} header
 * @returns {State}
 */
export function fromFragment(fragment, header) {
  const fields = new URLSearchParams(fragment), start = startState(header), isProfile = header.kind === "profile";
  /** @type {(key: string, limit: number, whole?: boolean) => number[] | null} */
  const numbers = (key, limit, whole = true) => {
    const text = fields.get(key), list = text ? text.split("_").map(Number) : [];
    const fits = list.every(number => number >= 0 && number <= limit && (!whole || Number.isInteger(number)));
    return text !== null && fits ? list : null;
  };
  const range = (/** @type {number[] | null} */ ends) => ends && ends.length === 2 && ends[0] < ends[1] ? ends : null;
  const lastLabel = header.labels - 1;
  return {
    bottomUp: isProfile && (fields.get("bottomUp") || String(start.bottomUp)) === "true",
    pivots: (isProfile && numbers("pivots", lastLabel)) || start.pivots,
    width: fields.get("width") || start.width,
    color: fields.get("color") || start.color,
    formulas: fields.getAll("formula"),
    tasks: header.tasks ? numbers("tasks", header.tasks.length - 1) : null,
    time: range(numbers("time", header.slices || 0)),
    search: fields.get("search") || "",
    zoom: numbers("zoom", lastLabel) || [],
    span: range(numbers("span", 1, false)),
    selected: numbers("selected", lastLabel),
    picked: [...(isProfile && numbers("picked", lastLabel)) || [], -1][0],
    sort: fields.get("sort") || "",
    ascending: fields.get("ascending") === "true",
    theme: fields.get("theme") || "",
  };
}
