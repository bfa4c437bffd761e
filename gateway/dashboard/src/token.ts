const KEY = "leasehold.token";

/** A browser that blocks storage throws when it is touched. The token then lasts as long as the page. */
function storage(): Storage | undefined {
  try {
    return sessionStorage;
  } catch {
    return undefined;
  }
}

let held = storage()?.getItem(KEY) ?? undefined;

/** Lasts as long as the tab. */
export const token = {
  get: (): string | undefined => held,
  set(value: string): void {
    held = value;
    storage()?.setItem(KEY, value);
  },
  forget(): void {
    held = undefined;
    storage()?.removeItem(KEY);
  },
};
