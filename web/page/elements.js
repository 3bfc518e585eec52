// Builds the page. Strings only ever become text nodes and attribute values, never markup.

/** @typedef {Record<string, string | number>} Attributes */
/** @typedef {Node | string | null | false} Child */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  // XML has no way to write most control characters, and a saved plot must stay well-formed.
  const plain = children.map((it) => (typeof it === "string" ? it.replace(/\p{Cc}/gu, " ") : it));
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, plain);
}

/** @returns {unknown} */
export function pageData() {
  return JSON.parse(document.getElementById("data")?.textContent ?? "null");
}

/**
 * @param {string} label
 * @param {() => void} action
 */
export function button(label, action) {
  const element = html("button", { type: "button" }, label);
  element.addEventListener("click", action);
  return element;
}

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => void} change
 */
export function checkbox(label, checked, change) {
  const input = html("input", { type: "checkbox", autocomplete: "off" });
  input.checked = checked;
  input.addEventListener("change", () => change(input.checked));
  return html("label", {}, input, label);
}

/**
 * @param {string} label
 * @param {string[]} choices
 * @param {number} chosen
 * @param {(index: number) => void} change
 */
export function menu(label, choices, chosen, change) {
  // After Back, a browser would otherwise restore the choice, but not what the page showed for it.
  const attributes = { "aria-label": label, autocomplete: "off" };
  const select = html("select", attributes, ...choices.map((it) => html("option", {}, it)));
  select.selectedIndex = chosen;
  select.addEventListener("change", () => change(select.selectedIndex));
  return html("label", {}, label, select);
}

/**
 * @param {string[]} heads
 * @param {Child[][]} rows
 * @param {number} words How many columns hold words; the others hold figures.
 */
export function table(heads, rows, words) {
  /** @type {(tag: "th" | "td", cells: Child[]) => HTMLElement} */
  const row = (tag, cells) =>
    html("tr", {}, ...cells.map((cell, at) => html(tag, at < words ? {} : { class: "figure" }, cell)));
  const body = html("tbody");
  for (const cells of rows) body.append(row("td", cells));
  return html("div", { class: "scroll" }, html("table", {}, html("thead", {}, row("th", heads)), body));
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function section(title, ...children) {
  const id = title.toLowerCase().replaceAll(" ", "-");
  return html("section", { id }, html("h2", {}, title), ...children);
}

/**
 * A plot with its caption, and a button that saves what it shows at the time.
 * @param {string} name The file's name, without `.svg`.
 * @param {string | Node} caption
 * @param {Element} plot An SVG element, or an element that holds one.
 */
export function figure(name, caption, plot) {
  const save = button("Save as SVG", () => {
    const text = new XMLSerializer().serializeToString(plot.querySelector("svg") ?? plot);
    const href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
    html("a", { href, download: `${name}.svg` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  return html("figure", { "data-name": name }, plot, html("figcaption", {}, html("span", {}, caption), save));
}

/** @param {Child[]} figures */
export function gallery(...figures) {
  return html("div", { class: "gallery" }, ...figures);
}
