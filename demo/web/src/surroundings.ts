import {
  CHUNK_SIZE,
  type Circle,
  type DemoEntity,
  type DemoView,
  FULL_NODE,
  gap,
  GIVING_REACH,
  MINING_REACH,
  type Point,
} from "./rules.js";

export interface OreNode extends Circle {
  readonly chunk: string;
  readonly object: number;
  readonly left: number;
}

function nearest<T>(things: T[], distanceTo: (thing: T) => number, reach: number): T | undefined {
  return things
    .filter((thing) => distanceTo(thing) <= reach)
    .sort((a, b) => distanceTo(a) - distanceTo(b))[0];
}

export function oreNodes(view: DemoView): OreNode[] {
  return [...view.chunks.values()].flatMap(({ id, entries, scenery }) =>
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

export function playerInReach({ avatar, entities }: DemoView): DemoEntity | undefined {
  const others = [...entities.values()].filter((entity) => entity.kind === "player" && entity !== avatar);
  return avatar && nearest(others, (other) => gap(other.pose, avatar.pose), GIVING_REACH);
}

/** The obstacles of the chunk that the point is in, and of those that it is close to. */
export function obstaclesAround(view: DemoView, { x, z }: Point): Circle[] {
  const isClose = (chunk: number, at: number): boolean =>
    Math.abs((chunk + 0.5) * CHUNK_SIZE - at) < CHUNK_SIZE * 0.6;
  return [...view.chunks.values()]
    .filter((chunk) => isClose(chunk.x, x) && isClose(chunk.z, z))
    .flatMap(({ scenery }) => (scenery ? [...scenery.trees, ...scenery.rocks, ...scenery.ore] : []));
}
