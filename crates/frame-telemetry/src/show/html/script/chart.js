// Line charts over frames.

import { el, svg } from "./dom.js";
import { count, UNITS } from "./format.js";

/** @import { Census, Sampling, Unit } from "./types.js" */

/**
 * @typedef {object} Line
 * @property {string} name
 * @property {number} colour An index of the style sheet's colours.
 * @property {[frame: number, value: number][]} points
 * @property {boolean} [isFaint] A faint line is not in the legend.
 */

/** @typedef {{ name: string, from: number, to: number, colour?: number }} Band */

/**
 * @param {Sampling} sampling
 * @param {number} sample
 */
export function lastFrameOf({ first_frame, frames, frames_per_sample }, sample) {
  return first_frame + Math.min(frames, (sample + 1) * frames_per_sample) - 1;
}

/**
 * @param {Sampling} sampling
 * @param {number[]} values
 * @returns {[number, number][]}
 */
export function sampled(sampling, values) {
  return values.map((value, sample) => [lastFrameOf(sampling, sample), value]);
}

/**
 * @param {Census | null} census
 * @returns {Band[]}
 */
export function stateBands(census) {
  /** @type {Band[]} */
  const bands = [];
  for (const [sample, state] of census?.timeline.state.entries() ?? []) {
    if (!census || !state) continue;
    const [name, last] = [census.states[state - 1] ?? "", bands.at(-1)];
    const [from, to] = [lastFrameOf(census, sample - 1), lastFrameOf(census, sample)];
    if (last?.name === name) last.to = to;
    else bands.push({ name, from, to, colour: state - 1 });
  }
  return bands;
}

/**
 * Round values from 0 to at least `top`.
 * @param {number} top
 * @param {Unit} unit
 */
function ticks(top, unit) {
  const rough = Math.max(top / 4, unit === "ms" ? 0.01 : 1);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const round = [1, 2, 5, 10].map((it) => it * decade).find((it) => it >= rough) ?? rough;
  const step = unit === "bytes" ? 2 ** Math.ceil(Math.log2(rough)) : round;
  return Array.from({ length: Math.max(1, Math.ceil(top / step)) + 1 }, (_, index) => index * step);
}

/**
 * @param {string} title
 * @param {Unit} unit
 * @param {Line[]} lines
 * @param {{ bands?: Band[], scaleFrom?: number, height?: number }} options Frames before `scaleFrom` may
 *   run off the scale.
 */
export function chart(title, unit, lines, { bands = [], scaleFrom = 0, height = 130 } = {}) {
  const points = lines.flatMap((line) => line.points).filter(([, value]) => Number.isFinite(value));
  if (!points.length) return null;
  const frames = points.map(([frame]) => frame);
  const start = Math.min(...frames);
  const end = Math.max(start + 1, ...frames);
  const scaled = points.filter(([frame]) => frame >= scaleFrom || end < scaleFrom);
  const levels = ticks(Math.max(0, ...scaled.map(([, value]) => value)), unit);
  const x = (/** @type {number} */ frame) => (100 * (Math.min(end, Math.max(start, frame)) - start)) / (end - start);
  const y = (/** @type {number} */ value) => 100 - 100 * Math.max(0, Math.min(1, value / (levels.at(-1) || 1) || 0));

  const drawn = lines.map(({ points, colour, isFaint }) => {
    const path = points.map(([frame, value]) => `${x(frame).toFixed(2)},${y(value).toFixed(2)}`).join(" ");
    return svg("polyline", { points: path, class: `c${colour % 6}${isFaint ? " faint" : ""}` });
  });
  const named = lines.filter((line) => !line.isFaint);
  const legend = el("ul", { class: "legend" });
  /** @param {number} [frame] */
  const describe = (frame) => {
    const keys = named.map(({ name, colour, points }) => {
      const value = (points.find((point) => point[0] >= (frame ?? end)) ?? points.at(-1))?.[1];
      const reading = value === undefined ? "" : UNITS[unit](value);
      return el("li", {}, el("i", { class: `c${colour % 6}` }), `${name} `, el("b", {}, reading));
    });
    const band = bands.find((band) => (frame ?? end) <= band.to && (frame ?? end) >= band.from);
    const moment = frame === undefined ? "at the end" : `at frame ${count(frame)}`;
    legend.replaceChildren(...keys, el("li", {}, band ? `${moment}, in ${band.name}` : moment));
  };
  describe();
  const pointermove = (/** @type {PointerEvent} */ event) => {
    const { left, width } = plot.getBoundingClientRect();
    describe(Math.round(start + ((end - start) * (event.clientX - left)) / width));
  };
  const plot = el(
    "div",
    { class: "plot", style: `height:${height}px`, pointermove, pointerleave: () => describe() },
    bands.map(({ name, from, to, colour = 5 }) => {
      const style = `left:${x(from)}%;width:${x(to) - x(from)}%`;
      return el("div", { class: `band s${colour % 4}`, style, title: name }, el("span", {}, name));
    }),
    levels.map((level) => el("div", { class: "level", style: `top:${y(level)}%` }, el("span", {}, UNITS[unit](level)))),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title }, drawn),
  );
  const axis = el("div", { class: "axis" }, el("span", {}, `frame ${count(start)}`), el("span", {}, count(end)));
  return el("figure", { class: bands.length ? "banded" : undefined }, legend, plot, axis);
}
