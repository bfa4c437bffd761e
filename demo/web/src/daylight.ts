import { blend, type Rgb } from "./terrain.ts";

const NIGHT: Rgb = [66, 78, 140];
const DAWN: Rgb = [250, 200, 180];
const NOON: Rgb = [255, 255, 255];
const DUSK: Rgb = [245, 198, 172];
const OVERCAST: Rgb = [150, 165, 190];

const BY_HOUR: readonly (readonly [number, Rgb])[] = [
  [4.5, NIGHT],
  [6, DAWN],
  [7.5, NOON],
  [17.5, NOON],
  [19.2, DUSK],
  [21, NIGHT],
];

/** The colour that white takes out of doors. `rain` is from 0 to 1. */
export function daylight(hour: number, rain: number): Rgb {
  const next = BY_HOUR.findIndex(([from]) => from > hour);
  const [before, after] = [BY_HOUR[next - 1], BY_HOUR[next]];
  const clear =
    before && after ? blend(before[1], after[1], (hour - before[0]) / (after[0] - before[0])) : NIGHT;
  const dimmed = (index: 0 | 1 | 2): number => (clear[index] * OVERCAST[index]) / 255;
  return blend(clear, [dimmed(0), dimmed(1), dimmed(2)], rain * 0.7);
}

export function css([red, green, blue]: Rgb): string {
  return `rgb(${red} ${green} ${blue})`;
}

/** Such as "06:05". */
export function clockFace(hour: number): string {
  const minutes = Math.floor(hour * 60 + 1e-6);
  return [Math.floor(minutes / 60), minutes % 60].map((part) => String(part).padStart(2, "0")).join(":");
}
