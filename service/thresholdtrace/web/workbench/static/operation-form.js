// Step 3: runs an operation on the original files, so ids, clusters and fingerprints are correct.

import { postForm } from "./api.js";
import { getById, setContent } from "./dom.js";
import { ErrorView } from "./errors.js";
import { areEntriesEqual, focusField, getFormEntries } from "./fields.js";
import { renderResult } from "./result.js";
import { INVALID_THRESHOLD_RESPONSE, SIDES } from "./thresholds.js";

const STATUS_BY_VERDICT = {
  pass: "Passed. The report is below.",
  fail: "Blocked. The report below says why.",
  inconclusive: "Too little evidence. The report below says what would help.",
};
const STALE_STATUS = "Something has changed since the last result. Run it again.";
const MISSING_BASELINE_RESPONSE = {
  errors: [{
    pointer: "#/baseline_records",
    detail: "To judge a new version, choose the file with the results of the version in use.",
  }],
};

/** For each operation, builds the entries to send in addition to the files and its own form. */
const EXTRA_ENTRY_BUILDERS = {
  gate: (before, after) => [...getGateBaselineEntries(before), ["threshold", after]],
  certify: () => [],
  compare: (before, after) => [
    ...(getById("compare-baseline_threshold").value.trim() ? [] : [["baseline_threshold", before]]),
    ...(getById("match-coverage").checked ? [] : [["threshold", after]]),
  ],
  trace: (before, after) => [["thresholds", before], ["thresholds", after]],
};

/** A baseline threshold in the Compare form takes precedence over `defaultThreshold`. */
function getGateBaselineEntries(defaultThreshold) {
  const entries = getById("is-new-version").checked
    ? getFormEntries(getById("compare")).filter(([name]) => name !== "confidence")
    : [];
  const hasThreshold = entries.some(([name]) => name === "baseline_threshold");
  return hasThreshold ? entries : [...entries, ["baseline_threshold", defaultThreshold]];
}

/** The baseline is a file, or other rows or columns of the same file. */
function hasBaselineRecords(entries) {
  return entries.some(([name]) => name.startsWith("baseline_") && name !== "baseline_threshold");
}

export class OperationForm {
  #form;
  #operation;
  #thresholds;
  #errorView;
  #statusElement;
  #resultElement;
  #abortController = new AbortController();
  /** The entries of the last request, and the status to show while they are unchanged. */
  #state = null;
  #revokeDownloads = () => {};

  constructor(form, thresholds) {
    this.#form = form;
    this.#operation = form.getAttribute("id"); // a field named id would shadow `form.id`
    this.#thresholds = thresholds;
    this.#errorView = new ErrorView(form.querySelector(".form-error"));
    this.#statusElement = form.querySelector("[role=status]");
    this.#resultElement = form.nextElementSibling;
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#runOperation();
    });
    form.addEventListener("input", ({ target }) => this.clearErrors(target.closest(".field")));
    for (const type of ["input", "change"]) document.addEventListener(type, () => this.refresh());
    thresholds.addEventListener("change", () => this.refresh());
  }

  /** Show the last result only if all of its inputs are unchanged. */
  refresh() {
    if (!this.#state) return;
    const { entries, status, hasResult } = this.#state;
    const isCurrent = areEntriesEqual(this.#getEntries(), entries);
    setContent(this.#statusElement, isCurrent ? status : hasResult ? STALE_STATUS : "");
    this.#resultElement.hidden = !(isCurrent && hasResult);
  }

  clearErrors(container) {
    this.#errorView.clearErrors(container);
  }

  #getEntries() {
    // An invalid threshold is NaN, which JSON would serialize as null, meaning off.
    const [before, after] = SIDES.map((side) =>
      this.#thresholds.isValid ? JSON.stringify(this.#thresholds.toRequestValue(side)) : null);
    const extraEntries = EXTRA_ENTRY_BUILDERS[this.#operation](before, after);
    return [...getFormEntries(getById("reading")), ...extraEntries, ...getFormEntries(this.#form)];
  }

  async #runOperation() {
    this.#abortController.abort();
    const { signal } = (this.#abortController = new AbortController());
    const entries = this.#getEntries();
    this.clearErrors();
    this.#setState({ entries, status: "Working…" });
    const isValid = entries.every(([, value]) => value !== null);
    const usesCompareForm = this.#operation === "gate" && getById("is-new-version").checked;
    let response = INVALID_THRESHOLD_RESPONSE;
    if (usesCompareForm && !hasBaselineRecords(entries)) response = MISSING_BASELINE_RESPONSE;
    else if (isValid) response = await postForm(this.#operation, entries, signal);
    if (signal.aborted) return;
    if (response.errors) {
      this.#setState({ entries, status: "Not run: see the message." });
      const forms = [this.#form, getById("reading")];
      if (usesCompareForm) forms.push(getById("compare"));
      const isCurrent = areEntriesEqual(this.#getEntries(), entries);
      if (isCurrent) focusField(this.#errorView.showErrors(response.errors, forms));
      return;
    }
    this.#revokeDownloads();
    const onAdopt = (threshold) => this.#adoptThreshold(threshold);
    this.#revokeDownloads = renderResult(this.#resultElement, response, onAdopt);
    const status = STATUS_BY_VERDICT[response.verdict] ?? "The report is below.";
    this.#setState({ entries, status, hasResult: true });
  }

  #setState(state) {
    this.#state = state;
    this.refresh();
  }

  #adoptThreshold(threshold) {
    this.#thresholds.setValues({ after: threshold });
    getById("after").focus({ preventScroll: true });
    getById("explorer").scrollIntoView();
  }
}
