// The one kind of list: it sorts, searches, filters to the game's own code, and opens each item.

import { el, note } from "./dom.js";
import { checkbox, choose, chosen } from "./state.js";

/** @import { Child } from "./dom.js" */
/** @import { Table } from "./types.js" */

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: T) => number | string} value What it sorts by. Text is searched too.
 * @property {(item: T) => Child | Child[]} [show]
 * @property {boolean} [isName] Whether it is the column that names the item, and opens it.
 */

/**
 * @template T
 * @typedef {object} List
 * @property {string} key
 * @property {T[]} items In their first order.
 * @property {Column<T>[]} columns
 * @property {(item: T) => boolean} [isOwn]
 * @property {(item: T) => string} [id] What tells it from the others, if its name does not.
 * @property {(item: T) => string} [words] More text that a search looks in.
 * @property {(item: T, key: string) => Child | Child[]} [open]
 * @property {string} [filter] The key of tools that are shown elsewhere, for several lists at once.
 * @property {number} [first] How many items it shows at first.
 */

/**
 * @template T
 * @param {string} title
 * @param {(item: T) => number} value
 * @param {(value: number) => string} write
 * @returns {Column<T>}
 */
export function figure(title, value, write) {
  return { title, value, show: (item) => (Number.isNaN(value(item)) ? "not measured" : write(value(item))) };
}

/**
 * @param {string} key
 * @param {boolean} hasOwn
 */
export function filterTools(key, hasOwn) {
  const input = (/** @type {InputEvent & { target: HTMLInputElement }} */ event) => {
    // Drawing again in the middle of a composition would end it.
    if (!event.isComposing) choose({ [`${key} search`]: event.target.value });
  };
  const attributes = { type: "search", placeholder: "Search", "aria-label": "Search", "data-key": `${key} search` };
  const search = el("input", { ...attributes, input, compositionend: input });
  search.value = chosen(`${key} search`, "");
  return el("div", { class: "tools" }, search, hasOwn && checkbox("own", "Only the game's own"));
}

/**
 * @template T
 * @param {List<T>} spec
 */
function arranged({ key, items, columns, isOwn, words, filter = key }) {
  const wanted = chosen(`${filter} search`, "").toLowerCase().split(/\s+/).filter(Boolean);
  const texts = items.length ? columns.filter((column) => typeof column.value(items[0]) === "string") : [];
  const fits = (/** @type {T} */ item) => {
    const text = `${texts.map((column) => column.value(item)).join(" ")} ${words?.(item) ?? ""}`.toLowerCase();
    return wanted.every((word) => text.includes(word));
  };
  const own = isOwn && chosen("own", false) ? items.filter(isOwn) : items;
  const found = wanted.length ? own.filter(fits) : own;
  const [title, sign] = chosen(`${key} order`, ["", 1]);
  const column = columns.find((column) => column.title === title);
  if (!column) return found;
  const keyed = found.map((item) => ({ item, value: column.value(item) }));
  keyed.sort((a, b) => Number(sign) * (a.value < b.value ? -1 : Number(a.value > b.value)));
  return keyed.map(({ item }) => item);
}

/**
 * @template T
 * @param {List<T>} spec
 * @param {Column<T>} column
 */
function listHeading({ key, items }, column) {
  const isText = typeof column.value(items[0]) === "string";
  const [title, sign] = chosen(`${key} order`, ["", 1]);
  const sort = title === column.title ? (sign === 1 ? "ascending" : "descending") : undefined;
  const click = () => choose({ [`${key} order`]: [column.title, sort ? -sign : isText ? 1 : -1] });
  const button = el("button", { "data-key": `${key} sort ${column.title}`, click }, column.title);
  return el("th", { scope: "col", "aria-sort": sort, class: isText ? "text" : undefined }, button);
}

/**
 * @template T
 * @param {List<T>} spec
 * @param {T} item
 * @param {Map<string, number>} seen How many rows so far have had each id.
 */
function listRows({ key, columns, isOwn, id, open }, item, seen) {
  const name = id?.(item) ?? `${(columns.find((column) => column.isName) ?? columns[0]).value(item)}`;
  seen.set(name, (seen.get(name) ?? 0) + 1);
  const itemKey = `${key} / ${name} ${seen.get(name)}`;
  const isOpen = chosen(itemKey, false);
  const cells = columns.map((column) => {
    const value = column.value(item);
    const content = column.show ? column.show(item) : `${value}`;
    const click = () => choose({ [itemKey]: !isOpen });
    const button = { class: "opens", "aria-expanded": `${isOpen}`, "data-key": itemKey, click };
    const kind = column.isName ? "text name" : typeof value === "string" ? "text" : undefined;
    return el("td", { class: kind }, column.isName && open ? el("button", button, el("span", {}, content)) : content);
  });
  const row = el("tr", { class: isOwn?.(item) ? "own" : undefined }, cells);
  if (!isOpen || !open) return [row];
  return [
    row,
    el("tr", { class: "opened" }, el("td", { colspan: columns.length }, el("div", {}, open(item, itemKey)))),
  ];
}

/**
 * @template T
 * @param {List<T>} spec
 */
export function list(spec) {
  const { key, items, columns, first = 20 } = spec;
  if (!items.length) return note("There are none.");
  const found = arranged(spec);
  const limit = chosen(`${key} limit`, first);
  const seen = new Map();
  const table = el(
    "table",
    {},
    el(
      "thead",
      {},
      el(
        "tr",
        {},
        columns.map((column) => listHeading(spec, column)),
      ),
    ),
    el(
      "tbody",
      {},
      found.slice(0, limit).flatMap((item) => listRows(spec, item, seen)),
    ),
  );
  const hidden = found.length - limit;
  const more = { class: "more", "data-key": `${key} more`, click: () => choose({ [`${key} limit`]: limit + 100 }) };
  return el(
    "div",
    { class: "list" },
    !spec.filter && (items.length > 5 || spec.isOwn) && filterTools(key, Boolean(spec.isOwn)),
    found.length ? el("div", { class: "scroll", "data-key": `${key} box` }, table) : note("Nothing fits the filter."),
    hidden > 0 && el("button", more, hidden > 100 ? `Show 100 more of ${hidden}` : `Show ${hidden} more`),
  );
}

/**
 * A table whose cells are already words. One that starts with a figure sorts by that.
 * @param {string} key
 * @param {Table} table
 */
export function wordTable(key, { header, rows }) {
  const amount = (/** @type {string} */ cell = "") => {
    const power = "KMGTPE".indexOf(cell.match(/^[^ ]+ ([KMGTPE])iB/)?.[1] ?? "?") + 1;
    return (Number.parseFloat(cell.replaceAll(",", "")) || 0) * 1024 ** power;
  };
  /** @type {Column<string[]>[]} */
  const columns = header.map((title, index) => ({
    title,
    value: (row) => (index === 0 ? (row[0] ?? "") : amount(row[index])),
    show: (row) => row[index],
  }));
  return list({ key, items: rows, columns });
}
