// Sorts chunks into the classes that the map colours and the legend names.

import type { ChunkOverview } from "@leasehold/client/proto/operations";
import { byName, duration } from "./words.ts";

export const MODES = ["worker", "tier", "load"] as const;
export type Mode = (typeof MODES)[number];

/** All are light enough for dark text. The first eight stay apart under the common kinds of colour blindness. */
const WORKER_COLOURS = [
  0x56b4e9, 0xe69f00, 0x2fbf94, 0xd98cb8, 0xf0e442, 0x9d9bf5, 0xf07f45, 0xc9d1d9, 0x8fe3e0, 0xa8c256,
  0xffb8a8, 0xb89a74,
];
/** From dark to light, so that their order shows without their hue. */
const TIER_COLOURS = [0x6f74c4, 0x4f94c9, 0x45b2b8, 0x6ccb9a, 0xb0df84, 0xeef0a0];
const LOAD_COLOURS = [0x7d74b8, 0xb072b8, 0xe0759a, 0xf98f6f, 0xfdbd68, 0xfcf0a0];
const LOAD_STEPS_NS = [1e3, 1e4, 1e5, 1e6, 1e7];

export interface Shade {
  label: string;
  /** Written on each chunk, for those who cannot tell the colours apart. */
  mark: string;
  /** 0xRRGGBB. */
  colour: number;
}

export interface Shading {
  shades: (Shade & { chunks: number })[];
  /** For each chunk, its index in `shades`. */
  indices: Uint16Array;
}

export function css(colour: number): string {
  return `#${colour.toString(16).padStart(6, "0")}`;
}

/** A worker keeps its colour while others come and go. */
export class WorkerShades {
  readonly #slots = new Map<string, number>();
  #next = 0;

  keepOnly(names: Set<string>): void {
    for (const name of this.#slots.keys()) if (!names.has(name)) this.#slots.delete(name);
  }

  of(name: string): Shade {
    const slot = this.#slots.get(name) ?? this.#freeSlot();
    this.#slots.set(name, slot);
    const mark = name.slice(name.lastIndexOf("-") + 1).slice(-2);
    return { label: name, mark, colour: WORKER_COLOURS[slot] ?? 0 };
  }

  /** Goes round, so that a new worker does not look like the one that just died. */
  #freeSlot(): number {
    const taken = new Set(this.#slots.values());
    const turn = WORKER_COLOURS.map((_, step) => (this.#next + step) % WORKER_COLOURS.length);
    const slot = turn.find((candidate) => !taken.has(candidate)) ?? this.#next % WORKER_COLOURS.length;
    this.#next = slot + 1;
    return slot;
  }
}

function classify(
  chunks: ChunkOverview[],
  shades: Shade[],
  indexOf: (chunk: ChunkOverview) => number,
): Shading {
  const counted = shades.map((shade) => ({ ...shade, chunks: 0 }));
  const indices = Uint16Array.from(chunks, indexOf);
  for (const index of indices) {
    const shade = counted[index];
    if (shade) shade.chunks++;
  }
  return { shades: counted, indices };
}

export function shadeByWorker(chunks: ChunkOverview[], workers: WorkerShades): Shading {
  const names = [...new Set(chunks.map(({ worker }) => worker))].sort(byName);
  const shades = names.map((name) => workers.of(name));
  return classify(chunks, shades, ({ worker }) => names.indexOf(worker));
}

/** `ladder` has the known tiers from off upwards. */
export function shadeByTier(chunks: ChunkOverview[], ladder: string[]): Shading {
  const tiers = [...new Set([...ladder, ...chunks.map(({ tier }) => tier)])];
  const shades = tiers.map((label, rung) => ({
    label,
    mark: label.charAt(0).toUpperCase(),
    colour: TIER_COLOURS[Math.round((rung * (TIER_COLOURS.length - 1)) / Math.max(1, tiers.length - 1))] ?? 0,
  }));
  return classify(chunks, shades, ({ tier }) => tiers.indexOf(tier));
}

export function shadeByLoad(chunks: ChunkOverview[]): Shading {
  const shades = LOAD_COLOURS.map((colour, step) => {
    const below = LOAD_STEPS_NS[step];
    const label = below ? `under ${duration(below)}` : `${duration(Math.max(...LOAD_STEPS_NS))} or more`;
    return { label, mark: "ABCDEF".charAt(step), colour };
  });
  return classify(chunks, shades, ({ tickNs }) => LOAD_STEPS_NS.findLastIndex((step) => tickNs >= step) + 1);
}
