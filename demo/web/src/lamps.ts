import { type Circle, type DemoView, type Point, pointOf } from "./rules.ts";
import { roomOf, sceneryOf } from "./surroundings.ts";
import { FIXTURES } from "./village.ts";

/** All that gives light. `player` is where the own avatar is drawn. */
export function lampsOf(view: DemoView, player: Point): Circle[] {
  const lamp = ({ x, z }: Point, south: number, radius: number): Circle => ({ x, z: z + south, radius });
  const room = roomOf(view);
  if (room) return [lamp({ x: pointOf(room.exit).x, z: pointOf(room.min).z }, 2, 15), lamp(player, -1, 6)];
  return [
    lamp(player, -1, 7),
    ...FIXTURES.filter(({ key }) => key === "lantern").map((lantern) => lamp(lantern, -1.8, 6)),
    ...sceneryOf(view).flatMap(({ houses }) => houses.map((house) => lamp(house, 2, 5.5))),
    ...[...view.entities.values()]
      .filter((entity) => ["building", "ship", "player"].includes(entity.kind) && entity !== view.avatar)
      .map(({ pose }) => lamp(pose, 1, 5.5)),
  ];
}
