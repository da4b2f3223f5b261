// A signed-in Chromium and the programs of the test's own world. Usage of every script here:
// node SCRIPT SCENARIO CTXMGR HOOK, in the folder of the project.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */
/** @typedef {(page: Page) => Promise<void>} Scenario */

const PATIENCE_MS = 25_000;
const [scenarioName, ctxmgrPath, hookPath] = process.argv.slice(2);

/** @type {string[]} */
const problems = [];
/** @type {RegExp[]} */
const expected = [];

/** Lets the browser log these, as it does for every refused request. @param {RegExp} message */
export const expectInConsole = (message) => expected.push(message);

/** @param {string[]} args */
export const ctxmgr = (...args) => execFileSync(ctxmgrPath, args, { encoding: "utf8" }).trim();

/** @param {string[]} args */
export const ask = (...args) => JSON.parse(ctxmgr(...args, "--json"));

/** @param {string} title */
export const card = (title) => ask("card", "show", title).card;

/** Sends a Claude Code event, and returns what the model is told. @param {string} session @param {string} event @param {object} fields */
export function hook(session, event, fields) {
  const input = JSON.stringify({ session_id: session, cwd: process.cwd(), ...fields });
  const reply = execFileSync(hookPath, ["claude-code", event], { input, encoding: "utf8" });
  const said = JSON.parse(reply).hookSpecificOutput;
  return said?.additionalContext ?? said?.permissionDecisionReason ?? "";
}

/** @param {Page | Locator} within @param {string} name */
export const button = (within, name) => within.getByRole("button", { name, exact: true });

/** @param {Page | Locator} within @param {string} name */
export const link = (within, name) => within.getByRole("link", { name, exact: true });

/** @param {Page} page @param {string} name */
export const heading = (page, name) => page.getByRole("heading", { name, exact: true, level: 1 });

/** @param {Page} page @param {string} title */
export const tick = (page, title) => page.getByRole("checkbox", { name: `Tick ${title}`, exact: true });

/** @param {Page} page @param {string | RegExp} text */
export const notice = (page, text) => page.getByRole("status").filter({ hasText: text }).waitFor();

/** @param {Page} page @param {string} answer */
export const confirm = (page, answer) => button(page.getByRole("dialog"), answer).click();

/** The address of another page of the same dashboard. @param {Page} page @param {string} path */
export const address = (page, path) => page.url().split("/").slice(0, 5).join("/") + path;

/** @param {Page} page @param {string} path */
export const visit = (page, path) => page.goto(address(page, path));

/** Waits for the scripts of the page that an action leads to. @param {Page} page @param {() => Promise<unknown>} action */
export async function leave(page, action) {
  // An action that fails says more than the load that never comes.
  await Promise.all([page.waitForEvent("load", { timeout: PATIENCE_MS + 5_000 }), action()]);
}

/** @param {Page} page @param {string} name */
export const follow = (page, name) => leave(page, () => link(page, name).first().click());

/** @param {Locator} locator */
export const hasFocus = (locator) => locator.and(locator.page().locator(":focus")).waitFor();

/** @type {string[]} */
const neighbours = [];

/** Allows requests to a server that the scenario has started. @param {string} origin */
export const expectFetchFrom = (origin) => neighbours.push(origin);

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = folders.map((folder) => join(folder, "chromium")).find((path) => existsSync(path));
  assert(found, "chromium was not found on PATH");
  return found;
}

/** Plays the scenario named on the command line, and fails on any error in the browser. @param {Record<string, Scenario>} scenarios */
export async function play(scenarios) {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 } });
  const signIn = new URL(ctxmgr("dashboard", "--print"));
  context.setDefaultTimeout(PATIENCE_MS);
  context.on("weberror", (error) => problems.push(`uncaught: ${error.error().stack}`));
  context.on("console", (message) => {
    const text = `${message.text()} at ${message.location().url}`;
    const isFault = message.type() === "error" || message.type() === "warning";
    if (isFault && !expected.some((pattern) => pattern.test(text))) problems.push(text);
  });
  context.on("request", (request) => {
    const url = new URL(request.url());
    if (url.protocol !== "data:" && ![signIn.origin, ...neighbours].includes(url.origin)) problems.push(`fetched ${url}`);
  });
  const page = await context.newPage();
  try {
    await page.goto(signIn.href);
    await heading(page, "Overview").waitFor();
    await scenarios[scenarioName](page);
    assert.deepEqual(problems, []);
  } catch (error) {
    console.error(problems, page.url(), await page.locator("body").ariaSnapshot());
    throw error;
  } finally {
    await browser.close();
  }
}
