import { Interpolator, type Pose, Predictor } from "@leasehold/client";
import { at, type Brush, label, ring } from "./brush.js";
import type { Camera } from "./camera.js";
import { type Figure, paintCreature, paintPerson, PERSON_HEIGHT } from "./figures.js";
import type { Upright } from "./props.js";
import { type Demo, type DemoClient, type DemoEntity, gap, nameOf, type Point } from "./rules.js";
import { obstaclesAround } from "./surroundings.js";
import { walk } from "./walking.js";

const SWING_MS = 320;
const GAIT_PER_UNIT = 2.2;

interface Animation {
  pose: Pose;
  walked: number;
  /** Eases between 0 at rest and 1 on the move. */
  liveliness: number;
  swing?: { startMs: number; heading: number };
}

/** Where each entity is drawn, and how it moves its limbs. */
export class Crowd {
  readonly #interpolator: Interpolator<Demo>;
  readonly #predictor: Predictor<Demo>;
  readonly #animations = new WeakMap<DemoEntity, Animation>();

  constructor(private readonly client: DemoClient) {
    this.#interpolator = new Interpolator(client);
    this.#predictor = new Predictor(client, {
      step: (pose, input, seconds) =>
        "move" in input ? walk(pose, input.move, seconds, obstaclesAround(client.view, pose)) : pose,
      halfLifeMs: 120,
    });
  }

  pose(entity: DemoEntity): Pose {
    const predicted = entity === this.client.view.avatar ? this.#predictor.pose() : undefined;
    return predicted ?? this.#interpolator.pose(entity);
  }

  swing(entity: DemoEntity, { x, z }: Point): void {
    const heading = Math.atan2(z - entity.pose.z, x - entity.pose.x);
    this.#animation(entity).swing = { startMs: performance.now(), heading };
  }

  layOut(brush: Brush, camera: Camera): Upright[] {
    return this.#seenBy(camera).map((entity) => {
      const pose = this.pose(entity);
      const figure = this.#animate(entity, pose);
      const paint = (): void => {
        if (entity === this.client.view.avatar) ring(brush, "#fffbe6cc", 0.09, 0, 0, 0.85, 0.45);
        if (entity.kind === "creature") paintCreature(brush, figure);
        else paintPerson(brush, figure, entity.player === undefined);
      };
      return { z: pose.z, draw: () => at(brush, pose.x, pose.z, paint) };
    });
  }

  drawNames(brush: Brush, camera: Camera): void {
    for (const entity of this.#seenBy(camera)) {
      const { x, z } = this.pose(entity);
      const isPlayer = entity.kind === "player";
      const colour = entity === this.client.view.avatar ? "#ffe08a" : isPlayer ? "white" : "#d5dfcb";
      label(brush, colour, nameOf(entity), x, z - PERSON_HEIGHT - 0.1, isPlayer ? 13 : 11);
    }
  }

  #seenBy(camera: Camera): DemoEntity[] {
    return [...this.client.view.entities.values()].filter((entity) => camera.sees(entity.pose, 6));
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
