export type Random = () => number;

/** Numbers from 0 to 1 that depend only on the keys, so that everyone sees the same decoration. */
export function seeded(...keys: number[]): Random {
  let state = 0;
  const mix = (key: number): number => {
    state = Math.imul(state + key + 0x9e3779b9, 0x85ebca6b);
    state = Math.imul(state ^ (state >>> 15), 0xc2b2ae35);
    state ^= state >>> 16;
    return (state >>> 0) / 2 ** 32;
  };
  for (const key of keys) mix(Math.round(key * 100) | 0);
  return () => mix(1);
}
