// Run by tests/cluster/browser.rs, which gives the page's address.

import assert from "node:assert/strict";
import { COTTAGE_RADIUS, gap, HOUR_MS } from "../src/rules.ts";
import { launchChromium } from "./chromium.ts";
import { Player } from "./player.ts";

const DOORSTEP = { x: 48.5, z: 27.5 };
const BESIDE_THE_BED = { x: 37.5, z: 29.5 };
const BESIDE_THE_EXIT = { x: 32, z: 35 };
const CROSSROADS = { x: 96, z: 32 };
/** On the road, and too far from the village and the grove to join either. */
const OPEN_GROUND = { x: 96, z: -18 };
const MAX_ATTEMPTS = 10;

/** A sheep may be in the way, so `attempt` says whether it worked. */
async function persist(what: string, attempt: () => Promise<boolean>): Promise<void> {
  for (let count = 0; count < MAX_ATTEMPTS; count++) if (await attempt()) return;
  assert.fail(`it never managed to ${what}`);
}

async function walkIndoors(player: Player): Promise<void> {
  await persist("walk through the door", async () => {
    await player.walkTo({ x: DOORSTEP.x, z: DOORSTEP.z + 2 }, 0.8);
    await player.holding("ArrowUp", () =>
      player.until(
        "it is at the wall",
        ({ at, space }) => space !== "overworld" || (at && at.z < DOORSTEP.z),
      ),
    );
    await player.rest();
    const { space } = await player.until("it is in no doorway", (sight) => !sight.inDoorway && sight);
    return space !== "overworld";
  });
  await player.shows("#compass", "A cottage");
}

async function sleepUntilMorning(player: Player): Promise<void> {
  const skips = await player.page.evaluateHandle(() => {
    const seen: { toHour: number; forced: boolean }[] = [];
    window.leasehold.on("clock", ({ skip }) => skip && seen.push(skip));
    return seen;
  });
  await player.walkTo(BESIDE_THE_BED);
  const evening = await player.until("it knows the time", ({ time }) => time);
  assert.equal(evening.day, 0);
  await player.page.keyboard.press("f");
  const morning = await player.until(
    "it has woken",
    ({ time, asleep }) => !asleep && time && time.ms >= 30 * HOUR_MS && time,
  );
  assert.equal(morning.day, 1);
  await player.page.locator("#day").getByText("Day 1").waitFor();
  await player.page.locator("#sleep").waitFor({ state: "hidden" });
  // A quick skip may start and end between two frames.
  for (const { toHour, forced } of await skips.jsonValue()) assert.deepEqual([toHour, forced], [30, false]);
}

async function fellATree(player: Player): Promise<void> {
  await player.walkTo({ x: DOORSTEP.x, z: CROSSROADS.z }, 2);
  await player.walkTo(CROSSROADS, 3);
  const tree = await player.until("the grove is in view", ({ trees }) =>
    trees.toSorted((a, b) => gap(a, CROSSROADS) - gap(b, CROSSROADS)).at(0),
  );
  await player.walkTo(tree, 3.5);
  await player.page.keyboard.press("f");
  await player.shows("#wood", "3");
  await player.shows("#compass", "Birch Grove");
}

async function found(player: Player): Promise<void> {
  await player.walkTo(CROSSROADS, 3);
  await player.walkTo(OPEN_GROUND, 2);
  await player.shows("#compass", "The wilderness");
  await persist("pay for a cottage", async () => {
    await player.page.keyboard.press("c");
    await player.rest();
    await player.until("its inputs are committed", ({ committed, settledAt }) => committed === settledAt);
    return (await player.until("it looks", ({ wood }) => wood)) === 0;
  });
  const title = `${player.name}'s Rest`;
  await player.shows("#compass", title);
  const { min, max } = await player.until("its map is in view", ({ maps }) =>
    maps.find(({ shown }) => shown.title === title),
  );
  const cottage = await player.until("its cottage stands", ({ cottages }) => cottages.at(0));
  assert.ok(min.x < cottage.x && cottage.x < max.x && min.z < cottage.z && cottage.z < max.z);
  await player.walkTo({ x: cottage.x, z: cottage.z + COTTAGE_RADIUS + 1.5 }, 2.5);
  await player.page.keyboard.press("f");
  await player.shows("#compass", "A cottage");
}

const browser = await launchChromium();
try {
  // Markup in a name must reach the page as text, also in the roster and in a settlement's title.
  const player = await Player.enter(
    browser,
    process.argv[2] ?? assert.fail("give the page's address"),
    "<i>Cy</i>",
  );
  await player.shows("#compass", "Oakmere");
  const fades = await player.page.evaluateHandle(() => {
    const seen: boolean[] = [];
    window.leasehold.on("doorway", (inDoorway) => seen.push(inDoorway));
    return seen;
  });
  await player.walkTo({ x: 36, z: 29.5 });
  await walkIndoors(player);
  await sleepUntilMorning(player);

  await player.page.keyboard.press("r");
  await Promise.all([player.shows("#roster", "Reeve Hazel ★"), player.shows("#roster", player.name)]);
  await player.page.keyboard.press("r");

  await player.walkTo(BESIDE_THE_EXIT);
  await player.page.keyboard.press("f");
  await player.shows("#compass", "Oakmere");
  assert.ok(gap(await player.rest(), DOORSTEP) < 4);
  assert.deepEqual(await fades.jsonValue(), [true, false, true, false]);

  await fellATree(player);
  await found(player);
  assert.deepEqual({ sockets: player.sockets, errors: player.errors }, { sockets: 1, errors: [] });
} finally {
  await browser.close();
}
