import { box, type Brush, hsl, label } from "./brush.ts";
import type { Camera } from "./camera.ts";
import { CHUNK_SIZE, type DemoView } from "./rules.ts";

const HUES = [200, 325, 45, 270, 10, 165];

/** Shows who simulates what. Workers are numbered as they are first seen, so that colours differ clearly. */
export class Borders {
  readonly #view: DemoView;
  readonly #numbers = new Map<number, number>();

  constructor(view: DemoView) {
    this.#view = view;
  }

  drawAreas(brush: Brush, lineWidth: number): void {
    for (const { x, z, worker } of this.#view.chunks.values()) {
      if (worker === undefined) continue;
      const [left, top] = [x * CHUNK_SIZE, z * CHUNK_SIZE];
      box(brush, this.#colour(worker, 0.09), left, top, CHUNK_SIZE, CHUNK_SIZE);
      brush.strokeStyle = this.#colour(worker, 0.95);
      brush.lineWidth = lineWidth;
      brush.strokeRect(
        left + lineWidth / 2,
        top + lineWidth / 2,
        CHUNK_SIZE - lineWidth,
        CHUNK_SIZE - lineWidth,
      );
    }
  }

  /** Each label keeps to the part of its chunk that is nearest to the player. */
  drawLabels(brush: Brush, { centre }: Camera): void {
    const inside = (chunk: number, wanted: number, margin: number): number =>
      Math.min(Math.max(wanted, chunk * CHUNK_SIZE + margin), (chunk + 1) * CHUNK_SIZE - margin);
    for (const { x, z, worker } of this.#view.chunks.values()) {
      if (worker === undefined) continue;
      const text = `worker ${this.#number(worker) + 1} · chunk ${x},${z}`;
      label(
        brush,
        this.#colour(worker, 1, 82),
        text,
        inside(x, centre.x, 8),
        inside(z, centre.z - 16, 2.5),
        13,
      );
    }
  }

  #number(worker: number): number {
    const number = this.#numbers.get(worker) ?? this.#numbers.size;
    this.#numbers.set(worker, number);
    return number;
  }

  #colour(worker: number, alpha: number, lightness = 62): string {
    const number = this.#number(worker);
    return hsl(HUES[number] ?? number * 137.5, 95, lightness, alpha);
  }
}
