import { ChunkTable } from "./chunk-table.js";
import { EntityTable } from "./entity-table.js";
import type { Joined, Own, PlayerFrame } from "./generated/leasehold/v1/play_pb.js";
import type { ChunkOf, Entity, GameTypes, Session, ViewChange } from "./types.js";

/** A new connection fills its view over several frames. What it has not named by then is gone. */
export const CARRY_OVER_MS = 2000;

/** What one player knows of the world. */
export interface View<G extends GameTypes> {
  readonly session: Session | undefined;
  readonly entities: ReadonlyMap<bigint, Entity<G>>;
  readonly chunks: ReadonlyMap<string, ChunkOf<G>>;
  /** The player's own entity, once it is in view. */
  readonly avatar: Entity<G> | undefined;
  readonly space: string | undefined;
  readonly private: G["private"] | undefined;
  /** The number of the last input that the avatar's pose reflects. A crash can make it fall. */
  readonly applied: bigint;
  /** The number of the last input that no crash can undo. */
  readonly committed: bigint;
  /** The server's clock in the latest frame. */
  readonly frameMs: number;
}

/** Turns the frames of successive connections into one view, without I/O. */
export class FrameView<G extends GameTypes> implements View<G> {
  #changes: ViewChange<G>[] = [];
  readonly #entityTable = new EntityTable<G>((change) => this.#changes.push(change));
  readonly #chunkTable = new ChunkTable<G>((change) => this.#changes.push(change));
  #carryOverEndMs = 0;
  #privateJson: string | undefined;

  readonly entities: ReadonlyMap<bigint, Entity<G>> = this.#entityTable.entities;
  readonly chunks: ReadonlyMap<string, ChunkOf<G>> = this.#chunkTable.chunks;
  session: Session | undefined;
  space: string | undefined;
  private: G["private"] | undefined;
  applied = 0n;
  committed = 0n;
  frameMs = 0;

  get avatar(): Entity<G> | undefined {
    return this.session && this.entities.get(this.session.avatar);
  }

  /** Throws on a frame that breaks the protocol. The next connection then puts the view right. */
  apply(frame: PlayerFrame): void {
    this.frameMs = Number(frame.nowMs);
    if (frame.joined) this.#join(frame.joined);
    this.#chunkTable.apply(frame);
    this.#entityTable.apply(frame);
    if (this.frameMs >= this.#carryOverEndMs) this.#dropCarriedOver();
    if (frame.own) this.#setOwn(frame.own);
    for (const json of frame.events) this.#changes.push(["event", JSON.parse(json) as G["event"]]);
  }

  /** What has happened since the last call, in order. */
  takeChanges(): ViewChange<G>[] {
    const changes = this.#changes;
    this.#changes = [];
    return changes;
  }

  /** The next session numbers its inputs from 1 again. */
  endSession(): void {
    this.applied = 0n;
    this.committed = 0n;
  }

  #join({ world, player, avatar, tickHz, viewRadius }: Joined): void {
    if (!world) throw new Error("joined no world");
    const { worldId, seed, chunkSize } = world;
    this.#entityTable.carryOver();
    this.#chunkTable.carryOver();
    this.#carryOverEndMs = this.frameMs + CARRY_OVER_MS;
    // Ids and revisions mean nothing in another world.
    if (worldId !== this.session?.worldId) this.#dropCarriedOver();
    this.session = { player, avatar, worldId, seed, chunkSize, tickMs: 1000 / tickHz, viewRadius };
  }

  #dropCarriedOver(): void {
    this.#entityTable.dropCarriedOver();
    this.#chunkTable.dropCarriedOver();
  }

  #setOwn({ applied, committed, space, privateJson }: Own): void {
    this.applied = applied;
    this.committed = committed;
    if (space !== this.space) {
      this.space = space;
      this.#changes.push(["space", space]);
    }
    if (privateJson !== undefined && privateJson !== this.#privateJson) {
      this.private = JSON.parse(privateJson) as G["private"];
      this.#privateJson = privateJson;
      this.#changes.push(["private", this.private]);
    }
  }
}
