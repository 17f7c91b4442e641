// The sortable table. Only the rows in sight exist, so their estimates are made only when needed.

import { shortForms } from "../data/names.js";
import { figureCell } from "./details.js";
import { byId, clamp, make } from "./dom.js";

const LINE = 22;
const NAME_WIDTH = 240;
const LONG_NAME = 60;

export class TableView {
  /** @param {import("../app.js").App} app */
  constructor(app) {
    this.app = app;
    this.box = byId("table-box");
    this.table = /** @type {HTMLTableElement} */ (byId("table"));
    /** @type {Listing} */
    this.listing = { byPath: false, rows: [], columns: [] };
    /** @type {number[]} */
    this.sorted = [];
    /** @type {number[]} */
    this.shown = [];
    /** @type {Map<number, HTMLTableRowElement>} */
    this.lines = new Map();
    /** A row under the pointer must stay there, for the second half of a double click. */
    this.isClicking = false;
    this.box.addEventListener("scroll", () => this.draw());
    this.box.addEventListener("keydown", event => this.onKey(event));
    new ResizeObserver(() => this.draw()).observe(this.box);
  }

  /** @param {number} row */
  labelOf(row) {
    return this.listing.byPath ? this.app.tree.label[row] : row;
  }

  /**
   * Whether the search found a row's function, or in an inverted tree any that the row names.
   * @param {number} row
   * @param {Uint8Array} marked
   */
  isFound(row, marked) {
    const { tree, source } = this.app, { isInverted } = /** @type {ComparisonHeader} */ (source.header);
    return isInverted ? tree.path(row).some(label => marked[label]) : marked[this.labelOf(row)];
  }

  sort() {
    const { state, scene, tree } = this.app, sign = state.ascending ? 1 : -1;
    this.listing = scene.listing();
    const { rows, columns } = this.listing, column = columns.find(each => each.key === state.sort) || columns[0];
    const keys = new Float64Array(this.listing.byPath ? tree.size : tree.names.length);
    const tiers = new Uint8Array(keys.length), ties = keys.slice();
    for (const row of rows) {
      // Labels are in name order.
      const { tier, value, tie } = state.sort === "name" ? { tier: 0, value: this.labelOf(row), tie: 0 }
        : column.rank(row);
      tiers[row] = Number.isNaN(value) ? 2 : tier;
      keys[row] = sign * value || 0;
      ties[row] = tie;
    }
    this.sorted = rows.sort((a, b) => tiers[a] - tiers[b] || keys[a] - keys[b] || ties[b] - ties[a] || a - b);
    this.lines.clear();
    this.drawHead(state.sort === "name" ? "name" : column.key);
  }

  /** @param {string} sortKey */
  drawHead(sortKey) {
    const { app } = this, { columns, byPath } = this.listing, focused = document.activeElement;
    const name = { key: "name", title: byPath ? "Call path" : "Function", note: "", width: 0, isLowWorst: true };
    const heads = [name, ...columns];
    const cells = heads.map(({ key, title, note, width, isLowWorst }) => {
      const ascending = key === sortKey ? !app.state.ascending : Boolean(isLowWorst);
      const onclick = () => app.update({ sort: key, ascending });
      const cell = make("th", {}, make("button", { title, onclick, name: key }, title, make("small", {}, note)));
      if (width) cell.style.width = `${width}px`;
      if (key === sortKey) cell.setAttribute("aria-sort", app.state.ascending ? "ascending" : "descending");
      return cell;
    });
    const hadFocus = this.table.contains(focused);
    this.table.style.minWidth = `${heads.reduce((sum, head) => sum + head.width, NAME_WIDTH)}px`;
    this.table.createTHead().replaceChildren(make("tr", {}, ...cells));
    if (hadFocus) /** @type {HTMLElement} */ (this.table.querySelector("[aria-sort] button")).focus();
  }

  filter() {
    const { found } = this.app;
    this.shown = found ? this.sorted.filter(row => this.isFound(row, found.marked)) : this.sorted;
    this.box.scrollTop = 0;
  }

  /** The row of what is selected, or -1. */
  current() {
    const { selected } = this.app;
    if (!this.listing.byPath) return this.app.currentLabel();
    return selected ? selected.region.nodes[0] : -1;
  }

  reveal() {
    const { box } = this, place = this.shown.indexOf(this.current());
    if (place < 0 || this.isClicking) this.draw();
    else this.draw(clamp(box.scrollTop, (place + 3) * LINE - box.clientHeight, place * LINE));
  }

  /** @param {number} row */
  choose(row) {
    const { app } = this;
    if (this.listing.byPath) app.visit(app.frames.find(app.tree.path(row)));
    else app.update({ picked: row, selected: null });
  }

  /** @param {number} row */
  onClick(row) {
    this.isClicking = true;
    this.choose(row);
    this.isClicking = false;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 }[event.key];
    if (!step || !this.shown.length) return;
    this.choose(this.shown[clamp(this.shown.indexOf(this.current()) + step, 0, this.shown.length - 1)]);
    event.preventDefault();
  }

  /** @param {number} row */
  line(row) {
    const { app } = this, { tree } = app, { isInverted } = /** @type {ComparisonHeader} */ (app.source.header);
    const labels = this.listing.byPath ? tree.path(row) : [row];
    const [label] = isInverted ? labels : labels.reverse(), path = labels.map(each => tree.names[each]), [name] = path;
    const callers = path.slice(1, isInverted ? undefined : 2).map(caller => shortForms(caller).pop());
    const place = callers.length ? `in ${callers.join(" ← ")}` : tree.modules[tree.module[label]].replace(/.*\//, "");
    const text = shortForms(name).find(form => form.length <= LONG_NAME) || name;
    const line = make("tr", { onclick: () => this.onClick(row), ondblclick: () => app.pivot(label, true) },
      figureCell({ text, note: place, hint: path.join("\n") }));
    line.append(...this.listing.columns.map(column => figureCell(column.figure(row), app.palette)));
    return line;
  }

  draw(top = this.box.scrollTop) {
    const { box, shown } = this, first = clamp(Math.floor(top / LINE), 0, shown.length), current = this.current();
    const rows = shown.slice(first, first + Math.ceil(box.clientHeight / LINE));
    this.lines = new Map(rows.map(row => [row, this.lines.get(row) || this.line(row)]));
    this.lines.forEach((line, row) => line.setAttribute("aria-selected", String(row === current)));
    const body = this.table.tBodies[0], lines = [...this.lines.values()];
    const [above, below] = [first, shown.length - first - rows.length].map(count => {
      const gap = make("tr");
      gap.style.height = `${count * LINE}px`;
      return gap;
    });
    // Rows that stay are left in place, or the second half of a double click would find them gone.
    const unchanged = body.rows.length === lines.length + 2 && lines.every((line, at) => body.rows[at + 1] === line);
    if (unchanged) body.rows[lines.length + 1].replaceWith(below);
    else body.replaceChildren(above, ...lines, below);
    if (top !== box.scrollTop) box.scrollTop = top;
  }
}
