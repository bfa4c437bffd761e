import { box, type Brush, INK, inPixels, polygon } from "./brush.ts";
import type { Crowd } from "./crowd.ts";
import { PERSON_HEIGHT } from "./figures.ts";
import type { DemoClient, DemoEntity } from "./rules.ts";

const SHOWN_MS = 5000;
const FADING_MS = 300;
/** The chat has the rest. */
const MAX_CHARACTERS = 36;
const PAPER = "#fbf4e2";

function shorten(text: string): string {
  const characters = Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
  return characters.length > MAX_CHARACTERS ? `${characters.slice(0, MAX_CHARACTERS - 1).join("")}…` : text;
}

/** What each player in view has just said, over their head. */
export class Bubbles {
  readonly #crowd: Crowd;
  readonly #spoken = new Map<DemoEntity, { text: string; endMs: number }>();

  constructor(client: DemoClient, crowd: Crowd) {
    this.#crowd = crowd;
    client.on("leave", (entity) => this.#spoken.delete(entity));
    client.on("event", (event) => {
      if (!("said" in event)) return;
      const speaker = client.view.entities.get(BigInt(event.said.by));
      if (speaker)
        this.#spoken.set(speaker, { text: shorten(event.said.text), endMs: performance.now() + SHOWN_MS });
    });
  }

  draw(brush: Brush): void {
    for (const [speaker, { text, endMs }] of this.#spoken) {
      const leftMs = endMs - performance.now();
      if (leftMs <= 0) continue;
      const { x, z } = this.#crowd.pose(speaker);
      inPixels(brush, x, z - PERSON_HEIGHT, () => {
        brush.globalAlpha = Math.min(1, leftMs / FADING_MS);
        brush.font = "600 12px system-ui, sans-serif";
        brush.textAlign = "center";
        const width = brush.measureText(text).width + 18;
        box(brush, "#0004", -width / 2, -45, width, 24, 10);
        box(brush, PAPER, -width / 2, -47, width, 24, 10);
        polygon(brush, PAPER, [-6, -24, 6, -24, 0, -17]);
        brush.fillStyle = INK;
        brush.fillText(text, 0, -31);
      });
    }
  }
}
