// Saves the forms and thresholds in `history.state`, so that Back restores them. Reload does not.
//
// The browser restores only file inputs. Other inputs have autocomplete="off", because the browser
// would not restore the ones added by script. The token is never saved.

import { fillField, findField, getFormEntries } from "./fields.js";
import { SIDES } from "./thresholds.js";

const DEBOUNCE_MS = 400; // browsers rate-limit history.replaceState

const forms = [...document.querySelectorAll("section form")];
const unnamedCheckboxes = [...document.querySelectorAll("[type=checkbox]:not([name])")];

export function enableAutosave(thresholds) {
  let timer;
  const scheduleSave = () => {
    clearTimeout(timer);
    timer = setTimeout(() => saveState(thresholds), DEBOUNCE_MS);
  };
  document.addEventListener("change", scheduleSave);
  thresholds.addEventListener("change", scheduleSave);
  document.querySelector("nav a").addEventListener("click", () => saveState(thresholds));
}

export function restoreState(thresholds) {
  const [{ type }] = performance.getEntriesByType("navigation");
  const { formEntries, checkedIds, thresholdValues } = history.state ?? {};
  if (type !== "back_forward" || !formEntries) return history.replaceState(null, "");
  forms.forEach((form, index) => {
    for (const [name, value] of formEntries[index] ?? []) {
      const field = findField([form], name);
      if (field) fillField(field, value);
    }
  });
  for (const checkbox of unnamedCheckboxes) checkbox.checked = checkedIds.includes(checkbox.id);
  if (thresholdValues) thresholds.setValues(thresholdValues);
}

function saveState(thresholds) {
  const isText = ([, value]) => !(value instanceof File);
  const formEntries = forms.map((form) => getFormEntries(form).filter(isText));
  const checkedIds = unnamedCheckboxes.filter(({ checked }) => checked).map(({ id }) => id);
  const thresholdValues = thresholds.isUserSet && thresholds.isValid &&
    Object.fromEntries(SIDES.map((side) => [side, thresholds.toRequestValue(side)]));
  history.replaceState({ formEntries, checkedIds, thresholdValues }, "");
}
