// Fits names into frames.

import { shortForms } from "../data/names.js";

export class LabelFitter {
  /** @param {string[]} names */
  constructor(names) {
    this.names = names;
    /** @type {Map<number, {text: string, width: number}[]>} */
    this.forms = new Map();
  }

  /**
   * @param {CanvasRenderingContext2D} context with the font set
   * @param {number} label
   * @param {number} room
   */
  fit(context, label, room) {
    let forms = this.forms.get(label);
    if (!forms) {
      forms = shortForms(this.names[label]).map(text => ({ text, width: context.measureText(text).width }));
      this.forms.set(label, forms);
    }
    const fitting = forms.find(form => form.width <= room);
    if (fitting || !forms.length) return fitting ? fitting.text : "";
    const { text, width } = forms[forms.length - 1], letters = [...text];
    const count = Math.floor(letters.length * (room - 10) / width);
    return count < 2 ? "" : `${letters.slice(0, count).join("")}…`;
  }
}
