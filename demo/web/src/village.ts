// The server keeps the clearing empty, so players walk through all that is here.

import { at, box, type Brush, hsl, INK, line, oval, polygon, ring, SHADOW, TURN } from "./brush.ts";
import { seeded } from "./random.ts";
import { type Point, VILLAGE } from "./rules.ts";

const PAVED_RADIUS = 9;

export interface Fixture extends Point {
  readonly key: string;
  readonly paint: (brush: Brush) => void;
}

function paintPaving(brush: Brush): void {
  const random = seeded(1);
  brush.lineWidth = 0.7;
  brush.lineCap = "butt";
  oval(brush, "#8b7f6c", 0, 0, PAVED_RADIUS + 0.45);
  for (let radius = 3.4; radius < PAVED_RADIUS + 0.1; radius += 0.8) {
    const [stones, start] = [Math.round(radius * 5.5), random()];
    const isKerb = radius > PAVED_RADIUS - 0.5;
    for (let stone = 0; stone < stones; stone++) {
      brush.strokeStyle = hsl(30 + random() * 14, isKerb ? 10 : 20, (isKerb ? 54 : 66) + random() * 9);
      brush.beginPath();
      brush.arc(0, 0, radius, start + (stone / stones) * TURN, start + ((stone + 0.91) / stones) * TURN);
      brush.stroke();
    }
  }
  oval(brush, "#dccfb2", 0, 0, 2.95);
  ring(brush, "#6f9aa3", 0.28, 0, 0, 2.45);
  for (const eighth of [1, 3, 5, 7, 0, 2, 4, 6]) {
    at(brush, 0, 0, () => {
      const isMain = eighth % 2 === 0;
      brush.rotate((eighth / 8) * TURN);
      polygon(brush, isMain ? "#c9785a" : "#6f9aa3", [0, 0, 0.5, -0.5, isMain ? 2.8 : 1.9, 0]);
      polygon(brush, isMain ? "#a85a45" : "#547c88", [0, 0, 0.5, 0.5, isMain ? 2.8 : 1.9, 0]);
    });
  }
}

function paintGarden(brush: Brush, hue: number): void {
  box(brush, "#a57a4b", -2.2, -1.4, 4.4, 2.8, 0.25);
  box(brush, "#5e422e", -2, -1.2, 4, 2.4, 0.15);
  for (const row of [-0.75, 0, 0.75]) {
    line(brush, "#4a3323", 0.16, [-1.8, row + 0.25, 1.8, row + 0.25]);
    for (let plant = -1.5; plant < 1.6; plant += 0.75) {
      oval(brush, "#4c9a4a", plant, row, 0.32, 0.24);
      oval(brush, hsl(hue, 80, 62), plant, row - 0.1, 0.18);
    }
  }
}

export function paintVillageFloor(brush: Brush): void {
  at(brush, VILLAGE.x, VILLAGE.z, () => {
    paintPaving(brush);
    at(brush, -9.4, 8.6, () => paintGarden(brush, 28));
    at(brush, 9.4, 8.6, () => paintGarden(brush, 335));
  });
}

function paintStall(brush: Brush, hue: number): void {
  polygon(brush, SHADOW, [-2.1, -1.2, 2.9, -1.2, 3.3, 0.7, -1.7, 0.7]);
  box(brush, hsl(hue, 35, 34), -2, -1.3, 4, 1.5, 0.1);
  for (const [index, goods] of ["#f5b731", "#d9503f", "#8cc152"].entries()) {
    const x = -1.2 + index * 1.2;
    box(brush, "#b5834d", x - 0.5, -0.7, 1, 0.7, 0.1);
    for (const side of [-0.26, 0.26, 0]) oval(brush, goods, x + side, side ? -0.55 : -0.7, 0.2);
  }
  for (const x of [-2.15, 2.15]) line(brush, "#6b4628", 0.2, [x, 0.2, x, -2]);
  for (let stripe = 0; stripe < 7; stripe++) {
    const [left, isPale] = [-2.45 + stripe * 0.7, stripe % 2 === 1];
    oval(brush, isPale ? "#dfd2b8" : hsl(hue, 58, 42), left + 0.35, -1.7, 0.35, 0.4);
    const cloth = [left, -1.7, left + 0.71, -1.7, (left + 0.71) * 0.82, -3.9, left * 0.82, -3.9];
    polygon(brush, isPale ? "#fbf2dc" : hsl(hue, 64, 55), cloth);
  }
  line(brush, "#6b4628", 0.16, [-2.1, -3.9, 2.1, -3.9]);
}

function paintLantern(brush: Brush): void {
  line(brush, SHADOW, 0.18, [0, 0, 1.1, 0.45]);
  oval(brush, "#4b4650", 0, 0, 0.26, 0.15);
  line(brush, "#3a3440", 0.15, [0, 0, 0, -2.2]);
  for (const radius of [1.1, 0.8, 0.55]) oval(brush, "#ffe28a26", 0, -2.4, radius);
  box(brush, INK, -0.29, -2.74, 0.58, 0.68, 0.1);
  box(brush, "#ffe08a", -0.2, -2.66, 0.4, 0.5, 0.06);
  polygon(brush, INK, [-0.42, -2.7, 0, -3.08, 0.42, -2.7]);
}

function paintBunting(brush: Brush): void {
  const sag = (x: number): number => -3 - (x * x) / 16;
  const knots = Array.from({ length: 11 }, (_, index) => (index - 5) * 0.72);
  for (const x of [-3.6, 3.6]) {
    line(brush, SHADOW, 0.18, [x, 0, x + 1.3, 0.55]);
    line(brush, "#6b4628", 0.2, [x, 0, x, -3.95]);
  }
  line(
    brush,
    "#f3e6c8",
    0.06,
    knots.flatMap((x) => [x, sag(x)]),
  );
  for (const [index, x] of knots.slice(1).entries()) {
    polygon(brush, hsl(index * 77, 72, 60), [
      x - 0.66,
      sag(x - 0.66),
      x - 0.06,
      sag(x - 0.06),
      x - 0.36,
      sag(x - 0.36) + 0.7,
    ]);
  }
}

function place(key: string, x: number, z: number, paint: Fixture["paint"]): Fixture {
  return { key, x: VILLAGE.x + x, z: VILLAGE.z + z, paint };
}

export const FIXTURE_REACH = 5.2;

export const FIXTURES: readonly Fixture[] = [
  place("red stall", -8.4, -7.2, (brush) => paintStall(brush, 6)),
  place("blue stall", 8.4, -7.2, (brush) => paintStall(brush, 205)),
  place("bunting", 0, -10.5, paintBunting),
  ...[-1, 1].flatMap((side) => [
    place("lantern", side * 3.7, 9.4, paintLantern),
    place("lantern", side * 12, -3.3, paintLantern),
    place("lantern", side * 12, 4.2, paintLantern),
  ]),
];
