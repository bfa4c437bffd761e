// People and creatures, standing on the origin.

import { at, box, type Brush, hsl, INK, line, oval, polygon, SHADOW } from "./brush.ts";

const SKINS = ["#f6cfa6", "#e3ac7c", "#b97a50", "#8a5636"];
const HAIRS = ["#4a2f22", "#8d8a96", "#26222b", "#a8492b", "#6e4a2f"];

export const PERSON_HEIGHT = 2.5;

/** Bots wear straw hats and duller clothes. Villagers wear aprons, and carry no pickaxe. */
export type Outfit = "player" | "bot" | "villager";

export interface Figure {
  hue: number;
  heading: number;
  /** From -1 to 1 and back with each pair of steps. 0 at rest. */
  gait: number;
  /** From 0 to 1 through a swing of the pickaxe. */
  swing: number | undefined;
}

function paintPickaxe(brush: Brush, side: number, { swing, gait }: Figure): void {
  at(brush, side * 0.5, -0.75, () => {
    brush.scale(side, 1);
    brush.rotate(swing === undefined ? 0.55 + gait * 0.15 : 1.9 - 1.35 * swing - Math.sin(swing * Math.PI));
    line(brush, "#7a5133", 0.13, [0, 0.2, 0, -0.95]);
    polygon(brush, "#59616e", [-0.55, -0.72, -0.2, -1.06, 0.2, -1.06, 0.55, -0.72, 0, -0.86]);
    line(brush, "#dfe6ee", 0.05, [-0.5, -0.77, -0.2, -1.05, 0.2, -1.05, 0.5, -0.77]);
  });
}

function paintHead(brush: Brush, { hue, heading }: Figure, skin: string, isBot: boolean): void {
  const [east, south] = [Math.cos(heading), Math.sin(heading)];
  const hair = HAIRS[hue % HAIRS.length] ?? INK;
  oval(brush, INK, 0, 0, 0.55, 0.53);
  oval(brush, hair, 0, 0, 0.49, 0.47);
  if (south > -0.5) {
    oval(brush, skin, east * 0.12, 0.12, 0.42 - Math.abs(east) * 0.07, 0.34);
    for (const eye of [-1, 1])
      oval(brush, INK, east * 0.22 + eye * (0.17 - Math.abs(east) * 0.05), 0.12, 0.05, 0.08);
  }
  if (isBot) {
    oval(brush, "#a9823c", 0, -0.2, 0.76, 0.24);
    oval(brush, "#ecd082", 0, -0.25, 0.72, 0.2);
    box(brush, "#ecd082", -0.36, -0.64, 0.72, 0.42, 0.2);
    line(brush, hsl(hue, 50, 42), 0.1, [-0.32, -0.31, 0.32, -0.31]);
  }
}

/** On a pillow, with the bed's middle at the origin. */
export function paintSleeper(brush: Brush, { hue }: Figure): void {
  at(brush, 0, -1.15, () => {
    oval(brush, HAIRS[hue % HAIRS.length] ?? INK, 0, 0, 0.52, 0.5);
    oval(brush, SKINS[hue % SKINS.length] ?? INK, 0, 0.12, 0.42, 0.34);
    for (const eye of [-0.17, 0.17]) line(brush, INK, 0.05, [eye - 0.08, 0.14, eye + 0.08, 0.14]);
  });
  oval(brush, "#ffffff26", 0, 0.55, 0.55, 0.8);
}

export function paintPerson(brush: Brush, figure: Figure, outfit: Outfit): void {
  const isBot = outfit === "bot";
  const { hue, heading, gait } = figure;
  const side = Math.cos(heading) < -0.1 ? -1 : 1;
  const skin = SKINS[hue % SKINS.length] ?? INK;
  const saturation = isBot ? 34 : 72;
  oval(brush, SHADOW, 0.15, 0.05, 0.68, 0.3);
  for (const leg of [-1, 1]) {
    const step = leg * gait;
    line(brush, "#3b3040", 0.27, [
      leg * 0.18,
      -0.55,
      leg * 0.18 + step * 0.28 * Math.cos(heading),
      -0.08 - Math.max(0, step) * 0.18,
    ]);
  }
  at(brush, 0, -Math.abs(gait) * 0.09, () => {
    if (outfit !== "villager") paintPickaxe(brush, side, figure);
    box(brush, INK, -0.48, -1.4, 0.96, 1.04, 0.3);
    box(brush, hsl(hue, saturation, 44), -0.42, -1.34, 0.84, 0.92, 0.25);
    box(brush, hsl(hue, saturation, 56), -0.42, -1.34, 0.56, 0.85, 0.25);
    box(brush, "#593a26", -0.42, -0.72, 0.84, 0.13);
    if (Math.sin(heading) <= -0.5) box(brush, "#9a6b3f", -0.3, -1.2, 0.6, 0.6, 0.15);
    else if (outfit === "villager") box(brush, "#fbf4e2", -0.28, -1.1, 0.56, 0.78, 0.12);
    oval(brush, skin, side * 0.52, -0.76, 0.14);
    oval(brush, skin, -side * 0.5, -0.76 + gait * 0.1, 0.14);
    at(brush, 0, -1.7, () => paintHead(brush, figure, skin, isBot));
  });
}

/** A sheep with a tinted fleece. */
export function paintCreature(brush: Brush, { hue, heading, gait }: Figure): void {
  const [east, south] = [Math.cos(heading), Math.sin(heading)];
  const paintFace = (): void =>
    at(brush, east * 0.72, -0.85 + south * 0.25, () => {
      oval(brush, "#3b3040", 0, -0.1, 0.46, 0.1);
      oval(brush, "#4a3f4f", 0, 0, 0.29, 0.33);
      oval(brush, hsl(hue, 55, 93), 0, -0.3, 0.24, 0.15);
      if (south > -0.4)
        for (const eye of [-1, 1]) oval(brush, "white", east * 0.08 + eye * 0.12, -0.02, 0.05);
    });
  oval(brush, SHADOW, 0.15, 0.02, 0.9, 0.32);
  for (const [index, x] of [-0.45, -0.2, 0.2, 0.45].entries()) {
    line(brush, "#3b3040", 0.14, [x, -0.4, x + (index % 2 ? gait : -gait) * 0.14, -0.03]);
  }
  if (south <= -0.4) paintFace();
  for (const [lightness, lift, size] of [
    [72, 0, 0.36],
    [90, 0.08, 0.3],
  ] as const) {
    const [colour, middle] = [hsl(hue, lightness - 35, lightness), -0.72 - lift - Math.abs(gait) * 0.06];
    oval(brush, colour, 0, middle, 0.5, 0.3);
    for (let curl = 0; curl < 7; curl++)
      oval(brush, colour, Math.cos(curl * 0.9) * 0.46, middle + Math.sin(curl * 0.9) * 0.23, size);
  }
  if (south > -0.4) paintFace();
}
