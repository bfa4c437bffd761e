import { createNoise2D, type NoiseFunction2D } from "simplex-noise";
import { seeded } from "./random.ts";
import { gap, LAKE, offRoad, ROAD_HALF_WIDTH, VILLAGE } from "./rules.ts";

export type Rgb = readonly [number, number, number];

const FOREST: Rgb = [62, 128, 78];
const MEADOW: Rgb = [108, 168, 80];
const DRY_GRASS: Rgb = [168, 184, 88];
const VERGE: Rgb = [128, 128, 72];
const DIRT: Rgb = [198, 166, 114];
const RUT: Rgb = [176, 141, 96];
const SAND: Rgb = [232, 212, 158];
const FOAM: Rgb = [226, 244, 238];
const SHALLOWS: Rgb = [104, 190, 196];
const DEEP: Rgb = [44, 112, 166];
const SAND_WIDTH = 2.6;

export function blend(from: Rgb, to: Rgb, share: number): Rgb {
  const part = Math.min(1, Math.max(0, share));
  const channel = (index: 0 | 1 | 2): number => from[index] + (to[index] - from[index]) * part;
  return [channel(0), channel(1), channel(2)];
}

/** What the ground looks like at each point. It has no bearing on the game. */
export class Terrain {
  readonly seed: number;
  readonly #noise: NoiseFunction2D;

  constructor(seed: number) {
    this.seed = seed;
    this.#noise = createNoise2D(seeded(seed));
  }

  /** From -1 in deep forest to 1 on dry grassland. */
  dryness(x: number, z: number): number {
    return 0.75 * this.#noise(x / 90, z / 90) + 0.25 * this.#noise(x / 17 + 50, z / 17);
  }

  bloom(x: number, z: number): number {
    return this.#noise(x / 13 - 70, z / 13 + 70);
  }

  /** Negative in the lake. */
  offWater(x: number, z: number): number {
    return gap({ x, z }, LAKE) - LAKE.radius;
  }

  /** How far the point is from bare earth. Negative on it. */
  offDirt(x: number, z: number): number {
    const road = Math.min(offRoad(x), offRoad(z)) - ROAD_HALF_WIDTH + 0.5;
    const square = gap({ x, z }, VILLAGE) - VILLAGE.radius * 0.75;
    const nearest = Math.min(road, square, this.offWater(x, z) - SAND_WIDTH);
    return nearest > 2
      ? nearest
      : nearest + 0.28 * this.#noise(x / 3.5, z / 3.5) + 0.1 * this.#noise(x * 1.3, z * 1.3);
  }

  colour(x: number, z: number): Rgb {
    const patch = this.#noise(x / 5, z / 3.6) + 0.3 * this.#noise(x / 1.1, z / 0.8);
    const shore = this.offWater(x, z) + patch * 0.1;
    if (shore < 0) return blend(FOAM, blend(SHALLOWS, DEEP, (patch * 0.4 - shore) / 7), -shore * 3);
    const dryness = 1.4 * this.dryness(x, z) + 0.16 * Math.tanh(patch * 9);
    const grass = blend(MEADOW, dryness > 0 ? DRY_GRASS : FOREST, Math.abs(dryness));
    const off = this.offDirt(x, z);
    if (off > 1) return grass;
    const rut = 1 - Math.abs(Math.min(offRoad(x), offRoad(z)) - 1.05) * 2.4;
    const dirt = blend(
      DIRT,
      RUT,
      Math.max(0, rut) * 0.6 + patch * 0.25 + 0.15 + Math.max(0, off + 0.5) * 1.4,
    );
    const bare = shore < 2 * SAND_WIDTH ? blend(FOAM, blend(DIRT, SAND, shore * 1.2), shore * 4) : dirt;
    return blend(bare, blend(grass, VERGE, 0.6 - off), off * 7 + 0.5);
  }
}
