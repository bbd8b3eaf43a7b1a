// Runs `testing/web` under Node and in Chromium. WEB_BUILD is the folder that `.ci/web` builds it into.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { launch, open } from "./browser.js";

const built = (name) => `${process.env.WEB_BUILD}/${name}`;
const sentence = (name) => name.replaceAll("_", " ");

for (const name of [
  "the_counter_is_exact_and_a_steady_frame_makes_no_call",
  "the_audit_names_the_systems_and_says_what_it_cannot_know",
  "the_gate_passes_a_clean_game_and_names_a_faulty_ones_systems",
  "a_system_is_not_blamed_for_the_tables_that_its_entities_fill",
]) {
  test(`Node: ${sentence(name)}`, async () => {
    // Each test gets an instance of its own, since a panic leaves one unusable.
    const web = await import(`${built("web.mjs")}?${name}`);
    web.initSync({ module: readFileSync(built("web_bg.wasm")) });
    web[name]();
  });
}

let browser;
before(async () => {
  browser = await launch(["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"]);
});
after(() => browser.close());

/** A page with the module loaded as `web`. Its requests are answered from disk, and no port is opened. */
async function gamePage() {
  const [page, errors] = [await browser.newPage(), []];
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  await page.route("http://localhost/*", (route) => {
    const name = new URL(route.request().url()).pathname.slice(1);
    return route.fulfill(
      name.startsWith("web") ? { path: built(name) } : { contentType: "text/html", body: "<title>Harbour</title>" },
    );
  });
  await page.goto("http://localhost/");
  await page.evaluate(async () => {
    globalThis.web = await import("./web.mjs");
    await web.default("web_bg.wasm");
  });
  return { page, errors };
}

/** The two functions that `gpu.rs` imports. */
function provideImports() {
  const { createBuffer } = GPUDevice.prototype;
  globalThis.pause = () => new Promise((resume) => setTimeout(resume, 2));
  // The usages become ones that the browser itself rejects, as late as it would for want of memory.
  globalThis.refuseLargeBuffers = (isOn) => {
    GPUDevice.prototype.createBuffer = function (it) {
      return createBuffer.call(this, isOn && it.size > 10_000 ? { ...it, usage: 0 } : it);
    };
  };
}

for (const name of [
  "an_arena_grows_to_fit_and_each_thread_has_its_own_block",
  "a_refused_growth_is_one_error_and_the_arena_keeps_its_buffer",
  "a_first_buffer_that_is_refused_is_an_error_with_the_reason",
  "a_dropped_encoder_is_one_error_and_a_lost_device_is_for_good",
]) {
  test(`WebGPU: ${sentence(name)}`, async () => {
    const { page, errors } = await gamePage();
    await page.evaluate(provideImports);
    // A panic leaves the test's promise pending, and shows only as an error of the page.
    await Promise.race([page.evaluate((name) => web[name](), name), page.waitForEvent("pageerror", { timeout: 0 })]);
    assert.deepEqual(errors, []);
  });
}

test("a game in a browser downloads its report, while it runs and after it ends", async () => {
  const { page, errors } = await gamePage();
  const download = async (name, then) => {
    const started = page.waitForEvent("download");
    await page.getByRole("button", { name: `Save ${name}` }).click();
    await page.evaluate(then);
    assert.equal((await started).suggestedFilename(), name);
    await (await started).saveAs(built(name));
    return built(name);
  };
  await page.evaluate("game = web.Game.start(); game.play(300)");
  const json = JSON.parse(readFileSync(await download("memory.json", "game.play(1)")));
  assert.deepEqual([json.frames, json.is_unfinished, json.memory.process_bytes], [301, true, null]);
  assert.deepEqual(json.findings[0].systems, ["web::game::hoard"]);

  await page.evaluate("game.free()");
  const report = await open(browser, await download("memory.html", "0"));
  const text = await report.page.locator("main").innerText();
  for (const words of ["Harbour", "web::game::hoard", "Bullet", "no call stacks"])
    assert.ok(text.includes(words), text);
  assert.deepEqual([...errors, ...report.problems], []);
});
