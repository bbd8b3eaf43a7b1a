// Clicks through the page on reports that a real game has just saved. `GAME` is the path of that game.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { launch, open } from "./browser.js";

const MARKUP = "</script><img src=x onerror=alert(1)>";
const FIXTURES = "../../crates/frame-telemetry/tests/fixtures";
const folder = mkdtempSync(join(tmpdir(), "page "));
const at = (name) => join(folder, name);
const run = (...words) => execFileSync(process.env.GAME, words, { stdio: "pipe" });
const lineOf = (code) =>
  readFileSync("src/main.rs", "utf8")
    .split("\n")
    .findIndex((line) => line.includes(code)) + 1;
let browser;

before(async () => {
  run(at("memory"), "6");
  run(at("fixed"), "6", "fixed");
  browser = await launch();
});

after(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

/** A test on one page, which must raise no problem and let no name become an element. */
function pageTest(name, body, { file = "memory.html", prepare = () => {}, ...options } = {}) {
  test(name, async () => {
    const prepared = await prepare();
    const { page, problems } = await open(browser, at(file), options);
    const press = (name, within = page) => within.getByRole("button", { name }).first().click();
    const card = (name) => page.getByRole("region", { name, exact: true });
    const rows = async (name) =>
      (await card(name).locator("tbody tr").allInnerTexts()).map((it) => it.replace(/\s+/g, " ").trim());
    await body({ page, press, card, rows, prepared });
    assert.equal(await page.locator("img").count(), 0);
    assert.deepEqual(problems, []);
    await page.context().close();
  });
}

pageTest("the first screen says how much, where and what is wrong", async ({ page, card }) => {
  const summary = await card("Summary").innerText();
  assert.match(summary, /The game holds \d\d\.\d MiB on the heap.* its 9 assets take 21\.0 MiB/);
  assert.match(
    summary,
    /3 leaks\. The largest is Navmesh assets: each return to Menu holds 2\.0 MiB and one Navmesh more/,
  );
  assert.match(summary, /maps\/town\/harbour\.map\s+6\.0 MiB/);
  assert.equal(await card("Summary").locator("polyline").count(), 3);
  assert.equal(await page.locator('.band[title="Level"]').count(), 6);
  assert.match(await page.getByRole("status").innerText(), /has ended/);
  assert.match(await card("Spikes").innerText(), /autosave\s+in frame \d+, it took \d+.* it asked for 48\.0 MiB/);
});

pageTest("a finding opens to its chart, its stack and its fix", async ({ press, card }) => {
  await press(/record_replay/, card("Growing"));
  const opened = card("Growing").locator(".opened");
  assert.match(
    await opened.innerText(),
    new RegExp(`Usual fix.*record_replay \\(.*main.rs:${lineOf("8 << 10")}\\)`, "s"),
  );
  assert.equal(await opened.locator("polyline").count(), 1);
  await press(/record_replay/, card("Growing"));
  assert.equal(await opened.count(), 0);
});

pageTest("holders open down to an asset's path and a kind of entity", async ({ page, press, card, rows }) => {
  await press("Assets: largest holders");
  for (const bar of [/^Map: 9\.0 MiB/, /^maps\/: 9\.0 MiB/, /^town\/: 7\.0 MiB/, /^market\.map: 1\.0 MiB/])
    await press(bar);
  assert.equal(await page.locator(".icicle button").count(), 5);
  assert.ok((await rows("Holders")).some((row) => row.includes(MARKUP)));
  await press(/^Entities$/);
  await press(/^Projectile$/, card("Holders"));
  assert.match(await card("Holders").locator(".opened").first().innerText(), /leaky_game::fire\s+4,800/);
  await press(/^Heap$/);
  await press(/^leaky_game: /);
  await press(/^leaky_game::bake: 12\.0 MiB/);
});

pageTest("a list expands, sorts, searches and filters", async ({ page, press, rows }) => {
  const list = () => rows("Systems, zones and threads");
  await press("Systems");
  assert.equal((await list()).length, 30);
  await press(/Show \d+ more/);
  const all = await list();
  assert.ok(all.length > 30 && all.some((row) => row.includes("bevy_state::")));
  await press("Peak");
  assert.match((await list())[0], /autosave .* 48\.0 MiB/);
  await press("Peak");
  assert.match((await list()).at(-1), /autosave/);
  await page.getByLabel("Only the game's own").check();
  assert.ok((await list()).length < 15 && (await list()).every((row) => !row.startsWith("bevy_asset::")));
  await page.getByLabel("Search").pressSequentially("ONERROR img");
  assert.deepEqual(
    (await list()).map((row) => row.startsWith(MARKUP)),
    [true],
  );
});

pageTest("the flame graph folds the plumbing, and exports all of it for speedscope", async ({ page, press }) => {
  const bars = () => page.locator(".icicle button").evaluateAll((all) => all.map((bar) => bar.title).join("\n"));
  await press("Stacks");
  assert.match(await bars(), new RegExp(`bake \\(.*main.rs:${lineOf("2 << 20])")}\\): 12\\.0 MiB`));
  await press(/^leaky_game::bake: /);
  assert.doesNotMatch(await bars(), /run_unsafe/);
  await page.getByLabel("Show the plumbing").check();
  assert.match(await bars(), /run_unsafe/);
  await press(/^All: /);
  await page.getByLabel("Only the game's own").check();
  await press("Calls");
  assert.match(await bars(), /^All: .*\nleaky_game::label_walls: /);
  await press("Growth");
  assert.match(await bars(), /^All: .*\nleaky_game::bake: /);

  const [download] = await Promise.all([page.waitForEvent("download"), press("Export for speedscope")]);
  const { shared, profiles } = JSON.parse(readFileSync(await download.path(), "utf8"));
  const { rows } = JSON.parse(readFileSync(at("memory.json"), "utf8")).audit;
  const sum = (field) => rows.filter((row) => !row.is_nested).reduce((sum, row) => sum + row[field], 0);
  assert.deepEqual(
    profiles.slice(0, 2).map((it) => it.endValue),
    [sum("live_bytes"), sum("total")],
  );
  for (const { samples, weights } of profiles) {
    assert.ok(samples.length === weights.length && samples.flat().every((frame) => shared.frames[frame].name));
  }
});

pageTest("two visits or two moments show what grew by holder, system and site", async ({ page, press, rows }) => {
  const changes = () => rows("Between two moments");
  await press("Changes");
  assert.match(
    (await changes()).join("\n"),
    /Navmesh assets, made by leaky_game::bake \+1 10\.0 MiB 12\.0 MiB \+2\.0 MiB/,
  );
  await page.getByLabel("From").selectOption({ index: 0 });
  await press(/^System$/);
  assert.match((await changes())[0], /^leaky_game::bake 0 B 12\.0 MiB \+12\.0 MiB/);
  await page.getByLabel("To", { exact: true }).selectOption({ index: 13 + 30 });
  await press(/^Site$/);
  assert.match((await changes())[0], /bake \(.*main\.rs:\d+\) leaky_game::bake 0 B [46]\.0 MiB/);
});

pageTest(
  "another run opens from any release, and a file that is no report changes nothing",
  async ({ page, press, rows }) => {
    const differences = () => rows("Against another run");
    const choose = async (path) => {
      await page.getByLabel("Open another run's JSON").setInputFiles(path);
      await page.getByText(path.split("/").at(-1)).waitFor();
    };
    await press("Changes");
    for (const name of ["0.1.0/audit.json", "0.1.0/report.json", "0.1.1/audit.json", "0.1.1/report.json"]) {
      await choose(join(FIXTURES, name));
      assert.ok(
        (await differences()).some((row) => row.includes("that run only")),
        name,
      );
      assert.equal((await differences())[0].includes("not measured"), name.startsWith("0.1.0"));
    }
    const fixed = readFileSync(at("fixed.json"), "utf8");
    writeFileSync(at("edited.json"), `\ufeff${fixed.replaceAll("leaky_game::fire", `${MARKUP}\u202e`)}\r\n`);
    await choose(at("edited.json"));
    const shown = await differences();
    assert.match(shown[0], /^leaky_game::label_walls both 0 25 \+25/);
    assert.ok(shown.some((row) => row.startsWith(`${MARKUP}\\u{202e} that run only`)));

    for (const [index, [content, cause]] of [
      ["", /not whole JSON/],
      [fixed.slice(0, 999), /not whole JSON/],
      [readFileSync(at("fixed.html")), /Choose the \.json/],
      ["null", /no format/],
      ['{"format": 3}', /newer than this page/],
      ['{"format": 2, "audit": null}', /no audit/],
      ['{"format": 1, "frames": 60, "systems": []}', /no rows/],
      ['{"format": 2, "audit": {"rows": [null]}}', /lacks a name/],
    ].entries()) {
      writeFileSync(at(`bad ${index}.json`), content);
      await choose(at(`bad ${index}.json`));
      assert.match(await page.getByRole("alert").innerText(), cause);
      assert.deepEqual(await differences(), shown);
    }
  },
);

pageTest("it works by keyboard", async ({ page, card }) => {
  const tabTo = async (key) => {
    const isThere = () => page.evaluate((key) => document.activeElement.dataset.key?.startsWith(key), key);
    for (let presses = 0; !(await isThere()); presses++) {
      assert.ok(presses < 100, key);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Enter");
    assert.ok(await isThere(), "it keeps the focus");
  };
  await tabTo("view Holders");
  await tabTo("holders Assets");
  await tabTo("tree Assets / Map");
  await tabTo("holders Assets / maps/town/harbour.map");
  assert.match(await card("Holders").innerText(), /Map: 6\.0 MiB on the heap/);
});

pageTest(
  "no view is wider than a phone",
  async ({ page, press }) => {
    for (const view of ["Overview", "Holders", "Stacks", "Systems", "Changes", "Frames"]) {
      await press(view, page.getByRole("navigation"));
      if (await page.locator(".opens").count()) await page.locator(".opens").first().click();
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400, view);
    }
  },
  { viewport: { width: 400, height: 800 }, colorScheme: "dark" },
);

pageTest(
  "without scripts it shows the totals and the findings",
  async ({ page }) => {
    const text = await page.locator("body").innerText();
    assert.ok(
      ["The game holds", "one Navmesh more", "label_walls", MARKUP].every((it) => text.includes(it)),
      text,
    );
  },
  { javaScriptEnabled: false },
);

pageTest(
  "stored runs of each release share one page",
  async ({ page, press, card }) => {
    assert.equal(await page.getByRole("heading", { level: 1 }).innerText(), MARKUP);
    for (const run of ["run 0", "run 1", "run 2", "run 3"]) {
      await press(run);
      const views = page.getByRole("group", { name: "View" }).getByRole("button");
      for (const view of (await views.allInnerTexts()).reverse()) await press(view, page.getByRole("navigation"));
    }
    await press("run 1");
    assert.match(
      await card("Recommended sizes: give each worker's arena 600 B (600 bytes)").innerText(),
      /sparks pool/,
    );
    assert.equal(await page.getByRole("img", { name: "Heap allocations" }).locator("polyline:not(.faint)").count(), 3);
  },
  {
    file: "runs.html",
    prepare: () => {
      const old = ["0.1.0/report.json", "0.1.1/report.json", "0.1.1/audit.json"].map((name) => join(FIXTURES, name));
      run("--compare", at("runs.html"), ...old, at("memory.json"));
    },
  },
);

pageTest(
  "it follows a running game, keeps the reader's place, and sees it die",
  async ({ page, press, prepared: game }) => {
    const status = page.getByRole("status");
    await status.filter({ hasText: "is running" }).waitFor();
    await press("Systems");
    await page.getByLabel("Search").fill("leaky");
    await press(/label_walls/);
    await page.getByLabel("Search").focus();
    await page.evaluate(() => scrollTo(0, 150));
    const heading = await page.getByRole("heading", { level: 2 }).innerText();
    await page.getByRole("heading", { level: 2 }).filter({ hasNotText: heading }).waitFor();
    await page.keyboard.type("_game");
    assert.equal(await page.getByLabel("Search").first().inputValue(), "leaky_game");
    assert.equal(await page.locator(".opened").count(), 1);
    game.kill("SIGKILL");
    await status.filter({ hasText: "has died" }).waitFor();
    assert.ok((await page.evaluate(() => scrollY)) > 0);
    run(at("live"), "1");
    await status.filter({ hasText: "has ended" }).waitFor();
  },
  {
    file: "live.html",
    viewport: { width: 1000, height: 300 },
    prepare: async () => {
      const game = spawn(process.env.GAME, [at("live"), "300", "paced"], { stdio: "ignore" });
      process.on("exit", () => game.kill("SIGKILL"));
      game.unref();
      while (!existsSync(at("live.html")) && game.exitCode === null) await setTimeout(50);
      return game;
    },
  },
);
