// Buildings. Each stands on the origin, and covers the circle that blocks walking.

import { at, box, type Brush, hsl, INK, line, oval, polygon, ring, SHADOW, TURN } from "./brush.ts";
import type { Blueprint } from "./rules.ts";

const TIMBER = "#6b4628";
const PLASTER = "#f1e4c6";
const STONE = "#9d9aa3";
/** Where the front wall meets the ground. */
const FRONT = 2.5;

export const BUILDING_REACH = 9;

export function paintWindow(brush: Brush, x: number, y: number, glass = "#ffdf8e"): void {
  box(brush, TIMBER, x - 0.55, y - 0.55, 1.1, 1.1, 0.1);
  box(brush, glass, x - 0.42, y - 0.42, 0.84, 0.84, 0.05);
  line(brush, TIMBER, 0.08, [x, y - 0.45, x, y + 0.45]);
  line(brush, TIMBER, 0.08, [x - 0.45, y, x + 0.45, y]);
}

function paintDoor(brush: Brush, colour: string, sill = FRONT): void {
  box(brush, INK, -0.72, sill - 2.05, 1.44, 2.05, 0.2);
  box(brush, colour, -0.6, sill - 1.93, 1.2, 1.93, 0.15);
  for (const x of [-0.2, 0.2]) line(brush, "#0003", 0.05, [x, sill - 1.85, x, sill - 0.05]);
  oval(brush, "#f8c64b", 0.38, sill - 0.9, 0.08);
}

function paintWalls(brush: Brush, colour: string, half: number): void {
  polygon(brush, SHADOW, [-half, FRONT + 0.3, half + 0.9, FRONT + 0.3, half + 1.7, -2, half, -2.6]);
  box(brush, colour, -half, -0.6, 2 * half, FRONT + 0.6);
  box(brush, "#85818b", -half, FRONT - 0.45, 2 * half, 0.45);
  for (const x of [-half, -1, 1, half]) line(brush, TIMBER, 0.2, [x, -0.5, x, FRONT - 0.1]);
  box(brush, "#0003", -half, -0.6, 2 * half, 0.75);
}

function paintRoof(brush: Brush, hue: number, saturation: number, half: number): void {
  for (let row = 0; row < 6; row++) {
    const [hem, reach] = [-0.25 - row * 0.62, half + 0.55 - row * 0.13];
    const tile = (2 * reach) / 9;
    polygon(brush, hsl(hue, saturation, 28), [
      -reach,
      hem,
      reach,
      hem,
      reach - 0.13,
      hem - 0.7,
      0.13 - reach,
      hem - 0.7,
    ]);
    for (let index = 0; index < 9; index++) {
      const colour = hsl(hue, saturation, 41 + row * 2.2 + ((index * 7 + row * 3) % 4) * 1.6);
      box(brush, colour, -reach + index * tile + 0.02, hem - 0.72, tile - 0.04, 0.66, 0.16);
    }
  }
  line(brush, hsl(hue, saturation, 30), 0.3, [0.2 - half, -4.05, half - 0.2, -4.05]);
}

function paintChimney(brush: Brush, x: number): void {
  box(brush, STONE, x - 0.4, -4.9, 0.8, 1.9, 0.05);
  box(brush, "#6f6b76", x - 0.5, -5.05, 1, 0.35, 0.08);
  for (const puff of [0, 1, 2])
    oval(brush, "#ffffff55", x + puff * 0.35, -5.6 - puff * 0.65, 0.3 + puff * 0.12);
}

function paintCottage(brush: Brush, hue: number): void {
  box(brush, "#b9b1a4", -1, FRONT - 0.1, 2, 0.75, 0.2);
  paintWalls(brush, PLASTER, 2.8);
  paintDoor(brush, hsl(hue, 45, 38));
  for (const x of [-1.9, 1.9]) {
    paintWindow(brush, x, 0.95);
    box(brush, "#4c9a4a", x - 0.6, 1.5, 1.2, 0.3, 0.15);
    for (const bloom of [-0.35, 0, 0.35]) oval(brush, "#f7819f", x + bloom, 1.52, 0.12);
  }
  paintRoof(brush, hue, 48, 2.8);
  paintChimney(brush, 1.6);
}

