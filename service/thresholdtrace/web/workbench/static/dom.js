// DOM helpers. A string child always becomes a text node, never markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

export const getById = (id) => document.getElementById(id);

export const formatCount = (count) => count.toLocaleString("en-US");

export function createHtml(tag, attributes, ...children) {
  return populateElement(document.createElement(tag), attributes, children);
}

export function createSvg(tag, attributes, ...children) {
  return populateElement(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

export function createButton(text, className, onClick) {
  const button = createHtml("button", { type: "button", class: className }, text);
  button.addEventListener("click", onClick);
  return button;
}

/** Set only the `attributes` that differ, because any write triggers a layout. */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
  }
}

/** Replace the children of `element`, unless `children` have the same text. */
export function setContent(element, ...children) {
  const text = children.map((child) => child.textContent ?? child).join("");
  if (element.textContent !== text) element.replaceChildren(...children);
}

function populateElement(element, attributes, children) {
  setAttributes(element, attributes);
  element.append(...children.flat().filter(Boolean));
  return element;
}
