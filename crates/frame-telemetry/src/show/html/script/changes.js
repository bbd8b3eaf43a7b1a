// What grew between two moments, or two visits to a state.

import { lastFrameOf } from "./chart.js";
import { comparisonCard } from "./comparison.js";
import { card, el, note } from "./dom.js";
import { count, rowLabel, signed, size, valueAt } from "./format.js";
import { figure, list } from "./list.js";
import { choose, chosen, oneOf } from "./state.js";
import { siteText } from "./systems.js";

/** @import { Column } from "./list.js" */
/** @import { Heap, History, Run } from "./types.js" */

/**
 * @typedef {object} Moment
 * @property {string} id It stays the same as the run goes on.
 * @property {string} name
 * @property {number} frame
 * @property {number} [state] Only a visit has one.
 * @property {(history: History) => number} read
 */

/**
 * @param {Run} run
 * @returns {Moment[]}
 */
function momentsOf({ audit, census }) {
  const sampling = audit ?? census;
  if (!sampling?.frames) return [];
  const visits = (census?.visits ?? []).map(({ state, first_frame, end }, index) => ({
    id: `visit ${first_frame}`,
    name: `${census?.states[state]}, ${end === null ? "the last visit" : `as it ended at frame ${count(end)}`}`,
    frame: first_frame,
    state,
    read: (/** @type {History} */ it) => (end === null ? it.now : (valueAt(it.visits, index) ?? 0)),
  }));
  const length = Math.min(128, Math.ceil(sampling.frames / sampling.frames_per_sample)) - 1;
  const samples = Array.from({ length }, (_, sample) => {
    const [frame, state] = [lastFrameOf(sampling, sample), census?.states[census.timeline.state[sample] - 1]];
    const read = (/** @type {History} */ it) => valueAt(it.samples, sample) ?? 0;
    return { id: `frame ${frame}`, name: `Frame ${count(frame)}${state ? `, in ${state}` : ""}`, frame, read };
  });
  const end = { id: "end", name: "The last frame", frame: Infinity, read: (/** @type {History} */ it) => it.now };
  return [...visits.sort((a, b) => a.frame - b.frame), ...samples, end];
}

/**
 * A long run merges its samples and forgets old visits, so a moment that is gone becomes the next.
 * @param {string} key
 * @param {Moment[]} moments
 * @param {Moment} otherwise
 * @returns {[Moment, HTMLElement]}
 */
function momentChoice(key, moments, otherwise) {
  const [kind, frame = "0"] = chosen(key, "?").split(" ");
  const current = moments.find((it) => it.id.startsWith(kind) && it.frame >= Number(frame)) ?? otherwise;
  const group = (/** @type {string} */ label, /** @type {Moment[]} */ some) =>
    some.length > 0 &&
    el(
      "optgroup",
      { label },
      some.map((it) => el("option", { value: it.id, selected: it === current }, it.name)),
    );
  const change = (/** @type {{ target: HTMLSelectElement }} */ { target }) => choose({ [key]: target.value });
  const visits = group(
    "Visits",
    moments.filter((it) => it.state !== undefined),
  );
  const frames = group(
    "Moments",
    moments.filter((it) => it.state === undefined),
  );
  return [current, el("label", {}, key, el("select", { "data-key": key, "aria-label": key, change }, visits, frames))];
}

/**
 * @param {Heap} heap
 * @returns {History}
 */
function heapHistory({ live_bytes, live_history, live_at_visits }) {
  return { now: live_bytes, samples: live_history, visits: live_at_visits };
}

/**
 * @param {Run} run
 * @param {string} by
 * @returns {{ name: string, where: string, isOwn: boolean, bytes: History, counts?: History }[]}
 */
function histories({ audit, census }, by) {
  const rows = audit?.rows ?? [];
  const ofRows = rows.map((row) => ({
    row,
    name: rowLabel(row),
    isOwn: row.is_the_games_own,
    bytes: heapHistory(row),
  }));
  if (by === "System") return ofRows.map((it) => ({ ...it, where: "heap" }));
  if (by === "Site") {
    const sites = rows.flatMap((row) =>
      (row.sites ?? []).filter((it) => it.live_history).map((site) => ({ row, site })),
    );
    return sites.map(({ row, site }) => ({
      name: siteText(site),
      where: rowLabel(row),
      isOwn: site.is_the_games_own || row.is_the_games_own,
      bytes: heapHistory(site),
    }));
  }
  const own = new Set(rows.filter((row) => row.is_the_games_own).map((row) => row.name));
  const things = (census?.groups ?? []).map(({ name, memory, system, is_the_games_own, bytes, counts }) => ({
    name,
    where: system ? `${memory}, made by ${system}` : memory,
    isOwn: is_the_games_own || own.has(system ?? ""),
    bytes,
    counts,
  }));
  return census ? [{ name: "The whole heap", where: "heap", isOwn: false, bytes: census.heap }, ...things] : [];
}

/** @param {Run} run */
function momentsCard(run) {
  const moments = momentsOf(run);
  if (moments.length < 2) return card("Between two moments", "", note("The run is too short."));
  const visits = moments.filter((it) => it.state !== undefined);
  const menu = Math.min(...visits.map((it) => it.state ?? 0));
  const alike = visits.filter((it) => it.state === menu);
  const [first, last] = alike.length > 1 ? alike.slice(-2) : [moments[visits.length], moments[moments.length - 1]];
  const [[from, fromChoice], [to, toChoice]] = [
    momentChoice("From", moments, first),
    momentChoice("To", moments, last),
  ];
  const ways = [
    run.census && "Holder",
    run.audit?.has_live_bytes && "System",
    run.audit?.stacks.nodes.length && "Site",
  ];
  const [by, choices] = oneOf(
    "by",
    "By",
    ways.filter((way) => typeof way === "string"),
  );
  const changes = histories(run, by).map(({ name, where, isOwn, bytes, counts }) => ({
    name,
    where,
    isOwn,
    before: from.read(bytes),
    after: to.read(bytes),
    more: counts ? to.read(counts) - from.read(counts) : 0,
  }));
  const changed = changes.filter((it) => it.after !== it.before);
  /** @type {Column<(typeof changes)[number]>[]} */
  const columns = [{ title: by ?? "", value: (it) => it.name, isName: true }];
  if (by !== "System") columns.push({ title: "In", value: (it) => it.where });
  if (by === "Holder")
    columns.push(
      figure(
        "Count",
        (it) => it.more,
        (more) => (more ? signed(count)(more) : ""),
      ),
    );
  columns.push(
    figure("Before", (it) => it.before, size),
    figure("After", (it) => it.after, size),
  );
  columns.push(figure("Change", (it) => it.after - it.before, signed(size)));
  const table = list({
    key: `changes ${by}`,
    items: changed.sort((a, b) => b.after - b.before - (a.after - a.before)),
    isOwn: (it) => it.isOwn,
    first: 12,
    columns,
  });
  const frames = (run.audit ?? run.census)?.frames_per_sample ?? 1;
  const isRough = frames > 1 && by !== "Site" && [from, to].some((it) => it.id.startsWith("frame"));
  return card(
    "Between two moments",
    "what grew most comes first",
    el("div", { class: "tools" }, fromChoice, toChoice, choices),
    changed.length ? table : note("Nothing changed."),
    isRough && note(`A frame's figure is the lowest of the ${frames} frames up to it.`),
  );
}

/** @param {Run} run */
export function changesView(run) {
  return [momentsCard(run), run.audit && comparisonCard(run.audit)];
}
