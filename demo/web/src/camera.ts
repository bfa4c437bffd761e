import type { Brush } from "./brush.ts";
import { type Point, VILLAGE } from "./rules.ts";

/** How many units the longer side of the window shows. The widest stays within the view radius. */
const SPANS = { narrowest: 40, usual: 64, widest: 150 };
const MAX_PIXELS = 2560;

export class Camera {
  readonly #canvas: HTMLCanvasElement;
  centre: Point = VILLAGE;
  /** Device pixels to a unit. It is whole, so that cached pictures meet without seams. */
  scale = 1;
  /** Indoors, the narrowest span is used whatever the zoom. */
  isIndoors = false;
  #span = SPANS.usual;

  constructor(canvas: HTMLCanvasElement) {
    this.#canvas = canvas;
  }

  get halfWidth(): number {
    return this.#canvas.width / this.scale / 2;
  }

  get halfHeight(): number {
    return this.#canvas.height / this.scale / 2;
  }

  zoom(wheelDelta: number): void {
    this.#span = Math.min(SPANS.widest, Math.max(SPANS.narrowest, this.#span * 1.0015 ** wheelDelta));
  }

  /** The ground under a pointer. */
  pointAt({ clientX, clientY }: MouseEvent): Point {
    const { clientWidth, clientHeight } = this.#canvas;
    return {
      x: this.centre.x + ((2 * clientX) / clientWidth - 1) * this.halfWidth,
      z: this.centre.z + ((2 * clientY) / clientHeight - 1) * this.halfHeight,
    };
  }

  sees({ x, z }: Point, margin: number): boolean {
    return (
      Math.abs(x - this.centre.x) < this.halfWidth + margin &&
      Math.abs(z - this.centre.z) < this.halfHeight + margin
    );
  }

  /** Fits the canvas to the window, and sets the brush to paint in world units. */
  aim(brush: Brush): void {
    const canvas = this.#canvas;
    const density = Math.min(
      devicePixelRatio,
      MAX_PIXELS / Math.max(canvas.clientWidth, canvas.clientHeight),
    );
    const [width, height] = [
      Math.round(canvas.clientWidth * density),
      Math.round(canvas.clientHeight * density),
    ];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.scale = Math.max(
      1,
      Math.round(Math.max(width, height) / (this.isIndoors ? SPANS.narrowest : this.#span)),
    );
    const left = Math.round(width / 2 - this.centre.x * this.scale);
    const top = Math.round(height / 2 - this.centre.z * this.scale);
    brush.setTransform(this.scale, 0, 0, this.scale, left, top);
  }
}
