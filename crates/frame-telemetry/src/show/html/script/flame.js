// The heap by call stack, and the same as a file for speedscope.

import { card, el, note } from "./dom.js";
import { count, placeText, rowLabel, shortName, size } from "./format.js";
import { branches, icicle } from "./icicle.js";
import { codeAt, framesOf, plumbingOf } from "./stacks.js";
import { checkbox, chosen, oneOf } from "./state.js";

/** @import { Branch } from "./icicle.js" */
/** @import { Audit, Row } from "./types.js" */

/** @typedef {{ row: Row, frames: number[], plumbing: number, values: number[] }} Sample */

/** In the order of a sample's values. */
const MEASURES = ["Live bytes", "Calls", "Growth"];

/** @type {WeakMap<Audit, Sample[]>} */
const samplesByAudit = new WeakMap();

/**
 * The stored stacks, and for each row one with no frames that has all the rest.
 * @param {Audit} audit
 */
function samplesOf(audit) {
  const known = samplesByAudit.get(audit);
  if (known) return known;
  const { rows, stacks } = audit;
  /** @type {Sample[]} */
  const rests = rows.map((row) => ({
    row,
    frames: [],
    plumbing: 0,
    values: [row.live_bytes, row.total, row.growth_bytes],
  }));
  const samples = rests.filter(({ row }) => !row.is_nested);
  for (const [row, node, calls, live, growth] of stacks.weights.filter(([row]) => rows[row])) {
    const [frames, values] = [framesOf(stacks, node), [live, calls, growth]];
    for (const [index, value] of values.entries()) rests[row].values[index] -= value;
    samples.push({ row: rows[row], frames, plumbing: plumbingOf(stacks, frames, rows[row]), values });
  }
  samplesByAudit.set(audit, samples);
  return samples;
}

/**
 * @param {Audit} audit
 * @param {Sample[]} samples
 * @param {number} measure
 * @returns {Branch}
 */
function flameTree({ stacks }, samples, measure) {
  const showsPlumbing = chosen("plumbing", false);
  /** @type {Map<Row | number, Omit<Branch, "value">>} */
  const steps = new Map();
  const describe = (/** @type {Row | number} */ what) => {
    if (typeof what !== "number") {
      return { name: rowLabel(what), label: shortName(rowLabel(what)), isOwn: what.is_the_games_own };
    }
    const code = codeAt(stacks, what);
    const label = `${shortName(code.function)}${code.isOwn && code.line ? `:${code.line}` : ""}`;
    return { name: code.isOwn ? placeText(code) : code.function, label, isOwn: code.isOwn };
  };
  const parts = branches(
    samples,
    (sample) => sample.values[measure],
    ({ row, frames, plumbing }, depth) => {
      const what = depth ? frames[depth - 1 + (showsPlumbing ? 0 : plumbing)] : row;
      if (what !== undefined && !steps.has(what)) steps.set(what, describe(what));
      return steps.get(what);
    },
  );
  return { name: "All", value: parts.reduce((sum, part) => sum + part.value, 0), parts: () => parts };
}

/**
 * One profile for each measure, in speedscope's own format.
 * @param {Audit} audit
 */
function forSpeedscope(audit) {
  const { rows, stacks } = audit;
  const code = stacks.code.map((_, index) => {
    const { function: name, file, line } = codeAt(stacks, index);
    return { name, file: file ?? undefined, line: line ?? undefined };
  });
  const rowFrames = new Map(rows.map((row, index) => [row, code.length + index]));
  const profiles = MEASURES.map((name, measure) => {
    const samples = samplesOf(audit).filter((sample) => sample.values[measure] > 0);
    const weights = samples.map((sample) => sample.values[measure]);
    return {
      type: "sampled",
      name,
      unit: name === "Calls" ? "none" : "bytes",
      startValue: 0,
      endValue: weights.reduce((sum, weight) => sum + weight, 0),
      samples: samples.map(({ row, frames }) => [rowFrames.get(row), ...frames]),
      weights,
    };
  });
  const frames = [...code, ...rows.map((row) => ({ name: rowLabel(row) }))];
  return JSON.stringify({
    $schema: "https://www.speedscope.app/file-format-schema.json",
    shared: { frames },
    profiles,
  });
}

/** @param {Audit} audit */
function exportStacks(audit) {
  const href = URL.createObjectURL(new Blob([forSpeedscope(audit)], { type: "application/json" }));
  el("a", { href, download: "memory.speedscope.json" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {Audit} audit */
export function flameView(audit) {
  const [name, choices] = oneOf("measure", "Measure", MEASURES);
  const [measure, onlyOwn] = [MEASURES.indexOf(name), chosen("own", false)];
  const isOwn = (/** @type {Sample} */ { row, frames, plumbing }) =>
    row.is_the_games_own || audit.stacks.code[frames[plumbing]]?.[3];
  const samples = samplesOf(audit).filter((sample) => sample.values[measure] > 0 && (!onlyOwn || isOwn(sample)));
  const save = el(
    "button",
    { class: "more", "data-key": "export", click: () => exportStacks(audit) },
    "Export for speedscope",
  );
  const tools = [choices, checkbox("own", "Only the game's own"), checkbox("plumbing", "Show the plumbing"), save];
  const help = audit.stacks.weights.length
    ? "Callers are above what they call. Only the largest stacks are stored, so a system can be wider than its stacks."
    : "There are no stacks, only systems. To get them, turn on call sites in a native build.";
  return [
    card(
      "The heap by call stack",
      name === "Live bytes" ? "as the last frame ended" : "since the warm-up",
      el("div", { class: "tools" }, tools),
      icicle("flame", flameTree(audit, samples, measure), name === "Calls" ? count : size, 24),
      note(help),
    ),
  ];
}