function paintWell(brush: Brush): void {
  oval(brush, SHADOW, 0.5, 0.5, 1.8, 1);
  oval(brush, "#77737d", 0, 0.3, 1.4, 0.9);
  box(brush, "#77737d", -1.4, -0.4, 2.8, 0.7);
  oval(brush, "#b5b2ba", 0, -0.4, 1.4, 0.9);
  oval(brush, "#27587a", 0, -0.4, 1, 0.58);
  for (const x of [-1.2, 1.2]) line(brush, TIMBER, 0.2, [x, -0.3, x, -2.6]);
  line(brush, "#e8d9b5", 0.06, [0, -2.4, 0, -1.3]);
  box(brush, "#b5834d", -0.25, -1.35, 0.5, 0.45, 0.08);
  polygon(brush, "#a8492b", [-1.8, -2.2, 1.8, -2.2, 1.3, -3.4, -1.3, -3.4]);
  line(brush, "#7c331d", 0.15, [-1.8, -2.2, 1.8, -2.2]);
}

function paintGranary(brush: Brush): void {
  paintWalls(brush, "#b5533c", 2.5);
  box(brush, "#7c331d", -1, 0.3, 2, 2.2);
  line(brush, PLASTER, 0.13, [-1, 0.3, 1, 2.4, 1, 0.3, -1, 2.4, -1, 0.3, 1, 0.3]);
  paintRoof(brush, 44, 58, 2.5);
  for (const x of [-2.1, -1.5, 1.9]) oval(brush, "#e3cf9a", x, 2.35, 0.38, 0.48);
}

function paintSmithy(brush: Brush): void {
  paintWalls(brush, STONE, 2.5);
  box(brush, INK, -0.9, 0.5, 1.8, 2, 0.5);
  oval(brush, "#f0642a", 0, 1.9, 0.65, 0.5);
  oval(brush, "#ffd24f", 0, 2.05, 0.35, 0.3);
  paintRoof(brush, 225, 12, 2.5);
  paintChimney(brush, -1.3);
  polygon(brush, "#3a3440", [1.2, 2, 2.6, 2, 2.2, 2.4, 2.3, 2.9, 1.5, 2.9, 1.7, 2.4]);
}

function paintWindmill(brush: Brush): void {
  oval(brush, SHADOW, 0.9, 1.2, 3, 1.5);
  oval(brush, "#d9ccb0", 0, 1.5, 2.3, 0.9);
  polygon(brush, PLASTER, [-2.3, 1.5, -1.4, -4, 1.4, -4, 2.3, 1.5]);
  polygon(brush, "#d9ccb0", [1, 1.5, 0.7, -4, 1.4, -4, 2.3, 1.5]);
  paintDoor(brush, "#7a5133", 2.35);
  polygon(brush, "#a8492b", [-1.8, -3.8, 0, -5.8, 1.8, -3.8]);
  for (let sail = 0; sail < 4; sail++) {
    at(brush, 0, -3.6, () => {
      brush.rotate(((sail + 0.4) / 4) * TURN);
      box(brush, TIMBER, 0.9, -0.06, 3.1, 1.06);
      for (const cloth of [1, 2, 3]) box(brush, "#fffaf0", cloth, 0.06, 0.9, 0.85);
      line(brush, TIMBER, 0.18, [0, 0, 4.1, 0]);
    });
  }
  ring(brush, INK, 0.25, 0, -3.6, 0.2);
}

/** Only a cottage's roof takes the hue. */
export const BUILDING_PAINTERS: Record<Blueprint, (brush: Brush, hue: number) => void> = {
  cottage: paintCottage,
  well: paintWell,
  granary: paintGranary,
  smithy: paintSmithy,
  windmill: paintWindmill,
};
