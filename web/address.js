// Keeps the browser's address and history in step with the view.

import { fromFragment, toFragment } from "./state.js";

/** Changes that Back undoes. */
const STEP_KEYS = ["zoom", "pivots", "bottomUp", "time", "tasks"];
/** Those that come in a stream, as from a wheel. Back undoes all of one gesture. */
const GESTURE_KEYS = ["span", "window"];
const GESTURE_PAUSE_MS = 600;
/** Browsers limit how often the address may change. */
const SAVE_DELAY_MS = 200;
/** Tells our entries of the history from a link that was pasted. */
const OURS = "stackmeter";

export class Address {
  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.app = app;
    this.pendingSave = 0;
    this.lastGesture = -Infinity;
    history.replaceState(OURS, "");
    addEventListener("popstate", event => this.onArrival(event.state === OURS));
  }

  text() {
    return `#${toFragment(this.app.state, this.app.source, this.app.flame.topRow())}`;
  }

  save() {
    clearTimeout(this.pendingSave);
    this.pendingSave = 0;
    history.replaceState(OURS, "", this.text());
  }

  saveSoon() {
    clearTimeout(this.pendingSave);
    this.pendingSave = setTimeout(() => this.save(), SAVE_DELAY_MS);
  }

  /**
   * Makes a change through `apply`, and records it.
   * @param {(...keys: string[]) => boolean} changes
   * @param {() => void} apply
   */
  record(changes, apply) {
    const isGesture = changes(...GESTURE_KEYS) && !changes(...STEP_KEYS), now = performance.now();
    const isStep = isGesture ? now - this.lastGesture > GESTURE_PAUSE_MS : changes(...STEP_KEYS);
    this.lastGesture = isGesture ? now : -Infinity;
    if (isStep) this.save();
    apply();
    if (isStep) history.pushState(OURS, "", this.text());
    else if (isGesture) this.saveSoon();
    else this.save();
  }

  /**
   * Back and Forward leave alone what the user has typed.
   * @param {boolean} isOurs
   */
  onArrival(isOurs) {
    const { app } = this, { state, row } = fromFragment(location.hash.slice(1), app.source);
    const { formulas, search, theme, color } = app.state;
    const isNewColor = String(formulas) !== String(state.formulas);
    this.lastGesture = -Infinity;
    app.apply(isOurs ? { ...state, formulas, search, theme, color: isNewColor ? color : state.color } : state);
    app.flame.restore(row);
    this.save();
  }
}
