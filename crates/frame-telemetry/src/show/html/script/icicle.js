// A tree as rows of bars, each as wide as its share. Choosing a bar opens it.

import { el, note } from "./dom.js";
import { choose, chosen } from "./state.js";

/**
 * @typedef {object} Branch
 * @property {string} name
 * @property {string} [label] A shorter name, for its bar.
 * @property {string} [detail]
 * @property {number} value
 * @property {boolean} [isOwn]
 * @property {() => Branch[]} [parts] Asked for only if it is wide enough to draw.
 */

/** A narrower bar, in hundredths of the width, is left out until its parent is opened. */
const NARROWEST = 0.4;
const BAR_HEIGHT = 26;

/**
 * Groups items by the steps of their paths. An item whose path ends stays in its branch.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} value
 * @param {(item: T, depth: number) => Omit<Branch, "value"> | undefined} step
 * @returns {Branch[]}
 */
export function branches(items, value, step, depth = 0) {
  /** @type {Map<string, Branch & { items: T[] }>} */
  const byName = new Map();
  for (const item of items) {
    const next = step(item, depth);
    if (!next) continue;
    const branch = byName.get(next.name) ?? { ...next, value: 0, items: [] };
    if (!branch.items.length) byName.set(next.name, branch);
    branch.value += value(item);
    branch.isOwn ||= next.isOwn;
    branch.items.push(item);
  }
  for (const branch of byName.values()) branch.parts ??= () => branches(branch.items, value, step, depth + 1);
  return [...byName.values()];
}

/**
 * @param {string} key
 * @param {Branch} root
 * @param {(value: number) => string} write
 * @param {number} deepest
 */
export function icicle(key, root, write, deepest) {
  if (!(root.value > 0)) return note("There is nothing to draw.");
  const trail = [root];
  for (const name of chosen(key, /** @type {string[]} */ ([]))) {
    const next = trail[trail.length - 1].parts?.().find((part) => part.name === name && part.value > 0);
    if (!next) break;
    trail.push(next);
  }
  const top = trail[trail.length - 1];
  /** @type {HTMLElement[]} */
  const bars = [];
  let rows = 0;
  /** @type {(branch: Branch, path: string[], left: number, width: number, row: number, colour: number) => void} */
  const bar = (branch, path, left, width, row, colour) => {
    const title = `${branch.name}: ${write(branch.value)}${branch.detail ? `, ${branch.detail}` : ""}`;
    const attributes = {
      class: `${colour < 0 ? "above" : `c${colour % 6}`}${branch.isOwn ? " own" : ""}`,
      style: `left:${left}%;width:${width}%;top:${row * BAR_HEIGHT}px`,
      title,
      "aria-label": title,
      "data-key": `${key} / ${path.join(" / ")}`,
      click: () => choose({ [key]: path }),
    };
    const words = width > 2 && [branch.label ?? branch.name, el("span", {}, ` ${write(branch.value)}`)];
    bars.push(el("button", attributes, words));
    rows = Math.max(rows, row + 1);
  };
  /** @type {(branch: Branch, path: string[], left: number, width: number, row: number, colour: number) => void} */
  const below = (branch, path, left, width, row, colour) => {
    const parts = row < trail.length + deepest ? (branch.parts?.() ?? []) : [];
    const sum = parts.reduce((sum, part) => sum + part.value, 0);
    const scale = width / Math.max(branch.value, sum);
    const wide = parts.filter((part) => part.value * scale >= NARROWEST).sort((a, b) => b.value - a.value);
    let at = left;
    for (const [index, part] of wide.entries()) {
      // Colours start where the tree first forks.
      const own = colour < 0 && wide.length > 1 ? index : colour;
      bar(part, [...path, part.name], at, part.value * scale, row, Math.max(0, own));
      below(part, [...path, part.name], at, part.value * scale, row + 1, own);
      at += part.value * scale;
    }
  };
  const path = trail.slice(1).map((branch) => branch.name);
  for (const [row, branch] of trail.entries()) bar(branch, path.slice(0, row), 0, 100, row, -1);
  below(top, path, 0, 100, trail.length, -1);
  const share = `${write(top.value)}, ${((100 * top.value) / root.value).toFixed(1)}% of all`;
  const words = top === root ? "Choose a bar to open it. The game's own are bold." : `${top.name}: ${share}`;
  return el(
    "div",
    {},
    el("div", { class: "icicle", style: `height:${rows * BAR_HEIGHT}px` }, bars),
    note(top.detail ? `${words}, ${top.detail}` : words),
  );
}
