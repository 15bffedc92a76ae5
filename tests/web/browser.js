// Headless Chromium: the one on PATH, or that CHROMIUM names.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

export const VIEWS = ["Activity", "Approvals", "Sessions", "Agents", "Policy", "Insights", "Log"];

export function launch() {
  const executablePath =
    process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim();
  return chromium.launch({
    executablePath,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

/** `page.faults` gathers script errors, breaches of the content policy and requests to elsewhere. */
export async function open(browser, url, options = {}) {
  const context = await browser.newContext({
    viewport: { width: 1360, height: 860 },
    locale: "en-GB",
    reducedMotion: "reduce",
    ...options,
  });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(error.message));
  page.on(
    "console",
    (message) =>
      message.type() === "error" && page.faults.push(`${message.text()} ${message.location().url}`),
  );
  page.on(
    "request",
    (request) => request.url().startsWith(new URL(url).origin) || page.faults.push(request.url()),
  );
  if (process.env.PAGE_FROM_DISK) {
    const folder = new URL("../../crates/sneck-web/page/", import.meta.url);
    const file = (route) => new URL(route.request().url().split("/").slice(5).join("/"), folder);
    await context.route("**/assets/**", (route) =>
      route.fulfill({ path: fileURLToPath(file(route)) }),
    );
  }
  await page.goto(url);
  return page;
}

/** Waits until the view has what it asked for. */
export async function visit(page, view) {
  const busy = new Set();
  const [began, ended] = [
    (request) => request.resourceType() === "fetch" && busy.add(request),
    (request) => busy.delete(request),
  ];
  page.on("request", began).on("requestfinished", ended);
  await page.getByRole("navigation").getByRole("link", { name: view }).click();
  await page.getByRole("heading", { level: 1, name: view }).waitFor();
  do await page.waitForTimeout(150);
  while (busy.size);
  page.off("request", began).off("requestfinished", ended);
}

/** Holds a page that has axe to its rules, in both themes and at a phone's width. */
export async function examine(page, view) {
  for (const [colorScheme, width] of [
    ["light", 360],
    ["dark", 1360],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 860 });
    const { violations } = await page.evaluate(() =>
      window.axe.run({ resultTypes: ["violations"], preload: false }),
    );
    const found = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    );
    assert.deepEqual(found, [], `${view}, ${colorScheme}`);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, view);
  }
}
