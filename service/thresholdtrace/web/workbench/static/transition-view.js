// Renders a transition. The server has already formatted every rate and sentence.

import { createHtml, formatCount, getById } from "./dom.js";

const ARROWS = { rises: "▲", falls: "▼" };
const PART_TITLES = { kept: "Kept", removed: "Removed", added: "Added" };

export function renderTransition(transition) {
  const { before, after, parts } = transition;
  const answeredCounts = `${formatCount(before.answered)} → ${formatCount(after.answered)}`;
  getById("total").replaceChildren(
    createStatistic("Answered", formatCoverageChange(transition), answeredCounts),
    createStatistic("Error rate", formatRateChange(transition), createDirectionLabel(transition)),
  );
  const isAudit = before.answered > before.count || after.answered > after.count;
  const titleSuffix = isAudit ? ", of the labelled" : "";
  getById("parts").replaceChildren(...Object.entries(PART_TITLES).map(([name, title]) => {
    const { count, wrong, rate_text } = parts[name];
    const detail = count ? `${formatCount(wrong)} wrong (${rate_text})` : "none";
    return createStatistic(title + titleSuffix, formatCount(count), detail);
  }));
  getById("reason").querySelector("h3").textContent = transition.headline;
  getById("reason").querySelector("p").textContent = transition.explanation;
}

export function clearTransition() {
  for (const id of ["total", "parts"]) getById(id).replaceChildren();
  for (const element of getById("reason").children) element.textContent = "";
}

export const formatCoverageChange = ({ before, after }) =>
  `${before.coverage_text} → ${after.coverage_text}`;

export const formatRateChange = ({ before, after }) => `${before.rate_text} → ${after.rate_text}`;

/** Show the direction of the error rate as text, and not only as a colour. */
export function createDirectionLabel({ direction, is_reversal }) {
  const arrow = createHtml("span", { "aria-hidden": true }, ARROWS[direction]);
  const text = is_reversal ? "rises: a reversal" : direction.replace("undefined", "no comparison");
  return createHtml("span", { class: `direction ${direction}` }, arrow, ` ${text}`);
}

function createStatistic(title, value, detail) {
  const createSpan = (content) => createHtml("span", {}, content);
  return createHtml("div", {}, createSpan(title), createHtml("b", {}, value), createSpan(detail));
}
