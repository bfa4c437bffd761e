export const OVERWORLD = "overworld";

/** A chunk of the space that is shown. */
export interface Cell {
  x: number;
  z: number;
}

export interface Place extends Cell {
  space: string;
}

export function cellAt({ x, z }: { x: number; z: number }, chunkSize: number): Cell {
  return { x: Math.floor(x / chunkSize), z: Math.floor(z / chunkSize) };
}

export function isSameCell(one: Cell, other: Cell): boolean {
  return one.x === other.x && one.z === other.z;
}

export function chunkName({ space, x, z }: Place): string {
  return `${space}/${x},${z}`;
}

/** Reads "x,z" or "space/x,z". */
export function parseChunk(text: string, space: string): Place | undefined {
  const [whole, named, x, z] = /^\s*(?:(\S+)\/)?(-?\d{1,9})\s*,\s*(-?\d{1,9})\s*$/.exec(text) ?? [];
  return whole ? { space: named ?? space, x: Number(x), z: Number(z) } : undefined;
}
