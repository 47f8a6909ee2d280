// The entry point. Connects the three steps: read files, explore thresholds, run an operation.

import { DatasetForm } from "./dataset-form.js";
import { getById } from "./dom.js";
import { Explorer } from "./explorer.js";
import { clearField, fillField, findField } from "./fields.js";
import { enableAutosave, restoreState } from "./history.js";
import { OperationForm } from "./operation-form.js";
import { enableTabs } from "./tabs.js";
import { Thresholds } from "./thresholds.js";

const EXAMPLE_CSV = `id,score,correct
K1,0.95,1
K2,0.90,0
K3,0.85,1
K4,0.80,1
K5,0.75,0
K6,0.70,1
K7,0.65,0
K8,0.60,1
`;

const thresholds = new Thresholds();
const explorer = new Explorer(thresholds);
const operationForms = [...getById("operations").querySelectorAll("form")]
  .map((form) => new OperationForm(form, thresholds));
const datasetForm = new DatasetForm((summary) => {
  explorer.loadSummary(summary);
  getById("operations").hidden = !summary;
  for (const form of operationForms) {
    form.clearErrors();
    form.refresh();
  }
});

getById("example").addEventListener("click", () => {
  getById("reading").querySelectorAll("[data-field]").forEach(clearField);
  fillField(findField([getById("reading")], "records"), new File([EXAMPLE_CSV], "k1-k8.csv"));
  thresholds.setValues({ before: 0.8, after: 0.9 });
  datasetForm.submitIfChanged();
});

enableTabs(document.querySelector("[role=tablist]"));
restoreState(thresholds);
enableAutosave(thresholds);
addEventListener("pageshow", () => datasetForm.submitIfChanged()); // after files are restored
