// Draws one frame of the map. Positions are in chunks, and the view turns them into CSS pixels.

import type { ZoomTransform } from "d3-zoom";
import type { Overview } from "@leasehold/client/proto/operations";
import type { Map as WorldMap } from "@leasehold/client/proto/world";
import type { Cell } from "./place.ts";
import type { Shading } from "./shading.ts";

const INK = "#0d1219";
const PAPER = "#ffffff";
/** The sides of a chunk, in pixels, from which each detail is drawn. */
const BORDERS_FROM = 12;
const MARKS_FROM = 22;
/** However far out the view is, a lone chunk shows. */
const SMALLEST_DOT = 2;
const MOST_NAMED_PLAYERS = 40;
const LONGEST_LABEL = 28;

export interface Scene {
  overview: Pick<Overview, "chunks" | "players" | "chunkSize">;
  shading: Shading;
  /** The label of the only shade that is not dimmed. */
  stressed: string | undefined;
  maps: WorldMap[];
  selected: Cell | undefined;
}

/** The visible chunks as a grid of squares, each `stride` chunks wide. */
interface Raster {
  left: number;
  top: number;
  columns: number;
  rows: number;
  stride: number;
  /** One more than the index of each square's shade, or 0. */
  squares: Uint16Array;
}

export class Painter {
  readonly #brush: CanvasRenderingContext2D;
  readonly #bitmap = new OffscreenCanvas(1, 1);

  #width = 0;
  #height = 0;

  constructor(brush: CanvasRenderingContext2D) {
    this.#brush = brush;
  }

