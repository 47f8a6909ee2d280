// The score histogram, stacked by label, with a marker at each threshold.

import { createSvg, formatCount, getById, setAttributes } from "./dom.js";
import { clamp, computeTicks, createAxes, toPercentage } from "./plot.js";

const LABEL_CLASSES = ["wrong", "correct", "unlabelled"];
const SIDE_TITLES = { before: "in use", after: "proposed" };
const compactFormat = new Intl.NumberFormat("en-US", { notation: "compact" });

export class Histogram {
  #scaleX;
  #selectsHigh;
  #overlay = createSvg("rect", { class: "overlay", height: "100%" });
  #markers = { before: createMarker("before"), after: createMarker("after") };

  constructor(countsByLabel, { bin_edges: edges }, rule) {
    const [min, max] = [edges[0], edges.at(-1)];
    const bins = countsByLabel[0].map((_, index) => countsByLabel.map((counts) => counts[index]));
    const yMax = Math.max(...bins.map((counts) => counts.reduce((a, b) => a + b)), 1);
    const yTicks = computeTicks(0, yMax, 4).filter(Number.isInteger);
    this.#scaleX = (score) => (score / 2 - min / 2) / (max / 2 - min / 2); // halved: no overflow
    this.#selectsHigh = rule.startsWith(">");
    getById("unlabelled-legend").hidden = !countsByLabel[2].some(Boolean);
    getById("histogram").ariaLabel = `The scores from ${min} to ${max}, right against wrong`;
    getById("histogram").replaceChildren(
      ...createAxes(
        computeTicks(min, max, 5).map((score) => [this.#scaleX(score), String(score)]),
        yTicks.map((count) => [count / yMax, compactFormat.format(count)]),
      ),
      ...bins.map((counts, binIndex) => createBar(counts, binIndex, edges, yMax)),
      this.#overlay,
      ...Object.values(this.#markers).flatMap(Object.values),
    );
  }

  /**
   * Move a marker to `threshold`: a number, null for off, or NaN. If `appliesToAll` is false, some
   * groups override the threshold, so the overlay does not dim the unselected scores.
   */
  updateMarker(side, threshold, appliesToAll) {
    const { line, label } = this.#markers[side];
    const isNumber = Number.isFinite(threshold);
    const x = isNumber ? clamp(this.#scaleX(threshold)) : Number(this.#selectsHigh);
    const isVisible = isNumber || (threshold === null && appliesToAll);
    const visibility = isVisible ? "visible" : "hidden";
    const anchor = x < 0.3 ? "start" : x > 0.7 ? "end" : "middle"; // keeps the label in the chart
    setAttributes(line, { x1: toPercentage(x), x2: toPercentage(x), visibility });
    setAttributes(label, { x: toPercentage(x), "text-anchor": anchor, visibility });
    const suffix = appliesToAll ? "" : " for the rest";
    label.textContent = `${SIDE_TITLES[side]} ${threshold ?? "off"}${suffix}`;
    if (side === "after") {
      const [left, unselectedWidth] = this.#selectsHigh ? [0, x] : [x, 1 - x];
      const width = isVisible && appliesToAll ? unselectedWidth : 0;
      setAttributes(this.#overlay, { x: toPercentage(left), width: toPercentage(width) });
    }
  }
}

function createMarker(side) {
  const y = side === "after" ? -22 : -6;
  return {
    line: createSvg("line", { class: `marker ${side}`, y1: y + 4, y2: "100%" }),
    label: createSvg("text", { class: `marker ${side}`, y }),
  };
}

function createBar(counts, binIndex, edges, yMax) {
  const binWidth = 1 / (edges.length - 1);
  const [wrong, correct] = counts.map(formatCount);
  let cumulativeCount = 0;
  const segments = counts.map((count, labelIndex) => count && createSvg("rect", {
    class: LABEL_CLASSES[labelIndex],
    x: toPercentage((binIndex + 0.06) * binWidth),
    width: toPercentage(0.88 * binWidth),
    y: toPercentage(1 - (cumulativeCount += count) / yMax),
    height: toPercentage(count / yMax),
  }));
  const title = `${edges[binIndex]} to ${edges[binIndex + 1]}: ${correct} right, ${wrong} wrong`;
  return createSvg("g", {}, createSvg("title", {}, title), segments);
}
