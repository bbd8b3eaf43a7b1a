// Starts Chromium with no network, and opens pages from disk.

import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export function launch(flags = []) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--host-resolver-rules=MAP * ~NOTFOUND", ...flags] });
}

/** `problems` gathers each error, each dialog, and each request for anything but the page's own file. */
export async function open(browser, path, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1600, height: 1000 }, ...options });
  const [page, problems, address] = [await context.newPage(), [], pathToFileURL(path).href];
  page.setDefaultTimeout(60_000);
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.url().startsWith(address) || problems.push(request.url()));
  await page.goto(address);
  return { page, problems };
}
