// Works the pages as a reader would.

import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { close, report, saved, scratch } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

after(close);

const COLOURING = "--problem examples/australia.col --colors 3 --clock ops";
const HOSTILE = "</script><script>console.error(1)</script><!--<img src=x onerror=console.error(2)>";

/** @type {(page: Page) => Promise<number[]>} The agents, steps and messages in view. */
const inView = async (page) =>
  [...(await page.innerText("#in-view")).matchAll(/\d[\d,]*/g)].map(([it]) => Number(it.replaceAll(",", "")));

/** @type {(page: Page) => Promise<(string | undefined)[]>} */
const plots = (page) => page.$$eval("figure", (all) => all.map((it) => it.dataset.name));

/** @type {(page: Page, name: string) => Promise<void>} */
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/**
 * No plot has a coordinate that is not a number, and the console and the network stayed quiet.
 * @param {{page: Page, faults: string[]}} opened
 */
async function sound({ page, faults }) {
  assert.deepEqual(faults, []);
  assert.doesNotMatch(await page.innerHTML("main"), /NaN|Infinity|undefined/);
}

/** @type {(name: string, text: string) => string} */
function file(name, text) {
  writeFileSync(join(scratch, name), text);
  return join(scratch, name);
}

test("the diagram zooms, pans and filters", async () => {
  const opened = await report("retransmit --run --set packets=40");
  const { page } = opened;
  await press(page, "Fit");
  const all = await inView(page);
  await press(page, "Zoom in");
  assert.ok((await inView(page))[2] < 0.7 * all[2]);

  const before = await page.innerHTML(".diagram");
  await page.dragAndDrop(".diagram", ".diagram", { targetPosition: { x: 900, y: 60 } });
  assert.notEqual(await page.innerHTML(".diagram"), before);
  await press(page, "Fit");
  assert.deepEqual(await inView(page), all);
  await page.hover(".diagram");
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  await page.waitForFunction((text) => !document.querySelector("#in-view")?.textContent?.includes(text), ` ${all[2]} `);
  await press(page, "Zoom out");
  assert.deepEqual(await inView(page), all);

  await page.getByLabel("Ack", { exact: true }).uncheck();
  const packets = Number((await page.innerText("dd.messages")).match(/(\d+) Packet/)?.[1]);
  assert.deepEqual(await inView(page), [2, all[1], packets]);
  await page.getByLabel("Agents").fill("receiver");
  assert.deepEqual(
    (await inView(page)).filter((_, at) => at !== 1),
    [1, 0],
  );
  await page.getByLabel("Agents").fill("nobody");
  assert.deepEqual(await inView(page), [0, 0, 0]);
  await sound(opened);
});

test("a message shows its fields, and a plot saves as SVG", async () => {
  const opened = await report("ping_pong --run");
  const { page } = opened;
  await page.locator(".diagram").getByText("Ball(hits: 1)").hover({ force: true });
  assert.match(
    await page.getByRole("tooltip").innerText(),
    /Ball\(hits: 1\)\nPlayer\[1\] → Player\[0\].*\nsent at 2 ms/,
  );
  const text = readFileSync(await (await saved(page, "sequence")).path(), "utf8");
  const root = await page.evaluate(
    (it) => new DOMParser().parseFromString(it, "image/svg+xml").documentElement.outerHTML,
    text,
  );
  assert.match(root, /^<svg xmlns="http:\/\/www.w3.org\/2000\/svg".*Player\[1\]/);
  assert.doesNotMatch(root, /parsererror/);
  await sound(opened);
});

test("a problem has its cost, and agents filter by range", async () => {
  const opened = await report(`dsa --run ${COLOURING}`);
  assert.deepEqual(await plots(opened.page), ["sequence", "critical-path", "cost", "busy", "work"]);
  await opened.page.getByLabel("Agents").fill("Variable[1..4], Variable[7]");
  assert.equal((await inView(opened.page))[0], 4);
  await opened.page.getByLabel("Axis").selectOption("order of events");
  await sound(opened);
});

test("a long run gives a small page that says what it left out", async () => {
  const opened = await report("phold --run --set horizon=12s");
  assert.ok(statSync(opened.path).size < 4e6);
  assert.match(await opened.page.innerText("#left-out"), /first 9,000 and last 3,000 steps of 160 of the 1,024 agents/);
  await opened.page.getByLabel("Steps", { exact: true }).selectOption("last");
  assert.ok((await inView(opened.page))[1] > 0);
  await sound(opened);
});

test("a parallel run has its workers", async () => {
  const opened = await report("tides --run --protocol probabilistic --threads 2 --set horizon=30s");
  const shown = await plots(opened.page);
  assert.ok(shown.includes("local-time") && shown.includes("lead"), String(shown));
  await sound(opened);
});

test("runs without steps, time or an end still have a page", async () => {
  /** @type {[string, number][]} */
  const cases = [
    ["agent None[0] { }", 0],
    ["param n = 0; let x = 1 / n; agent A { on start { print(x); } }", 3],
    ["simulation { clock: free } metric m: int; metric e: float; agent A { on start { m.record(5); yield; } }", 0],
    ["message M; agent A[2] { on start { if self.index == 0 { receive M; } join A[0]; } }", 0],
  ];
  for (const [source, status] of cases) await sound(await report([file("odd.dcop", source), "--run"], status));
});

test("infinite and huge samples are named, and not plotted", async () => {
  const source = `param x = 1.0; metric m: float;
    agent A { on start { m.record(random()); m.record(random() * x); m.record(random() * x); } }`;
  const model = file("wide.dcop", source);
  const run = await report([model, "--run", "--set", "x=1.7e308"]);
  assert.match(await run.page.innerText("#results"), /Left out: 2 infinite/);
  await sound(run);
  const sweep = await report(["sweep", model, "--set", "x=1,2,inf", "--seeds", "3"]);
  assert.equal(await sweep.page.locator("#means tbody tr:last-child td").nth(2).innerText(), "inf");
  await sound(sweep);
});

test("a model's strings and a file's name stay text", async () => {
  const source = `param s = ""; message M(s: string);
    agent A[2] { on start { send M(s) to A[1]; } on M(text) { print(text); assert false, text; } }`;
  const model = file("<img src=x onerror=console.error(3)>.dcop", source);
  for (const opened of [
    await report([model, "--run", "--set", `s=${HOSTILE}`], 3),
    await report(["sweep", model, "--set", `s=a,${HOSTILE}`]),
  ]) {
    assert.ok((await opened.page.innerText("main")).includes(HOSTILE));
    assert.equal(await opened.page.locator("img").count(), 0);
    await sound(opened);
  }
});

test("a sweep has means, curves and comparisons", async () => {
  const opened = await report(`sweep dsa ${COLOURING} --set p=0.3,0.7 --set variant=A,B --set rounds=20 --seeds 5`);
  const { page } = opened;
  assert.equal(await page.locator("#means tbody tr").count(), 4);
  assert.deepEqual((await plots(page)).slice(0, 2), ["anytime", "cost"]);
  const curves = page.locator('figure[data-name="anytime"]');
  assert.match(await curves.innerHTML(), /dsa p=0.3 variant=B/);
  await page.getByLabel("dsa p=0.3 variant=B").uncheck();
  await page.getByLabel("Logarithmic time").check();
  assert.doesNotMatch(await curves.innerHTML(), /dsa p=0.3 variant=B/);
  assert.equal((await saved(page, "anytime")).suggestedFilename(), "anytime.svg");
  await sound(opened);
  await sound(await report("sweep ping_pong retransmit --seeds 3"));
});
