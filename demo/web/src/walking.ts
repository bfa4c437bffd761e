import type { Pose } from "@leasehold/client";
import { type Circle, gap, PLAYER_RADIUS, type Point, pointOf, type Room, WALKING_SPEED } from "./rules.ts";

/** A guess at one tick of the server's walking. It slides around obstacles, but knows no other bodies. */
export function walk(
  pose: Pose,
  direction: Point,
  seconds: number,
  obstacles: readonly Circle[],
  room?: Room,
): Pose {
  const length = Math.hypot(direction.x, direction.z);
  if (length === 0) return pose;
  const stride = (WALKING_SPEED * seconds) / Math.max(1, length);
  let to = { x: pose.x + direction.x * stride, z: pose.z + direction.z * stride };
  for (const obstacle of obstacles) {
    const away = gap(to, obstacle);
    const push = (obstacle.radius + PLAYER_RADIUS) / away;
    if (away > 0 && push > 1) {
      to = { x: obstacle.x + (to.x - obstacle.x) * push, z: obstacle.z + (to.z - obstacle.z) * push };
    }
  }
  if (room) {
    const [min, max] = [pointOf(room.min), pointOf(room.max)];
    const inside = (axis: keyof Point): number =>
      Math.min(Math.max(to[axis], min[axis] + PLAYER_RADIUS), max[axis] - PLAYER_RADIUS);
    to = { x: inside("x"), z: inside("z") };
  }
  return { ...to, y: pose.y, heading: Math.atan2(direction.z, direction.x) };
}
