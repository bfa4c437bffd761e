// Trees, rocks and ore. Each stands on the origin, and covers the circle that blocks walking.

import { at, type Brush, hsl, line, oval, polygon, SHADOW, TURN } from "./brush.ts";
import type { Random } from "./random.ts";

/** Offset from the middle, lean and height of each crystal, in the order in which they grow back. */
const CRYSTALS = [
  [0, 0.05, 1.35],
  [-0.4, -0.4, 1],
  [0.42, 0.45, 1.05],
  [-0.66, -0.85, 0.72],
  [0.68, 0.95, 0.7],
] as const;

export function crownRadius(radius: number): number {
  return 1.1 + radius * 1.05;
}

export function paintTreeShadow(brush: Brush, radius: number): void {
  const crown = crownRadius(radius);
  oval(brush, SHADOW, crown * 0.3, 0.1, crown * 1.02, crown * 0.52);
}

function paintTrunk(brush: Brush, radius: number, height: number): void {
  const foot = 0.25 + radius * 0.35;
  const [top, flare] = [foot * 0.5, foot * 0.6];
  polygon(brush, "#7a5133", [
    -foot,
    0.2,
    -flare,
    -0.3,
    -top,
    -height,
    top,
    -height,
    flare,
    -0.3,
    foot,
    0.2,
    0,
    0.35,
  ]);
  polygon(brush, "#593a26", [0.1, 0.33, 0.05, -height, top, -height, flare, -0.3, foot, 0.2]);
}

export function paintBroadleaf(brush: Brush, radius: number, hue: number, random: Random): void {
  const crown = crownRadius(radius);
  const middle = -crown * 0.8 - 0.85;
  const isAutumn = hue < 60;
  paintTrunk(brush, radius, crown);
  for (let layer = 0; layer < 4; layer++) {
    const colour = hsl(
      hue + 14 - layer * (isAutumn ? -5 : 9) - (isAutumn ? 20 : 0),
      isAutumn ? 68 : 46,
      (isAutumn ? 35 : 22) + layer * 7.5,
    );
    const spread = crown * (0.66 - layer * 0.115);
    const [x, y] = [-layer * crown * 0.07, middle - layer * crown * 0.1];
    if (layer < 3) oval(brush, colour, x, y, spread, spread * 0.85);
    for (let clump = 0; clump < 10; clump++) {
      const angle = ((clump + random() * 0.7) / 10) * TURN;
      const out = layer < 3 ? spread : spread * (0.3 + random());
      const size = crown * (0.35 - layer * 0.07) * (0.8 + random() * 0.35);
      oval(brush, colour, x + Math.cos(angle) * out, y + Math.sin(angle) * out * 0.82, size, size * 0.9);
    }
  }
}

export function paintBirch(brush: Brush, radius: number, random: Random): void {
  const crown = crownRadius(radius);
  polygon(brush, "#f1ece0", [-0.3, 0.2, -0.16, -crown * 1.3, 0.16, -crown * 1.3, 0.3, 0.2]);
  for (let mark = 0; mark < 5; mark++) {
    const [side, y] = [mark % 2 ? 1 : -1, -mark * 0.36];
    line(brush, "#4a4350", 0.08, [side * 0.2, y, side * 0.02, y - 0.04]);
  }
  for (let layer = 0; layer < 3; layer++) {
    for (let clump = 0; clump < 11; clump++) {
      const [angle, out] = [(clump / 11) * TURN, crown * (0.5 - layer * 0.13) * (0.5 + random() * 0.6)];
      const [x, y] = [
        Math.cos(angle) * out - layer * 0.15,
        Math.sin(angle) * out * 1.4 - crown * 1.55 - layer * 0.2,
      ];
      oval(brush, hsl(92 - layer * 11, 52, 36 + layer * 11), x, y, crown * (0.33 - layer * 0.06));
    }
  }
}

