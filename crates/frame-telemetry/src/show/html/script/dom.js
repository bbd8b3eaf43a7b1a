// Makes elements. Every string becomes a text node, so no name is ever read as markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

/**
 * Control characters and direction overrides are spelled out, so that a name cannot reorder its line.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (c) => `\\u{${c.charCodeAt(0).toString(16)}}`);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function listens to the event of that name.
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, printable(`${value}`));
  }
  for (const child of children.flat()) {
    if (child) element.append(typeof child === "string" ? printable(child) : child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function el(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string} title
 * @param {string} meaning
 * @param {...(Child | Child[])} children
 */
export function card(title, meaning, ...children) {
  const heading = el("h2", {}, title, meaning && el("span", { class: "note" }, ` ${meaning}`));
  return el("section", { class: "card", "aria-label": title }, heading, ...children);
}

/** @param {string} text */
export function note(text) {
  return el("p", { class: "note" }, text);
}
