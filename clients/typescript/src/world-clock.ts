import type { Clock as WireClock, Skip as WireSkip } from "./generated/leasehold/v1/world_pb.ts";
import type { Clock, Skip, WorldTime } from "./types.ts";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

function toSkip({ fromHour, reachedHour, toHour, forced }: WireSkip): Skip {
  const [from, reached, to] = [Number(fromHour), Number(reachedHour), Number(toHour)];
  return {
    fromHour: from,
    reachedHour: reached,
    toHour: to,
    forced,
    progress: (reached - from) / (to - from),
  };
}

/** Game time, carried forward from the server's last word on it. */
export class WorldClock {
  clock: Clock | undefined;
  #worldMs = 0;
  #serverMs = 0;
  #shownMs = 0;

  set({ worldMs, nowMs, speed, beganMs, skip }: WireClock): Clock {
    this.#worldMs = Number(worldMs);
    this.#serverMs = Number(nowMs);
    this.clock = { speed, beganMs: Number(beganMs), skip: skip?.underWay ? toSkip(skip) : undefined };
    return this.clock;
  }

  /** If it had run ahead of a change of speed, it waits until the world has caught up. */
  at(serverMs: number): WorldTime | undefined {
    if (!this.clock) return undefined;
    const speed = this.clock.skip ? 0 : this.clock.speed;
    const ms = Math.max(this.#shownMs, this.#worldMs + Math.max(0, serverMs - this.#serverMs) * speed);
    this.#shownMs = ms;
    return { ms, day: Math.floor(ms / DAY_MS), hour: (ms % DAY_MS) / HOUR_MS };
  }
}