export function paintPine(brush: Brush, radius: number, random: Random): void {
  const crown = crownRadius(radius);
  const hue = 148 + random() * 20;
  paintTrunk(brush, radius, crown);
  for (let tier = 0; tier < 4; tier++) {
    const [half, hem] = [crown * (0.92 - tier * 0.18), -0.9 - tier * crown * 0.46];
    const tip = hem - crown * (1.05 - tier * 0.07);
    const side = (sign: number): number[] => [
      0,
      tip,
      sign * half,
      hem,
      sign * half * 0.62,
      hem - 0.05,
      sign * half * 0.5,
      hem + 0.28,
      sign * half * 0.2,
      hem + 0.1,
      -sign * 0.03,
      hem + 0.38,
    ];
    polygon(brush, hsl(hue + 6, 44, 19 + tier * 3), side(1));
    polygon(brush, hsl(hue - 8, 42, 28 + tier * 3.5), side(-1));
  }
}

export function paintRock(
  brush: Brush,
  radius: number,
  hue: number,
  lightness: number,
  random: Random,
): void {
  oval(brush, SHADOW, radius * 0.25, radius * 0.25, radius * 1.15, radius * 0.72);
  const corners = Array.from({ length: 7 }, (_, index) => {
    const angle = ((index + random() * 0.5) / 7) * TURN;
    const [x, y] = [Math.cos(angle) * radius * 1.05, Math.sin(angle) * radius * 0.8];
    const inset = 0.5 + random() * 0.2;
    return { angle, foot: [x, y], top: [x * inset - radius * 0.08, y * inset - radius * 0.55] };
  });
  polygon(
    brush,
    hsl(hue, 10, lightness - 12),
    corners.flatMap(({ foot }) => foot),
  );
  for (const [index, from] of corners.entries()) {
    const to = corners[(index + 1) % corners.length] ?? from;
    const light = -Math.cos(from.angle + 0.1) * 11 - 3;
    polygon(brush, hsl(hue, 10, lightness + light), [...from.foot, ...to.foot, ...to.top, ...from.top]);
  }
  polygon(
    brush,
    hsl(hue, 9, lightness + 15),
    corners.flatMap(({ top }) => top),
  );
  line(brush, hsl(hue, 10, lightness, 0.7), 0.05, [
    -radius * 0.3,
    -radius * 0.7,
    0,
    -radius * 0.55,
    radius * 0.05,
    -radius * 0.3,
  ]);
  oval(brush, hsl(hue, 10, lightness + 6), radius * 0.85, radius * 0.65, radius * 0.2, radius * 0.14);
}

export function paintCrystal(brush: Brush, height: number): void {
  const [half, shoulder] = [height * 0.21, -height * 0.72];
  line(brush, "#7a4310", 0.1, [-half * 0.7, 0, -half, shoulder, 0, -height, half, shoulder, half * 0.7, 0]);
  polygon(brush, "#e0921c", [
    -half * 0.7,
    0,
    -half,
    shoulder,
    0,
    -height,
    half,
    shoulder,
    half * 0.7,
    0,
    0,
    half * 0.4,
  ]);
  polygon(brush, "#ffd24f", [
    -half * 0.7,
    0,
    -half,
    shoulder,
    0,
    -height,
    half * 0.2,
    shoulder,
    0,
    half * 0.4,
  ]);
  polygon(brush, "#fff6cf", [-half, shoulder, 0, -height, half * 0.2, shoulder]);
}

/** One crystal for each unit that is left. */
export function paintOre(brush: Brush, radius: number, left: number, random: Random): void {
  paintRock(brush, radius, 265, 36, random);
  for (const [index, [offset, lean, height]] of CRYSTALS.entries()) {
    at(brush, offset * radius, radius * (Math.abs(offset) * 0.6 - 0.4), () => {
      oval(brush, "#2a2333", 0, 0, radius * 0.2, radius * 0.12);
      brush.rotate(lean);
      if (index < left) paintCrystal(brush, height * (0.5 + radius * 0.6));
    });
  }
}
