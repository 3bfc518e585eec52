// Makes pages with dcopc and opens them in headless Chromium.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

export const repository = fileURLToPath(new URL("..", import.meta.url));
export const scratch = mkdtempSync(join(tmpdir(), "dcopc-pages-"));

const binary = process.env.DCOPC ?? join(repository, "target/debug/dcopc");
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
let pages = 0;

/**
 * Runs dcopc in the repository's root.
 * @param {string[]} args
 */
export function dcopc(args, status = 0) {
  const ran = spawnSync(binary, args, { cwd: repository, encoding: "utf8" });
  if (ran.status !== status) throw new Error(`dcopc ${args.join(" ")} gave ${ran.status}: ${ran.error ?? ran.stderr}`);
}

/**
 * Opens the page that a command writes with `--report`. `faults` gathers its console errors and
 * its requests for anything but itself.
 * @param {string | string[]} command
 */
export async function report(command, status = 0) {
  const path = join(scratch, `${pages++}.html`);
  dcopc([...(Array.isArray(command) ? command : command.split(" ")), "--report", path], status);
  const url = pathToFileURL(path).href;
  const page = await browser.newPage({ viewport: { width: 1140, height: 900 }, offline: true });
  /** @type {string[]} */
  const faults = [];
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("request", (request) => request.url() === url || faults.push(`request for ${request.url()}`));
  await page.goto(url);
  return { page, faults, path };
}

/**
 * Presses a plot's button, and gives the file that it saves.
 * @param {import("playwright-core").Page} page
 * @param {string} name
 */
export async function saved(page, name) {
  const download = page.waitForEvent("download");
  await page.locator(`figure[data-name="${name}"] button`).click();
  return await download;
}

/** @type {(page: Page) => Promise<(string | undefined)[]>} */
export const plots = (page) => page.$$eval("figure", (all) => all.map((it) => it.dataset.name));

/** @type {(page: Page, name: string) => Promise<void>} */
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/**
 * No plot has a coordinate that is not a number, and the console and the network stayed quiet.
 * @param {{page: Page, faults: string[]}} opened
 */
export async function sound({ page, faults }) {
  assert.deepEqual(faults, []);
  assert.doesNotMatch(await page.innerHTML("main"), /NaN|Infinity|undefined/);
}

/** @type {(name: string, text: string) => string} */
export function file(name, text) {
  writeFileSync(join(scratch, name), text);
  return join(scratch, name);
}

export async function close() {
  await browser.close();
  rmSync(scratch, { recursive: true });
}
