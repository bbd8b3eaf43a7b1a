// Every row of the audit. A row opens to its sites, and a site to its stack.

import { card, note } from "./dom.js";
import { count, placeText, rowLabel, signed, size, UNITS } from "./format.js";
import { figure, list } from "./list.js";
import { stackList } from "./stacks.js";

/** @import { Column } from "./list.js" */
/** @import { Audit, Row, Site } from "./types.js" */

/** @param {Site} site */
export function siteText(site) {
  return site.from ? `${placeText(site)}, from ${placeText(site.from)}` : placeText(site);
}

/**
 * @param {Audit} audit
 * @param {Row} row
 * @param {string} key
 */
function siteList({ frames, stacks }, { sites }, key) {
  if (!sites?.length) return note("No call sites are stored for it.");
  return list({
    key: `${key} sites`,
    items: sites,
    first: 5,
    open: (site) =>
      stackList(stacks, site.stack, (site.callers ?? []).map(placeText)) ?? note("Its stack is not stored."),
    columns: [
      { title: "Site", value: siteText, isName: true },
      figure("Calls a frame", (site) => site.total / Math.max(1, frames), count),
      figure("Live", (site) => site.live_bytes, size),
      figure("Growth", (site) => site.growth_bytes, signed(size)),
    ],
  });
}

/** @param {Audit} audit */
export function systemsView(audit) {
  /** @type {Column<Row>[]} */
  const live = [
    figure("Live", (row) => row.live_bytes, size),
    figure("Peak", (row) => Math.max(row.peak_bytes, row.live_bytes), size),
    figure("Growth", (row) => row.growth_bytes, signed(size)),
  ];
  const isTimed = audit.rows.some((row) => row.mean_ms > 0);
  const rows = list({
    key: "systems",
    items: [...audit.rows].sort((a, b) => b.total - a.total || b.live_bytes - a.live_bytes),
    isOwn: (row) => row.is_the_games_own,
    open: (row, key) => siteList(audit, row, key),
    first: 30,
    columns: [
      { title: "Name", value: rowLabel, isName: true },
      figure("Calls a frame", (row) => row.mean, count),
      figure("Most calls", (row) => row.worst_frame, count),
      figure("Bytes a frame", (row) => row.mean_bytes, size),
      ...(audit.has_live_bytes ? live : []),
      ...(isTimed ? [figure("Time", (/** @type {Row} */ row) => row.mean_ms, UNITS.ms)] : []),
    ],
  });
  return [card("Systems, zones and threads", `over ${count(audit.frames)} frames`, rows)];
}
