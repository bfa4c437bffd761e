import type { Client } from "./client.ts";
import { difference, distance, type Pose, shift, ZERO } from "./pose.ts";
import type { GameTypes } from "./types.ts";

export interface PredictorOptions<Input> {
  /** What the server will do with one input. It is replayed on each frame, so it must change nothing. */
  step: (pose: Pose, input: Input, tickSeconds: number) => Pose;
  /** The time in which half of a wrong guess is made good. 80 by default. */
  halfLifeMs?: number;
  /** A larger correction is shown at once. 10 units by default. */
  snapDistance?: number;
}

/** How far the drawn pose was from the predicted one at some time. */
interface Offset {
  by: Pose;
  sinceMs: number;
}

const NO_OFFSET: Offset = { by: ZERO, sinceMs: 0 };

/** The own avatar's pose, with the inputs that the server has yet to apply already played. */
export class Predictor<G extends GameTypes> {
  readonly #client: Client<G>;
  readonly #options: Required<PredictorOptions<G["input"]>>;
  #predicted: Pose | undefined;
  /** An input's step is spread evenly over a tick, so that steady walking looks steady. */
  #stride = NO_OFFSET;
  #error = NO_OFFSET;

  constructor(client: Client<G>, { step, halfLifeMs = 80, snapDistance = 10 }: PredictorOptions<G["input"]>) {
    this.#client = client;
    this.#options = { step, halfLifeMs, snapDistance };
    client.on("input", (input) => this.#advance(input));
    client.on("frame", () => this.#reconcile());
    client.on("space", () => (this.#predicted = undefined));
    this.#reconcile();
  }

  /** Where to draw the avatar now, once it is in view. */
  pose(): Pose | undefined {
    const nowMs = this.#client.localNow();
    return this.#predicted && shift(shift(this.#predicted, this.#strideAt(nowMs)), this.#errorAt(nowMs));
  }

  get #tickMs(): number {
    return this.#client.view.session?.tickMs ?? 0;
  }

  #step(pose: Pose, input: G["input"]): Pose {
    return this.#options.step(pose, input, this.#tickMs / 1000);
  }

  #strideAt(nowMs: number): Pose {
    return shift(ZERO, this.#stride.by, Math.max(0, 1 - (nowMs - this.#stride.sinceMs) / this.#tickMs));
  }

  #errorAt(nowMs: number): Pose {
    const { halfLifeMs } = this.#options;
    return halfLifeMs > 0
      ? shift(ZERO, this.#error.by, 2 ** ((this.#error.sinceMs - nowMs) / halfLifeMs))
      : ZERO;
  }

  #advance(input: G["input"]): void {
    const before = this.#predicted;
    if (!before) return;
    const sinceMs = this.#client.localNow();
    this.#predicted = this.#step(before, input);
    this.#stride = { by: shift(this.#strideAt(sinceMs), difference(this.#predicted, before)), sinceMs };
  }

  #reconcile(): void {
    const before = this.#predicted;
    const known = this.#client.view.avatar?.pose;
    const after =
      known && this.#client.unapplied.reduce<Pose>((pose, input) => this.#step(pose, input), known);
    this.#predicted = after;
    if (before && after && distance(before, after) <= this.#options.snapDistance) {
      const sinceMs = this.#client.localNow();
      this.#error = { by: shift(this.#errorAt(sinceMs), difference(after, before)), sinceMs };
    } else {
      this.#stride = this.#error = NO_OFFSET;
    }
  }
}
