// The reader's place: every choice that they have made, by key. The page is drawn afresh from this and
// the data, so a new report changes the figures and nothing else.

import { el } from "./dom.js";

/** @type {Map<string, any>} */
const choices = new Map();
let draw = () => {};

/**
 * @template T
 * @param {string} key
 * @param {T} otherwise
 * @returns {T}
 */
export function chosen(key, otherwise) {
  return choices.has(key) ? choices.get(key) : otherwise;
}

/** @param {Record<string, unknown>} values */
export function choose(values) {
  for (const [key, value] of Object.entries(values)) choices.set(key, value);
  redraw();
}

/** @param {() => void} drawing */
export function drawWith(drawing) {
  draw = drawing;
}

/** Each control has a `data-key`, by which it keeps the focus, and so has each box that scrolls. */
export function redraw() {
  const { activeElement: before, scrollingElement } = document;
  const top = scrollingElement?.scrollTop ?? 0;
  const boxes = () => [...document.querySelectorAll(".scroll")];
  const lefts = new Map(boxes().flatMap((it) => (it.scrollLeft ? [[it.getAttribute("data-key"), it.scrollLeft]] : [])));
  draw();
  const key = before?.getAttribute("data-key");
  const after = key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (after instanceof HTMLElement) after.focus({ preventScroll: true });
  if (before instanceof HTMLInputElement && after instanceof HTMLInputElement && after.type === "search") {
    after.setSelectionRange(before.selectionStart, before.selectionEnd);
  }
  for (const box of lefts.size ? boxes() : []) box.scrollLeft = lefts.get(box.getAttribute("data-key")) ?? 0;
  scrollingElement?.scrollTo({ top });
}

/**
 * Buttons of which one is pressed. The first is, until the reader chooses another that still exists.
 * @template {string} T
 * @param {string} key
 * @param {string} label
 * @param {T[]} options
 * @returns {[T, HTMLElement]}
 */
export function oneOf(key, label, options) {
  const current = options.find((option) => option === chosen(key, "")) ?? options[0];
  const button = (/** @type {T} */ option) => {
    const click = () => choose({ [key]: option });
    return el("button", { "aria-pressed": `${option === current}`, "data-key": `${key} ${option}`, click }, option);
  };
  return [current, el("div", { class: "choices", role: "group", "aria-label": label }, options.map(button))];
}

/**
 * @param {string} key
 * @param {string} label
 */
export function checkbox(key, label) {
  const checked = chosen(key, false);
  const change = () => choose({ [key]: !checked });
  return el("label", {}, el("input", { type: "checkbox", checked, "data-key": key, change }), label);
}
