// The timeline: the width's event for all that is shown, then a track for each process and thread. Dragging keeps a
// range of time, and a click on a name keeps that track's threads.

import { listTracks, TrackSums } from "../data/tracks.js";
import { hideTooltip, showPlainTooltip } from "./details.js";
import { byId, clamp, followDrag, freshContext } from "./dom.js";
import { TrackPainter } from "./track_painter.js";

const NAMES_WIDTH = 150;
const SUM_HEIGHT = 28;
/** The sum and the axis, which do not scroll. */
const HEAD_HEIGHT = 45;
const TRACK_HEIGHT = 16;
const TRACKS_AT_FIRST = 6;
const BIN_PIXELS = 3;
const TICK_SPACING = 110;
const KEY_STEPS = 100;

export class TimelineView {
  /**
   * @param {import("../app.js").App} app
   * @param {import("../data/profile.js").Profile} profile
   */
  constructor(app, profile) {
    this.app = app;
    this.profile = profile;
    this.tracks = listTracks(profile);
    this.box = byId("timeline-box");
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
    /** @type {{key: string, sums: TrackSums} | null} */
    this.cache = null;
    /** @type {TrackPainter | null} */
    this.painter = null;
    const heightOf = (/** @type {number} */ count) => `${HEAD_HEIGHT + count * TRACK_HEIGHT}px`;
    const room = clamp(Math.floor(innerHeight / 150), 2, TRACKS_AT_FIRST);
    this.box.style.height = heightOf(Math.min(this.tracks.length, room));
    this.box.style.maxHeight = byId("timeline-height").style.height = heightOf(this.tracks.length);
    this.canvas.addEventListener("pointerdown", press => this.onPress(press));
    this.canvas.addEventListener("pointermove", event => this.onHover(event));
    this.canvas.addEventListener("pointerleave", hideTooltip);
    this.canvas.addEventListener("keydown", event => this.onKey(event));
    this.canvas.addEventListener("wheel", event => this.onWheel(event), { passive: false });
    this.box.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.box);
  }

  /** The slices in sight. */
  window() {
    return this.app.state.window || this.profile.clock.whole;
  }

  firstTrack() {
    return Math.round(this.box.scrollTop / TRACK_HEIGHT);
  }

  /**
   * The part of the window at a pointer, negative on the names; and its row, where 0 is the sum.
   * @param {MouseEvent} event
   */
  placeOf({ clientX, clientY }) {
    const { left, top, width } = this.canvas.getBoundingClientRect();
    const row = Math.max(0, 1 + Math.floor((clientY - top - HEAD_HEIGHT) / TRACK_HEIGHT));
    const track = row ? this.tracks[this.firstTrack() + row - 1] : undefined;
    return { part: (clientX - left - NAMES_WIDTH) / (width - NAMES_WIDTH), row, track };
  }

  /** @param {PointerEvent} press */
  onPress(press) {
    const { app } = this, [first, end] = this.window(), { part, track } = this.placeOf(press);
    const rangeTo = (/** @type {PointerEvent} */ event) => {
      const ends = [part, this.placeOf(event).part]
        .map(each => clamp(Math.floor(first + each * (end - first)), first, end - 1));
      return [Math.min(...ends), Math.max(...ends) + 1];
    };
    hideTooltip();
    followDrag(press, event => this.draw(rangeTo(event)), (event, moved) => {
      const tasks = track ? [...track.tasks].sort((a, b) => a - b) : null;
      if (moved || part >= 0) app.update({ time: moved ? rangeTo(event) : null });
      else app.update({ tasks: String(tasks) === String(app.state.tasks) ? null : tasks });
    });
  }

  /** @param {PointerEvent} event */
  onHover(event) {
    const { part, row, track } = this.placeOf(event), { painter, profile: { clock } } = this;
    const [first, end] = this.window();
    this.canvas.style.cursor = part < 0 ? "pointer" : "";
    if (event.buttons || !painter || (row && !track)) return hideTooltip();
    const title = track ? track.name : "All threads shown";
    if (part < 0) return showPlainTooltip(title, [track ? "Click to keep only this" : "Click to show all"], event);
    const { bins, binNs } = painter.sums, slice = first + part * (end - first);
    const stamp = clock.stamp(Math.round(slice * clock.header.sliceNs)).slice(0, -3);
    showPlainTooltip(title, [`${clock.text(clock.elapsed(slice), binNs)}, which is ${stamp} for --time`,
      ...painter.describe(row, clamp(Math.floor(part * bins), 0, bins - 1))], event);
  }

  /** @param {WheelEvent} event */
  onWheel(event) {
    const [first, end] = this.window(), [least, most] = this.profile.clock.whole;
    const isZoom = event.ctrlKey || event.metaKey;
    if (!isZoom && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    const size = isZoom ? clamp(Math.round((end - first) * Math.exp(event.deltaY / 200)), 8, Infinity) : end - first;
    const shift = isZoom ? (end - first - size) * clamp(this.placeOf(event).part, 0, 1)
      : event.deltaX / this.canvas.clientWidth * size;
    const from = clamp(Math.round(first + shift), least, most - size);
    event.preventDefault();
    this.app.update({ window: size < most - least ? [from, from + size] : null });
  }

  /**
   * Arrows move the range, and with Shift its end. Enter zooms to it, and Backspace out.
   * @param {KeyboardEvent} event
   */
  onKey(event) {
    const { app } = this, { time } = app.state, [least, most] = this.window();
    const step = Number({ ArrowLeft: -1, ArrowRight: 1 }[event.key]) * Math.ceil((most - least) / KEY_STEPS);
    if (!step && event.key !== "Enter" && event.key !== "Backspace") return;
    event.preventDefault();
    if (!step) return app.update({ window: event.key === "Enter" ? time : null });
    const [first, end] = time || [least, least + Math.ceil((most - least) / 8)];
    const shift = time && !event.shiftKey ? clamp(step, least - first, most - end) : 0;
    app.update({ time: [first + shift, event.shiftKey ? clamp(end + step, first + 1, most) : end + shift] });
  }

  /**
   * Adding up is the slow part, so it is done only when the rows or the window change.
   * @param {import("../data/profile_scene.js").ProfileScene} scene
   * @param {import("../data/tracks.js").Track[]} tracks
   * @param {number} width
   */
  prepare(scene, tracks, width) {
    const { state, palette } = this.app, window = this.window();
    const bins = clamp(Math.floor(width / BIN_PIXELS), 1, window[1] - window[0]);
    const key = JSON.stringify([state.tasks, window, bins, this.firstTrack(), tracks.length]);
    if (!this.cache || this.cache.key !== key) {
      const rows = [state.tasks || [...this.profile.header.tasks.keys()], ...tracks.map(track => track.tasks)];
      this.cache = { key, sums: new TrackSums(this.profile, rows, window, bins) };
    }
    const { painter, cache: { sums } } = this;
    if (painter && painter.scene === scene && painter.sums === sums && painter.palette === palette) return painter;
    return this.painter = new TrackPainter(scene, sums, palette, [true, ...tracks.map(track => track.threads > 1)]);
  }

  draw(range = this.app.state.time) {
    const { canvas, box, app } = this, scene = app.profileScene(), { theme, font } = app.palette;
    const height = box.clientHeight, width = canvas.clientWidth - NAMES_WIDTH, first = this.firstTrack();
    if (!scene || width <= 0) return;
    canvas.style.height = `${height}px`;
    const tracks = this.tracks.slice(first, first + Math.ceil((height - HEAD_HEIGHT) / TRACK_HEIGHT));
    const context = freshContext(canvas, canvas.clientWidth, height), painter = this.prepare(scene, tracks, width);
    /** @type {(text: string, x: number, y: number) => void} */
    const name = (text, x, y) => {
      context.fillStyle = theme.faint;
      context.fillText(text.length > 24 ? `${text.slice(0, 15)}…${text.slice(-8)}` : text, x, y, NAMES_WIDTH - x - 6);
    };
    context.font = `11px ${font}`;
    name(scene.width, 0, SUM_HEIGHT - 9);
    painter.drawAmounts(context, 0, { x: NAMES_WIDTH, y: 1, width, height: SUM_HEIGHT - 1 });
    tracks.forEach((track, at) => {
      const place = { x: NAMES_WIDTH, y: HEAD_HEIGHT + at * TRACK_HEIGHT, width, height: TRACK_HEIGHT - 2 };
      context.globalAlpha = track.tasks.some(task => scene.subset.filter.keepsTask[task]) ? 1 : 0.3;
      name(track.name, track.isInner ? 10 : 0, place.y + 11);
      if (painter.knowsStates) painter.drawStates(context, at + 1, place);
      else painter.drawAmounts(context, at + 1, place);
    });
    context.globalAlpha = 1;
    context.translate(NAMES_WIDTH, 0);
    if (range) this.drawRange(context, range, width, height);
    this.drawAxis(context, width);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number[]} range
   * @param {number} width
   * @param {number} height
   */
  drawRange(context, range, width, height) {
    const { theme } = this.app.palette, [first, end] = this.window();
    const [left, right] = range.map(slice => Math.round(clamp((slice - first) / (end - first), 0, 1) * width));
    context.fillStyle = `${theme.page}b0`;
    context.fillRect(0, 0, left, height);
    context.fillRect(right, 0, width - right, height);
    context.strokeStyle = theme.accent;
    context.strokeRect(left + 0.5, 0.5, Math.max(0, right - left - 1), height - 1);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} width
   */
  drawAxis(context, width) {
    const { theme, font } = this.app.palette, { clock } = this.profile;
    const [from, to] = this.window().map(slice => clock.elapsed(slice));
    const least = (to - from) * TICK_SPACING / width, decade = 10 ** Math.floor(Math.log10(least));
    const spacing = decade * ([1, 2, 5].find(factor => decade * factor >= least) || 10);
    context.font = `10.5px ${font}`;
    context.fillStyle = theme.hatch;
    context.fillRect(0, SUM_HEIGHT, width, 1);
    context.fillStyle = theme.faint;
    for (let time = Math.ceil(from / spacing) * spacing; time < to - (to - from) * 45 / width; time += spacing) {
      const x = Math.round((time - from) / (to - from) * width);
      context.fillRect(x, SUM_HEIGHT, 1, 4);
      context.fillText(clock.text(time, spacing), x + 3, SUM_HEIGHT + 12);
    }
  }
}
