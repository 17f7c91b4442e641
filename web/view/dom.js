// Building the page. Text only ever enters it as text nodes and properties, never as markup.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/**
 * Clears a canvas and gives it this size in CSS pixels, at the screen's own resolution.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshContext(canvas, width, height) {
  const across = Math.round(width * devicePixelRatio), down = Math.round(height * devicePixelRatio);
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

/**
 * Follows a press until its release. `moved` tells a drag from a click.
 * @param {PointerEvent} press
 * @param {(event: PointerEvent) => void} onMove
 * @param {(event: PointerEvent, moved: boolean) => void} onRelease
 */
export function followDrag(press, onMove, onRelease) {
  if (press.button) return;
  const target = /** @type {HTMLElement} */ (press.currentTarget), stop = new AbortController();
  let moved = false;
  target.setPointerCapture(press.pointerId);
  target.addEventListener("pointermove", event => {
    moved = moved || Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > 3;
    if (moved) onMove(event);
  }, { signal: stop.signal });
  target.addEventListener("pointerup", event => {
    stop.abort();
    onRelease(event, moved);
  }, { signal: stop.signal });
  target.addEventListener("pointercancel", () => stop.abort(), { signal: stop.signal });
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}
