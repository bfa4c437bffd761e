// What the page must know of the game's rules, which the server decides.

import type { Client, Entity, View } from "@leasehold/client";

export const CHUNK_SIZE = 64;
export const VILLAGE: Circle = { x: 32, z: 32, radius: 14 };
export const ROAD_HALF_WIDTH = 3;
export const PLAYER_RADIUS = 0.5;
export const WALKING_SPEED = 8;
export const MINING_REACH = 5;
export const MINING_INTERVAL_MS = 300;
export const GIVING_REACH = 8;
export const FULL_NODE = 5;

export interface Point {
  readonly x: number;
  readonly z: number;
}

export interface Circle extends Point {
  readonly radius: number;
}

export interface Demo {
  input:
    { move: Point } | { mine: { chunk: string; object: number } } | { give: { to: string; ore: number } };
  event:
    | { mined: Point & { by: string } }
    | { gave: { from: string; to: string; ore: number } }
    | { notice: string };
  public: { name: string; hue: number };
  private: { ore: number };
  scenery: { ore: (Circle & { object: number })[]; trees: Circle[]; rocks: Circle[] };
}

export type DemoClient = Client<Demo>;
export type DemoEntity = Entity<Demo>;
export type DemoView = View<Demo>;

export function gap(a: Point, b: Point): number {
  return Math.hypot(a.x - b.x, a.z - b.z);
}

export function chunkAt({ x, z }: Point): string {
  return `overworld/${Math.floor(x / CHUNK_SIZE)},${Math.floor(z / CHUNK_SIZE)}`;
}

/** How far a coordinate is from the middle of the nearest road that runs across its axis. */
export function offRoad(coordinate: number): number {
  return Math.abs(coordinate - Math.floor(coordinate / CHUNK_SIZE) * CHUNK_SIZE - CHUNK_SIZE / 2);
}

export function nameOf({ player, public: state }: DemoEntity): string {
  return player?.replace(/^guest:/, "") ?? state.name;
}
