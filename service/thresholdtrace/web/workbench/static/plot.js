// Shared chart helpers. Positions are percentages of the chart area, so text is never scaled.

import { createSvg } from "./dom.js";

export const toPercentage = (fraction) => `${(100 * fraction).toFixed(2)}%`;

export const clamp = (fraction) => Math.min(Math.max(fraction, 0), 1);

/** Remove binary floating-point noise from the last digits of `number`. */
export const roundFloat = (number) => Number(number.toPrecision(14));

/** Return round values from `min` to `max`, with at most about `maxIntervals` between them. */
export function computeTicks(min, max, maxIntervals) {
  const minStep = max / maxIntervals - min / maxIntervals;
  const magnitude = 10 ** Math.floor(Math.log10(minStep));
  const candidates = [1, 2, 5, 10].map((factor) => factor * magnitude);
  const step = candidates.find((candidate) => candidate >= minStep * 0.999);
  const firstIndex = Math.ceil(min / step - 1e-6);
  const length = Math.floor(max / step + 1e-6) - firstIndex + 1;
  return Array.from({ length }, (_, index) => roundFloat((firstIndex + index) * step));
}

/** Each tick is [position from 0 to 1, label]. */
export function createAxes(xTicks, yTicks) {
  const createYTick = ([position, label]) => {
    const y = toPercentage(1 - position);
    return [
      createSvg("line", { class: position ? "grid" : "axis", x2: "100%", y1: y, y2: y }),
      createSvg("text", { x: -8, y, dy: 4, "text-anchor": "end" }, label),
    ];
  };
  const createXTick = ([x, label]) =>
    createSvg("text", { x: toPercentage(x), y: "100%", dy: 18, "text-anchor": "middle" }, label);
  return [...yTicks.flatMap(createYTick), ...xTicks.map(createXTick)];
}

/** Call `onDrag` with the pointer's x position in `chart`, from 0 to 1, while it is pressed. */
export function addDragListener(chart, onDrag) {
  const area = chart.parentElement;
  const reportPosition = ({ clientX }) => {
    const { left, width } = chart.getBoundingClientRect();
    onDrag(clamp((clientX - left) / width));
  };
  area.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    area.setPointerCapture(event.pointerId);
    if (event.pointerType !== "touch") reportPosition(event); // a touch may start a scroll
  });
  area.addEventListener("pointermove", (event) => {
    const isScrolling = event.pointerType === "touch" &&
      Math.abs(event.movementY) >= Math.abs(event.movementX);
    if (area.hasPointerCapture(event.pointerId) && !isScrolling) reportPosition(event);
  });
}
