import assert from "node:assert/strict";
import type { Player } from "./player.ts";
import { ahead, type Crossing, findCrossing, workerAt } from "./roads.ts";

/** Walking loads more chunks, and the coordinator may then move the border. */
export const MAX_CROSSINGS = 5;

/** Walks one player this far past the nearest border between workers, and the other this far short of it. */
export async function straddleBorder(
  walker: Player,
  watcher: Player,
  distance: number,
  tolerance: number,
): Promise<Crossing> {
  for (let attempt = 0; attempt < MAX_CROSSINGS; attempt++) {
    const crossing = await walker.until(
      "two workers are in view",
      (sight) => sight.at && findCrossing(sight, sight.at),
    );
    const { route, border, direction } = crossing;
    for (const crossroads of route)
      await Promise.all([walker, watcher].map((player) => player.walkTo(crossroads, 3)));
    await Promise.all([
      walker.walkTo(ahead(border, direction, distance), tolerance),
      watcher.walkTo(ahead(border, direction, -distance), tolerance),
    ]);
    if (await areOnTwoWorkers(walker, watcher)) return crossing;
  }
  assert.fail("the border moved away each time");
}

export async function areOnTwoWorkers(one: Player, other: Player): Promise<boolean> {
  const workerOf = async (player: Player): Promise<number> => {
    const place = await player.rest();
    return one.until("it knows the worker", (sight) => workerAt(sight, place));
  };
  return (await workerOf(one)) !== (await workerOf(other));
}
