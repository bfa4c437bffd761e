import { CHUNK_SIZE, chunkAt, type Point } from "../src/rules.ts";
import type { Sight } from "./player.ts";

const DIRECTIONS: Point[] = [
  { x: -1, z: 0 },
  { x: 0, z: -1 },
  { x: 0, z: 1 },
  { x: 1, z: 0 },
];

export interface Crossing {
  /** The crossroads on the way, up to the last one before the border. */
  route: Point[];
  border: Point;
  direction: Point;
}

export function ahead(from: Point, direction: Point, distance: number): Point {
  return { x: from.x + direction.x * distance, z: from.z + direction.z * distance };
}

export function workerAt({ chunks }: Sight, point: Point): number | undefined {
  return chunks[chunkAt(point)]?.worker;
}

/** The nearest place in view where a road passes from one worker to another. */
export function findCrossing(sight: Sight, from: Point): Crossing | undefined {
  const middle = (coordinate: number): number => (Math.floor(coordinate / CHUNK_SIZE) + 0.5) * CHUNK_SIZE;
  const start = { x: middle(from.x), z: middle(from.z) };
  const home = workerAt(sight, start);
  if (home === undefined) return undefined;
  const reached = new Map([[chunkAt(start), { end: start, route: [start] }]]);
  for (const { end, route } of reached.values()) {
    for (const direction of DIRECTIONS) {
      const next = ahead(end, direction, CHUNK_SIZE);
      const worker = workerAt(sight, next);
      if (worker === undefined || reached.has(chunkAt(next))) continue;
      if (worker !== home) return { route, border: ahead(end, direction, CHUNK_SIZE / 2), direction };
      reached.set(chunkAt(next), { end: next, route: [...route, next] });
    }
  }
  return undefined;
}
