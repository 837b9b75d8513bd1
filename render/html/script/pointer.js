// The mouse and touch in the charts: point or tap for values, drag to zoom, click a mark to open it.
import { openingOf } from "./cursor.js";
import { clamp } from "./dom.js";
import { NO_WINDOW, selectWindow } from "./selection.js";
import { changeState } from "./state.js";
import { timeAt } from "./zoom.js";

const MIN_DRAG_PIXELS = 6;

function placeOf(area, event) {
  const box = area.getBoundingClientRect();
  return [clamp((event.clientX - box.left) / box.width, 0, 1), clamp((box.bottom - event.clientY) / box.height, 0, 1)];
}

export function listenToPointer(area, cursor, slices) {
  let dragStart = null;
  let wasDrag = false;
  let pressed = null;

  function point(event) {
    const place = placeOf(area, event);
    if (dragStart !== null) cursor.showSpan(dragStart, place[0]);
    else cursor.showValues(area, ...place, cursor.exampleNear(area, ...place), "Click");
  }

  function cancel() {
    dragStart = null;
    cursor.hide();
  }

  function release(event) {
    const [from, [to]] = [dragStart, placeOf(area, event)];
    if (from === null) return;
    cancel();
    wasDrag = Math.abs(to - from) * area.clientWidth >= MIN_DRAG_PIXELS;
    if (wasDrag) selectWindow(slices, timeAt(Math.min(from, to)), timeAt(Math.max(from, to)));
    else point(event);
  }

  area.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    [dragStart] = placeOf(area, event);
    pressed = event;
    area.setPointerCapture(event.pointerId);
  });
  area.addEventListener("pointermove", point);
  // Chromium takes a sideways swipe for a fling unless it is claimed, and then drops the next tap.
  area.addEventListener("touchmove", (event) => {
    const [{ clientX, clientY }] = event.touches;
    const isSideways = dragStart !== null && Math.abs(clientX - pressed.clientX) > Math.abs(clientY - pressed.clientY);
    if (isSideways && event.touches.length === 1 && event.cancelable) event.preventDefault();
  }, { passive: false });
  area.addEventListener("pointerup", release);
  area.addEventListener("pointercancel", cancel);
  area.addEventListener("pointerleave", (event) => event.pointerType === "touch" || cursor.hide());
  area.addEventListener("dblclick", () => changeState(NO_WINDOW));
  area.addEventListener("click", (event) => {
    const example = !wasDrag && cursor.exampleNear(area, ...placeOf(area, event));
    if (example) changeState(openingOf(example));
  });
}
