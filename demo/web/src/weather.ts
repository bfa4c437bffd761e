import type { WorldTime } from "@leasehold/client";
import { type Circle, type DemoView, gap, HOUR_MS } from "./rules.ts";

/** Rain thins out over this distance from a front's edge. */
const FRINGE = 12;

/** Where the fronts over the player are now. */
export function showers(view: DemoView, { ms }: WorldTime): Circle[] {
  const fronts = view.space === "overworld" ? (view.private?.fronts ?? []) : [];
  return fronts.map(({ origin: [x, z], velocity: [east, south], radius, starts }) => {
    const hours = (ms - starts) / HOUR_MS;
    return { x: x + east * hours, z: z + south * hours, radius };
  });
}

/** From 0 to 1. */
export function rainOnPlayer(view: DemoView, time: WorldTime): number {
  const here = view.avatar?.pose;
  const depths = here
    ? showers(view, time).map((shower) => (shower.radius - gap(shower, here)) / FRINGE)
    : [];
  return Math.min(1, Math.max(0, ...depths));
}
