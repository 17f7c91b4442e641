// The menu that picks threads.

import { countText, percentText } from "../data/format.js";
import { byId, inputById, make } from "./dom.js";

const MAX_LISTED = 300;

export class ThreadMenu {
  /**
   * @param {import("../app.js").App} app
   * @param {import("../data/profile.js").Profile} profile
   */
  constructor(app, profile) {
    this.app = app;
    this.profile = profile;
    this.tasks = profile.header.tasks;
    this.menu = /** @type {HTMLDetailsElement} */ (byId("threads"));
    this.menu.addEventListener("toggle", () => this.render());
    byId("thread-search").oninput = () => this.render();
    byId("threads-all").onclick = () => app.update({ tasks: null });
    byId("threads-found").onclick = () => this.keep(this.found());
    addEventListener("pointerdown", event => {
      if (!this.menu.contains(/** @type {Node} */ (event.target))) this.menu.open = false;
    });
  }

  found() {
    const text = inputById("thread-search").value.toLowerCase();
    return [...this.tasks.keys()].filter(task => this.profile.taskName(task).toLowerCase().includes(text));
  }

  /** @param {number[]} tasks */
  keep(tasks) {
    this.app.update({ tasks: tasks.length === this.tasks.length ? null : tasks.sort((a, b) => a - b) });
  }

  render() {
    const { state, scene } = this.app, kept = new Set(state.tasks || this.tasks.keys());
    // A thread that was renamed, as by exec, has several tasks.
    const count = (/** @type {Iterable<number>} */ tasks) =>
      new Set([...tasks].map(task => this.tasks[task].tid < 0 ? `task ${task}` : this.tasks[task].tid)).size;
    const all = countText(count(this.tasks.keys()), "thread");
    byId("threads-summary").textContent = state.tasks ? `${count(kept)} of ${all}` : all;
    if (!this.menu.open) return;
    const shares = this.profile.taskShares(scene.width, state.time), focused = document.activeElement;
    const found = this.found().sort((a, b) => shares[b] - shares[a]);
    const items = found.slice(0, MAX_LISTED).map(task => {
      const onchange = () => this.keep(kept.delete(task) ? [...kept] : [...kept, task]);
      const box = make("input", { type: "checkbox", id: `task-${task}`, checked: kept.has(task), onchange });
      return make("li", {}, make("label", {}, box, make("span", {}, this.profile.taskName(task))),
        make("small", {}, percentText(shares[task])),
        make("button", { id: `only-${task}`, onclick: () => this.keep([task]) }, "only"));
    });
    if (found.length > MAX_LISTED) items.push(make("li", {}, make("small", {}, `${found.length - MAX_LISTED} more`)));
    byId("thread-list").replaceChildren(...items);
    if (focused && focused.id && byId(focused.id)) byId(focused.id).focus();
  }
}
