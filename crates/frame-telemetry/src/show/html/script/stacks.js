// Reads the report's tree of stacks.

import { el } from "./dom.js";
import { placeText } from "./format.js";

/** @import { Place, Row, Stacks } from "./types.js" */

/** The functions with which a thread pool runs a task. */
const TASK_RUNNERS = /^<?(async_executor|async_task|rayon_core)::.*(run|poll|execute)/;

/**
 * @param {Stacks} stacks
 * @param {number} index
 * @returns {Place & { isOwn: boolean }}
 */
export function codeAt({ names, code }, index) {
  const [name, file, line, isOwn] = code[index] ?? [];
  return { function: names[name] ?? "unknown", file: names[file ?? -1] ?? null, line, isOwn };
}

/**
 * The code of a stack, outermost first.
 * @param {Stacks} stacks
 * @param {number} node
 */
export function framesOf({ nodes }, node) {
  const frames = [];
  // A caller is an earlier node, so even a file that was edited cannot make a loop.
  for (let at = node, last = nodes.length; at >= 0 && at < last; last = at, at = nodes[at][0] ?? -1) {
    frames.push(nodes[at][1]);
  }
  return frames.reverse();
}

/**
 * How many of a stack's outermost frames only lead to the row's own function, to the game's code, or to a task.
 * @param {Stacks} stacks
 * @param {number[]} frames
 * @param {Row} row
 */
export function plumbingOf({ names, code }, frames, row) {
  const own = frames.findIndex((frame) => code[frame]?.[3]);
  if (own >= 0) return own;
  const nameOf = (/** @type {number} */ frame) => names[code[frame]?.[0]] ?? "";
  const name = row.name.split("<")[0];
  const itself = name ? frames.findIndex((frame) => nameOf(frame).startsWith(name)) : -1;
  if (itself >= 0) return itself;
  return Math.min(frames.findLastIndex((frame) => TASK_RUNNERS.test(nameOf(frame))) + 1, frames.length - 1);
}

/**
 * A stack as a list, innermost first. A report from the first releases has only `callers`.
 * @param {Stacks | undefined} stacks
 * @param {number | null | undefined} node
 * @param {string[]} callers
 */
export function stackList(stacks, node, callers) {
  const frames = stacks && typeof node === "number" ? framesOf(stacks, node).map((it) => codeAt(stacks, it)) : [];
  const outermost = frames.findIndex((frame) => frame.isOwn);
  const items = frames.slice(Math.max(0, outermost)).reverse();
  const lines = items.map((frame) => el("li", { class: frame.isOwn ? "own" : undefined }, placeText(frame)));
  const all = lines.length ? lines : callers.map((caller) => el("li", {}, caller));
  return all.length ? el("ol", { class: "stack", "aria-label": "Stack" }, all) : null;
}
