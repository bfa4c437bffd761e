// Rooms, seen from above with the north wall standing.

import { at, box, type Brush, hsl, INK, line, oval, polygon, ring, SHADOW } from "./brush.ts";
import { paintWindow } from "./buildings.ts";
import type { Camera } from "./camera.ts";
import type { Upright } from "./props.ts";
import { seeded } from "./random.ts";
import { type Point, pointOf, type Room } from "./rules.ts";

const WALL_HEIGHT = 3;
const PLANK = 3;

function paintPlanks(brush: Brush, min: Point, max: Point, lightness: number): void {
  box(brush, "#3d281a", min.x, min.z, max.x - min.x, max.z - min.z);
  for (let z = min.z; z < max.z; z++) {
    for (let x = min.x - (z % PLANK); x < max.x; x += PLANK) {
      const [left, right] = [Math.max(x, min.x), Math.min(x + PLANK, max.x)];
      const colour = hsl(30, 40, lightness + seeded(x, z)() * 7);
      box(brush, colour, left + 0.02, z + 0.02, right - left - 0.04, 0.96);
    }
  }
}

function paintFireplace(brush: Brush): void {
  box(brush, "#8d8a96", -1.6, -WALL_HEIGHT, 3.2, WALL_HEIGHT + 0.3, 0.1);
  box(brush, "#6b4628", -1.85, -2.2, 3.7, 0.3, 0.08);
  box(brush, INK, -1, -1.6, 2, 1.8, 0.4);
  for (const [index, x] of [-0.45, 0.45, 0].entries()) {
    const height = 1 + Math.sin(performance.now() / 130 + index * 2) * 0.2;
    polygon(brush, x ? "#f0642a" : "#ffd24f", [x - 0.4, 0, x, -height, x + 0.4, 0]);
  }
  line(brush, "#593a26", 0.22, [-0.7, 0.02, 0.7, 0.02]);
}

function paintBed(brush: Brush, hue: number): void {
  box(brush, SHADOW, -0.9, -1.6, 2.2, 3.6, 0.2);
  box(brush, "#593a26", -1.05, -2.3, 2.1, 4, 0.2);
  box(brush, "#fbf4e2", -0.9, -1.75, 1.8, 3.2, 0.15);
  box(brush, "#e2d8c0", -0.6, -1.6, 1.2, 0.7, 0.3);
  box(brush, hsl(hue, 48, 48), -0.92, -0.65, 1.84, 2.15, 0.15);
  box(brush, hsl(hue, 48, 68), -0.92, -0.65, 1.84, 0.4, 0.1);
}

function paintTable(brush: Brush, radius: number): void {
  oval(brush, SHADOW, 0.2, 0.3, radius * 1.1, radius * 0.75);
  for (const x of [-0.7, 0.7]) line(brush, "#593a26", 0.22, [x, -0.4, x, 0.55]);
  oval(brush, "#6b4628", 0, -0.5, radius * 1.1, radius * 0.75);
  oval(brush, "#b5834d", 0, -0.68, radius * 1.1, radius * 0.75);
  oval(brush, "#fbf4e2", -0.4, -0.7, 0.5, 0.33);
  oval(brush, "#d98a1b", -0.4, -0.78, 0.32, 0.2);
  box(brush, "#547c88", 0.45, -1.25, 0.4, 0.6, 0.12);
}

function paintBarrel(brush: Brush, radius: number): void {
  oval(brush, SHADOW, 0.2, 0.25, radius * 1.15, radius * 0.7);
  box(brush, "#2a1c14", -radius - 0.07, -1.37, 2 * radius + 0.14, 1.94, 0.55);
  box(brush, "#b07a40", -radius, -1.3, 2 * radius, 1.8, 0.5);
  for (const y of [-0.55, 0.05]) line(brush, "#3a3440", 0.12, [0.05 - radius, y, radius - 0.05, y]);
  oval(brush, "#b5834d", 0, -1.15, radius * 0.92, radius * 0.5);
  ring(brush, "#593a26", 0.08, 0, -1.15, radius * 0.92, radius * 0.5);
}

/** Of its picture, which has the north wall above the floor. */
export function middleOf({ min, max }: Room): Point {
  return { x: (min[0] + max[0]) / 2, z: (min[2] - WALL_HEIGHT + max[2]) / 2 };
}

/** Fills the whole picture. `sky` is the colour outside. */
export function drawRoom(brush: Brush, camera: Camera, room: Room | undefined, sky: string): void {
  const { centre, halfWidth, halfHeight } = camera;
  box(
    brush,
    "#14111a",
    centre.x - halfWidth - 1,
    centre.z - halfHeight - 1,
    2 * halfWidth + 2,
    2 * halfHeight + 2,
  );
  if (!room) return;
  const [min, max, exit] = [pointOf(room.min), pointOf(room.max), pointOf(room.exit)];
  const [width, top, isHouse] = [max.x - min.x, min.z - WALL_HEIGHT, room.template === "house"];
  box(brush, "#4a3323", min.x - 0.6, top - 0.6, width + 1.2, max.z - top + 1.2, 0.3);
  paintPlanks(brush, min, max, isHouse ? 50 : 36);
  if (isHouse) box(brush, "#e6d6b2", min.x, top, width, WALL_HEIGHT);
  else paintPlanks(brush, { x: min.x, z: top }, { x: max.x, z: min.z }, 24);
  for (let x = min.x; x <= max.x; x += width / 3) line(brush, "#593a26", 0.3, [x, top, x, min.z]);
  box(brush, "#0003", min.x, min.z, width, 0.4);
  for (const x of [min.x + width / 6, max.x - width / 6]) {
    if (isHouse) paintWindow(brush, x, top + 1.1, sky);
    else oval(brush, sky, x, top + 1.2, 0.6);
    if (!isHouse) ring(brush, "#c9a24b", 0.18, x, top + 1.2, 0.6);
  }
  if (isHouse) {
    at(brush, exit.x, min.z, () => paintFireplace(brush));
    for (const [index, colour] of ["#8f3b36", "#d8ae70", "#a8492b"].entries())
      oval(brush, colour, exit.x + 0.5, min.z + 5.2, 3.2 - index * 0.45, 2.1 - index * 0.4);
  }
  for (const bed of room.beds.map(pointOf))
    at(brush, bed.x, bed.z, () => paintBed(brush, (bed.x * 47) % 360));
  box(brush, sky, exit.x - 1.2, exit.z, 2.4, 0.62);
  box(brush, "#a39162", exit.x - 1.2, exit.z - 1.1, 2.4, 1, 0.15);
}

export function furnitureOf(brush: Brush, { template, furniture }: Room): Upright[] {
  const paint = template === "house" ? paintTable : paintBarrel;
  return furniture.map(({ x, z, radius }) => ({
    z,
    draw: () => at(brush, x, z, () => paint(brush, radius)),
  }));
}
