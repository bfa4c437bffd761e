import { Interpolator, type Pose, Predictor } from "@leasehold/client";
import { at, type Brush, label, ring } from "./brush.ts";
import type { Camera } from "./camera.ts";
import { type Figure, paintCreature, paintPerson, paintSleeper, PERSON_HEIGHT } from "./figures.ts";
import { paintShip } from "./lake.ts";
import { doorOf } from "./offers.ts";
import type { Upright } from "./props.ts";
import {
  BED_REACH,
  type Demo,
  type DemoClient,
  type DemoEntity,
  gap,
  nameOf,
  type Point,
  pointOf,
} from "./rules.ts";
import { nearest, obstaclesAround, roomOf } from "./surroundings.ts";
import { walk } from "./walking.ts";

const SWING_MS = 320;
/** The ship is drawn as if it stood this much further north, under whoever is on its gangplank. */
const SHIP_LENGTH = 8;
const CHATTING_DISTANCE = 14;
const GAIT_PER_UNIT = 2.2;
const DRAWN_ELSEWHERE = ["tree", "building", "snowball"];

interface Animation {
  pose: Pose;
  walked: number;
  /** Eases between 0 at rest and 1 on the move. */
  liveliness: number;
  swing?: { startMs: number; heading: number };
}

/** Where each entity is drawn, and how it moves its limbs. */
export class Crowd {
  readonly #client: DemoClient;
  readonly #interpolator: Interpolator<Demo>;
  readonly #predictor: Predictor<Demo>;
  readonly #animations = new WeakMap<DemoEntity, Animation>();

  constructor(client: DemoClient) {
    this.#client = client;
    this.#interpolator = new Interpolator(client);
    this.#predictor = new Predictor(client, {
      step: (pose, input, seconds) =>
        "move" in input
          ? walk(pose, input.move, seconds, obstaclesAround(client.view, pose), roomOf(client.view))
          : pose,
      halfLifeMs: 120,
    });
  }

  pose(entity: DemoEntity): Pose {
    const predicted = entity === this.#client.view.avatar ? this.#predictor.pose() : undefined;
    return predicted ?? this.#interpolator.pose(entity);
  }

  /** The server time at which those near the player are drawn. */
  drawnTime(): number {
    return this.#interpolator.drawnTime();
  }

  swing(entity: DemoEntity, { x, z }: Point): void {
    const heading = Math.atan2(z - entity.pose.z, x - entity.pose.x);
    this.#animation(entity).swing = { startMs: performance.now(), heading };
  }

  layOut(brush: Brush, camera: Camera): Upright[] {
    return this.#seenBy(camera).map((entity) => {
      const bed = this.#bedOf(entity);
      const pose = { ...this.pose(entity), ...bed };
      const figure = this.#animate(entity, pose);
      const paint = (): void => {
        if (entity === this.#client.view.avatar && !bed) ring(brush, "#fffbe6cc", 0.09, 0, 0, 0.85, 0.45);
        if (bed) paintSleeper(brush, figure);
        else if (entity.kind === "ship")
          paintShip(brush, pose, gap(doorOf(entity) ?? entity.pose, entity.pose));
        else if (entity.kind === "creature") paintCreature(brush, figure);
        else
          paintPerson(
            brush,
            figure,
            entity.player !== undefined ? "player" : entity.public.bearing ? "villager" : "bot",
          );
      };
      return {
        z: entity.kind === "ship" ? pose.z - SHIP_LENGTH : pose.z,
        draw: () => at(brush, pose.x, pose.z, paint),
      };
    });
  }

  drawNames(brush: Brush, camera: Camera): void {
    for (const entity of this.#seenBy(camera)) {
      const bed = this.#bedOf(entity);
      const { x, z } = bed ?? this.pose(entity);
      const isPlayer = entity.kind === "player";
      const colour = entity === this.#client.view.avatar ? "#ffe08a" : isPlayer ? "white" : "#d5dfcb";
      const height = entity.kind === "ship" ? 8 : PERSON_HEIGHT + 0.1;
      label(brush, colour, nameOf(entity), x, z - height, isPlayer ? 13 : 11);
      const doing = bed ? "z z z" : entity.public.bearing?.doing;
      if (doing && gap({ x, z }, camera.centre) < CHATTING_DISTANCE)
        label(brush, "#bfe3ff", doing, x, z + 0.9, 10);
    }
  }

  #seenBy(camera: Camera): DemoEntity[] {
    return [...this.#client.view.entities.values()].filter(
      ({ kind, pose }) => !DRAWN_ELSEWHERE.includes(kind) && camera.sees(pose, SHIP_LENGTH),
    );
  }

  /** The bed that it sleeps in. */
  #bedOf(entity: DemoEntity): Point | undefined {
    const { view } = this.#client;
    const isAsleep = entity === view.avatar ? view.asleep : entity.public.bearing?.doing === "sleeping";
    const beds = isAsleep ? (roomOf(view)?.beds.map(pointOf) ?? []) : [];
    return nearest(beds, (bed) => gap(bed, entity.pose), BED_REACH);
  }

  #animation(entity: DemoEntity): Animation {
    const animation = this.#animations.get(entity) ?? { pose: entity.pose, walked: 0, liveliness: 0 };
    this.#animations.set(entity, animation);
    return animation;
  }

  #animate(entity: DemoEntity, pose: Pose): Figure {
    const animation = this.#animation(entity);
    const step = gap(animation.pose, pose);
    animation.pose = pose;
    animation.walked += step;
    animation.liveliness += (Number(step > 0.005) - animation.liveliness) * 0.25;
    const swung = (performance.now() - (animation.swing?.startMs ?? -Infinity)) / SWING_MS;
    return {
      hue: entity.public.hue,
      heading: animation.swing && swung < 2 ? animation.swing.heading : pose.heading,
      gait: Math.sin(animation.walked * GAIT_PER_UNIT) * animation.liveliness,
      swing: swung < 1 ? swung : undefined,
    };
  }
}
