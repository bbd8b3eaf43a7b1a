// Figures and names in words, as the terminal writes them.

/** @import { Place, Row, Runs, Unit } from "./types.js" */

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(6, Math.max(0, Math.floor(Math.log2(Math.abs(bytes) || 1) / 10)));
  return power === 0 ? `${Math.round(bytes)} B` : `${(bytes / 1024 ** power).toFixed(1)} ${"KMGTPE"[power - 1]}iB`;
}

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

/**
 * Only a true zero reads as 0.
 * @param {number} value
 */
export function count(value) {
  if (value !== 0 && Math.abs(value) < 0.01) return value > 0 ? "< 0.01" : "> -0.01";
  return NUMBERS.format(Math.abs(value) >= 100 ? Math.round(value) : value);
}

/** @type {Record<Unit, (value: number) => string>} */
export const UNITS = { bytes: size, count, ms: (value) => `${count(value)} ms` };

/** @param {(value: number) => string} write */
export function signed(write) {
  return (/** @type {number} */ value) => (value >= 0.01 ? `+${write(value)}` : write(value));
}

/** @param {Place} place */
export function placeText({ function: name, file, line }) {
  return file ? `${name} (${file}${line ? `:${line}` : ""})` : name;
}

/** @param {Pick<Row, "name" | "kind" | "is_nested">} row */
export function rowLabel({ name, kind, is_nested }) {
  if (kind === "outside") return `(${name})`;
  if (kind === "zone" && is_nested) return `${name} (zone, within other rows)`;
  return kind === "system" || kind === "zone" ? name : `${name} (${kind === "condition" ? "run condition" : kind})`;
}

/**
 * The last two segments of a path, with no generic arguments, for where there is little room.
 * @param {string} path
 */
export function shortName(path) {
  const method = path.match(/^<(?:\w+::)*(\w+).*>::(.+)$/);
  const bare = (method ? `${method[1]}::${method[2]}` : path).replaceAll("::{{closure}}", "");
  return /^\w+(::|<)/.test(bare)
    ? bare
        .replace(/<.*>|<.*/, "")
        .split("::")
        .filter(Boolean)
        .slice(-2)
        .join("::")
    : bare;
}

/**
 * @param {Runs | undefined} runs
 * @param {number} index
 * @returns {number | undefined}
 */
export function valueAt(runs, index) {
  let rest = index;
  for (const run of runs ?? []) {
    rest -= typeof run === "number" ? 1 : run[1];
    if (rest < 0) return typeof run === "number" ? run : run[0];
  }
  return undefined;
}