  paint(scene: Scene, view: ZoomTransform): void {
    const brush = this.#brush;
    const { canvas } = brush;
    [this.#width, this.#height] = [canvas.clientWidth, canvas.clientHeight];
    // Setting the size also clears the canvas and resets the brush.
    canvas.width = this.#width * devicePixelRatio;
    canvas.height = this.#height * devicePixelRatio;
    brush.scale(devicePixelRatio, devicePixelRatio);
    brush.lineJoin = "round";

    const raster = this.#rasterise(scene, view);
    this.#fill(raster, scene, view);
    if (view.k >= BORDERS_FROM) this.#rule(raster, view);
    if (view.k >= MARKS_FROM) this.#mark(raster, scene, view);
    this.#outlineMaps(scene, view);
    if (scene.selected) this.#outlineSelected(scene.selected, view);
    this.#dotPlayers(scene, view);
  }

  #rasterise({ overview, shading }: Scene, view: ZoomTransform): Raster {
    const stride = Math.ceil(SMALLEST_DOT / view.k);
    const [left, top] = [Math.floor(view.invertX(0) / stride), Math.floor(view.invertY(0) / stride)];
    const across = (pixels: number): number => Math.ceil(pixels / view.k / stride) + 1;
    const [columns, rows] = [across(this.#width), across(this.#height)];
    const squares = new Uint16Array(columns * rows);
    overview.chunks.forEach(({ x, z }, index) => {
      const [column, row] = [Math.floor(x / stride) - left, Math.floor(z / stride) - top];
      if (column < 0 || column >= columns || row < 0 || row >= rows) return;
      // The highest shade wins a shared square, so that a hot chunk is never hidden.
      const at = row * columns + column;
      squares[at] = Math.max(squares[at] ?? 0, (shading.indices[index] ?? 0) + 1);
    });
    return { left, top, columns, rows, stride, squares };
  }

  /** One scaled image costs the same however many chunks there are. */
  #fill({ left, top, columns, rows, stride, squares }: Raster, scene: Scene, view: ZoomTransform): void {
    const palette = scene.shading.shades.map(
      ({ colour, label }) => colour * 256 + ((scene.stressed ?? label) === label ? 255 : 45),
    );
    const image = new ImageData(columns, rows);
    const pixels = new DataView(image.data.buffer);
    squares.forEach((shade, at) => shade && pixels.setUint32(4 * at, palette[shade - 1] ?? 0));
    Object.assign(this.#bitmap, { width: columns, height: rows });
    this.#bitmap.getContext("2d")?.putImageData(image, 0, 0);
    const side = view.k * stride;
    this.#brush.imageSmoothingEnabled = false;
    this.#brush.drawImage(
      this.#bitmap,
      view.x + left * side,
      view.y + top * side,
      columns * side,
      rows * side,
    );
  }

  /** Thin lines between chunks, and thick ones between shades. */
  #rule({ left, top, columns, rows, squares }: Raster, view: ZoomTransform): void {
    const brush = this.#brush;
    const xOf = (column: number): number => Math.round(view.applyX(left + column));
    const yOf = (row: number): number => Math.round(view.applyY(top + row));
    brush.fillStyle = "#1c253180";
    for (let column = 0; column < columns; column++) brush.fillRect(xOf(column), 0, 1, this.#height);
    for (let row = 0; row < rows; row++) brush.fillRect(0, yOf(row), this.#width, 1);
    brush.fillStyle = INK;
    const thickness = view.k >= MARKS_FROM ? 3 : 1;
    squares.forEach((shade, at) => {
      if (!shade) return;
      const [column, row] = [at % columns, Math.floor(at / columns)];
      const [x, y] = [xOf(column) - (thickness >> 1), yOf(row) - (thickness >> 1)];
      const differs = (neighbour = 0): boolean => neighbour !== 0 && neighbour !== shade;
      if (column > 0 && differs(squares[at - 1])) brush.fillRect(x, y, thickness, view.k + thickness);
      if (differs(squares[at - columns])) brush.fillRect(x, y, view.k + thickness, thickness);
    });
  }

  #mark({ left, top, columns, squares }: Raster, { shading }: Scene, view: ZoomTransform): void {
    const brush = this.#brush;
    brush.font = "600 10px system-ui, sans-serif";
    brush.fillStyle = INK;
    squares.forEach((shade, at) => {
      const mark = shade && shading.shades[shade - 1]?.mark;
      if (!mark) return;
      const [x, y] = view.apply([left + (at % columns), top + Math.floor(at / columns)]);
      brush.fillText(mark, Math.round(x) + 5, Math.round(y) + 14);
    });
  }

  #outlineMaps({ maps, overview: { chunkSize } }: Scene, view: ZoomTransform): void {
    const brush = this.#brush;
    for (const { name, minX, minZ, maxX, maxZ } of maps) {
      const [x, y] = view.apply([minX / chunkSize, minZ / chunkSize]);
      const [right, bottom] = view.apply([maxX / chunkSize, maxZ / chunkSize]);
      if (right - x < BORDERS_FROM || right < 0 || bottom < 0 || x > this.#width || y > this.#height)
        continue;
      Object.assign(brush, { strokeStyle: INK, lineWidth: 1.5 });
      brush.strokeRect(x, y, right - x, bottom - y);
      brush.setLineDash([4, 4]);
      brush.strokeStyle = PAPER;
      brush.strokeRect(x, y, right - x, bottom - y);
      brush.setLineDash([]);
      if (right - x > 60) this.#label(name, x + 4, bottom - 6);
    }
  }

  #outlineSelected({ x, z }: Cell, view: ZoomTransform): void {
    const side = Math.max(view.k, 8);
    const [middleX, middleY] = view.apply([x + 0.5, z + 0.5]);
    for (const [strokeStyle, lineWidth] of [[INK, 6] as const, [PAPER, 3] as const]) {
      Object.assign(this.#brush, { strokeStyle, lineWidth });
      this.#brush.strokeRect(middleX - side / 2, middleY - side / 2, side, side);
    }
  }

  #dotPlayers({ overview: { players, chunkSize } }: Scene, view: ZoomTransform): void {
    const brush = this.#brush;
    const visible = players
      .map(({ name, x, z }) => ({ name, x: view.applyX(x / chunkSize), y: view.applyY(z / chunkSize) }))
      .filter(({ x, y }) => x >= 0 && y >= 0 && x <= this.#width && y <= this.#height);
    if (visible.length > MOST_NAMED_PLAYERS) {
      // Squares are many times cheaper than circles.
      const side = view.k >= BORDERS_FROM ? 4 : 2;
      brush.fillStyle = INK;
      for (const { x, y } of visible) brush.fillRect((x | 0) - 1, (y | 0) - 1, side + 2, side + 2);
      brush.fillStyle = PAPER;
      for (const { x, y } of visible) brush.fillRect(x | 0, y | 0, side, side);
      return;
    }
    const named: typeof visible = [];
    for (const player of visible) {
      Object.assign(brush, { fillStyle: PAPER, strokeStyle: INK, lineWidth: 2 });
      brush.beginPath();
      brush.arc(player.x, player.y, 5, 0, 2 * Math.PI);
      brush.fill();
      brush.stroke();
      if (named.every(({ x, y }) => Math.abs(x - player.x) > 160 || Math.abs(y - player.y) > 18))
        named.push(player);
    }
    for (const { name, x, y } of named) this.#label(name, x + 12, y + 4);
  }

  #label(text: string, x: number, y: number): void {
    const brush = this.#brush;
    const shown = text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL)}…` : text;
    brush.font = "11px system-ui, sans-serif";
    brush.fillStyle = `${INK}d0`;
    brush.fillRect(x - 3, y - 12, brush.measureText(shown).width + 6, 16);
    brush.fillStyle = PAPER;
    brush.fillText(shown, x, y);
  }
}
