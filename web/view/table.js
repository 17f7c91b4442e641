// The sortable table. Only the rows in sight exist, so their estimates are made only when needed.

import { figureCell } from "./details.js";
import { byId, clamp, make } from "./dom.js";
import { shortForms } from "./labels.js";

const LINE = 22;
const NAME_WIDTH = 300;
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
    this.box.addEventListener("scroll", () => this.draw());
    this.box.addEventListener("keydown", event => this.onKey(event));
    new ResizeObserver(() => this.draw()).observe(this.box);
  }

  /** @param {number} row */
  labelOf(row) {
    return this.listing.byPath ? this.app.tree.label[row] : row;
  }

  sort() {
    const { state, scene, tree } = this.app, sign = state.ascending ? 1 : -1;
    this.listing = scene.listing();
    const { rows, columns } = this.listing, column = columns.find(each => each.key === state.sort) || columns[0];
    const keys = new Float64Array(this.listing.byPath ? tree.size : tree.names.length);
    const total = columns.find(each => each.key === "total") || column; // breaks ties
    const doubts = new Uint8Array(keys.length), weights = keys.slice();
    for (const row of rows) {
      weights[row] = total.value(row) || 0;
      doubts[row] = column.isDoubtful && column.isDoubtful(row) ? 1 : 0;
      const value = state.sort === "name" ? this.labelOf(row) : column.value(row); // labels are in name order
      keys[row] = Number.isNaN(value) ? Infinity : sign * value;
    }
    this.sorted = rows.sort((a, b) => doubts[a] - doubts[b] || keys[a] - keys[b] || weights[b] - weights[a] || a - b);
    this.lines.clear();
    this.drawHead(state.sort === "name" ? "name" : column.key);
  }

  /** @param {string} sortKey */
  drawHead(sortKey) {
    const { app } = this, { columns, byPath } = this.listing, focused = document.activeElement;
    const heads = [{ key: "name", title: byPath ? "Call path" : "Function", note: "", width: 0 }, ...columns];
    const cells = heads.map(({ key, title, note, width }) => {
      const ascending = key === sortKey ? !app.state.ascending : key === "name";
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
    this.shown = found ? this.sorted.filter(row => found[this.labelOf(row)]) : this.sorted;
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
    if (place >= 0) this.draw(clamp(box.scrollTop, (place + 3) * LINE - box.clientHeight, place * LINE));
    else this.draw();
  }

  /** @param {number} row */
  choose(row) {
    const { app } = this;
    if (this.listing.byPath) app.visit(app.frames.find(app.tree.path(row)));
    else app.update({ picked: row, selected: null });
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
    const { app } = this, { tree, palette } = app, label = this.labelOf(row), name = tree.names[label];
    const path = this.listing.byPath ? tree.path(row).map(each => tree.names[each]) : [name];
    const place = path.length > 1 ? `in ${shortForms(path[path.length - 2]).pop()}`
      : tree.modules[tree.module[label]].replace(/.*\//, "");
    const text = shortForms(name).find(form => form.length <= LONG_NAME) || name;
    const line = make("tr", { onclick: () => this.choose(row), ondblclick: () => app.pivot(label, true) },
      figureCell({ text, note: place, hint: path.join("\n") }));
    for (const column of this.listing.columns) {
      const figure = column.figure(row), cell = line.appendChild(figureCell(figure));
      if (figure.share !== undefined) {
        cell.classList.add("share");
        cell.style.setProperty("--share", `${figure.share * 100}%`);
      }
      if (figure.look) {
        cell.prepend(make("span", { className: "dot" }));
        /** @type {HTMLElement} */ (cell.firstChild).style.background = palette.fill(figure.look);
      }
    }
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
