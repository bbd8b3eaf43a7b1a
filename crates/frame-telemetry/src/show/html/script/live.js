// Follows a game that saves this page again and again.
//
// A page on disk cannot read a file, but it can load itself in a hidden frame. That copy draws nothing,
// and posts its data back.

import { el } from "./dom.js";

/** @import { Page } from "./types.js" */

const FEED = "#feed";
const POLL_MS = 1500;
/** A running game saves at least this often, with time to spare. */
const LONGEST_SILENCE_MS = 9000;

/**
 * If this is the hidden copy, posts `json` back, and says so.
 * @param {string} json
 */
export function feedTheParent(json) {
  const isTheCopy = location.hash === FEED && window.parent !== window;
  if (isTheCopy) window.parent.postMessage(json, location.protocol === "file:" ? "*" : location.origin);
  return isTheCopy;
}

/**
 * @param {(json: string) => void} receive It gets the file's data after each look, changed or not.
 * @param {() => void} tick
 */
export function follow(receive, tick) {
  /** @type {HTMLIFrameElement | undefined} */
  let copy;
  const look = () => {
    tick();
    copy?.remove();
    const address = new URL(location.href);
    address.search = `${Date.now()}`;
    address.hash = FEED;
    const load = () => setTimeout(look, POLL_MS);
    copy = el("iframe", { hidden: true, src: address.href, load });
    document.body.append(copy);
  };
  addEventListener("message", ({ source, data }) => {
    if (source && source === copy?.contentWindow && typeof data === "string") receive(data);
  });
  setTimeout(look, POLL_MS);
}

/**
 * @param {Page} page
 * @returns {[kind: string, words: string]}
 */
export function liveStatus({ saved_at, runs: [run] }) {
  const at = new Date(saved_at ?? 0);
  if (!run.is_unfinished) return ["ended", `The game has ended, after ${run.frames} frames`];
  if (Date.now() - at.getTime() < LONGEST_SILENCE_MS) return ["running", `The game is running, at frame ${run.frames}`];
  return ["died", `The game has died, or is frozen. It last saved at ${at.toLocaleString()}, in frame ${run.frames}`];
}
