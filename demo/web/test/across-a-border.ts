// Run by tests/cluster/browser.rs, which gives the page's address, and has given each player 10 ore and 10 wood
// by the time that it answers on stdin.

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { gap, type Goods } from "../src/rules.ts";
import { areOnTwoWorkers, MAX_CROSSINGS, straddleBorder } from "./borders.ts";
import { launchChromium } from "./chromium.ts";
import { PATIENCE_MS, Player } from "./player.ts";

/** Past the margin within which an entity stays with its old worker, and still within reach of each other. */
const FROM_BORDER = 2.7;
const TOLERANCE = 0.7;

async function say(speaker: Player, line: string): Promise<void> {
  await speaker.page.keyboard.press("Enter");
  await speaker.page.keyboard.type(line);
  await speaker.page.keyboard.press("Enter");
}

async function chat(speaker: Player, listener: Player, round: number): Promise<void> {
  const lastInput = (): Promise<bigint> =>
    speaker.until("its inputs are applied", ({ settledAt }) => settledAt);
  // It has every key that the game uses, and markup that must stay text.
  const [before, line] = [await lastInput(), `<img src=x> wasd egfcprbtq ${round}`];
  await say(speaker, line);
  for (const reader of [speaker, listener])
    await reader.page.locator("#lines li", { hasText: `${speaker.name} ${line}` }).waitFor();
  assert.equal(await lastInput(), before + 1n, "typing sent no input but the line");
  assert.equal(await listener.page.locator("#lines img, #lines b").count(), 0);
}

async function offer(from: Player, give: Goods, get: Goods): Promise<void> {
  await from.page.keyboard.press("t");
  for (const [side, goods] of Object.entries({ give, get }))
    for (const resource of ["ore", "wood"] as const)
      await from.page.getByLabel(`The ${resource} that you ${side}`).fill(String(goods[resource]));
  await from.page.getByRole("button", { name: "Offer" }).click();
  await from.page.locator("#offer").waitFor({ state: "hidden" });
}

function goodsOf(player: Player): Promise<Goods> {
  return player.until("it looks", ({ ore, wood }) => ({ ore, wood }));
}

async function trade(seller: Player, buyer: Player): Promise<void> {
  const [sellerHad, buyerHad] = await Promise.all([goodsOf(seller), goodsOf(buyer)]);
  const answer = async (name: string, terms: string[]): Promise<void> => {
    await buyer.shows("#trade", `An offer from ${seller.name}`);
    assert.deepEqual(await buyer.page.locator("#trade article strong").allTextContents(), terms);
    await buyer.page.getByRole("button", { name }).click();
    for (const { page } of [seller, buyer])
      await page.locator("#trade article").waitFor({ state: "detached" });
  };
  await offer(seller, { ore: 1, wood: 0 }, { ore: 0, wood: 5 });
  await answer("Decline", ["0", "5", "1", "0"]);
  await offer(seller, { ore: 2, wood: 0 }, { ore: 0, wood: 1 });
  await answer("Accept", ["0", "1", "2", "0"]);
  await seller.shows("#ore", String(sellerHad.ore - 2));
  await seller.shows("#wood", String(sellerHad.wood + 1));
  await buyer.shows("#ore", String(buyerHad.ore + 2));
  await buyer.shows("#wood", String(buyerHad.wood - 1));
}

/** A sheep may walk into the line of fire, so it throws until a splat names a victim. */
async function hit(thrower: Player, victim: Player): Promise<void> {
  const hitsTaken = async (): Promise<number> => Number(await victim.page.locator("#hits").textContent());
  const hitsBefore = await hitsTaken();
  const seen = await thrower.page.evaluateHandle(() => {
    const seen = { splats: 0, hits: 0 };
    window.leasehold.on("event", (event) => {
      if (!("splat" in event) || event.splat.by !== String(window.leasehold.view.avatar?.id)) return;
      seen.splats++;
      seen.hits += Number(event.splat.victim !== null);
    });
    return seen;
  });
  const deadline = Date.now() + PATIENCE_MS;
  while ((await seen.jsonValue()).hits === 0) {
    assert.ok(Date.now() < deadline, `${thrower.name} never hit: ${JSON.stringify(await seen.jsonValue())}`);
    await thrower.page.keyboard.press("q");
    const thrownMs = await thrower.until(
      "the throw is applied",
      (sight) => sight.settledAt !== undefined && sight.frameMs,
    );
    await thrower.until(
      "any ball has landed",
      ({ frameMs, snowballs }) => snowballs === 0 && frameMs > thrownMs + 1000,
    );
  }
  while ((await hitsTaken()) !== hitsBefore + (await seen.jsonValue()).hits) {
    assert.ok(Date.now() < deadline, `${victim.name} counts ${await hitsTaken()} hits`);
    await victim.until("another frame has come", () => true);
  }
}

const browser = await launchChromium();
try {
  const origin = process.argv[2] ?? assert.fail("give the page's address");
  const [ada, bo] = await Promise.all([
    Player.enter(browser, origin, "Ada"),
    Player.enter(browser, origin, "<b>Bo</b>"),
  ]);
  console.log("grant the goods");
  assert.equal(await text(process.stdin), "granted\n");
  for (const player of [ada, bo]) await player.shows("#wood", "10");

  // A round counts only if the border was between them both before and after it.
  for (let round = 1; ; round++) {
    await straddleBorder(ada, bo, FROM_BORDER, TOLERANCE);
    for (const [one, other] of [
      [ada, bo],
      [bo, ada],
    ] as const) {
      const there = await other.rest();
      await one.sees(other, (at) => gap(at, there) < 0.1);
      await chat(one, other, round);
      await trade(one, other);
      await hit(one, other);
    }
    if (await areOnTwoWorkers(ada, bo)) break;
    assert.ok(round < MAX_CROSSINGS, "the border moved away each time");
  }

  await ada.page.keyboard.press("t");
  await ada.page.getByRole("button", { name: "Offer" }).click();
  await ada.shows("#notices", "Put something in the offer.");

  for (const { sockets, errors } of [ada, bo])
    assert.deepEqual({ sockets, errors }, { sockets: 1, errors: [] });
} finally {
  await browser.close();
}
