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

/**
 * Text in backquotes is set as code.
 * @param {string} text @returns {Content[]}
 */
const withCode = (text) => text.split("`").map((part, index) => (index % 2 === 1 ? element("code", {}, part) : part));

/** @param {Finding} finding @returns {Content[]} */
function reasonAndAdvice({ outcome, reason, reason_line, advice }) {
  const why = (outcome === "won" ? "" : atLine(reason_line)) + reason;
  return [element("div", { class: "reason" }, `${why}.`), element("div", { class: "advice" }, ...withCode(advice))];
}

/** @param {HTMLElement} child */
const scrolling = (child) => element("div", { class: "scroll" }, child);

/**
 * A long name may break after a scope, a directory, a comma or a template's bracket, but not inside a word.
 * @param {string} name @returns {Content[]}
 */
const breakable = (name) => name.split(/(?<=::|[/<,])/).flatMap((part) => [part, element("wbr", {})]);

/**
 * A click anywhere in a row chooses it, if it has a radio button.
 * @param {string[]} classes @param {Content[]} cells
 */
function tableRow(classes, cells) {
  const row = element("tr", {}, ...cells.map((cell, i) => element("td", { class: classes[i] }, cell)));
  row.addEventListener("click", ({ target }) => {
    const isControl = target instanceof Element && target.closest("label, button");
    if (isControl || getSelection()?.type === "Range") return;
    const input = row.querySelector("input");
    input?.focus({ preventScroll: true });
    input?.click();
  });
  return row;
}

/** @param {[string, string][]} columns heading and class @param {Content[][]} rows */
function table(columns, rows) {
  const headings = columns.map(([text, kind]) => element("th", { scope: "col", class: kind }, text));
  const classes = columns.map(([, kind]) => kind);
  return element(
    "table",
    {},
    element("thead", {}, element("tr", {}, ...headings)),
    element("tbody", {}, ...rows.map((cells) => tableRow(classes, cells))),
  );
}

/**
 * The address decides what is chosen, so the browser must not restore an earlier state of its own.
 * @param {string} group @param {() => void} choose @param {Content[]} label
 */
function choice(group, choose, ...label) {
  const input = element("input", { type: "radio", name: group, autocomplete: "off" });
  input.addEventListener("change", choose);
  return element("label", {}, input, ...label);
}

/**
 * Brings a chosen row into view within its box, without moving the page.
 * @param {HTMLElement | undefined} label @param {boolean} chosen @param {HTMLElement} box
 */
function setChosen(label, chosen, box) {
  const input = label?.querySelector("input");
  if (!input) return;
  input.checked = chosen;
  if (!chosen || input.offsetParent === null) return;
  const [row, around] = [input.getBoundingClientRect(), box.getBoundingClientRect()];
  if (row.top < around.top || row.bottom > around.bottom) box.scrollTop += row.top - around.top - around.height / 2;
}
