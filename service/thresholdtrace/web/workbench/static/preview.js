// Shows how the files were parsed: the first rows, and the option that uses each column.

import { createHtml, getById } from "./dom.js";
import { escapeNewlines, findField } from "./fields.js";

/** `preview` is null if the files are unreadable. `extraColumns` come from an error response. */
export function renderPreview(preview, extraColumns = []) {
  const { columns = [], sheets = [], meanings = {} } = preview ?? {};
  fillDatalist(getById("columns"), [...new Set([...columns, ...extraColumns])]);
  fillDatalist(getById("sheets"), sheets);
  for (const input of getById("reading").querySelectorAll("[id][list=columns]")) {
    input.placeholder = [meanings[input.name] ?? []].flat().join(", ");
  }
  getById("preview").hidden = !preview;
  getById("preview").replaceChildren(...(preview ? [createTable(preview)] : []));
}

function fillDatalist(datalist, names) {
  datalist.replaceChildren(...names.map((name) => new Option("", escapeNewlines(name))));
}

function createTable({ files, sheet, columns, rows, meanings }) {
  const labels = columns.map((column) => getOptionLabels(column, meanings));
  // Used columns come first, because the table may be much wider than the screen.
  const indexes = [...columns.keys()]
    .filter((index) => labels[index].length || index < (rows[0] ?? columns).length)
    .sort((a, b) => !labels[a].length - !labels[b].length);
  const createHeader = (index) => createHtml("th", { scope: "col" }, [
    createHtml("div", {}, labels[index].map((text) => createHtml("span", { class: "tag" }, text))),
    createHtml("bdi", {}, columns[index]),
  ]);
  const createRow = (row) => createHtml("tr", {}, indexes.map((index) => {
    const content = createHtml("bdi", {}, row[index] ?? "…");
    return createHtml("td", { class: labels[index].length ? "used" : "" }, content);
  }));
  const source = files.join(", ") + (sheet ? `, sheet “${sheet}”` : "");
  return createHtml("table", {}, [
    createHtml("caption", {}, `The first rows of ${source}`),
    createHtml("thead", {}, createHtml("tr", {}, indexes.map(createHeader))),
    createHtml("tbody", {}, rows.map(createRow)),
  ]);
}

function getOptionLabels(column, columnsByOption) {
  return Object.keys(columnsByOption)
    .filter((option) => [columnsByOption[option]].flat().includes(column))
    .map((option) => findField([getById("reading")], option)?.dataset.label ?? option);
}
