import type { Crowd } from "./crowd.ts";
import { type DemoClient, type Point, THROW_INTERVAL_MS, THROW_RANGE } from "./rules.ts";
import { playerInReach } from "./surroundings.ts";

/** Throws snowballs at the world as it is drawn, and tells the server how old that picture is. */
export class Thrower {
  readonly #client: DemoClient;
  readonly #crowd: Crowd;
  #nextThrowMs = 0;

  constructor(client: DemoClient, crowd: Crowd) {
    this.#client = client;
    this.#crowd = crowd;
  }

  throwAt({ x, z }: Point): void {
    if (this.#client.state.status !== "playing" || performance.now() < this.#nextThrowMs) return;
    this.#nextThrowMs = performance.now() + THROW_INTERVAL_MS;
    this.#client.send({ throw: { x, z, seen_at: this.#crowd.drawnTime() } });
  }

  /** With no player in range, it goes straight ahead. */
  throwAtNearest(): void {
    const { view } = this.#client;
    if (!view.avatar) return;
    const target = playerInReach(view, THROW_RANGE);
    const { x, z, heading } = this.#crowd.pose(view.avatar);
    const ahead = { x: x + Math.cos(heading) * THROW_RANGE, z: z + Math.sin(heading) * THROW_RANGE };
    this.throwAt(target ? this.#crowd.pose(target) : ahead);
  }
}
