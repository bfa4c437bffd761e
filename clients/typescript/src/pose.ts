export interface Pose {
  readonly x: number;
  readonly y: number;
  readonly z: number;
  /** In radians, from the x axis towards the z axis. */
  readonly heading: number;
}

export const TURN = 2 * Math.PI;
export const ZERO: Pose = { x: 0, y: 0, z: 0, heading: 0 };

export function distance(a: Pose, b: Pose): number {
  return Math.hypot(a.x - b.x, a.y - b.y, a.z - b.z);
}

/** What takes `from` to `to`, turning the shorter way. */
export function difference(from: Pose, to: Pose): Pose {
  const turn = to.heading - from.heading;
  return {
    x: to.x - from.x,
    y: to.y - from.y,
    z: to.z - from.z,
    heading: turn - TURN * Math.round(turn / TURN),
  };
}

export function shift(pose: Pose, by: Pose, share = 1): Pose {
  return {
    x: pose.x + by.x * share,
    y: pose.y + by.y * share,
    z: pose.z + by.z * share,
    heading: pose.heading + by.heading * share,
  };
}
