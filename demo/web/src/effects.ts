import { at, type Brush, label, oval, ring, TURN } from "./brush.ts";
import type { Crowd } from "./crowd.ts";
import { PERSON_HEIGHT } from "./figures.ts";
import { paintCrystal } from "./nature.ts";
import { seeded } from "./random.ts";
import { type Demo, type DemoEntity, type DemoView, describe, type Point } from "./rules.ts";

/** Events go on coming while a hidden tab draws nothing. */
const MAX_EFFECTS = 200;
const FLIGHT_MS = 450;

interface Effect {
  startMs: number;
  lengthMs: number;
  /** `progress` runs from 0 to 1. */
  paint: (brush: Brush, progress: number) => void;
}

/** Short animations of the game's events. */
export class Effects {
  readonly #view: DemoView;
  readonly #crowd: Crowd;
  #running: Effect[] = [];

  constructor(view: DemoView, crowd: Crowd) {
    this.#view = view;
    this.#crowd = crowd;
  }

  show(event: Demo["event"]): void {
    const find = (id: string): DemoEntity | undefined => this.#view.entities.get(BigInt(id));
    if ("mined" in event) {
      const miner = find(event.mined.by);
      this.#scatterChips(event.mined, "#ffd24f");
      if (!miner) return;
      this.#crowd.swing(miner, event.mined);
      this.#throwOre(event.mined, miner, 1);
    } else if ("felled" in event) {
      const feller = find(event.felled.by);
      this.#scatterChips(event.felled, "#b6d957");
      if (!feller) return;
      this.#crowd.swing(feller, event.felled);
      this.#showGain(0, feller, `+${event.felled.wood} wood`);
    } else if ("gave" in event) {
      const [giver, receiver] = [find(event.gave.from), find(event.gave.to)];
      if (giver && receiver) this.#throwOre(this.#crowd.pose(giver), receiver, event.gave.ore);
    } else if ("traded" in event && this.#view.avatar) {
      const { got } = event.traded;
      if (got.ore + got.wood > 0) this.#showGain(0, this.#view.avatar, `+${describe(got)}`);
    }
  }

  draw(brush: Brush): void {
    const nowMs = performance.now();
    this.#running = this.#running.filter(({ startMs, lengthMs }) => nowMs < startMs + lengthMs);
    for (const { startMs, lengthMs, paint } of this.#running) {
      if (nowMs >= startMs) at(brush, 0, 0, () => paint(brush, (nowMs - startMs) / lengthMs));
    }
  }

  #add(delayMs: number, lengthMs: number, paint: Effect["paint"]): void {
    if (this.#running.push({ startMs: performance.now() + delayMs, lengthMs, paint }) > MAX_EFFECTS)
      this.#running.shift();
  }

  #scatterChips({ x, z }: Point, colour: string): void {
    const seed = performance.now();
    this.#add(0, 600, (brush, progress) => {
      const random = seeded(seed);
      brush.globalAlpha = 1 - progress ** 3;
      ring(brush, "#fff3c4", 0.16 * (1 - progress), x, z - 0.6, 0.6 + progress * 1.8);
      for (let chip = 0; chip < 14; chip++) {
        const [angle, out] = [random() * TURN, (1 + random() * 2) * progress];
        const height = 0.6 + Math.sin(progress * Math.PI) * (0.5 + random());
        oval(
          brush,
          chip % 3 ? colour : "#6b6177",
          x + Math.cos(angle) * out,
          z + Math.sin(angle) * out * 0.6 - height,
          0.08 + random() * 0.09,
        );
      }
    });
  }

  #throwOre(from: Point, receiver: DemoEntity, amount: number): void {
    this.#add(0, FLIGHT_MS, (brush, progress) => {
      const to = this.#crowd.pose(receiver);
      const height = 1 + Math.sin(progress * Math.PI) * 2;
      brush.translate(from.x + (to.x - from.x) * progress, from.z + (to.z - from.z) * progress - height);
      brush.rotate(progress * TURN);
      brush.translate(0, 0.45);
      paintCrystal(brush, 0.9);
    });
    this.#showGain(FLIGHT_MS, receiver, `+${amount}`);
  }

  #showGain(delayMs: number, receiver: DemoEntity, text: string): void {
    this.#add(delayMs, 900, (brush, progress) => {
      const { x, z } = this.#crowd.pose(receiver);
      brush.globalAlpha = 1 - progress ** 3;
      label(brush, "#ffd24f", text, x, z - PERSON_HEIGHT - 1 - progress * 1.2, 16);
    });
  }
}
