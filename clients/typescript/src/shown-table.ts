import type { Shown } from "./generated/leasehold/v1/play_pb.ts";
import type { GameTypes, ShownOf, ViewChange } from "./types.ts";

/** The private state that the game shows to this player, by address. */
export class ShownTable<G extends GameTypes> {
  readonly #report: (change: ViewChange<G>) => void;
  readonly states = new Map<string, ShownOf<G>>();
  readonly #json = new Map<string, string>();
  /** Still listed, though this connection has not named them yet. */
  #carriedOver = new Set<string>();

  constructor(report: (change: ViewChange<G>) => void) {
    this.#report = report;
  }

  carryOver(): void {
    this.#carriedOver = new Set(this.states.keys());
  }

  dropCarriedOver(): void {
    for (const address of this.#carriedOver) this.#set(address, undefined);
  }

  apply(shown: readonly Shown[]): void {
    for (const { address, json } of shown) this.#set(address, json);
  }

  #set(address: string, json: string | undefined): void {
    this.#carriedOver.delete(address);
    if (json === this.#json.get(address)) return;
    if (json === undefined) {
      this.states.delete(address);
      this.#json.delete(address);
    } else {
      this.states.set(address, JSON.parse(json) as ShownOf<G>);
      this.#json.set(address, json);
    }
    this.#report(["shown", address, this.states.get(address)]);
  }
}
