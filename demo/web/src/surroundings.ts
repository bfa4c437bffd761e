import type { ChunkOf } from "@leasehold/client";
import {
  BUILDING_RADII,
  CHUNK_SIZE,
  type Circle,
  type Demo,
  type DemoEntity,
  type DemoView,
  FULL_NODE,
  gap,
  GIVING_REACH,
  LAKE,
  MINING_REACH,
  type Point,
  type Room,
  TRUNK_RADIUS,
} from "./rules.ts";

export interface OreNode extends Circle {
  readonly chunk: string;
  readonly object: number;
  readonly left: number;
}

export function nearest<T>(things: T[], distanceTo: (thing: T) => number, reach: number): T | undefined {
  return things
    .filter((thing) => distanceTo(thing) <= reach)
    .sort((a, b) => distanceTo(a) - distanceTo(b))[0];
}

/** Those of another space may linger for a moment after a door. */
export function chunksOf(view: DemoView): ChunkOf<Demo>[] {
  return [...view.chunks.values()].filter(({ space }) => space === view.space);
}

export function sceneryOf(view: DemoView): Demo["scenery"][] {
  return chunksOf(view).flatMap(({ scenery }) => scenery ?? []);
}

export function roomOf(view: DemoView): Room | undefined {
  return sceneryOf(view)[0]?.room;
}

export function oreNodes(view: DemoView): OreNode[] {
  return chunksOf(view).flatMap(({ id, entries, scenery }) =>
    (scenery?.ore ?? []).map((node) => ({
      ...node,
      chunk: id,
      left: entries.get(BigInt(node.object))?.value ?? FULL_NODE,
    })),
  );
}

/** The nearest node that has ore, or else the nearest empty one. */
export function nodeInReach(view: DemoView): OreNode | undefined {
  const here = view.avatar?.pose;
  if (!here) return undefined;
  const pick = (nodes: OreNode[]): OreNode | undefined =>
    nearest(nodes, (node) => gap(node, here), MINING_REACH);
  const nodes = oreNodes(view);
  return pick(nodes.filter((node) => node.left > 0)) ?? pick(nodes);
}

export function playerInReach(
  { avatar, entities }: DemoView,
  reach: number = GIVING_REACH,
): DemoEntity | undefined {
  const others = [...entities.values()].filter((entity) => entity.kind === "player" && entity !== avatar);
  return avatar && nearest(others, (other) => gap(other.pose, avatar.pose), reach);
}

function footprint({ kind, pose: { x, z }, public: { blueprint } }: DemoEntity): Circle[] {
  if (blueprint) return [{ x, z, radius: BUILDING_RADII[blueprint] }];
  return kind === "tree" ? [{ x, z, radius: TRUNK_RADIUS }] : [];
}

/** All that is solid and stands still near the point, but for a room's walls. */
export function obstaclesAround(view: DemoView, { x, z }: Point): Circle[] {
  const isClose = (chunk: number, at: number): boolean =>
    Math.abs((chunk + 0.5) * CHUNK_SIZE - at) < CHUNK_SIZE * 0.75;
  return [
    ...chunksOf(view)
      .filter((chunk) => isClose(chunk.x, x) && isClose(chunk.z, z))
      .flatMap(({ scenery }) => scenery ?? [])
      .flatMap(({ trees, rocks, ore, houses, room }) => [
        ...trees,
        ...rocks,
        ...ore,
        ...houses,
        ...(room?.furniture ?? []),
      ]),
    ...[...view.entities.values()].flatMap(footprint),
    ...(view.space === "overworld" ? [LAKE] : []),
  ];
}
