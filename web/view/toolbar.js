// The controls above the graph.

import { escapeName, FormulaError } from "../data/formula.js";
import { byId, inputById, make } from "./dom.js";

/** @param {boolean} open */
export function showFormulaForm(open) {
  byId("formula-form").hidden = !open;
  byId(open ? "formula" : "flame").focus();
}

/**
 * @param {import("../app.js").App} app
 * @param {import("../data/profile.js").Profile} profile
 */
function bindFormulaForm(app, profile) {
  const input = inputById("formula"), names = profile.header.events.map(event => escapeName(event.name));
  input.placeholder = `name = ${names[1] || 1000} / ${names[0]}`;
  input.oninput = () => byId("formula-error").replaceChildren();
  byId("formula-button").onclick = () => showFormulaForm(byId("formula-form").hidden);
  byId("formula-names").append(...names.map(name => make("button", {
    type: "button",
    onclick: () => {
      input.setRangeText(name, input.selectionStart || 0, input.selectionEnd || 0, "end");
      input.focus();
    },
  }, name)));
  byId("formula-form").onsubmit = event => {
    event.preventDefault();
    const definition = input.value.trim();
    try {
      const { name } = profile.define(definition, profile.metrics(app.state.formulas));
      app.update({ formulas: [...app.state.formulas.filter(each => each !== definition), definition], color: name });
      input.value = "";
      showFormulaForm(false);
    } catch (error) {
      if (!(error instanceof FormulaError)) throw error;
      byId("formula-error").textContent = error.message;
    }
  };
}

/** @param {import("../app.js").App} app */
export function bindToolbar(app) {
  byId("top-down").onclick = () => app.invert(false);
  byId("bottom-up").onclick = () => app.invert(true);
  byId("width").onchange = () => app.update({ width: inputById("width").value });
  byId("color").onchange = () => app.recolor(inputById("color").value);
  byId("search").oninput = () => app.update({ search: inputById("search").value, picked: -1 });
  byId("search").onkeydown = event => {
    if (event.key === "Enter") app.nextMatch(event.shiftKey ? -1 : 1);
  };
  byId("theme").onclick = () => app.update({ theme: app.palette.name === "dark" ? "light" : "dark" });
  byId("help-button").onclick = () => /** @type {HTMLDialogElement} */ (byId("help")).showModal();
  byId("views").hidden = byId("formula-button").hidden = !app.profile;
  byId("threads").hidden = !app.threads;
  byId("timeline-box").hidden = byId("timeline-foot").hidden = !app.timeline;
  if (app.profile) bindFormulaForm(app, app.profile);
}

/**
 * @param {string} id
 * @param {string[]} choices
 * @param {string} chosen
 */
function fillSelect(id, choices, chosen) {
  byId(id).replaceChildren(...choices.map(value => make("option", { value, selected: value === chosen }, value)));
}

/** @param {import("../app.js").App} app */
export function renderToolbar({ scene, state }) {
  byId("top-down").setAttribute("aria-pressed", String(!state.bottomUp));
  byId("bottom-up").setAttribute("aria-pressed", String(state.bottomUp));
  fillSelect("width", scene.widths, scene.width);
  fillSelect("color", scene.colors, scene.color);
}
