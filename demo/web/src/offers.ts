// What the player could do just now. The server checks each again.

import {
  BED_REACH,
  type Circle,
  COTTAGE_RADIUS,
  type Demo,
  type DemoEntity,
  type DemoView,
  DOOR_REACH,
  gap,
  LAKE,
  MINING_REACH,
  offRoad,
  type Point,
  pointOf,
  ROAD_HALF_WIDTH,
  VILLAGE,
} from "./rules.ts";
import { nearest, obstaclesAround, roomOf, sceneryOf } from "./surroundings.ts";

/** Walking north this near a door, or south this near a way out, goes through. */
const THRESHOLD = 1.3;
/** A little more than the server wants, for what has moved meanwhile. */
const ELBOW_ROOM = 1;
const SITE_DIRECTIONS = 16;

export interface Offer extends Point {
  readonly text: string;
  readonly input: Demo["input"];
  readonly reach: number;
  /** The sign of the z direction in which it can be walked into. */
  readonly walkedInto?: number;
}

/** Where the door of what an entity carries is now. */
export function doorOf({ pose, public: { interior } }: DemoEntity): Point | undefined {
  if (!interior) return undefined;
  const { x, z } = pointOf(interior.way_out.Beside[1]);
  const [cos, sin] = [Math.cos(pose.heading), Math.sin(pose.heading)];
  return { x: pose.x + x * cos - z * sin, z: pose.z + x * sin + z * cos };
}

function offers(view: DemoView): Offer[] {
  const room = roomOf(view);
  if (room) {
    const bed = { text: "sleep until morning", input: { act: "sleep" }, reach: BED_REACH } as const;
    return [
      { ...pointOf(room.exit), text: "go out", input: { act: "exit" }, reach: DOOR_REACH, walkedInto: 1 },
      ...room.beds.map((place) => ({ ...pointOf(place), ...bed })),
    ];
  }
  const door = { text: "go in", input: { act: "enter" }, reach: DOOR_REACH, walkedInto: -1 } as const;
  const houses = sceneryOf(view).flatMap(({ houses }) => houses);
  return [
    ...houses.map(({ x, z, radius }) => ({ x, z: z + radius + 1, ...door })),
    ...[...view.entities.values()].flatMap((entity): Offer[] => {
      const [{ x, z }, place] = [entity.pose, doorOf(entity)];
      if (entity.kind === "tree")
        return [{ x, z, text: "fell", input: { fell: String(entity.id) }, reach: MINING_REACH }];
      if (!place) return [];
      return [{ ...place, ...door, ...(entity.kind === "ship" && { text: "go aboard", walkedInto: 0 }) }];
    }),
  ];
}

export function offerInReach(view: DemoView): Offer | undefined {
  const here = view.avatar?.pose;
  if (!here || view.asleep || view.inDoorway) return undefined;
  return nearest(offers(view), (offer) => gap(offer, here) / offer.reach, 0.95);
}

export function doorWalkedInto(view: DemoView, direction: Point): Offer | undefined {
  const [offer, here] = [offerInReach(view), view.avatar?.pose];
  return offer && here && (offer.walkedInto ?? 0) * direction.z > 0 && gap(offer, here) < THRESHOLD
    ? offer
    : undefined;
}

/** Free ground beside the player, straight ahead if that will do. */
export function siteFor(view: DemoView, radius: number = COTTAGE_RADIUS): Circle | undefined {
  const here = view.avatar?.pose;
  if (!here || view.space !== "overworld") return undefined;
  const taken = [...obstaclesAround(view, here), VILLAGE, { ...LAKE, radius: LAKE.radius + LAKE.beach }];
  for (const distance of [2, 4, 6, 8].map((beyond) => radius + beyond)) {
    for (let turn = 0; turn < SITE_DIRECTIONS; turn++) {
      const angle =
        here.heading + (turn % 2 ? -1 : 1) * Math.ceil(turn / 2) * ((2 * Math.PI) / SITE_DIRECTIONS);
      const site = { x: here.x + Math.cos(angle) * distance, z: here.z + Math.sin(angle) * distance, radius };
      const isOffRoad = Math.min(offRoad(site.x), offRoad(site.z)) > ROAD_HALF_WIDTH + radius + ELBOW_ROOM;
      if (isOffRoad && taken.every((other) => gap(other, site) > other.radius + radius + ELBOW_ROOM))
        return site;
    }
  }
  return undefined;
}
