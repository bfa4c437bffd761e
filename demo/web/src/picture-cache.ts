import { blankBrush, type Brush } from "./brush.ts";
import type { Camera } from "./camera.ts";
import type { Point } from "./rules.ts";

/** Square pictures that are painted once for each zoom. Those unused for longest go first. */
export class PictureCache {
  readonly #camera: Camera;
  readonly #capacity: (camera: Camera) => number;
  readonly #pictures = new Map<string, HTMLCanvasElement>();
  #scale = 0;

  constructor(camera: Camera, capacity: (camera: Camera) => number) {
    this.#camera = camera;
    this.#capacity = capacity;
  }

  /** `paint` has its origin in the picture's middle, and may paint `reach` units to each side. */
  stamp(brush: Brush, key: string, { x, z }: Point, reach: number, paint: (brush: Brush) => void): void {
    const { scale } = this.#camera;
    if (scale !== this.#scale) this.#pictures.clear();
    this.#scale = scale;
    let picture = this.#pictures.get(key);
    if (!picture) {
      const half = Math.ceil(reach * scale);
      const blank = blankBrush(2 * half, 2 * half);
      blank.setTransform(scale, 0, 0, scale, half, half);
      paint(blank);
      picture = blank.canvas;
    }
    this.#pictures.delete(key);
    this.#pictures.set(key, picture);
    for (const oldest of this.#pictures.keys()) {
      if (this.#pictures.size <= this.#capacity(this.#camera)) break;
      this.#pictures.delete(oldest);
    }
    const edge = (middle: number): number => (Math.round(middle * scale) - picture.width / 2) / scale;
    brush.drawImage(picture, edge(x), edge(z), picture.width / scale, picture.height / scale);
  }
}
