// Names, numbers and times, for people.

/** Said in place of "none" while the server has not answered. */
export const UNKNOWN = "Not known just now.";

const NAME_ORDER = new Intl.Collator("en", { numeric: true });

export function byName(one: string, other: string): number {
  return NAME_ORDER.compare(one, other);
}

export function count(number: number | bigint, noun: string, plural = `${noun}s`): string {
  return `${number.toLocaleString("en")} ${Number(number) === 1 ? noun : plural}`;
}

export function duration(nanoseconds: number): string {
  const rounded = Number(nanoseconds.toPrecision(3));
  const [size, unit] = rounded >= 1e9 ? [1e9, "s"] : rounded >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
  return `${rounded / size} ${unit}`;
}

/** The long names of pods differ only in their last part. */
export function brief(name: string): string {
  return name.length > 20 ? name.replace(/^.+-/, "…-") : name;
}

export function timeOfDay(utcMs: number | bigint): string {
  return new Date(Number(utcMs)).toLocaleTimeString("en-GB");
}

export function position({ x, z }: { x: number; z: number }): string {
  return `${Math.round(x)}, ${Math.round(z)}`;
}
