// The first screen: how much the game holds, where, and what is wrong.

import { chart, sampled, stateBands } from "./chart.js";
import { card, el } from "./dom.js";
import { findingCards, verdict } from "./findings.js";
import { shortName, size } from "./format.js";
import { frameFigures, framesView } from "./frames.js";
import { wordTable } from "./list.js";
import { choose } from "./state.js";

/** @import { Census, Memory, Page, Run } from "./types.js" */

/** @type {[Memory, string][]} */
export const VIEWS = [
  ["heap", "Heap"],
  ["assets", "Assets"],
  ["entities", "Entities"],
  ["gpu", "GPU"],
];

/** @param {Census} census */
function timeline(census) {
  const { process_bytes, heap_bytes, gpu_bytes, own_bytes } = census.timeline;
  const totals = { Process: process_bytes, Heap: heap_bytes, GPU: gpu_bytes, "This report": own_bytes };
  const lines = Object.entries(totals).map(([name, values], colour) => ({
    name,
    colour,
    points: sampled(census, values),
  }));
  const drawn = lines.filter((line) => line.points.length);
  return chart("Memory over time", "bytes", drawn, { bands: stateBands(census), height: 170 });
}

/** @param {Run} run */
function largest({ holders }) {
  const columns = VIEWS.map(([memory, view]) => {
    const top = holders.filter((holder) => holder.memory === memory).slice(0, 3);
    const click = () => choose({ view: "Holders", holders: view });
    const items = top.map(({ name, bytes, within }) => {
      const short = memory === "assets" && !within ? `${name}, with no path` : shortName(name);
      return el("li", {}, el("code", { title: name }, short), el("b", {}, size(bytes)));
    });
    const heading = el("button", { class: "more", "data-key": `largest ${view}`, click }, `${view}: largest holders`);
    return top.length > 0 && el("div", {}, heading, el("ol", {}, items));
  });
  return el("div", { class: "largest" }, columns);
}

/**
 * @param {Page} page
 * @param {Run} run
 */
export function overview(page, run) {
  const warnings = run.warnings.map((warning) => el("p", { class: "warning" }, warning));
  const tables = page.tables.map((table, index) => card(table.heading, "", wordTable(`table ${index}`, table)));
  if (!run.census || page.runs.length > 1) {
    return [frameFigures(page.runs), ...warnings, ...tables, ...findingCards(run), ...framesView(page, run)];
  }
  const answer = [el("p", { class: "lead" }, run.totals), verdict(run), timeline(run.census), largest(run)];
  return [
    el("section", { class: "card", "aria-label": "Summary" }, answer),
    ...warnings,
    ...tables,
    ...findingCards(run),
  ];
}
