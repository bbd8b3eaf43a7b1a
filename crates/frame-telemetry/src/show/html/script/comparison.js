// Compares this run with another's JSON, system by system.

import { card, el, note } from "./dom.js";
import { count, rowLabel, signed, size } from "./format.js";
import { figure, list } from "./list.js";
import { choose, chosen } from "./state.js";

/** @import { Audit } from "./types.js" */

/** @typedef {{ name: string, isOwn: boolean, calls: number, bytes: number, live: number }} Costs */
/** @typedef {{ file: string, rows: Costs[] }} OtherRun */

const NEWEST_FORMAT = 2;
const LARGEST_FILE = 200 << 20;

/**
 * @param {any} audit An audit of either format.
 * @returns {Costs[]}
 */
function costsOf(audit) {
  const hasLive = audit.has_live_bytes ?? ["complete", "incomplete"].includes(audit.live_coverage);
  return [...audit.rows, ...(Array.isArray(audit.observers) ? audit.observers : [])].map((row) => {
    const isWhole = typeof row?.name === "string" && typeof row.kind === "string";
    if (!isWhole || !Number.isFinite(row.mean) || !Number.isFinite(row.mean_bytes)) {
      throw new Error("is not a memory report: one of its rows lacks a name or its figures");
    }
    const live = hasLive && Number.isFinite(row.live_bytes) ? row.live_bytes : Number.NaN;
    return { name: rowLabel(row), isOwn: row.is_the_games_own === true, calls: row.mean, bytes: row.mean_bytes, live };
  });
}

/** @param {File} file */
async function readRun(file) {
  if (file.size > LARGEST_FILE) throw new Error(`is over ${size(LARGEST_FILE)}, which no report is`);
  let report;
  try {
    report = JSON.parse(await file.text());
  } catch {
    throw new Error("is not a memory report: it is not whole JSON in UTF-8. Choose the .json that a game saved");
  }
  // The first format could also store an audit by itself.
  const audit = report && typeof report === "object" && "counter_installed" in report ? report : report?.audit;
  if (!Number.isInteger(report?.format) || report.format < 1)
    throw new Error("is not a memory report: it has no format");
  if (report.format > NEWEST_FORMAT) throw new Error(`is in format ${report.format}, which is newer than this page`);
  if (audit === null) throw new Error("has no audit, and so no systems to compare");
  if (!Array.isArray(audit?.rows)) throw new Error("is not a memory report: it has no rows");
  return costsOf(audit);
}

/** @param {Event & { target: HTMLInputElement }} event */
async function openRun({ target }) {
  const file = target.files?.[0];
  if (!file) return;
  try {
    choose({ other: { file: file.name, rows: await readRun(file) }, problem: "" });
  } catch (error) {
    choose({ problem: `${file.name} ${error instanceof Error ? error.message : "cannot be read"}.` });
  }
  target.value = "";
}

/**
 * @param {Audit} audit
 * @param {OtherRun} other
 */
function differences(audit, other) {
  const ours = costsOf(audit);
  const noLive = (/** @type {Costs[]} */ rows) => (rows.some((row) => Number.isNaN(row.live)) ? Number.NaN : 0);
  const blank = { calls: 0, bytes: 0, live: noLive(ours) + noLive(other.rows), before: 0, now: 0, runs: 0 };
  /** @type {Map<string, Costs & typeof blank>} */
  const byName = new Map();
  for (const [index, rows] of [other.rows, ours].entries()) {
    const sign = index ? 1 : -1;
    for (const { name, isOwn, calls, bytes, live } of rows) {
      const sum = byName.get(name) ?? { ...blank, name, isOwn };
      byName.set(name, sum);
      sum[index ? "now" : "before"] += calls;
      sum.calls += sign * calls;
      sum.bytes += sign * bytes;
      sum.live += sign * live;
      sum.isOwn ||= isOwn;
      sum.runs |= 1 << index;
    }
  }
  const changed = [...byName.values()].filter((it) => it.calls || it.bytes || it.live);
  return list({
    key: "differences",
    items: changed.sort((a, b) => Math.abs(b.calls) - Math.abs(a.calls) || Math.abs(b.bytes) - Math.abs(a.bytes)),
    isOwn: (it) => it.isOwn,
    columns: [
      { title: "Name", value: (it) => it.name, isName: true },
      { title: "In", value: (it) => ["", "that run only", "this run only", "both"][it.runs] },
      figure("Calls there", (it) => it.before, count),
      figure("Calls here", (it) => it.now, count),
      figure("Calls a frame", (it) => it.calls, signed(count)),
      figure("Bytes a frame", (it) => it.bytes, signed(size)),
      figure("Live", (it) => it.live, signed(size)),
    ],
  });
}

/** It outlives each drawing, since its dialog may be open meanwhile. */
const fileInput = el("input", { type: "file", accept: ".json", "data-key": "other", change: openRun });

/** @param {Audit} audit */
export function comparisonCard(audit) {
  const [other, problem] = [chosen("other", /** @type {OtherRun | null} */ (null)), chosen("problem", "")];
  return card(
    "Against another run",
    other ? `this run less ${other.file}` : "from this release or an earlier one",
    el("div", { class: "tools" }, el("label", { class: "file" }, "Open another run's JSON", fileInput)),
    problem && el("p", { class: "warning", role: "alert" }, problem),
    other && differences(audit, other),
    other && note("Times are not compared: under an audit, much of a difference in them is the audit's own cost."),
  );
}
