// Binds a text input or a slider to one entry of `Thresholds`.

import { setAttributes } from "./dom.js";
import { roundFloat } from "./plot.js";
import { DEFAULT_KEY } from "./thresholds.js";

const STEPS_BY_KEY = { ArrowUp: 1, ArrowDown: -1 };

/** Return a function that refreshes `input`. The arrow keys change its value by one step. */
export function bindTextInput(input, thresholds, side, key, getScale) {
  input.addEventListener("input", () => thresholds.setText(side, key, input.value));
  input.addEventListener("keydown", (event) => {
    const [threshold, stepCount] = [thresholds.resolve(side, key), STEPS_BY_KEY[event.key]];
    if (!stepCount || !Number.isFinite(threshold)) return;
    event.preventDefault();
    thresholds.setText(side, key, String(snapToStep(threshold, getScale().step, stepCount)));
  });
  return () => {
    const [text, isDefault] = [thresholds.getText(side, key), key === DEFAULT_KEY];
    if (input.value.trim() !== text.trim()) input.value = text;
    setAttributes(input, {
      placeholder: isDefault ? "" : thresholds.getText(side, DEFAULT_KEY),
      "aria-invalid": (isDefault || text !== "") && Number.isNaN(thresholds.resolve(side, key)),
    });
  };
}

/** Return a function that refreshes `slider`. `getKey` returns the entry that it controls. */
export function bindSlider(slider, thresholds, side, getKey, getScale) {
  slider.addEventListener("input", () => thresholds.setText(side, getKey(), slider.value));
  return () => {
    const { bin_edges: edges, step } = getScale();
    const threshold = thresholds.resolve(side, getKey());
    // The slider rounds a typed threshold, so its own value could mislead a screen reader.
    const valueText = threshold ?? "off";
    setAttributes(slider, { min: edges[0], max: edges.at(-1), step, "aria-valuetext": valueText });
    if (Number.isFinite(threshold) && slider.valueAsNumber !== threshold) slider.value = threshold;
  };
}

/** Round `threshold` to the nearest multiple of `step`, then add `stepCount` steps. */
export function snapToStep(threshold, step, stepCount = 0) {
  return roundFloat((Math.round(threshold / step) + stepCount) * step);
}
