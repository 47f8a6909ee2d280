// Step 2: the charts, the threshold controls, and the transition that they define.

import { bindSlider, bindTextInput, snapToStep } from "./controls.js";
import { Curve } from "./curve.js";
import { createHtml, getById, setContent } from "./dom.js";
import { createFieldLink, ErrorView } from "./errors.js";
import { findField } from "./fields.js";
import { GroupTable } from "./group-table.js";
import { Histogram } from "./histogram.js";
import { addDragListener } from "./plot.js";
import { DEFAULT_KEY, getGroupKey, INVALID_THRESHOLD_RESPONSE, SIDES } from "./thresholds.js";
import { TraceClient } from "./trace-client.js";
import { clearTransition, renderTransition } from "./transition-view.js";

const STALE_DELAY_MS = 150;
const root = getById("explorer");

export class Explorer {
  #thresholds;
  #groupTable;
  #refreshCallbacks;
  #errorView = new ErrorView(getById("threshold-error"));
  #summary = null;
  #client;
  #histogram;
  #curve;
  #staleTimer;

  constructor(thresholds) {
    const getScale = () => this.#summary.scale;
    this.#thresholds = thresholds;
    this.#groupTable = new GroupTable(thresholds);
    this.#refreshCallbacks = SIDES.flatMap((side) => [
      bindTextInput(getById(side), thresholds, side, DEFAULT_KEY, getScale),
      bindSlider(getById(`${side}-slider`), thresholds, side, () => this.#selectedKey, getScale),
    ]);
    thresholds.addEventListener("change", () => this.#summary && this.#refresh());
    getById("scope").addEventListener("change", () => {
      this.#drawCharts();
      this.#refresh();
    });
    addDragListener(getById("histogram"), (x) => {
      const { bin_edges: edges, step } = getScale();
      this.#setProposal(snapToStep(edges[0] * (1 - x) + edges.at(-1) * x, step));
    });
    addDragListener(getById("curve"), (coverage) => {
      this.#setProposal(this.#curve.findNearestThreshold(coverage));
    });
  }

  /** Show the dataset `summary`, or hide the explorer if it is null. */
  loadSummary(summary) {
    const thresholds = this.#thresholds;
    this.#client?.close();
    this.#summary = summary;
    root.hidden = !summary;
    if (!summary) return;
    this.#client = new TraceClient(summary, thresholds, this.#handleResponse.bind(this));
    thresholds.retainGroups(new Set(summary.groups.map(getGroupKey)));
    getById("notices").replaceChildren(...summary.notices.map(createNotice));
    getById("scope-field").hidden = !summary.groups.length;
    const groupOptions = summary.groups.map(({ label }, index) => new Option(label, index));
    getById("scope").replaceChildren(new Option("All groups", ""), ...groupOptions);
    this.#groupTable.loadSummary(summary);
    this.#drawCharts();
    clearTransition();
    const { bin_edges: edges, default_thresholds: [before, after] } = summary.scale;
    if (thresholds.isUserSet && !thresholds.isOutOfRange(edges[0], edges.at(-1))) this.#refresh();
    else thresholds.setValues({ before, after }, false);
  }

  /** The group that the charts show, or undefined if they show all groups. */
  get #selectedGroup() {
    return this.#summary.groups[getById("scope").value];
  }

  get #selectedKey() {
    return this.#selectedGroup ? getGroupKey(this.#selectedGroup) : DEFAULT_KEY;
  }

  #setProposal(value) {
    if (value !== undefined) this.#thresholds.setText("after", this.#selectedKey, String(value));
  }

  #drawCharts() {
    const { scale, rule } = this.#summary;
    const charts = this.#selectedGroup ?? this.#summary.charts;
    this.#histogram = new Histogram(charts.histogram, scale, rule);
    this.#curve = new Curve(charts);
  }

  #refresh() {
    const thresholds = this.#thresholds;
    this.#startPending();
    this.#client.requestUpdate();
    for (const refreshControl of this.#refreshCallbacks) refreshControl();
    for (const side of SIDES) {
      const overrideCount = thresholds.getGroupKeys(side).length;
      setContent(getById(`${side}-help`), formatHelp(side, overrideCount));
      const appliesToAll = Boolean(this.#selectedGroup) || !overrideCount;
      this.#histogram.updateMarker(side, thresholds.resolve(side, this.#selectedKey), appliesToAll);
    }
    this.#groupTable.renderThresholds();
    if (!thresholds.isValid) this.#handleResponse(INVALID_THRESHOLD_RESPONSE, true);
  }

  /** Dim the displayed values after `STALE_DELAY_MS`. Without the delay, dragging would flicker. */
  #startPending() {
    root.classList.add("moving");
    this.#staleTimer ??= setTimeout(() => root.classList.add("stale"), STALE_DELAY_MS);
  }

  #stopPending(isCurrent) {
    clearTimeout(this.#staleTimer);
    this.#staleTimer = null;
    if (isCurrent) root.classList.remove("moving", "stale");
    else this.#startPending();
  }

  #handleResponse(response, isCurrent) {
    const transition = response.errors ? null : response;
    this.#errorView.showErrors(response.errors ?? [], [getById("reading")]);
    this.#groupTable.renderTransition(transition);
    this.#stopPending(isCurrent);
    root.classList.toggle("refused", !transition);
    if (!transition) return clearTransition();
    renderTransition(transition);
    this.#curve.updateMarkers(transition.groups[getById("scope").value] ?? transition);
    if (isCurrent) getById("announcement").textContent = transition.headline;
  }
}

function formatHelp(side, overrideCount) {
  if (overrideCount === 1) return "For any group but the one with its own.";
  if (overrideCount) return `For any group but the ${overrideCount} with their own.`;
  return side === "before" ? "Type the one that you use now." : "Type it, or drag it in a chart.";
}

function createNotice({ code, detail }) {
  const ruleLink = createFieldLink(findField([getById("reading")], "rule"));
  const suggestion = code === "score_reversed" && [" The rule is under ", ruleLink, "."];
  return createHtml("li", {}, detail, suggestion);
}
