// Draws the page, and draws it again whenever the reader chooses something or the game saves.

import { changesView } from "./changes.js";
import { el } from "./dom.js";
import { flameView } from "./flame.js";
import { frameFigures, framesView } from "./frames.js";
import { feedTheParent, follow, liveStatus } from "./live.js";
import { holdersView } from "./memory.js";
import { overview } from "./overview.js";
import { drawWith, oneOf, redraw } from "./state.js";
import { systemsView } from "./systems.js";

/** @import { Child } from "./dom.js" */
/** @import { Page, Run } from "./types.js" */

/** Drawing would close a menu or drop a selection, so new data waits this long for the reader. */
const PATIENCE_MS = 3000;

/**
 * The views that a run has anything for.
 * @param {Page} page
 * @param {Run} run
 */
function viewsOf(page, run) {
  const { audit, census } = run;
  /** @type {Record<string, () => Child[]>} */
  const views = { Overview: () => overview(page, run) };
  if (census || audit?.has_live_bytes) views.Holders = () => holdersView(run);
  if (audit) views.Stacks = () => flameView(audit);
  if (audit) views.Systems = () => systemsView(audit);
  if (audit || census) views.Changes = () => changesView(run);
  if (census && page.runs.length === 1) views.Frames = () => [frameFigures([run]), ...framesView(page, run)];
  return views;
}

/**
 * @param {Page} page
 * @param {HTMLElement} status
 * @returns {Child[]}
 */
function wholePage(page, status) {
  const facts = page.facts.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value)));
  const title = el("div", { class: "between" }, el("h1", {}, page.title), page.saved_at !== null && status);
  const header = el("header", {}, title, facts.length > 0 && el("dl", { class: "facts" }, facts));
  if (!page.runs.length) return [header, el("p", { class: "warning" }, "No frames were recorded.")];

  const isShared = (/** @type {string} */ label) => page.runs.filter((run) => run.label === label).length > 1;
  const labels = page.runs.map(({ label }, index) => (isShared(label) ? `${label} ${index + 1}` : label));
  const [label, runChoices] = oneOf("run", "Run", labels);
  const views = viewsOf(page, page.runs[labels.indexOf(label)]);
  const [view, viewChoices] = oneOf("view", "View", Object.keys(views));
  const choices = [Object.keys(views).length > 1 && viewChoices, labels.length > 1 && runChoices];
  return [header, choices.some(Boolean) && el("nav", { class: "between" }, choices), ...views[view]()];
}

/** @param {string} firstJson */
function start(firstJson) {
  let json = firstJson;
  /** @type {Page} */
  let page = JSON.parse(json);
  let [main, waitingSince] = [el("main", {}), 0];
  const status = el("p", { role: "status" });
  const showStatus = () => {
    if (page.saved_at === null) return;
    const [kind, words] = liveStatus(page);
    status.className = `status ${kind}`;
    if (status.textContent !== words) status.textContent = words;
  };
  document.body.prepend(main);
  drawWith(() => {
    waitingSince = 0;
    showStatus();
    const drawn = el("main", {}, wholePage(page, status));
    main.replaceWith(drawn);
    main = drawn;
  });
  redraw();

  const drawIfFree = () => {
    showStatus();
    const isBusy = document.activeElement?.matches("select") || getSelection()?.type === "Range";
    if (waitingSince && (!isBusy || Date.now() - waitingSince > PATIENCE_MS)) redraw();
  };
  const receive = (/** @type {string} */ newJson) => {
    if (newJson === json) return;
    [json, page] = [newJson, JSON.parse(newJson)];
    waitingSince ||= Date.now();
    drawIfFree();
  };
  if (page.saved_at !== null) follow(receive, drawIfFree);
}

const data = document.getElementById("data")?.textContent ?? "";
if (!feedTheParent(data)) start(data);
