import type { Brush } from "./brush.ts";
import { BUILDING_PAINTERS, BUILDING_REACH } from "./buildings.ts";
import type { Camera } from "./camera.ts";
import {
  crownRadius,
  paintBirch,
  paintBroadleaf,
  paintOre,
  paintPine,
  paintRock,
  paintTreeShadow,
} from "./nature.ts";
import { PictureCache } from "./picture-cache.ts";
import { seeded } from "./random.ts";
import {
  type Blueprint,
  type Circle,
  type DemoEntity,
  type DemoView,
  GROWTH_MS,
  type Point,
  TRUNK_RADIUS,
} from "./rules.ts";
import { type OreNode, oreNodes, sceneryOf } from "./surroundings.ts";
import type { Terrain } from "./terrain.ts";
import { type Fixture, FIXTURE_REACH, FIXTURES } from "./village.ts";

const VARIANTS = 4;
const MAX_PICTURES = 600;
const TALLEST = 9;
const ROOF_HUES = [10, 205, 24, 165, 345];

/** Something that hides what stands behind it, further north. */
export interface Upright {
  readonly z: number;
  readonly draw: () => void;
}

/** Rounds the radius and picks one of a few looks, so that many things share a picture. */
function lookOf({ x, z, radius }: Circle): { size: number; variant: number } {
  return { size: Math.round(radius * 5) / 5, variant: Math.floor(seeded(x, z)() * VARIANTS) };
}

/** All that stands still. */
export class Props {
  readonly #brush: Brush;
  readonly #camera: Camera;
  readonly #terrain: Terrain;
  readonly #pictures: PictureCache;

  constructor(brush: Brush, camera: Camera, terrain: Terrain) {
    this.#brush = brush;
    this.#camera = camera;
    this.#terrain = terrain;
    this.#pictures = new PictureCache(camera, () => MAX_PICTURES);
  }

  /** Draws the trees' shadows, and gives the rest to be drawn in order. */
  layOut(view: DemoView, worldMs: number): Upright[] {
    const seen = <T extends Point>(things: readonly T[]): T[] =>
      things.filter((thing) => this.#camera.sees(thing, TALLEST));
    const scenery = sceneryOf(view);
    const entities = [...view.entities.values()].filter(({ pose }) => this.#camera.sees(pose, TALLEST));
    const trees = scenery.flatMap(({ trees }) => seen(trees));
    for (const tree of trees) {
      const { size } = lookOf(tree);
      this.#pictures.stamp(this.#brush, `shadow ${size}`, tree, crownRadius(size) * 1.4, (brush) =>
        paintTreeShadow(brush, size),
      );
    }
    return [
      ...trees.map((tree) => this.#tree(tree)),
      ...scenery.flatMap(({ rocks }) => seen(rocks)).map((rock) => this.#rock(rock)),
      ...seen(oreNodes(view)).map((node) => this.#ore(node)),
      ...seen(view.space === "overworld" ? FIXTURES : []).map((fixture) =>
        this.#upright(fixture, FIXTURE_REACH, 2.2),
      ),
      ...scenery
        .flatMap(({ houses }) => seen(houses))
        .map((house) => this.#building(house, "cottage", Math.floor(seeded(house.x)() * 360))),
      ...entities.flatMap(({ pose, public: { blueprint, hue } }) =>
        blueprint ? this.#building(pose, blueprint, hue) : [],
      ),
      ...entities.filter(({ kind }) => kind === "tree").map((tree) => this.#birch(tree, worldMs)),
    ];
  }

  #tree(tree: Circle): Upright {
    const { size, variant } = lookOf(tree);
    const dryness = this.#terrain.dryness(tree.x, tree.z) + seeded(tree.z, tree.x)() * 0.9 - 0.45;
    const hue = dryness > 0.55 ? 22 + variant * 5 : 105 + variant * 7;
    const isPine = dryness < -0.15;
    const paint = (brush: Brush): void =>
      isPine
        ? paintPine(brush, size, seeded(variant))
        : paintBroadleaf(brush, size, hue, seeded(variant, size));
    const crown = crownRadius(size);
    return this.#upright(
      { ...tree, key: `tree ${isPine ? "pine" : hue} ${size} ${variant}`, paint },
      crown * 2.3 + 1,
      crown,
    );
  }

  #building({ x, z }: Point, blueprint: Blueprint, hue: number): Upright {
    const roof = ROOF_HUES[hue % ROOF_HUES.length] ?? 0;
    const paint = (brush: Brush): void => BUILDING_PAINTERS[blueprint](brush, roof);
    return this.#upright({ x, z, key: `${blueprint} ${roof}`, paint }, BUILDING_REACH, 3.2);
  }

  #birch({ pose: { x, z }, public: { grown_at = 0 } }: DemoEntity, worldMs: number): Upright {
    const { size, variant } = lookOf({ x, z, radius: TRUNK_RADIUS });
    const growth = 1 - Math.ceil((Math.max(0, grown_at - worldMs) / GROWTH_MS) * 6) / 10;
    const paint = (brush: Brush): void => {
      brush.scale(growth, growth);
      paintTreeShadow(brush, size / 2);
      paintBirch(brush, size, seeded(variant));
    };
    const crown = crownRadius(size);
    return this.#upright({ x, z, key: `birch ${growth} ${variant}`, paint }, crown * 3, crown * growth);
  }

  #rock(rock: Circle): Upright {
    const { size, variant } = lookOf(rock);
    const paint = (brush: Brush): void => paintRock(brush, size, 215, 52, seeded(variant, size));
    return this.#upright({ ...rock, key: `rock ${size} ${variant}`, paint }, size * 1.5, 0);
  }

  #ore(node: OreNode): Upright {
    const { size } = lookOf(node);
    const paint = (brush: Brush): void => paintOre(brush, size, node.left, seeded(size));
    return this.#upright({ ...node, key: `ore ${size} ${node.left}`, paint }, size * 1.5 + 1, 0);
  }

  /** It turns see-through while the player is behind it, within `cover` to either side. */
  #upright(fixture: Fixture, reach: number, cover: number): Upright {
    const brush = this.#brush;
    const { x, z } = this.#camera.centre;
    const hidesPlayer = Math.abs(x - fixture.x) < cover && z < fixture.z && z > fixture.z - cover * 2;
    const draw = (): void => {
      brush.globalAlpha = hidesPlayer ? 0.55 : 1;
      this.#pictures.stamp(brush, fixture.key, fixture, reach, fixture.paint);
      brush.globalAlpha = 1;
    };
    return { z: fixture.z, draw };
  }
}
