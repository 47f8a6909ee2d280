// Reads and writes the form fields that the server renders from its schemas.

import { getById } from "./dom.js";

// A column name may contain a line break, but a text input cannot.
const NEWLINE_SYMBOL = "⏎";
export const escapeNewlines = (text) => text.replace(/\r\n?|\n/g, NEWLINE_SYMBOL);

export const getControls = (field) => [...field.querySelectorAll("input, select")];

export function findField(forms, name) {
  const fields = forms.flatMap((form) => [...form.querySelectorAll("[data-field]")]);
  return fields.find((field) => field.dataset.field === name);
}

/** Return the non-empty values of `form` as [name, text or file]. A checkbox group is one entry. */
export function getFormEntries(form) {
  return [...form.querySelectorAll("[data-field]")].flatMap((field) => {
    const values = getControls(field).filter(({ name }) => name).flatMap(getValues);
    const shouldJoin = field.matches(".checkbox-group") && values.length > 0;
    return (shouldJoin ? [values.join()] : values).map((value) => [field.dataset.field, value]);
  });
}

export function getValues(control) {
  if (control.type === "file") return [...control.files];
  if (control.type === "checkbox") return control.checked ? [control.value] : [];
  return control.value.trim() ? [control.value.replaceAll(NEWLINE_SYMBOL, "\n")] : [];
}

export function areEntriesEqual(left, right) {
  return left.length === right?.length &&
    left.every(([name, value], index) => name === right[index][0] && value === right[index][1]);
}

export function clearField(field) {
  const controls = getControls(field);
  for (const control of controls) {
    if (control.type === "checkbox") control.checked = false;
    else if (control.options) control.selectedIndex = 0;
    else if (control === controls[0]) control.value = "";
    else control.remove();
  }
  updateFileState(field);
}

/** Append `value` to a list field, or set it as the value of any other field. */
export function fillField(field, value) {
  const controls = getControls(field);
  const [first] = controls;
  if (first.type === "file") {
    const transfer = new DataTransfer();
    transfer.items.add(value);
    first.files = transfer.files;
  } else if (first.type === "checkbox") {
    for (const input of controls) input.checked = String(value).split(",").includes(input.value);
  } else if (field.matches(".text-list")) {
    (controls.find((input) => !input.value) ?? addTextInput(field)).value = escapeNewlines(value);
  } else {
    first.value = escapeNewlines(value);
  }
  updateFileState(field);
  if (!first.options || first.selectedIndex) revealField(field);
}

export function dispatchChange(field) {
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
}

export function revealField(field) {
  field.closest("details")?.setAttribute("open", "");
}

export function focusField(field) {
  const panel = field.closest("[role=tabpanel]");
  if (panel) getById(panel.getAttribute("aria-labelledby")).click();
  revealField(field);
  (getControls(field)[0] ?? field).focus();
}

function addTextInput(field) {
  const inputs = getControls(field);
  const input = inputs[0].cloneNode();
  input.removeAttribute("id");
  input.setAttribute("aria-label", `${field.dataset.label} ${inputs.length + 1}`);
  input.value = input.placeholder = "";
  inputs.at(-1).after(input);
  return input;
}

function updateFileState(field) {
  field.classList.toggle("has-files", getControls(field)[0].files?.length > 0);
}

for (const field of document.querySelectorAll("[data-field]")) {
  field.addEventListener("change", () => updateFileState(field));
  addEventListener("pageshow", () => updateFileState(field));
  field.querySelector(".add")?.addEventListener("click", () => addTextInput(field).focus());
  field.querySelector(".clear")?.addEventListener("click", () => {
    clearField(field);
    dispatchChange(field);
    focusField(field);
  });
}
