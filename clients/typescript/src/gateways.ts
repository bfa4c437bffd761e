const FIRST_DELAY_MS = 100;
const MAX_DELAY_MS = 4000;

function playUrl(gateway: string): string {
  const url = new URL(gateway.replace(/^http/, "ws"));
  if (!/^wss?:$/.test(url.protocol)) throw new TypeError(`${gateway} is not a ws, wss, http or https URL`);
  return `${url.protocol}//${url.host}${url.pathname.replace(/\/$/, "")}/play${url.search}`;
}

/** Which gateway to try, and when. */
export class Gateways {
  #current: string;
  readonly #others: string[];
  #failures = 0;

  constructor(urls: string | readonly string[]) {
    const [first, ...others] = [urls].flat().map(playUrl);
    if (first === undefined) throw new TypeError("give at least one gateway URL");
    this.#current = first;
    this.#others = others;
  }

  get current(): string {
    return this.#current;
  }

  succeeded(): void {
    this.#failures = 0;
  }

  /** Takes the next gateway, and gives the time to wait, which is none. */
  moveOn(): number {
    this.#others.push(this.#current);
    this.#current = this.#others.shift() ?? this.#current;
    return 0;
  }

  /** Moves on, and gives the time to wait. It is random so that a gateway's players do not return at once. */
  failed(): number {
    this.moveOn();
    const rounds = Math.floor(this.#failures++ / (this.#others.length + 1));
    return Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 2 ** rounds) * (0.5 + Math.random() / 2);
  }
}
