// Run by tests/cluster/browser.rs, which gives the addresses of a `dev` world with two workers. It has set
// object 2^64 - 1 of chunk 90,-90 to 41.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { type Client, connect } from "@leasehold/client";
import type { Browser } from "playwright-core";
import { launchChromium } from "../../../demo/web/test/chromium.ts";
import { Operator } from "./operator.ts";

const [origin = "", game = ""] = process.argv.slice(2);
const MARKUP = "<img src=x onerror=alert(1)>";
const players: Client[] = [];

async function findPlayer(operator: Operator): Promise<void> {
  const link = operator.page.getByRole("link", { name: "Open the game" });
  assert.equal(await link.getAttribute("href"), `${game}/`);
  for (const guest of [MARKUP, "Ada"]) players.push(connect({ url: game, identity: { guest } }));

  await operator.sees("guest:Ada", "Players");
  await operator.page.getByLabel("Find a player").fill("ONERROR");
  await operator.panel("Players").getByText("guest:Ada").waitFor({ state: "detached" });
  await operator.presses(`guest:${MARKUP}`);
  await operator.sees("overworld/0,0", "Inspector");
  await operator.sees(/^full$/, "Inspector");
}

/** On the map. */
function commonestColour(): string {
  const canvas = document.querySelector("canvas") as HTMLCanvasElement;
  const { data = [] } = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height) ?? {};
  const areas = new Map<string, number>();
  for (let at = 0; at < data.length; at += 4 * 31) {
    const colour = `rgb(${data.slice(at, at + 3).join(", ")})`;
    if (data[at + 3] === 255) areas.set(colour, (areas.get(colour) ?? 0) + 1);
  }
  return [...areas].sort((one, other) => other[1] - one[1])[0]?.[0] ?? "none";
}

/** Gives the worker that is left. */
async function failOver(operator: Operator): Promise<string> {
  await operator.panel("Guide").getByRole("button", { name: "Crash" }).click();
  const outcome = /died, and its \d+ units? ran again after [\d.]+ m?s/;
  const said = await operator.panel("Guide").getByText(outcome).innerText();
  const [dead, left] = said.includes("worker-1") ? ["worker-1", "worker-2"] : ["worker-2", "worker-1"];
  await operator.sees(/^Failover$/, "Moves and failovers");
  await operator.worker(dead).waitFor({ state: "detached" });
  await operator.sees(left, "Inspector");

  await operator.page.getByLabel("Legend").getByText(dead).waitFor({ state: "detached" });
  const swatch = operator.worker(left).locator(".swatch");
  const colour = await swatch.evaluate((element) => getComputedStyle(element).backgroundColor);
  await operator.page.evaluate(() => new Promise(requestAnimationFrame));
  assert.equal(await operator.page.evaluate(commonestColour), colour, "the map has the survivor's colour");
  return left;
}

async function drain(operator: Operator, worker: string): Promise<void> {
  await operator.presses("Add a worker");
  await operator.worker("worker-3").waitFor();
  await operator.presses(`Drain ${worker}`);
  await operator.worker(worker).getByText("drained").waitFor();
  await operator.sees("worker-3", "Inspector");
  await operator.sees(/^Drain$/, "Moves and failovers");
  await operator.presses(`Undo drain ${worker}`);
  await operator.worker(worker).getByText("drained").waitFor({ state: "detached" });
}

async function inspect(operator: Operator): Promise<void> {
  const costly = (): number[] => ["List", "ListEntities", "ListMaps"].map((method) => operator.calls(method));
  assert.deepEqual(costly(), [0, 0, 0], "nothing is woken or scanned unasked");
  await operator.presses("List entities");
  await operator.sees(`guest:${MARKUP}`, "Inspector");
  await operator.presses("List maps");
  await operator.sees("Awake", "Maps");
  await operator.sees("fortified", "Regions");

  await operator.page.getByLabel("Go to a chunk").fill("89,-90");
  await operator.page.keyboard.press("Enter");
  await operator.sees("overworld/89,-90", "Inspector");
  await operator.page.getByLabel("Map of chunks").press("ArrowRight");
  await operator.sees("overworld/90,-90", "Inspector");
  await operator.presses("Read entries");
  await operator.page.getByRole("row", { name: /^18446744073709551615 41 / }).waitFor();
  await operator.presses("List entities");
  await operator.sees("None is stored here", "Inspector");
  assert.deepEqual(costly(), [1, 2, 1]);
}

async function changeSpace(operator: Operator): Promise<void> {
  await operator.page.getByLabel("Go to a chunk").fill("scratch-1/0,0");
  await operator.page.keyboard.press("Enter");
  await operator.sees("Nothing runs here", "Chunks");
  await operator.sees("Nobody is in this space", "Players");
  await operator.page.getByLabel("Space", { exact: true }).selectOption("overworld");
  await operator.sees(`guest:${MARKUP}`, "Players");
}

/** Asks for a worker in each way that a page can, and gives the reply if it can be read. */
async function askForWorker(api: string): Promise<string | undefined> {
  const url = `${api}/leasehold.v1.Operations/AddWorker`;
  const emptyMessage = { method: "POST", body: new Uint8Array(5) };
  const headers = { "content-type": "application/grpc-web+proto" };
  const replies = await Promise.allSettled([
    fetch(url, { ...emptyMessage, headers }),
    fetch(url, { ...emptyMessage, headers, mode: "no-cors" }),
  ]);
  return replies
    .filter((reply) => reply.status === "fulfilled")
    .find(({ value }) => value.ok)
    ?.value.text();
}

async function visitForeignPage(browser: Browser, operator: Operator): Promise<void> {
  const server = createServer((_, response) => {
    response.setHeader("content-type", "text/html").end(`<iframe src="${origin}"></iframe>`);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const foreign = await Operator.open(browser, `http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  const framed = foreign.page.frames()[1] ?? assert.fail("the page has a frame");
  assert.equal(await framed.locator("script[src='dashboard.js']").count(), 0, "the frame is refused");
  assert.equal(await foreign.page.evaluate(askForWorker, origin), undefined);
  await foreign.page.close();

  // The same call works from here. Workers are numbered in turn, so the foreign page has started none.
  assert.match((await operator.page.evaluate(askForWorker, origin)) ?? "no reply", /worker-4/);
}

const browser = await launchChromium();
try {
  const operator = await Operator.open(browser, origin);
  await findPlayer(operator);
  await drain(operator, await failOver(operator));
  await inspect(operator);
  await changeSpace(operator);
  await visitForeignPage(browser, operator);
  assert.equal(await operator.page.locator("img").count(), 0, "a name is never markup");
  assert.deepEqual(
    players.map(({ state }) => state.status),
    ["playing", "playing"],
  );
  await operator.leave();
} finally {
  await Promise.all([browser.close(), ...players.map((player) => player.leave())]);
}
