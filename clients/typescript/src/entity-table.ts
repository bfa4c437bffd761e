import type { Entered, PlayerFrame } from "./generated/leasehold/v1/play_pb.ts";
import { type Pose, TURN } from "./pose.ts";
import type { Entity, GameTypes, ViewChange } from "./types.ts";

const STEPS_PER_UNIT = 100;
const STEPS_PER_TURN = 1024;

type Mutable<T> = { -readonly [Key in keyof T]: T[Key] };

interface Slot<G extends GameTypes> {
  entity: Mutable<Entity<G>>;
  /** Whole numbers as on the wire, so that adding differences never drifts. */
  steps: Pose;
  publicJson: string;
}

function toPose({ x, y, z, heading }: Pose): Pose {
  return {
    x: x / STEPS_PER_UNIT,
    y: y / STEPS_PER_UNIT,
    z: z / STEPS_PER_UNIT,
    heading: (heading / STEPS_PER_TURN) * TURN,
  };
}

/** The entities in view. Handles last for one connection, but entities outlive it. */
export class EntityTable<G extends GameTypes> {
  readonly #report: (change: ViewChange<G>) => void;
  readonly entities = new Map<bigint, Entity<G>>();
  readonly #byHandle = new Map<number, Slot<G>>();
  /** Still shown, though this connection has not named them yet. */
  readonly #carriedOver = new Map<bigint, Slot<G>>();

  constructor(report: (change: ViewChange<G>) => void) {
    this.#report = report;
  }

  carryOver(): void {
    for (const slot of this.#byHandle.values()) this.#carriedOver.set(slot.entity.id, slot);
    this.#byHandle.clear();
  }

  dropCarriedOver(): void {
    for (const slot of this.#carriedOver.values()) this.#remove(slot);
    this.#carriedOver.clear();
  }

  apply(frame: PlayerFrame): void {
    for (const handle of frame.left) {
      this.#remove(this.#slot(handle));
      this.#byHandle.delete(handle);
    }
    for (const entered of frame.entered) this.#enter(entered);
    for (const { handle, publicJson } of frame.changed) this.#setPublic(this.#slot(handle), publicJson);
    if (frame.moves.length % 5 !== 0) throw new Error("moves do not come in fives");
    for (let at = 0; at < frame.moves.length; at += 5) {
      const field = (index: number): number => Number(frame.moves[at + index]);
      const slot = this.#slot(field(0));
      const { x, y, z, heading } = slot.steps;
      this.#setPose(slot, {
        x: x + field(1),
        y: y + field(2),
        z: z + field(3),
        heading: (heading + field(4)) & (STEPS_PER_TURN - 1),
      });
    }
  }

  #slot(handle: number): Slot<G> {
    const slot = this.#byHandle.get(handle);
    if (!slot) throw new Error(`handle ${handle} names no entity`);
    return slot;
  }

  #enter({ handle, id, kind, player, publicJson, x, y, z, heading }: Entered): void {
    if (this.#byHandle.has(handle)) throw new Error(`handle ${handle} is in use`);
    const steps = { x: Number(x), y: Number(y), z: Number(z), heading };
    const known = this.#carriedOver.get(id);
    if (known) {
      this.#setPublic(known, publicJson);
      this.#setPose(known, steps);
      this.#carriedOver.delete(id);
      this.#byHandle.set(handle, known);
      return;
    }
    if (this.entities.has(id)) throw new Error(`entity ${id} entered twice`);
    const state = JSON.parse(publicJson) as G["public"];
    const entity = { id, kind, player: player || undefined, pose: toPose(steps), public: state };
    this.entities.set(id, entity);
    this.#byHandle.set(handle, { entity, steps, publicJson });
    this.#report(["enter", entity]);
  }

  #remove({ entity }: Slot<G>): void {
    this.entities.delete(entity.id);
    this.#report(["leave", entity]);
  }

  #setPose(slot: Slot<G>, steps: Pose): void {
    slot.steps = steps;
    slot.entity.pose = toPose(steps);
    this.#report(["move", slot.entity]);
  }

  #setPublic(slot: Slot<G>, json: string): void {
    if (json === slot.publicJson) return;
    slot.entity.public = JSON.parse(json) as G["public"];
    slot.publicJson = json;
    this.#report(["change", slot.entity]);
  }
}
