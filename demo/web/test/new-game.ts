// Plays the tutorial's game, for `cargo xtask check-install`: node new-game.ts URL [SCREENSHOT]
import assert from "node:assert/strict";
import type { Client } from "@leasehold/client";
import { launchChromium } from "./chromium.ts";
import { PATIENCE_MS } from "./player.ts";

type Vector = [number, number, number];

/** The page's own. */
declare const client: Client<{
  input: { Walk: Vector };
  event: unknown;
  public: { berries: number };
  private: null;
  scenery: Vector[];
}>;

/** Runs in the page, and steers until the avatar is at that bush. */
function reach(bush: number): boolean {
  const [goal, pose] = [client.view.chunks.get("overworld/0,0")?.scenery?.[bush], client.view.avatar?.pose];
  if (!goal || !pose) return false;
  const way: Vector = [(goal[0] - pose.x) / 2, 0, (goal[2] - pose.z) / 2];
  const isThere = Math.hypot(...way) < 0.5;
  client.send({ Walk: isThere ? [0, 0, 0] : way });
  return isThere;
}

const [url = "", screenshot] = process.argv.slice(2);
const browser = await launchChromium();
try {
  const page = await browser.newPage();
  const errors: string[] = [];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => errors.push(error.message));
  await page.goto(`${url}/?name=ada`);
  await page.waitForFunction(() => client.view.avatar);

  await page.keyboard.down("ArrowRight");
  await page.waitForFunction(() => (client.view.avatar?.pose.x ?? 0) > 1);
  await page.keyboard.up("ArrowRight");
  await page.keyboard.press("KeyT");
  await page.getByText("A tree costs two berries.").waitFor();

  for (const bush of [0, 1]) {
    // The view lags, so on a slow server the avatar may have walked past the bush.
    const deadline = performance.now() + PATIENCE_MS;
    while (await page.evaluate((count) => client.view.avatar?.public.berries !== count, bush + 1)) {
      assert.ok(performance.now() < deadline, "no berry was picked");
      await page.waitForFunction(reach, bush, { polling: 50 });
      await page.keyboard.press("Space", { delay: 100 });
    }
  }
  await page.keyboard.press("KeyT");
  await page.waitForFunction(() => [...client.view.entities.values()].some(({ kind }) => kind === "tree"));
  // It also has the page draw the tree.
  await page.screenshot({ path: screenshot });
  assert.deepEqual(errors, []);
} finally {
  await browser.close();
}
