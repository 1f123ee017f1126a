// Text from the trace only ever enters the page through here, as text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {Content[]} children
 */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} text */
const caption = (text) => element("p", { class: "muted" }, text);

/** @param {string[]} items */
const list = (items) => element("ul", {}, ...[...new Set(items)].map((i) => element("li", {}, i)));

/** @param {string} id @param {string} title @param {Content[]} children */
function card(id, title, ...children) {
  return element("section", { id, class: "card" }, element("h3", {}, title), ...children);
}

/** @param {HTMLElement} child */
const scrolling = (child) => element("div", { class: "scroll" }, child);

/** @param {[string, string][]} columns heading and class @param {Content[][]} rows */
function table(columns, rows) {
  const headings = columns.map(([text, kind]) => element("th", { scope: "col", class: kind }, text));
  /** @param {Content[]} cells */
  const row = (cells) =>
    element("tr", {}, ...cells.map((cell, i) => element("td", { class: columns[i][1] }, cell)));
  return element(
    "table",
    {},
    element("thead", {}, element("tr", {}, ...headings)),
    element("tbody", {}, ...rows.map(row)),
  );
}

/** @param {string} group @param {boolean} checked @param {() => void} choose @param {Content[]} label */
function choice(group, checked, choose, ...label) {
  const input = element("input", { type: "radio", name: group });
  input.checked = checked;
  input.addEventListener("change", choose);
  return element("label", {}, input, ...label);
}
