// Shapes in world units. The canvas's y axis is the world's z axis.

export type Brush = CanvasRenderingContext2D;
/** Alternating x and y. */
export type Corners = readonly number[];

export const TURN = 2 * Math.PI;
export const SHADOW = "#10241c4d";
export const INK = "#231f2b";

export function brushOf(canvas: HTMLCanvasElement, options?: CanvasRenderingContext2DSettings): Brush {
  const brush = canvas.getContext("2d", options);
  if (!brush) throw new Error("this browser cannot draw on a canvas");
  return brush;
}

export function blankBrush(width: number, height: number): Brush {
  return brushOf(Object.assign(document.createElement("canvas"), { width, height }));
}

export function hsl(hue: number, saturation: number, lightness: number, alpha = 1): string {
  return `hsl(${hue} ${saturation}% ${lightness}% / ${alpha})`;
}

export function oval(
  brush: Brush,
  colour: string,
  x: number,
  y: number,
  across: number,
  down = across,
): void {
  brush.fillStyle = colour;
  brush.beginPath();
  brush.ellipse(x, y, across, down, 0, 0, TURN);
  brush.fill();
}

export function ring(
  brush: Brush,
  colour: string,
  width: number,
  x: number,
  y: number,
  across: number,
  down = across,
): void {
  brush.strokeStyle = colour;
  brush.lineWidth = width;
  brush.beginPath();
  brush.ellipse(x, y, across, down, 0, 0, TURN);
  brush.stroke();
}

export function box(
  brush: Brush,
  colour: string,
  x: number,
  y: number,
  width: number,
  height: number,
  rounding = 0,
): void {
  brush.fillStyle = colour;
  brush.beginPath();
  brush.roundRect(x, y, width, height, rounding);
  brush.fill();
}

function trace(brush: Brush, corners: Corners): void {
  brush.beginPath();
  for (let at = 0; at < corners.length; at += 2) brush.lineTo(corners[at] ?? 0, corners[at + 1] ?? 0);
}

export function polygon(brush: Brush, colour: string, corners: Corners): void {
  trace(brush, corners);
  brush.fillStyle = colour;
  brush.fill();
}

export function line(brush: Brush, colour: string, width: number, corners: Corners): void {
  trace(brush, corners);
  brush.strokeStyle = colour;
  brush.lineWidth = width;
  brush.lineCap = brush.lineJoin = "round";
  brush.stroke();
}

/** Paints with the origin at a point, and puts the brush back as it was. */
export function at(brush: Brush, x: number, y: number, paint: () => void): void {
  brush.save();
  brush.translate(x, y);
  paint();
  brush.restore();
}

/** As `at`, but in CSS pixels, whatever the zoom. */
export function inPixels(brush: Brush, x: number, y: number, paint: () => void): void {
  at(brush, x, y, () => {
    const pixel = devicePixelRatio / brush.getTransform().a;
    brush.scale(pixel, pixel);
    paint();
  });
}

/** Outlined text whose size is in CSS pixels. */
export function label(brush: Brush, colour: string, text: string, x: number, y: number, size = 12): void {
  inPixels(brush, x, y, () => {
    brush.font = `700 ${size}px system-ui, sans-serif`;
    brush.textAlign = "center";
    brush.lineJoin = "round";
    brush.lineWidth = 3.5;
    brush.strokeStyle = "#17231dd9";
    brush.strokeText(text, 0, 0, 180);
    brush.fillStyle = colour;
    brush.fillText(text, 0, 0, 180);
  });
}
