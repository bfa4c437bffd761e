import { ChunkTable } from "./chunk-table.ts";
import { EntityTable } from "./entity-table.ts";
import type { Joined, Own, PlayerFrame } from "./generated/leasehold/v1/play_pb.ts";
import { MapTable } from "./map-table.ts";
import { ShownTable } from "./shown-table.ts";
import type {
  ChunkOf,
  Clock,
  Entity,
  GameTypes,
  MapOf,
  PlanePoint,
  Session,
  ShownOf,
  ViewChange,
  WorldTime,
} from "./types.ts";
import { WorldClock } from "./world-clock.ts";

/** A new connection fills its view over several frames. What it has not named by then is gone. */
export const CARRY_OVER_MS = 2000;

/** What one player knows of the world. */
export interface View<G extends GameTypes> {
  readonly session: Session | undefined;
  readonly entities: ReadonlyMap<bigint, Entity<G>>;
  readonly chunks: ReadonlyMap<string, ChunkOf<G>>;
  /** By name, those that reach into a chunk in view. */
  readonly maps: ReadonlyMap<string, MapOf<G>>;
  readonly clock: Clock | undefined;
  /** The player's own entity, once it is in view. */
  readonly avatar: Entity<G> | undefined;
  readonly space: string | undefined;
  readonly region: string | undefined;
  /** The name of the map that the avatar is in. */
  readonly map: string | undefined;
  /** Where an engine that has one scene should put the space's zero. Poses never include it. */
  readonly origin: PlanePoint;
  readonly asleep: boolean;
  /** The avatar has started through a door, and has not come out or been turned back yet. */
  readonly inDoorway: boolean;
  readonly private: G["private"] | undefined;
  /** Others' private state that the game shows to this player, by address, such as "record/guild/ravens". */
  readonly shown: ReadonlyMap<string, ShownOf<G>>;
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
  readonly #mapTable = new MapTable<G>(this.#chunkTable.chunks, (change) => this.#changes.push(change));
  readonly #shownTable = new ShownTable<G>((change) => this.#changes.push(change));
  #worldClock = new WorldClock();
  #doors: bigint | undefined;
  #carryOverEndMs = 0;
  #privateJson: string | undefined;

  readonly entities: ReadonlyMap<bigint, Entity<G>> = this.#entityTable.entities;
  readonly chunks: ReadonlyMap<string, ChunkOf<G>> = this.#chunkTable.chunks;
  readonly maps: ReadonlyMap<string, MapOf<G>> = this.#mapTable.maps;
  readonly shown: ReadonlyMap<string, ShownOf<G>> = this.#shownTable.states;
  session: Session | undefined;
  space: string | undefined;
  region: string | undefined;
  map: string | undefined;
  origin: PlanePoint = { x: 0, z: 0 };
  asleep = false;
  inDoorway = false;
  private: G["private"] | undefined;
  applied = 0n;
  committed = 0n;
  frameMs = 0;

  get avatar(): Entity<G> | undefined {
    return this.session && this.entities.get(this.session.avatar);
  }

  get clock(): Clock | undefined {
    return this.#worldClock.clock;
  }

  worldTimeAt(serverMs: number): WorldTime | undefined {
    return this.#worldClock.at(serverMs);
  }

  /** Throws on a frame that breaks the protocol. The next connection then puts the view right. */
  apply(frame: PlayerFrame): void {
    this.frameMs = Number(frame.nowMs);
    if (frame.joined) this.#join(frame.joined);
    this.#chunkTable.apply(frame);
    this.#entityTable.apply(frame);
    this.#shownTable.apply(frame.shown);
    if (this.frameMs >= this.#carryOverEndMs) this.#dropCarriedOver();
    this.#mapTable.apply(frame.scenery);
    if (frame.clock) this.#changes.push(["clock", this.#worldClock.set(frame.clock)]);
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
    this.#shownTable.carryOver();
    this.#carryOverEndMs = this.frameMs + CARRY_OVER_MS;
    // Ids, revisions and times mean nothing in another world.
    if (worldId !== this.session?.worldId) {
      this.#dropCarriedOver();
      this.#worldClock = new WorldClock();
      this.#doors = undefined;
    }
    this.session = { player, avatar, worldId, seed, chunkSize, tickMs: 1000 / tickHz, viewRadius };
  }

  #dropCarriedOver(): void {
    this.#entityTable.dropCarriedOver();
    this.#chunkTable.dropCarriedOver();
    this.#shownTable.dropCarriedOver();
  }

  #setOwn(own: Own): void {
    const { applied, committed, asleep, doors, inDoorway, privateJson } = own;
    this.applied = applied;
    this.committed = committed;
    if (inDoorway || doors > (this.#doors ?? doors)) this.#setDoorway(true);
    this.#doors = doors;
    this.#setPlace(own);
    this.#setDoorway(inDoorway);
    if (asleep !== this.asleep) this.#changes.push(["sleep", (this.asleep = asleep)]);
    if (privateJson !== undefined && privateJson !== this.#privateJson) {
      this.private = JSON.parse(privateJson) as G["private"];
      this.#privateJson = privateJson;
      this.#changes.push(["private", this.private]);
    }
  }

  #setPlace({ space, region, map, originX: x, originZ: z }: Own): void {
    if (space !== this.space) this.#changes.push(["space", (this.space = space)]);
    if (region !== "" && region !== this.region) this.#changes.push(["region", (this.region = region)]);
    if (map !== (this.map ?? "")) this.#changes.push(["map", (this.map = map || undefined)]);
    if (x !== this.origin.x || z !== this.origin.z) this.#changes.push(["origin", (this.origin = { x, z })]);
  }

  #setDoorway(inDoorway: boolean): void {
    if (inDoorway !== this.inDoorway) this.#changes.push(["doorway", (this.inDoorway = inDoorway)]);
  }
}
