// Times the page on a huge report: `node bench.js PAGE.html`, given any page of an audited game.
//
// It swaps that page's data for 6,000 systems, 50,000 stacks of 20 frames and 20,000 assets.

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launch, open } from "./browser.js";

const ROUNDS = 7;
const [head, json, tail] = readFileSync(process.argv[2], "utf8").split(
  /(?<=type="application\/json">)(.*?)(?=<\/script>)/s,
);
const data = { ...JSON.parse(json), saved_at: null };
const [{ audit, census, holders }] = data.runs;
let seed = 1;
const below = (limit) => {
  seed = (seed * 48271) % 2147483647;
  return seed % limit;
};
const bytes = () => (2 ** (6 + below(1400) / 100)) >>> 0;

const model = audit.rows.find((row) => row.sites?.length && row.live_history);
const { names, code, nodes, weights } = audit.stacks;
const firstCode = code.length;
for (let index = 0; index < 8000; index++) {
  code.push([names.push(`game::module_${index % 200}::function_${index}`) - 1, null, index, index % 3 === 0]);
}
while (audit.rows.length < 6000) {
  const row = {
    ...model,
    name: `crate_${below(40)}::system_${audit.rows.length}`,
    live_bytes: 0,
    total: 0,
    growth_bytes: 0,
  };
  row.sites = model.sites.slice(0, 2);
  let trunk = null;
  for (let depth = 0; depth < 14; depth++) trunk = nodes.push([trunk, firstCode + below(8000)]) - 1;
  while (weights.length < ((audit.rows.length + 1) * 50_000) / 6000) {
    let node = trunk;
    for (let depth = 0; depth < 6; depth++) node = nodes.push([node, firstCode + below(8000)]) - 1;
    const [calls, live] = [below(1000), bytes()];
    weights.push([audit.rows.length, node, calls, live, live >> 2]);
    [row.total, row.live_bytes, row.growth_bytes] = [
      row.total + calls,
      row.live_bytes + live,
      row.growth_bytes + (live >> 2),
    ];
  }
  audit.rows.push(row);
  holders.push({ memory: "heap", name: row.name, count: null, bytes: row.live_bytes });
}
for (let index = 0; index < 20_000; index++) {
  const [path, size] = [`world/${below(30)}/${below(30)}/tile_${index}.png`, bytes()];
  census.assets[1e6 + index] = { path, group: 0, heap_bytes: size, gpu_bytes: 0 };
  holders.push({ memory: "assets", name: path, count: 1, bytes: size, gpu_bytes: 0, within: "Image" });
}

const folder = mkdtempSync(join(tmpdir(), "page"));
const text = head + JSON.stringify(data).replaceAll("<", "\\u003c") + tail;
writeFileSync(join(folder, "huge.html"), text);
const browser = await launch();
const times = new Map();
const note = (name, ms) => times.set(name, [...(times.get(name) ?? []), ms]);
const keys = ["view Holders", "holders Assets", "tree Assets / Image", "holders Assets sort Holder", "holders Heap"];
keys.push(
  "view Stacks",
  "measure Calls",
  "view Systems",
  "systems sort Name",
  "view Changes",
  "by Site",
  "view Overview",
);
for (let round = 0; round < ROUNDS; round++) {
  const { page, problems } = await open(browser, join(folder, "huge.html"));
  // Each time runs until the browser has drawn the result.
  const timed = (key) =>
    page.evaluate(async (key) => {
      const start = key ? performance.now() : 0;
      if (key) document.querySelector(`[data-key="${key}"]`).click();
      await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
      return performance.now() - start;
    }, key);
  note("open", await timed(""));
  for (const key of keys) note(key, await timed(key));
  if (problems.length) throw new Error(problems.join("\n"));
  await page.context().close();
}
await browser.close();
rmSync(folder, { recursive: true });
console.log(`A page of ${(text.length / 1e6).toFixed(1)} MB. Median and worst ms of ${ROUNDS} rounds:`);
for (const [name, all] of times) {
  all.sort((a, b) => a - b);
  console.log(`${all[ROUNDS >> 1].toFixed(0).padStart(6)} ${all.at(-1).toFixed(0).padStart(6)}  ${name}`);
}
