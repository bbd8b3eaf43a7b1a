// Where the memory is: each view's holders, as a tree and as a list.

import { card, el, note } from "./dom.js";
import { count, placeText, rowLabel, shortName, size } from "./format.js";
import { branches, icicle } from "./icicle.js";
import { figure, list } from "./list.js";
import { VIEWS } from "./overview.js";
import { oneOf } from "./state.js";

/** @import { Branch } from "./icicle.js" */
/** @import { Column } from "./list.js" */
/** @import { Group, Holder, Memory, Row, Run } from "./types.js" */

/** @param {Group} group */
function makerOf({ system, place }) {
  return place ? placeText(place) : system;
}

/** @param {Group} group */
function groupBytes(group) {
  return group.heap_bytes + group.gpu_bytes;
}

/** @param {Row} row */
function rowBranch(row) {
  const parts = () =>
    branches(
      row.sites ?? [],
      (site) => site.live_bytes,
      (site, depth) => {
        const place = site.from ?? site;
        const label = `${shortName(place.function)}${place.line ? `:${place.line}` : ""}`;
        return depth ? undefined : { name: placeText(place), label, isOwn: site.is_the_games_own };
      },
    );
  return { name: rowLabel(row), label: shortName(rowLabel(row)), isOwn: row.is_the_games_own, parts };
}

/**
 * By crate, then by row, then by site.
 * @param {Run} run
 * @returns {Branch[]}
 */
function heapBranches({ audit, holders }) {
  const rows = audit?.rows.filter((row) => !row.is_nested && row.live_bytes > 0) ?? [];
  const crateOf = (/** @type {Row} */ row) =>
    ({ thread: "threads", background: "threads", outside: "outside systems" })[row.kind] ??
    row.name.match(/^\W*(\w+)::/)?.[1] ??
    "zones";
  const crates = branches(
    rows,
    (row) => row.live_bytes,
    (row, depth) => (depth ? rowBranch(row) : { name: crateOf(row), isOwn: row.is_the_games_own }),
  );
  const rest = holders.filter((it) => it.memory === "heap" && /^(older than the audit|not audited)$/.test(it.name));
  return [...crates, ...rest.map(({ name, bytes }) => ({ name, value: bytes }))];
}

/**
 * Assets by type and then by folder; the rest by kind and then by who made them.
 * @param {Run} run
 * @param {Memory} memory
 */
