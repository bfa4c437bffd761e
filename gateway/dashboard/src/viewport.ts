// The map's canvas: what part of the space it shows, and how pointer and keys change that.

import { pointer, select, type Selection } from "d3-selection";
import { zoom, zoomIdentity, type ZoomTransform, zoomTransform, type D3ZoomEvent } from "d3-zoom";
import { Painter, type Scene } from "./painting.ts";
import { type Cell, cellAt } from "./place.ts";

/** Pixels for a chunk's side. */
const SCALES: [number, number] = [1e-7, 600];
const CLOSEST_FIT = 72;
const CLOSE_ENOUGH = 28;
const PAN_PIXELS = 80;
const ZOOM_STEP = 1.5;
const ARROWS: Partial<Record<string, [number, number]>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export class Viewport {
  readonly #canvas: HTMLCanvasElement;
  readonly #onSelect: (cell: Cell) => void;
  readonly #zoom = zoom<HTMLCanvasElement, unknown>().scaleExtent(SCALES).clickDistance(4);
  readonly #target: Selection<HTMLCanvasElement, unknown, null, undefined>;
  readonly #resizes = new ResizeObserver(() => this.#refresh());
  readonly #painter: Painter;
  #scene: Scene | undefined;
  /** Until the user moves the view, it keeps all chunks in sight. */
  #isFitting = true;
  #frame = 0;

  constructor(canvas: HTMLCanvasElement, onSelect: (cell: Cell) => void) {
    this.#canvas = canvas;
    this.#onSelect = onSelect;
    this.#painter = new Painter(canvas.getContext("2d") as CanvasRenderingContext2D);
    this.#zoom.on("zoom", ({ sourceEvent }: D3ZoomEvent<HTMLCanvasElement, unknown>) => {
      if (sourceEvent) this.#isFitting = false;
      this.#repaint();
    });
    this.#target = select(canvas)
      .call(this.#zoom)
      .on("click", (event: MouseEvent) => this.#onSelect(this.#cellUnder(pointer(event))))
      .on("keydown", (event: KeyboardEvent) => this.#press(event));
    this.#resizes.observe(canvas);
  }

  close(): void {
    this.#resizes.disconnect();
    cancelAnimationFrame(this.#frame);
  }

  show(scene: Scene): void {
    this.#scene = scene;
    this.#refresh();
  }

  fit(): void {
    this.#isFitting = true;
    this.#refresh();
  }

  zoomBy(steps: number): void {
    this.#isFitting = false;
    this.#zoom.scaleBy(this.#target, ZOOM_STEP ** steps);
  }

  /** Moves only if the chunk is out of sight or too small to make out. */
  reveal(cell: Cell): void {
    if (this.#isInSight(cell) && this.#view.k >= CLOSE_ENOUGH) return;
    this.#isFitting = false;
    this.#lookAt(cell.x + 0.5, cell.z + 0.5, Math.max(this.#view.k, CLOSE_ENOUGH));
  }

  get #view(): ZoomTransform {
    return zoomTransform(this.#canvas);
  }

  #cellUnder(point: [number, number]): Cell {
    const [x, z] = this.#view.invert(point);
    return cellAt({ x, z }, 1);
  }

  #isInSight({ x, z }: Cell): boolean {
    const [left, top] = this.#view.apply([x, z]);
    const { clientWidth, clientHeight } = this.#canvas;
    return Math.min(left, top, clientWidth - left - this.#view.k, clientHeight - top - this.#view.k) >= 0;
  }

  #lookAt(x: number, z: number, scale: number): void {
    const middle = zoomIdentity.translate(this.#canvas.clientWidth / 2, this.#canvas.clientHeight / 2);
    this.#zoom.transform(this.#target, middle.scale(scale).translate(-x, -z));
  }

  #press(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS[event.key];
    if (arrow && event.shiftKey) {
      this.#isFitting = false;
      const step = -PAN_PIXELS / this.#view.k;
      this.#zoom.translateBy(this.#target, arrow[0] * step, arrow[1] * step);
    } else if (arrow) {
      const from = this.#scene?.selected;
      const to = from
        ? { x: from.x + arrow[0], z: from.z + arrow[1] }
        : this.#cellUnder([this.#canvas.clientWidth / 2, this.#canvas.clientHeight / 2]);
      this.#onSelect(to);
      this.reveal(to);
    } else if (event.key === "+" || event.key === "=") this.zoomBy(1);
    else if (event.key === "-") this.zoomBy(-1);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }

  #refresh(): void {
    if (this.#isFitting) this.#fitTo(this.#scene?.overview.chunks ?? []);
    this.#repaint();
  }

  #fitTo(cells: Cell[]): void {
    const { x, z } = cells[0] ?? { x: 0, z: 0 };
    let [left, right, top, bottom] = [x, x, z, z];
    for (const cell of cells) {
      [left, right] = [Math.min(left, cell.x), Math.max(right, cell.x)];
      [top, bottom] = [Math.min(top, cell.z), Math.max(bottom, cell.z)];
    }
    const { clientWidth, clientHeight } = this.#canvas;
    const scale = 0.9 * Math.min(clientWidth / (right - left + 1), clientHeight / (bottom - top + 1));
    const bounded = Math.max(SCALES[0], Math.min(scale, CLOSEST_FIT));
    this.#lookAt((left + right + 1) / 2, (top + bottom + 1) / 2, bounded);
  }

  #repaint(): void {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.#scene) this.#painter.paint(this.#scene, this.#view);
    });
  }
}
