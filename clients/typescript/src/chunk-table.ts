import type { PlayerFrame, Scenery } from "./generated/leasehold/v1/play_pb.ts";
import type { ChunkUpdate, Entry as WireEntry } from "./generated/leasehold/v1/world_pb.ts";
import type { ChunkOf, Entry, GameTypes, ViewChange } from "./types.ts";

interface Slot<G extends GameTypes> {
  chunk: ChunkOf<G> & { entries: Map<bigint, Entry>; scenery: unknown; worker: number | undefined };
  shownRevision: bigint;
  /** Held back while a gateway lags behind what an earlier one showed. Undefined removes the entry. */
  waiting: Map<bigint, Entry | undefined>;
}

function toEntry({ version, content }: WireEntry): Entry {
  return {
    version,
    value: content?.value ?? 0,
    payload: content?.payload.slice() ?? new Uint8Array(),
    expiresAtMs: content?.expiresAtMs === undefined ? undefined : Number(content.expiresAtMs),
  };
}

/** The entries and scenery of the chunks in view. */
export class ChunkTable<G extends GameTypes> {
  readonly #report: (change: ViewChange<G>) => void;
  readonly chunks = new Map<string, ChunkOf<G>>();
  readonly #slots = new Map<string, Slot<G>>();
  /** Still shown, though this connection has sent no snapshot of them yet. */
  readonly #carriedOver = new Set<string>();

  constructor(report: (change: ViewChange<G>) => void) {
    this.#report = report;
  }

  carryOver(): void {
    for (const id of this.#slots.keys()) this.#carriedOver.add(id);
  }

  dropCarriedOver(): void {
    for (const id of this.#carriedOver) this.#forget(id);
  }

  apply(frame: PlayerFrame): void {
    for (const update of frame.chunks) this.#update(update);
    for (const scenery of frame.scenery) this.#setScenery(scenery);
  }

  #update({ chunk: id, revision, kind }: ChunkUpdate): void {
    if (kind.case === "forgotten") {
      this.#forget(id);
    } else if (kind.case === "snapshot") {
      const isNew = !this.#slots.has(id);
      const slot = this.#slots.get(id) ?? this.#add(id);
      this.#carriedOver.delete(id);
      slot.waiting = new Map([...slot.chunk.entries.keys()].map((object) => [object, undefined]));
      for (const entry of kind.value.entries) slot.waiting.set(entry.object, toEntry(entry));
      this.#show(slot, revision, isNew);
    } else if (kind.case === "changes") {
      const slot = this.#slots.get(id);
      if (!slot) throw new Error(`${id} changed before its snapshot`);
      for (const entry of kind.value.set) slot.waiting.set(entry.object, toEntry(entry));
      for (const object of [...kind.value.cleared, ...kind.value.expired])
        slot.waiting.set(object, undefined);
      this.#show(slot, revision, false);
    }
  }

  #show(slot: Slot<G>, revision: bigint, isNew: boolean): void {
    if (revision < slot.shownRevision) return;
    const { entries } = slot.chunk;
    const changed: bigint[] = [];
    for (const [object, entry] of slot.waiting) {
      if (entries.get(object)?.version !== entry?.version) changed.push(object);
      if (entry) entries.set(object, entry);
      else entries.delete(object);
    }
    slot.waiting.clear();
    slot.shownRevision = revision;
    if (isNew || changed.length > 0) this.#report(["entries", slot.chunk, changed]);
  }

  #setScenery({ chunk: id, json, worker }: Scenery): void {
    const chunk = this.#slots.get(id)?.chunk;
    if (!chunk) return;
    Object.assign(chunk, { scenery: json === "" ? undefined : (JSON.parse(json) as unknown), worker });
    this.#report(["scenery", chunk]);
  }

  #add(id: string): Slot<G> {
    const [, space, x, z] = /^(.+)\/(-?\d+),(-?\d+)$/.exec(id) ?? [];
    if (space === undefined) throw new Error(`${id} is not a chunk`);
    const entries = new Map<bigint, Entry>();
    const chunk = { id, space, x: Number(x), z: Number(z), entries, scenery: undefined, worker: undefined };
    const slot: Slot<G> = { chunk, shownRevision: 0n, waiting: new Map() };
    this.#slots.set(id, slot);
    this.chunks.set(id, chunk);
    return slot;
  }

  #forget(id: string): void {
    const chunk = this.chunks.get(id);
    this.chunks.delete(id);
    this.#slots.delete(id);
    this.#carriedOver.delete(id);
    if (chunk) this.#report(["forget", chunk]);
  }
}