function thingBranches({ census, holders }, memory) {
  if (memory === "assets") {
    const own = new Set(census?.groups.filter((it) => it.is_the_games_own).map((it) => it.name));
    return branches(
      holders.filter((it) => it.memory === memory),
      (it) => it.bytes,
      ({ name, within }, depth) => {
        if (!depth) return { name: within ?? name, isOwn: own.has(within ?? name) };
        const step = within ? name.split(/(?=#)|(?<=\/)/)[depth - 1] : depth === 1 && "with no path";
        return step ? { name: step } : undefined;
      },
    );
  }
  const groups = census?.groups.filter((group) => group.memory === memory) ?? [];
  return branches(groups, groupBytes, (group, depth) => {
    const name = [group.name, makerOf(group)][depth];
    return name ? { name, isOwn: group.is_the_games_own } : undefined;
  });
}

/**
 * @param {Run} run
 * @param {Memory} memory
 * @returns {Branch}
 */
function holderTree(run, memory) {
  const name = VIEWS.find((view) => view[0] === memory)?.[1] ?? "All";
  /** @type {Branch[]} */
  let parts;
  if (memory === "process") {
    const others = run.holders.filter((it) => it.memory === memory).map((it) => ({ name: it.name, value: it.bytes }));
    parts = [holderTree(run, "heap"), holderTree(run, "gpu"), ...others];
  } else {
    parts = memory === "heap" ? heapBranches(run) : thingBranches(run, memory);
  }
  const sum = parts.reduce((sum, part) => sum + part.value, 0);
  return { name, value: Math.max(sum, memory === "gpu" ? (run.memory.gpu_bytes ?? 0) : 0), parts: () => parts };
}

/**
 * @param {Run} run
 * @param {Holder} holder
 * @param {string} key
 */
function openHolder({ audit, census }, { memory, name, within, bytes, gpu_bytes = 0 }, key) {
  if (memory === "assets" && within) {
    return note(`${within}: ${size(bytes - gpu_bytes)} on the heap, and ${size(gpu_bytes)} on the GPU.`);
  }
  /** @type {{ name: string, count: number, bytes: number }[]} */
  let parts;
  if (memory === "heap") {
    const sites = audit?.rows.find((row) => row.name === (within ?? name) && !row.is_nested)?.sites ?? [];
    const fitting = sites.filter((site) => site.live_bytes && (!within || (site.from ?? site).function === name));
    parts = fitting.map((site) => ({ name: placeText(site.from ?? site), count: Number.NaN, bytes: site.live_bytes }));
  } else {
    const groups = census?.groups.filter((it) => it.memory === memory && it.name === name && it.count) ?? [];
    parts = groups.map((it) => ({ name: makerOf(it) ?? "not known", count: it.count, bytes: groupBytes(it) }));
  }
  if (!parts.length) return note("Nothing more is known of it.");
  /** @type {Column<(typeof parts)[number]>[]} */
  const columns = [{ title: "Made by", value: (it) => it.name, isName: true }];
  if (memory !== "heap") columns.push(figure("Count", (it) => it.count, count));
  columns.push(figure("Bytes", (it) => it.bytes, size));
  return list({ key: `${key} parts`, items: parts.sort((a, b) => b.bytes - a.bytes), columns, first: 5 });
}

/** @param {Run} run */
export function holdersView(run) {
  const views = VIEWS.filter(([memory]) => run.holders.some((holder) => holder.memory === memory));
  const [view, choices] = oneOf("holders", "Memory", ["All", ...views.map(([, name]) => name)]);
  const memory = views.find(([, name]) => name === view)?.[0] ?? "process";
  const isShown = (/** @type {Holder} */ it) =>
    memory === "process" ? it.memory !== "assets" && it.memory !== "entities" : it.memory === memory;
  const items = run.holders.filter(isShown).sort((a, b) => b.bytes - a.bytes);

  const ownRows = new Set(run.audit?.rows.filter((row) => row.is_the_games_own).map((row) => row.name));
  const ownGroups = run.census?.groups.filter((it) => it.is_the_games_own || ownRows.has(it.system ?? "")) ?? [];
  const own = new Set([...ownRows, ...ownGroups.map((group) => group.name)]);
  /** @type {Column<Holder>[]} */
  const columns = [{ title: "Holder", value: (it) => it.name, isName: true }];
  if (memory === "process") columns.push({ title: "Memory", value: (it) => it.memory });
  if (memory === "assets") columns.push({ title: "Type", value: (it) => it.within ?? it.name });
  if (memory !== "process" && memory !== "heap") columns.push(figure("Count", (it) => it.count ?? 0, count));
  if (memory === "assets") columns.push(figure("On the GPU", (it) => it.gpu_bytes ?? 0, size));
  columns.push(figure("Bytes", (it) => it.bytes, size));

  const isSecond = memory === "assets" || memory === "entities";
  return [
    card(
      "Where the memory is",
      isSecond ? "these bytes are in the heap's and the GPU's figures too" : "",
      el("div", { class: "tools" }, choices),
      icicle(`tree ${view}`, holderTree(run, memory), size, 4),
    ),
    card(
      "Holders",
      "largest first",
      list({
        key: `holders ${view}`,
        items,
        columns,
        isOwn: (it) => own.has(it.within ?? it.name) || (it.memory === "assets" && Boolean(it.within)),
        open: (holder, key) => openHolder(run, holder, key),
      }),
    ),
  ];
}
