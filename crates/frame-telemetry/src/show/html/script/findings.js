// What is wrong. Each finding opens to its chart, its stack and the usual fix.

import { chart, sampled, stateBands } from "./chart.js";
import { card, el, note } from "./dom.js";
import { frameChart } from "./frames.js";
import { filterTools, list } from "./list.js";
import { stackList } from "./stacks.js";
import { checkbox, chosen } from "./state.js";

/** @import { Finding, Run } from "./types.js" */

/**
 * @param {Run} run
 * @param {Finding} finding
 */
function findingChart(run, { history, frame }) {
  const sampling = run.audit ?? run.census;
  if (!history.length || !sampling) return frameChart([run], frame === null ? "Heap allocations" : "Frame time");
  const line = { name: "What it holds", colour: 1, points: sampled(sampling, history) };
  return chart("What it holds", "bytes", [line], { bands: stateBands(run.census) });
}

/**
 * @param {Run} run
 * @param {Finding} finding
 */
function openFinding(run, finding) {
  const stack = stackList(run.audit?.stacks, finding.stack, finding.callers);
  const also = finding.also.map((text) => el("li", {}, text));
  return [
    el("p", {}, el("b", {}, "Usual fix. "), finding.fix),
    findingChart(run, finding),
    stack && el("h3", {}, "Its stack, innermost first"),
    stack,
    also.length > 0 && el("h3", {}, "What grew with it"),
    also.length > 0 && el("ul", { class: "stack" }, also),
  ];
}

/**
 * @param {Run} run
 * @param {Run["sections"][number]} section
 */
function findingCard(run, { title, meaning, items }) {
  const minor = items.filter((item) => item.is_minor).length;
  const shown = chosen("minor", false) ? items : items.filter((item) => !item.is_minor);
  const ranks = new Map(items.map((item, rank) => [item, -rank]));
  const findings = list({
    key: title,
    filter: "findings",
    items: shown,
    first: title === "Growing" ? 10 : 3,
    isOwn: (item) => item.is_the_games_own,
    id: (item) => `${item.name} ${item.frame ?? item.details.filter((detail) => /^(at|from) /.test(detail))}`,
    words: (item) => item.details.join(" "),
    open: (item) => openFinding(run, item),
    columns: [
      { title: "How much", value: (item) => ranks.get(item) ?? 0, show: (item) => el("strong", {}, item.figure) },
      {
        title: "What",
        isName: true,
        value: (item) => item.name,
        show: (item) => [el("code", {}, item.name), ...item.details.map((text) => el("small", {}, text))],
      },
    ],
  });
  const result = card(
    title,
    meaning,
    shown.length > 0 && findings,
    minor > 0 && checkbox("minor", `Show ${minor} under 64 KiB`),
  );
  result.classList.add("findings", title === "Growing" ? "leaks" : "others");
  return result;
}

/** @param {Run} run */
export function findingCards(run) {
  if (!run.sections.length) return [];
  const tools = el(
    "div",
    { class: "between" },
    note("Open a finding for its chart, its stack and the usual fix."),
    filterTools("findings", true),
  );
  return [tools, ...run.sections.map((section) => findingCard(run, section))];
}

/**
 * What is wrong, in a sentence or two.
 * @param {Run} run
 */
export function verdict(run) {
  const leaks = run.sections.find((section) => section.title === "Growing")?.items.filter((it) => !it.is_minor) ?? [];
  if (!leaks.length) return el("p", { class: "lead" }, "Nothing large has been seen to leak.");
  const start = leaks.length === 1 ? "One leak: " : `${leaks.length} leaks. The largest is `;
  return el("p", { class: "lead" }, el("b", { class: "bad" }, start), `${leaks[0].name}: ${leaks[0].details[0]}.`);
}
