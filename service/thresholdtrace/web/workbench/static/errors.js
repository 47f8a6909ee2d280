// Shows each kind of validation error once, using form labels, at the field that can fix it.

import { createButton, createHtml } from "./dom.js";
import {
  clearField, dispatchChange, fillField, findField, focusField, getControls, getValues, revealField,
} from "./fields.js";

export class ErrorView {
  #formErrorElement;
  #messages = [];

  /** `formErrorElement` shows the errors that belong to no field. */
  constructor(formErrorElement) {
    this.#formErrorElement = formErrorElement;
  }

  /** Show `errors` in `forms`, and return the element that contains the first one. */
  showErrors(errors, forms) {
    this.clearErrors();
    const shownKeys = new Set();
    const containers = errors.map((error) => {
      const field = findErrorField(error, forms);
      const key = JSON.stringify([field?.dataset.field, error.code, error.options]);
      if (!shownKeys.has(key)) this.#addMessage(renderError(error, forms), field);
      shownKeys.add(key);
      return field ?? this.#formErrorElement;
    });
    return containers[0];
  }

  clearErrors(container = document) {
    for (const message of this.#messages.filter((element) => container.contains(element))) {
      const field = message.closest("[data-field]");
      message.remove();
      if (field) updateValidity(field);
    }
    this.#messages = this.#messages.filter(({ isConnected }) => isConnected);
  }

  #addMessage(content, field) {
    const message = createHtml("p", {}, content);
    this.#messages.push(message);
    (field?.querySelector(".error") ?? this.#formErrorElement).append(message);
    if (field) {
      updateValidity(field);
      revealField(field);
    }
  }
}

export function createFieldLink(field) {
  return createButton(`“${field.dataset.label}”`, "link", () => focusField(field));
}

function updateValidity(field) {
  const hasError = field.querySelector(".error p") !== null;
  for (const control of getControls(field)) control.setAttribute("aria-invalid", hasError);
}

/** Return the field at `pointer`. An error in a file's content goes to a suggested option. */
function findErrorField({ pointer, options = [] }, forms) {
  const [target] = pointer.replace(/^#(\/policy)?\/?/, "").split("/");
  const suggestedNames = options.map(({ field }) => field);
  const names = target.endsWith("records") ? [...suggestedNames, target] : [target];
  return names.map((name) => findField(forms, name)).find(Boolean);
}

function renderError({ detail, code, problem, remedy, options }, forms) {
  if (!options) return [detail];
  const queue = options.map(({ field: name, value }) => (
    { name, value, field: findField(forms, name) }
  ));
  // Placeholders that are separated only by spaces are options to apply together.
  const nodes = remedy.split(/(\{\}(?: \{\})*)/).map((segment, index) => {
    if (index % 2 === 0) return segment;
    return createSuggestion(queue.splice(0, segment.split(" ").length), code === "missing_column");
  });
  return [`${problem} `, ...nodes];
}

/** Return a button that applies `options`, or a link to the field if they have no value. */
function createSuggestion(options, isCorrection) {
  const [first] = options;
  if (options.some(({ field }) => !field)) return options.map(({ name }) => name).join(", ");
  if (first.value === null) return createFieldLink(first.field);
  const text = options.map((option, index) => formatOption(option, options[index - 1])).join(", ");
  return createButton(text, "suggestion", () => {
    for (const { field } of options) clearConflicts(field, isCorrection);
    for (const { field, value } of options) fillField(field, value);
    dispatchChange(first.field);
    focusField(first.field);
  });
}

function formatOption({ field, value }, previous) {
  if (value === true) return field.dataset.label;
  const choice = [...field.querySelectorAll("option")].find((option) => option.value === value);
  return (field === previous?.field ? "" : `${field.dataset.label}: `) + (choice?.text ?? value);
}

/** Clear the fields that conflict with `field`, and its only value if `isCorrection`. */
function clearConflicts(field, isCorrection) {
  if (isCorrection && getControls(field).flatMap(getValues).length === 1) clearField(field);
  for (const name of field.dataset.conflicts.split(" ").filter(Boolean)) {
    clearField(findField([field.closest("form")], name));
  }
}
