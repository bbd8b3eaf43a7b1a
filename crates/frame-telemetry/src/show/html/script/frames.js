// What each frame cost, and the sizes to set. Runs share each chart.

import { chart } from "./chart.js";
import { card, el, note } from "./dom.js";
import { wordTable } from "./list.js";

/** @import { Line } from "./chart.js" */
/** @import { Page, Run } from "./types.js" */

/**
 * @param {Run[]} runs
 * @param {string} title
 */
export function frameChart(runs, title) {
  const charts = runs.map((run) => run.charts.find((chart) => chart.title === title));
  /** @type {Line[]} */
  const lines = charts.flatMap((found, colour) => {
    const { points = [] } = found ?? {};
    const name = runs.length > 1 ? runs[colour].label : title;
    /** @type {Line[]} */
    const both = [
      { name, colour, isFaint: true, points: points.map((it) => [it.frame, it.max]) },
      { name, colour, points: points.map((it) => [it.frame, it.mean]) },
    ];
    return found ? both : [];
  });
  const scaleFrom = Math.max(...runs.map((run) => run.warmup_frames));
  const bands = charts.some((it) => it && it.points[0].frame < scaleFrom) ? [{ name: "", from: 0, to: scaleFrom }] : [];
  return chart(title, charts.find(Boolean)?.unit ?? "count", lines, { bands, scaleFrom });
}

/** @param {Run[]} runs */
export function frameFigures(runs) {
  const tile = (/** @type {[string, string]} */ [name, value]) =>
    el("div", {}, el("span", {}, name), el("strong", {}, value));
  const rows = runs.map((run, index) => {
    const label = runs.length > 1 && el("div", {}, el("span", {}, "Run"), el("strong", { class: "run" }, run.label));
    return el("div", { class: `tiles c${index % 6}` }, label, run.figures.map(tile));
  });
  const isAudited = runs.length === 1 && runs[0].audit;
  return card("Steady frames", isAudited ? "times include the audit's own cost" : "", rows);
}

/**
 * @param {Page} page
 * @param {Run} run
 */
export function framesView({ runs }, run) {
  const titles = [...new Set(runs.flatMap((run) => run.charts.map((chart) => chart.title)))];
  const charts = titles.flatMap((title) => [runs.length > 1 && el("h3", {}, title), frameChart(runs, title)]);
  const help = "The warm-up is shaded, and may run off the scale. In a long run, the faint line is the highest frame.";
  const whose = runs.length > 1 ? `in ${run.label}` : "";
  return [
    titles.length > 0 && card("Frame by frame", "", charts, note(help)),
    ...run.tables.map((table) => card(table.heading, whose, wordTable(table.heading.split(":")[0], table))),
  ];
}
