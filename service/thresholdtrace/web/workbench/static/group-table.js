// The table with a row for each group: its two thresholds, and the transition between them.

import { bindSlider, bindTextInput } from "./controls.js";
import { createHtml, formatCount, getById, setContent } from "./dom.js";
import { DEFAULT_KEY, getGroupKey } from "./thresholds.js";
import { createDirectionLabel, formatCoverageChange, formatRateChange } from "./transition-view.js";

const MAX_ROWS = 30;

export class GroupTable {
  #thresholds;
  #summary;
  #rows = [];
  #transition = null;

  constructor(thresholds) {
    this.#thresholds = thresholds;
    getById("group-search").addEventListener("input", () => this.#renderRows());
    getById("reset-group-thresholds").addEventListener("click", () => {
      const proposal = thresholds.resolve("after", DEFAULT_KEY);
      const [, fallback] = this.#summary.scale.default_thresholds;
      thresholds.setValues({ after: Number.isFinite(proposal) ? proposal : fallback });
    });
  }

  loadSummary(summary) {
    this.#summary = summary;
    this.#transition = null;
    getById("groups").hidden = !summary.groups.length;
    getById("group-search").hidden = summary.groups.length <= MAX_ROWS;
    getById("group-search").value = "";
    this.#renderRows();
  }

  renderThresholds() {
    getById("reset-group-thresholds").hidden = !this.#thresholds.getGroupKeys("after").length;
    for (const row of this.#rows) for (const refresh of row.refreshCallbacks) refresh();
  }

  /** `transition` is null if the thresholds are invalid or the request failed. */
  renderTransition(transition) {
    this.#transition = transition;
    for (const { groupIndex, coverageCell, rateCell } of this.#rows) {
      const group = transition?.groups[groupIndex];
      setContent(coverageCell, group ? formatCoverageChange(group) : "");
      if (group) setContent(rateCell, formatRateChange(group), createDirectionLabel(group));
      else setContent(rateCell);
    }
  }

  #renderRows() {
    const { groups } = this.#summary;
    const query = getById("group-search").value.toLowerCase();
    const matches = [...groups.entries()]
      .filter(([, { label }]) => label.toLowerCase().includes(query));
    if (matches.length > MAX_ROWS) matches.sort(([, a], [, b]) => b.record_count - a.record_count);
    this.#rows = matches.slice(0, MAX_ROWS).map(([index, group]) => this.#createRow(group, index));
    const tableBody = getById("groups").querySelector("tbody");
    tableBody.replaceChildren(...this.#rows.map(({ element }) => element));
    getById("group-count").textContent = this.#rows.length === groups.length ? "" :
      `Showing ${this.#rows.length} of ${formatCount(groups.length)} groups, the largest first.`;
    this.renderThresholds();
    this.renderTransition(this.#transition);
  }

  #createRow(group, groupIndex) {
    const key = getGroupKey(group);
    const refreshCallbacks = [];
    const createControl = (bind, side, entry, attributes) => {
      const input = createHtml("input", attributes);
      refreshCallbacks.push(bind(input, this.#thresholds, side, entry, () => this.#summary.scale));
      return input;
    };
    const createTextInput = (side, title) => {
      if (key === DEFAULT_KEY) return "as for all";
      const attributes = { type: "text", "aria-label": `${title} for ${group.label}` };
      return createControl(bindTextInput, side, key, attributes);
    };
    const slider = key !== DEFAULT_KEY && createControl(bindSlider, "after", () => key, {
      type: "range", class: "after", "aria-label": `Move the proposal for ${group.label}`,
    });
    const proposal = createHtml("div", {}, createTextInput("after", "Proposed"), slider);
    const coverageCell = createHtml("td", { class: "live", "data-name": "Answered" });
    const rateCell = createHtml("td", { class: "live", "data-name": "Error rate" });
    const recordCount = createHtml("small", {}, `${formatCount(group.record_count)} records`);
    const element = createHtml("tr", {}, [
      createHtml("th", { scope: "row" }, createHtml("bdi", {}, group.label), recordCount),
      createHtml("td", { "data-name": "In use" }, createTextInput("before", "In use")),
      createHtml("td", { "data-name": "Proposed" }, proposal),
      coverageCell,
      rateCell,
    ]);
    return { groupIndex, element, refreshCallbacks, coverageCell, rateCell };
  }
}
