// Run by tests/cluster/browser.rs, which gives the page's address and kills a worker when asked on stdout.

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { chunkAt, FULL_NODE, gap, type Point } from "../src/rules.ts";
import { straddleBorder } from "./borders.ts";
import { launchChromium } from "./chromium.ts";
import { PATIENCE_MS, Player, type Sight } from "./player.ts";
import { ahead, type Crossing, workerAt } from "./roads.ts";

const NODE = { x: 38, z: 32, chunk: "overworld/0,0", object: "7000000" };
/** Well beyond the margin within which an entity stays with its old worker. */
const PAST_BORDER = 12;

function oreInNode({ chunks }: Sight): number {
  return chunks[NODE.chunk]?.entries[NODE.object] ?? FULL_NODE;
}

/** Gives how much each holds afterwards. */
async function mineOneNode(ada: Player, bo: Player): Promise<[number, number]> {
  await Promise.all([
    ada.walkTo({ x: NODE.x - 2, z: NODE.z - 2 }),
    bo.walkTo({ x: NODE.x - 2, z: NODE.z + 2 }),
  ]);
  const both = (action: (player: Player) => Promise<number>): Promise<[number, number]> =>
    Promise.all([action(ada), action(bo)]);
  assert.deepEqual(await both((player) => player.until("it looks", ({ ore }) => ore)), [0, 0]);

  await both(async (player) => {
    await player.page.keyboard.press("e");
    return player.until("a first swing yields ore", ({ ore }) => ore > 0 && ore);
  });
  await both((player) =>
    player.holding("Space", () => player.until("the node is empty", (sight) => oreInNode(sight) === 0 && 0)),
  );
  // The last unit may reach its miner a little after it has left the node.
  const deadline = Date.now() + PATIENCE_MS;
  let held: [number, number];
  do held = await both((player) => player.until("it looks", ({ ore }) => ore));
  while (held[0] + held[1] < FULL_NODE && Date.now() < deadline);
  assert.equal(held[0] + held[1], FULL_NODE, "the ore held is the ore that left the node");
  return held;
}

/** Ends with the walker just past a border between workers, and the watcher just before it. */
async function crossBorder(walker: Player, watcher: Player): Promise<Crossing> {
  const leaves = await watcher.page.evaluateHandle((name) => {
    const seen = { count: 0 };
    window.leasehold.on("leave", ({ player }) => (seen.count += Number(player === name)));
    return seen;
  }, `guest:${walker.name}`);

  const crossing = await straddleBorder(walker, watcher, PAST_BORDER, 2);
  const there = await walker.rest();
  await watcher.sees(walker, (at) => gap(at, there) < 0.5);
  // A second copy cannot hide between looks: the client ends a connection on which an entity enters twice.
  assert.equal(await leaves.evaluate(({ count }) => count), 0, "the walker never left the watcher's view");
  return crossing;
}

async function killWorkerOf(player: Player, where: Point): Promise<void> {
  const doomed = await player.until("its worker is known", (sight) => workerAt(sight, where));
  console.log(`kill the holder of ${chunkAt(where)}`);
  assert.equal(await text(process.stdin), "killed\n");
  await player.until(
    "another worker has taken over",
    (sight) => (workerAt(sight, where) ?? doomed) !== doomed,
  );
}

const browser = await launchChromium();
try {
  const origin = process.argv[2] ?? assert.fail("give the page's address");
  // Markup in a name must reach the page as text.
  const [ada, bo] = await Promise.all([
    Player.enter(browser, origin, "Ada"),
    Player.enter(browser, origin, "<b>Bo</b>"),
  ]);
  await Promise.all([ada.sees(bo), bo.sees(ada)]);

  const [adaMined, boMined] = await mineOneNode(ada, bo);
  await bo.page.keyboard.press("g");
  await Promise.all([ada.shows("#ore", String(adaMined + 1)), bo.shows("#ore", String(boMined - 1))]);

  await ada.page.keyboard.press("b");
  const { border, direction } = await crossBorder(ada, bo);
  await killWorkerOf(ada, await ada.rest());

  const sentBefore = await ada.until("its inputs are applied", ({ settledAt }) => settledAt);
  await ada.walkTo(ahead(border, direction, 3 - PAST_BORDER), 2);
  const there = await ada.rest();
  await bo.sees(ada, (at) => gap(at, there) < 0.5);
  await ada.page.keyboard.press("g");
  await Promise.all([ada.shows("#ore", String(adaMined)), bo.shows("#ore", String(boMined))]);
  await ada.until(
    "its new inputs are committed",
    ({ committed, settledAt }) => committed === settledAt && committed > sentBefore,
  );

  for (const { sockets, errors } of [ada, bo])
    assert.deepEqual({ sockets, errors }, { sockets: 1, errors: [] });
} finally {
  await browser.close();
}
