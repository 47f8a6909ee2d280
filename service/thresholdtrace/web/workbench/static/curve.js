// The chart of error rate against coverage, with reversals and a marker for each threshold.

import { createSvg, getById, setAttributes } from "./dom.js";
import { clamp, computeTicks, createAxes, roundFloat, toPercentage } from "./plot.js";

const Y_AXIS_PADDING_FACTOR = 1.25;
const formatTick = (fraction) => `${roundFloat(100 * fraction)}%`;

export class Curve {
  #points;
  #yMax;
  #markers = {
    before: createSvg("circle", { class: "before", r: 6, visibility: "hidden" }),
    after: createSvg("circle", { class: "after", r: 5, visibility: "hidden" }),
  };

  constructor({ points, max_error_rate, reversal_indexes, largest_reversal }) {
    this.#points = points;
    this.#yMax = Math.min(Y_AXIS_PADDING_FACTOR * max_error_rate || 0.05, 1);
    const createLine = (linePoints, className) => createSvg("polyline", {
      class: className,
      points: linePoints.map(({ coverage, error_rate }) => [coverage, 1 - error_rate / this.#yMax]),
    });
    getById("reversal").textContent = formatCaption(points, largest_reversal);
    getById("curve").ariaLabel = "The error rate against the share that is answered";
    getById("curve").replaceChildren(
      ...(largest_reversal ? [createBand(...largest_reversal.coverages)] : []),
      ...createAxes(
        [0, 0.25, 0.5, 0.75, 1].map((coverage) => [coverage, formatTick(coverage)]),
        computeTicks(0, this.#yMax, 5).map((rate) => [rate / this.#yMax, formatTick(rate)]),
      ),
      createSvg(
        "svg",
        { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
        createLine(points, "rate"),
        reversal_indexes.map((index) => createLine(points.slice(index, index + 2), "reversal")),
      ),
      createSvg("g", { class: "live" }, Object.values(this.#markers)),
    );
  }

  /** The line is for single thresholds, so the marker of a threshold table may lie off it. */
  updateMarkers(transition) {
    for (const [side, marker] of Object.entries(this.#markers)) {
      const { coverage, error_rate } = transition[side];
      setAttributes(marker, {
        cx: toPercentage(coverage),
        cy: toPercentage(1 - clamp(error_rate / this.#yMax)),
        visibility: error_rate === null ? "hidden" : "visible",
      });
    }
  }

  findNearestThreshold(coverage) {
    const getDistance = (point) => Math.abs(point.coverage - coverage);
    return this.#points.toSorted((a, b) => getDistance(a) - getDistance(b))[0]?.threshold;
  }
}

function createBand(start, end) {
  const [x, width] = [start, end - start].map(toPercentage);
  return createSvg("rect", { class: "band", x, width, height: "100%" });
}

function formatCaption(points, reversal) {
  if (!points.length) return "No threshold selects only labelled records, so there is no curve.";
  const definition = "In a reversal, a stricter threshold makes the error rate worse.";
  return `${definition} ${reversal?.explanation ?? ""}`;
}
