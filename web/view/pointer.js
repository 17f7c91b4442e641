// The mouse on the flame graph: hover, select, zoom and pan.

import { hideTooltip, showTooltip } from "./details.js";
import { byId, followDrag } from "./dom.js";

/** @param {import("../app.js").App} app */
export function bindPointer(app) {
  const { flame } = app, { canvas } = flame;

  canvas.addEventListener("pointermove", event => {
    const frame = event.buttons ? null : flame.frameAt(event);
    canvas.style.cursor = frame ? "pointer" : "";
    flame.outline(frame);
    if (frame) showTooltip(app, frame, event);
    else hideTooltip();
  });
  canvas.addEventListener("pointerleave", () => {
    flame.outline(null);
    hideTooltip();
  });
  flame.box.addEventListener("scroll", hideTooltip);

  canvas.addEventListener("pointerdown", press => {
    const [from, to] = app.state.span || [0, 1], top = flame.box.scrollTop;
    followDrag(press, event => {
      flame.box.scrollTop = top + press.clientY - event.clientY;
      if (app.state.span) app.look(from + (press.clientX - event.clientX) / flame.width * (to - from), to - from);
    }, (event, moved) => moved || app.select(flame.frameAt(event)));
  });
  canvas.addEventListener("dblclick", event => app.zoom(flame.frameAt(event) || app.frames.root));

  canvas.addEventListener("wheel", event => {
    const [from, to] = app.state.span || [0, 1];
    if (event.ctrlKey || event.metaKey) app.magnify(Math.exp(-event.deltaY / 200), event.offsetX / flame.width);
    else if (Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    else app.look(from + event.deltaX / flame.width * (to - from), to - from);
    event.preventDefault();
  }, { passive: false });

  byId("splitter").addEventListener("pointerdown", press => followDrag(press, event => {
    byId("panels").style.height = `${Math.min(innerHeight - event.clientY, innerHeight * 0.7)}px`;
  }, () => {}));
}
