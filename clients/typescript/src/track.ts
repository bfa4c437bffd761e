import { difference, distance, type Pose, shift } from "./pose.ts";

const MAX_SAMPLES = 32;
/** While its delay changes, an entity is played this much faster or slower. */
const DELAY_SLEW = 0.25;

interface Sample {
  timeMs: number;
  pose: Pose;
}

/** One entity's recent poses, played back with a delay. */
export class Track {
  #newest: Sample;
  readonly #older: Sample[] = [];
  #delayMs: number | undefined;
  #readMs = 0;

  constructor(timeMs: number, pose: Pose) {
    this.#newest = { timeMs, pose };
  }

  /** `intervalMs` is how often the entity is sent while it moves. */
  record(timeMs: number, pose: Pose, intervalMs: number, snapDistance: number): void {
    const before = this.#newest;
    timeMs = Math.max(timeMs, before.timeMs);
    this.#older.push(before);
    if (distance(before.pose, pose) > snapDistance) {
      this.#older.push({ timeMs, pose: before.pose });
    } else if (timeMs - before.timeMs > 2.5 * intervalMs) {
      // It was not sent because it stood still, so this move began only an interval ago.
      this.#older.push({ timeMs: timeMs - intervalMs, pose: before.pose });
    }
    this.#older.splice(0, this.#older.length - MAX_SAMPLES);
    this.#newest = { timeMs, pose };
  }

  /** The time that is played now. Its delay moves gradually to the wanted one. */
  playhead(nowMs: number, wantedDelayMs: number): number {
    const delayMs = this.#delayMs ?? wantedDelayMs;
    const slewMs = Math.abs(nowMs - this.#readMs) * DELAY_SLEW;
    this.#delayMs = Math.min(Math.max(wantedDelayMs, delayMs - slewMs), delayMs + slewMs);
    this.#readMs = nowMs;
    return nowMs - this.#delayMs;
  }

  /** Never guesses ahead, since silence usually means that the entity has stopped. */
  poseAt(timeMs: number): Pose {
    if (timeMs >= this.#newest.timeMs) return this.#newest.pose;
    const index = this.#older.findLastIndex((sample) => sample.timeMs <= timeMs);
    const from = this.#older[index];
    const to = this.#older[index + 1] ?? this.#newest;
    if (!from) return to.pose;
    return shift(
      from.pose,
      difference(from.pose, to.pose),
      (timeMs - from.timeMs) / (to.timeMs - from.timeMs),
    );
  }
}
