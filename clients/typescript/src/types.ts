import type { Pose } from "./pose.ts";

/** A game's own types, as they are in JSON. The client trusts the server and does not check them. */
export interface GameTypes {
  input: unknown;
  event: unknown;
  public: unknown;
  private: unknown;
}

/** One object stands for an entity from its enter to its leave, and is updated in place. */
export interface Entity<G extends GameTypes> {
  readonly id: bigint;
  readonly kind: string;
  /** The player's name, if this is an avatar. */
  readonly player: string | undefined;
  /** As last received. Draw the one from an `Interpolator` or a `Predictor` instead. */
  readonly pose: Pose;
  readonly public: G["public"];
}

/** How one generated object differs from what the generator made. */
export interface Entry {
  readonly version: bigint;
  readonly value: number;
  readonly payload: Uint8Array;
  /** UTC, on the server's clock. */
  readonly expiresAtMs: number | undefined;
}

export interface Chunk<Scenery = unknown> {
  /** Such as "overworld/3,-2". */
  readonly id: string;
  readonly space: string;
  readonly x: number;
  readonly z: number;
  /** By object. An untouched object has none. */
  readonly entries: ReadonlyMap<bigint, Entry>;
  /** What the game's generator chose to show. */
  readonly scenery: Scenery | undefined;
  /** Differs between workers, for drawing who simulates what. */
  readonly worker: number | undefined;
}

/** A chunk whose scenery has the game's `scenery` type, if it names one. */
export type ChunkOf<G extends GameTypes> = Chunk<G extends { scenery: infer Scenery } ? Scenery : unknown>;

/** A point of the x,z plane. */
export interface PlanePoint {
  readonly x: number;
  readonly z: number;
}

/** A named rectangle of one space. Maps never overlap. */
export interface WorldMap<Shown = unknown> {
  readonly name: string;
  readonly space: string;
  /** Its whole bounds, also where they are out of view. */
  readonly min: PlanePoint;
  readonly max: PlanePoint;
  /** What the game says of it. */
  readonly shown: Shown;
}

/** A map that shows the game's `map` type, if it names one. */
export type MapOf<G extends GameTypes> = WorldMap<G extends { map: infer Shown } ? Shown : unknown>;

/** Private state that is shown to the player, of the game's `shown` type if it names one. */
export type ShownOf<G extends GameTypes> = G extends { shown: infer State } ? State : unknown;

export interface WorldTime {
  /** Game milliseconds since the midnight that starts day 0. */
  readonly ms: number;
  readonly day: number;
  /** From 0 up to 24, with the fraction. */
  readonly hour: number;
}

/** Its hours count from the start of day 0. */
export interface Skip {
  readonly fromHour: number;
  readonly reachedHour: number;
  readonly toHour: number;
  /** An operator started it. */
  readonly forced: boolean;
  /** From 0 to 1. */
  readonly progress: number;
}

/** How the world clock runs. `Client.worldTime` reads it. */
export interface Clock {
  /** Game seconds in a real one, outside a skip. */
  readonly speed: number;
  /** The game time at which the world began. */
  readonly beganMs: number;
  /** The skip that is under way. */
  readonly skip: Skip | undefined;
}

export interface Session {
  readonly player: string;
  readonly avatar: bigint;
  readonly worldId: bigint;
  readonly seed: bigint;
  readonly chunkSize: number;
  readonly tickMs: number;
  readonly viewRadius: number;
}

export type CloseCause = "left" | "refused" | "replaced";

export type ConnectionState =
  | { readonly status: "connecting" }
  | { readonly status: "playing"; readonly url: string; readonly resumed: boolean }
  | { readonly status: "reconnecting"; readonly reason: string; readonly delayMs: number }
  | { readonly status: "closed"; readonly cause: CloseCause; readonly reason: string };

/** What a frame did to the view, as an event's name and arguments. */
export type ViewChange<G extends GameTypes> =
  | ["enter" | "leave" | "move" | "change", Entity<G>]
  | ["event", G["event"]]
  | ["private", G["private"]]
  | ["shown", string, ShownOf<G> | undefined]
  | ["space" | "region", string]
  | ["map", string | undefined]
  | ["origin", PlanePoint]
  | ["sleep" | "doorway", boolean]
  | ["clock", Clock]
  | ["maps", readonly string[]]
  | ["scenery" | "forget", ChunkOf<G>]
  | ["entries", ChunkOf<G>, readonly bigint[]];

/** A frame's events are raised after the whole frame has been applied. */
export interface ClientEvents<G extends GameTypes> {
  state(state: ConnectionState): void;
  /** Alternates strictly with `leave` for each id, across connections too. */
  enter(entity: Entity<G>): void;
  leave(entity: Entity<G>): void;
  move(entity: Entity<G>): void;
  /** The entity's public state changed. */
  change(entity: Entity<G>): void;
  event(event: G["event"]): void;
  private(state: G["private"]): void;
  /** The state at this address is new, or with undefined is no longer shown. */
  shown(address: string, state: ShownOf<G> | undefined): void;
  /** The avatar is in another space. */
  space(space: string): void;
  region(region: string): void;
  /** The avatar is in another map, or in none. */
  map(map: string | undefined): void;
  origin(origin: PlanePoint): void;
  sleep(asleep: boolean): void;
  /** Fade out on true and in on false. They alternate strictly, and a quick door raises both in one frame. */
  doorway(inDoorway: boolean): void;
  /** The world clock was set: on joining, on a change of speed, and as a skip starts, moves or ends. */
  clock(clock: Clock): void;
  /** The maps of these names came into view, changed or left it. */
  maps(names: readonly string[]): void;
  /** A chunk came into view, or the entries of these objects were set or removed. */
  entries(chunk: ChunkOf<G>, objects: readonly bigint[]): void;
  /** A chunk's scenery or worker is new. */
  scenery(chunk: ChunkOf<G>): void;
  forget(chunk: ChunkOf<G>): void;
  /** `send` or `ask` took this input. */
  input(input: G["input"]): void;
  /** The session ended before these were acknowledged as committed. Each applied once or not at all. */
  dropped(inputs: readonly G["input"][]): void;
  /** The last event of each frame. */
  frame(serverMs: number): void;
}
