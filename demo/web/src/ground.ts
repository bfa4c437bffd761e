import { blankBrush, type Brush, hsl, line, oval } from "./brush.ts";
import type { Camera } from "./camera.ts";
import { PictureCache } from "./picture-cache.ts";
import { type Random, seeded } from "./random.ts";
import { gap, type Point, VILLAGE } from "./rules.ts";
import type { Terrain } from "./terrain.ts";
import { paintVillageFloor } from "./village.ts";

const TILE = 16;
const PETALS = ["#fffaf0", "#ffd95e", "#f7a1c4", "#b9b4ff"];

function paintSoil(brush: Brush, terrain: Terrain, corner: Point, samplesPerUnit: number): void {
  // One sample beyond each edge lets smoothing match the next tile.
  const side = TILE * samplesPerUnit + 2;
  const image = new ImageData(side, side);
  for (let row = 0; row < side; row++) {
    for (let column = 0; column < side; column++) {
      const colour = terrain.colour(
        corner.x + (column - 0.5) / samplesPerUnit,
        corner.z + (row - 0.5) / samplesPerUnit,
      );
      const index = (row * side + column) * 4;
      image.data.set(colour, index);
      image.data[index + 3] = 255;
    }
  }
  const samples = blankBrush(side, side);
  samples.putImageData(image, 0, 0);
  const step = 1 / samplesPerUnit;
  brush.drawImage(samples.canvas, corner.x - step, corner.z - step, side * step, side * step);
}

function paintDetail(brush: Brush, terrain: Terrain, x: number, z: number, random: Random): void {
  const [off, roll, size] = [terrain.offDirt(x, z), random(), 0.7 + random() * 0.6];
  if (off < 0) {
    if (roll > 0.16 || terrain.offWater(x, z) < 0.5) return;
    oval(brush, "#7d624055", x + 0.03, z + 0.05, 0.15 * size, 0.1 * size);
    oval(brush, roll < 0.08 ? "#e3d0a8" : "#a8967c", x, z, 0.13 * size, 0.09 * size);
  } else if (roll < (terrain.bloom(x, z) - 0.35) * 1.3) {
    line(brush, "#2f6b3a", 0.06, [x, z, x, z + 0.28]);
    oval(brush, PETALS[Math.floor((terrain.bloom(z, x) + 1) * 1.5 + random())] ?? "white", x, z, 0.15 * size);
    oval(brush, "#e8952b", x, z, 0.05);
  } else if (roll > 0.72 || off < 0.4) {
    const colour = random() < 0.6 ? hsl(135, 50, 20, 0.28) : hsl(70, 70, 75, 0.35);
    const tall = 0.36 * size;
    line(brush, colour, 0.07, [
      x - 0.2,
      z - tall * 0.7,
      x - 0.06,
      z,
      x,
      z - tall,
      x + 0.06,
      z,
      x + 0.2,
      z - tall * 0.6,
    ]);
  }
}

/** Grass, roads and the village's floor, in cached tiles. */
export class Ground {
  readonly #camera: Camera;
  readonly #terrain: Terrain;
  readonly #tiles: PictureCache;

  constructor(camera: Camera, terrain: Terrain) {
    this.#camera = camera;
    this.#terrain = terrain;
    const across = (half: number): number => (2 * half) / TILE + 3;
    this.#tiles = new PictureCache(
      camera,
      ({ halfWidth, halfHeight }) => across(halfWidth) * across(halfHeight),
    );
  }

  draw(brush: Brush): void {
    const { centre, halfWidth, halfHeight } = this.#camera;
    const first = (edge: number): number => Math.floor(edge / TILE) * TILE;
    for (let z = first(centre.z - halfHeight); z < centre.z + halfHeight; z += TILE) {
      for (let x = first(centre.x - halfWidth); x < centre.x + halfWidth; x += TILE) {
        const middle = { x: x + TILE / 2, z: z + TILE / 2 };
        this.#tiles.stamp(brush, `${x},${z}`, middle, TILE / 2, (tile) => {
          tile.translate(-middle.x, -middle.z);
          this.#paintTile(tile, { x, z });
          if (gap(middle, VILLAGE) < VILLAGE.radius + TILE) paintVillageFloor(tile);
        });
      }
    }
  }

  #paintTile(brush: Brush, corner: Point): void {
    paintSoil(brush, this.#terrain, corner, Math.min(7, Math.ceil(this.#camera.scale / 3)));
    for (let z = corner.z - 1; z <= corner.z + TILE; z++) {
      for (let x = corner.x - 1; x <= corner.x + TILE; x++) {
        const random = seeded(this.#terrain.seed, x, z);
        paintDetail(brush, this.#terrain, x + random(), z + random(), random);
      }
    }
  }
}
