// Colours and patterns. Blue against orange, and the Okabe-Ito hues, stay apart under every common colour blindness.

import { make } from "./dom.js";

const THEMES = {
  light: {
    ramp: ["#4f97d7", "#a3c9e9", "#efe9da", "#f8bd7f", "#ec7a35"],
    groups: ["#f5c26b", "#94cdf0", "#86d1b6", "#e5b1cf", "#f0e68c", "#f0a37c", "#93aee0", "#d9d3c5"],
    blank: "#e9ecf0", hatch: "#bfc6d0", ink: "#14181e", faint: "#626c7a", page: "#ffffff", accent: "#1f66c1",
    running: "#98a2b1", ready: "#a678d1", blocked: "#e4e8ee",
  },
  dark: {
    ramp: ["#2274c4", "#34597f", "#514f4a", "#8a5a2e", "#c4590f"],
    groups: ["#8a6420", "#2c6c94", "#1f7059", "#864f6e", "#6f6a26", "#94492a", "#40548f", "#514f4a"],
    blank: "#242932", hatch: "#454d5b", ink: "#f4f6f9", faint: "#98a2b1", page: "#14171c", accent: "#78b2fa",
    running: "#8590a1", ready: "#9a6bd0", blocked: "#39424f",
  },
};
const RAMP_STEPS = 32;
const TILE = 6;

/**
 * @param {string} from
 * @param {string} to
 * @param {number} part
 */
function blend(from, to, part) {
  const channels = [1, 3, 5].map(at => {
    const a = parseInt(from.substr(at, 2), 16), b = parseInt(to.substr(at, 2), 16);
    return Math.round(a + (b - a) * part);
  });
  return `rgb(${channels})`;
}

/**
 * @param {string} color
 * @param {(tile: CanvasRenderingContext2D) => void} draw
 */
function makePattern(color, draw) {
  const size = Math.round(TILE * devicePixelRatio), canvas = make("canvas", { width: size, height: size });
  const tile = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  tile.scale(size / TILE, size / TILE);
  tile.fillStyle = tile.strokeStyle = color;
  draw(tile);
  const pattern = /** @type {CanvasPattern} */ (tile.createPattern(canvas, "repeat"));
  pattern.setTransform(new DOMMatrix().scale(1 / devicePixelRatio));
  return pattern;
}

export class Palette {
  /** @param {"light" | "dark"} name */
  constructor(name) {
    const theme = THEMES[name];
    this.name = name;
    this.theme = theme;
    this.font = getComputedStyle(document.body).fontFamily;
    this.tones = Array.from({ length: 4 * RAMP_STEPS + 1 }, (_, step) => {
      const stop = Math.min(3, Math.floor(step / RAMP_STEPS));
      return blend(theme.ramp[stop], theme.ramp[stop + 1], step / RAMP_STEPS - stop);
    });
    const stripes = new Path2D("M-1 7L7-1M-1 1L1-1M5 7L7 5"), veil = `${theme.ink}50`;
    this.marks = {
      few: makePattern(`${theme.faint}58`, tile => tile.stroke(stripes)),
      smeared: makePattern(`${theme.faint}70`, tile => tile.fill(new Path2D("M1 1h1.4v1.4H1zM4 4h1.4v1.4H4z"))),
      new: makePattern(veil, tile => tile.fillRect(2, 2, 1.6, 1.6)),
      vanished: makePattern(veil, tile => tile.stroke(stripes)),
    };
  }

  /** @param {Look} look */
  fill({ tone, group }) {
    if (tone !== undefined) return this.tones[Math.round((tone + 1) * 2 * RAMP_STEPS)];
    return (group !== undefined && this.theme.groups[group]) || this.theme.blank;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Look} look
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  paint(context, look, x, y, width, height) {
    context.fillStyle = this.fill(look);
    context.fillRect(x, y, width, height);
    if (!look.mark) return;
    context.fillStyle = width < 3 && look.tone === undefined ? `${this.theme.hatch}70` : this.marks[look.mark];
    context.fillRect(x, y, width, height);
  }
}
