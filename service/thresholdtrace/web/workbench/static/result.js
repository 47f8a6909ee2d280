// Renders an operation's result: its report, its downloads and the equivalent command.

import { createButton, createHtml } from "./dom.js";

/** Return a function that revokes the download URLs. `onAdopt` receives a certified threshold. */
export function renderResult(container, response, onAdopt) {
  const { downloads, command, files, certified_threshold } = response;
  const links = downloads.map(({ title, filename, media_type: type, text }) => {
    // Without a byte-order mark, Excel decodes a CSV file with the system code page.
    const bom = type.startsWith("text/csv") && /[^\0-\x7f]/.test(text) ? "\ufeff" : "";
    const href = URL.createObjectURL(new Blob([bom, text], { type }));
    const content = [`${title} `, createHtml("small", {}, filename)];
    return createHtml("a", { class: "download", href, download: filename }, content);
  });
  const adoptButton = certified_threshold !== null &&
    createButton("Adopt it as the proposal", "primary", () => onAdopt(certified_threshold));
  const attributes = { class: "downloads", role: "group", "aria-label": "Take it away" };
  const actions = createHtml("div", { class: "actions" }, adoptButton, links);
  const toolbar = createHtml("div", attributes, actions, createCommandPanel(command, files));
  container.replaceChildren(toolbar, createReportFrame(downloads[0].text));
  return () => links.forEach(({ href }) => URL.revokeObjectURL(href));
}

/** Always create a new iframe, because loading into an existing one adds a history entry. */
function createReportFrame(srcdoc) {
  const frame = createHtml("iframe", { title: "Report", sandbox: "allow-same-origin", srcdoc });
  const fitHeight = () => {
    frame.height = Math.ceil(frame.contentDocument?.body?.getBoundingClientRect().height ?? 0);
  };
  frame.addEventListener("load", () => {
    fitHeight();
    new ResizeObserver(() => requestAnimationFrame(fitHeight)).observe(frame);
  });
  return frame;
}

function createCommandPanel(command, paths) {
  const codeBlock = createHtml("pre", { tabindex: 0 }, command);
  const copyButton = createButton("Copy the command", "", async () => {
    getSelection().selectAllChildren(codeBlock);
    // `navigator.clipboard` exists only in a secure context.
    const isCopied = await navigator.clipboard?.writeText(command).then(() => true, () => false);
    copyButton.textContent = isCopied ? "Copied" : "Selected: now copy it";
  });
  return createHtml("details", {}, [
    createHtml("summary", {}, "The command that gives the same result"),
    createHtml("p", { class: "hint" }, `Run it in the directory that holds ${paths.join(", ")}.`),
    codeBlock,
    copyButton,
  ]);
}
