import { at, type Brush, line, oval, SHADOW, TURN } from "./brush.ts";
import type { Crowd } from "./crowd.ts";
import type { Upright } from "./props.ts";
import { seeded } from "./random.ts";
import { type DemoClient, gap, type Point, type Splat, THROW_RANGE, THROW_SPEED } from "./rules.ts";

const SNOW = "#ffffff";
const ICE = "#b9d8f2";
const SPLAT_MS = 1400;
const BURST_MS = 420;
/** Events go on coming while a hidden tab draws nothing. */
const MAX_BALLS = 200;

interface Ball {
  readonly start: Point;
  /** Where it was drawn last. */
  place: Point;
  /** Its splat is heard of before it is drawn there, since entities are drawn in the past. */
  end?: { from: Point; to: Point; heardMs: number };
}

/** It rises from the hand, and is on the ground at the end of its range. */
function heightAfter(distance: number): number {
  const along = Math.min(1, distance / THROW_RANGE);
  return (1 - along) * (1.1 + 3 * along);
}

function paintBall(brush: Brush, { start, place }: Ball): void {
  const flown = gap(start, place);
  const [height, tail] = [heightAfter(flown), Math.min(flown, 2.4)];
  oval(brush, SHADOW, 0.1, 0, 0.34, 0.16);
  for (const part of flown > 0 ? [1, 0.65, 0.35] : []) {
    const back = (tail * part) / flown;
    const [x, z] = [(start.x - place.x) * back, (start.z - place.z) * back];
    line(brush, "#ffffff70", 0.6 - part * 0.42, [0, -height, x, z - heightAfter(flown - tail * part)]);
  }
  oval(brush, "#5d7f9e", 0, -height, 0.4);
  oval(brush, ICE, 0, -height, 0.35);
  oval(brush, SNOW, -0.06, -height - 0.06, 0.27);
}

function paintSplat(brush: Brush, { start, place }: Ball, ageMs: number, seed: number): void {
  const [random, burst] = [seeded(seed), Math.min(1, ageMs / BURST_MS)];
  const [height, spread] = [heightAfter(gap(start, place)), 1 - (1 - burst) ** 3];
  brush.globalAlpha = 1 - (ageMs / SPLAT_MS) ** 3;
  oval(brush, "#ffffffb3", 0, 0, 0.75 * spread, 0.36 * spread);
  oval(brush, SNOW, 0, -height, 0.8 * (1 - burst));
  for (let flake = 0; flake < 22; flake++) {
    const [angle, out] = [random() * TURN, (0.4 + random() * 1.5) * spread];
    const lift = height * (1 - burst ** 2) + Math.sin(burst * Math.PI) * random();
    oval(
      brush,
      flake % 4 ? SNOW : ICE,
      Math.cos(angle) * out,
      Math.sin(angle) * out * 0.55 - lift,
      0.08 + random() * 0.14,
    );
  }
}

/** Each snowball from its throw to the end of its splat, which outlasts the entity. */
export class Snowballs {
  readonly #client: DemoClient;
  readonly #crowd: Crowd;
  readonly #balls = new Map<bigint, Ball>();

  constructor(client: DemoClient, crowd: Crowd) {
    this.#client = client;
    this.#crowd = crowd;
    client.on("enter", ({ id, kind, pose }) => kind === "snowball" && this.#ball(id, pose));
    client.on("event", (event) => "splat" in event && this.#land(event.splat));
    client.on("space", () => this.#balls.clear());
  }

  layOut(brush: Brush): Upright[] {
    const nowMs = performance.now();
    return [...this.#balls].flatMap(([id, ball]) => {
      const splatMs = this.#move(id, ball, nowMs);
      if (splatMs > SPLAT_MS) {
        this.#balls.delete(id);
        return [];
      }
      const paint = (): void =>
        splatMs < 0 ? paintBall(brush, ball) : paintSplat(brush, ball, splatMs, Number(id % 65536n));
      // In front of what it strikes.
      return { z: ball.place.z + 1, draw: () => at(brush, ball.place.x, ball.place.z, paint) };
    });
  }

  /** Gives the age of its splat, which is negative while it flies, and infinite if it vanished without one. */
  #move(id: bigint, ball: Ball, nowMs: number): number {
    if (!ball.end) {
      const entity = this.#client.view.entities.get(id);
      if (!entity) return Infinity;
      ball.place = this.#crowd.pose(entity);
      return -1;
    }
    const { from, to, heardMs } = ball.end;
    const flightMs = (1000 * gap(from, to)) / THROW_SPEED;
    const along = flightMs > 0 ? Math.min(1, (nowMs - heardMs) / flightMs) : 1;
    ball.place = { x: from.x + (to.x - from.x) * along, z: from.z + (to.z - from.z) * along };
    return nowMs - heardMs - flightMs;
  }

  #ball(id: bigint, start: Point): Ball {
    const ball = this.#balls.get(id) ?? { start, place: start };
    this.#balls.set(id, ball);
    const [oldest] = this.#balls.keys();
    if (oldest !== undefined && this.#balls.size > MAX_BALLS) this.#balls.delete(oldest);
    return ball;
  }

  #land(splat: Splat): void {
    const ball = this.#ball(BigInt(splat.ball), splat);
    ball.end = { from: ball.place, to: splat, heardMs: performance.now() };
  }
}
