const WINDOW_MS = 5000;

/** The server's clock as it arrives here, so behind the real one by the shortest recent delay. */
export class ServerClock {
  #samples: { localMs: number; offsetMs: number }[] = [];
  #offsetMs = 0;

  observe(serverMs: number, localMs: number): void {
    const offsetMs = serverMs - localMs;
    // The least delayed frame tells the most, so an older one that was delayed more is of no further use.
    this.#samples = this.#samples.filter(
      (old) => old.offsetMs > offsetMs && localMs - old.localMs < WINDOW_MS,
    );
    this.#offsetMs = this.#samples[0]?.offsetMs ?? offsetMs;
    this.#samples.push({ localMs, offsetMs });
  }

  at(localMs: number): number {
    return localMs + this.#offsetMs;
  }
}
