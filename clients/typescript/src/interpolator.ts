import type { Client } from "./client.ts";
import { distance, type Pose } from "./pose.ts";
import { Track } from "./track.ts";
import type { Entity, GameTypes } from "./types.ts";

const EVERY_SECOND_TICK_BEYOND = 50;
const EVERY_FOURTH_TICK_BEYOND = 75;

export interface InterpolatorOptions {
  /** How late a frame may be without a stutter. 60 by default. */
  jitterMs?: number;
  /** A longer move in one update is a teleport. 10 units by default. */
  snapDistance?: number;
}

/** Smooth poses for other entities, a little in the past. */
export class Interpolator<G extends GameTypes> {
  readonly #client: Client<G>;
  readonly #tracks = new WeakMap<Entity<G>, Track>();
  readonly #jitterMs: number;

  constructor(client: Client<G>, { jitterMs = 60, snapDistance = 10 }: InterpolatorOptions = {}) {
    this.#client = client;
    this.#jitterMs = jitterMs;
    const { view } = client;
    const begin = (entity: Entity<G>): void => {
      this.#tracks.set(entity, new Track(view.frameMs, entity.pose));
    };
    view.entities.forEach(begin);
    client.on("enter", begin);
    client.on("space", () => view.entities.forEach(begin));
    client.on("move", (entity) => {
      this.#tracks.get(entity)?.record(view.frameMs, entity.pose, this.#intervalMs(entity), snapDistance);
    });
  }

  /** Where to draw the entity now. */
  pose(entity: Entity<G>): Pose {
    return this.#tracks.get(entity)?.poseAt(this.#playhead(entity)) ?? entity.pose;
  }

  /**
   * The server time at which this entity is drawn now, or else those near the avatar, in whole UTC
   * milliseconds. Send it with a shot, so that the game can cast as of what the player saw.
   */
  drawnTime(entity?: Entity<G>): number {
    return Math.round(this.#playhead(entity));
  }

  #playhead(entity: Entity<G> | undefined): number {
    const [nowMs, delayMs] = [this.#client.serverNow(), this.#intervalMs(entity) + this.#jitterMs];
    return (entity && this.#tracks.get(entity)?.playhead(nowMs, delayMs)) ?? nowMs - delayMs;
  }

  #intervalMs(entity: Entity<G> | undefined): number {
    const { avatar, session } = this.#client.view;
    const away =
      entity && avatar && !this.#client.options.everyUpdate ? distance(avatar.pose, entity.pose) : 0;
    const ticks = away > EVERY_FOURTH_TICK_BEYOND ? 4 : away > EVERY_SECOND_TICK_BEYOND ? 2 : 1;
    return ticks * (session?.tickMs ?? 0);
  }
}
