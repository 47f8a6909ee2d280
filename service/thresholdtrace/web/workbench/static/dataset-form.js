// Step 1: uploads the files whenever they or an option change, and shows how they were parsed.

import { postForm } from "./api.js";
import { formatCount, getById } from "./dom.js";
import { createFieldLink, ErrorView } from "./errors.js";
import { areEntriesEqual, getFormEntries } from "./fields.js";
import { renderPreview } from "./preview.js";

const form = getById("reading");
const status = form.querySelector("[role=status]");

export class DatasetForm {
  #errorView = new ErrorView(form.querySelector(".form-error"));
  #abortController = new AbortController();
  #submittedEntries = [];
  #isPending = false;
  #onSummary;

  /** `onSummary` receives each new dataset summary, or null if there is none. */
  constructor(onSummary) {
    this.#onSummary = onSummary;
    form.addEventListener("change", () => this.submitIfChanged());
    // Choosing a file again after editing it fires only `cancel`.
    form.addEventListener("cancel", () => this.submitIfChanged());
    form.addEventListener("input", () => this.#updateBusyState());
    form.addEventListener("keydown", ({ key, target }) => {
      if (key === "Enter" && target.type === "text") this.submitIfChanged();
    });
    form.addEventListener("submit", (event) => event.preventDefault());
    getById("retry").addEventListener("click", () => this.#submitEntries(getFormEntries(form)));
  }

  submitIfChanged() {
    const entries = getFormEntries(form);
    if (!areEntriesEqual(entries, this.#submittedEntries)) this.#submitEntries(entries);
  }

  async #submitEntries(entries) {
    this.#abortController.abort();
    const { signal } = (this.#abortController = new AbortController());
    const hasFiles = entries.some(([name]) => name === "records");
    this.#submittedEntries = entries;
    getById("example").hidden = hasFiles;
    if (!hasFiles) {
      getById("options").hidden = true;
      return this.#handleResponse({});
    }
    this.#isPending = true;
    this.#updateBusyState();
    status.textContent = "Reading…";
    const response = await postForm("survey", entries, signal);
    if (signal.aborted) return;
    getById("options").hidden = false;
    this.#handleResponse(response);
  }

  #handleResponse({ preview, columns, summary = null, errors = [] }) {
    this.#isPending = false;
    renderPreview(preview, columns);
    const errorElement = this.#errorView.showErrors(errors, [form]);
    const field = errorElement?.closest("[data-field]");
    getById("retry").hidden = !errorElement || Boolean(field);
    status.replaceChildren(summary ? formatStatus(summary) : errorElement ? "Not read yet." : "");
    if (field) status.append(" See the message at ", createFieldLink(field), ".");
    this.#onSummary(summary);
    this.#updateBusyState();
  }

  /** Mark the explorer as busy from the first keystroke until the matching response arrives. */
  #updateBusyState() {
    const isEdited = !areEntriesEqual(getFormEntries(form), this.#submittedEntries);
    getById("explorer").setAttribute("aria-busy", this.#isPending || isEdited);
  }
}

function formatStatus({ dataset, groups }) {
  const records = `${formatCount(dataset.records)} record${dataset.records === 1 ? "" : "s"}`;
  const inGroups = groups.length > 1 ? ` in ${formatCount(groups.length)} groups` : "";
  const scores = `scores from ${dataset.min_score} to ${dataset.max_score}`;
  return `Read ${records}${inGroups}, with ${scores}.`;
}
