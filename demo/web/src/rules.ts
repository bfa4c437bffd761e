// What the page must know of the game's rules, which the server decides.

import type { Client, Entity, MapOf, View } from "@leasehold/client";

export const CHUNK_SIZE = 64;
export const VILLAGE: Circle = { x: 32, z: 32, radius: 14 };
export const ROAD_HALF_WIDTH = 3;
export const PLAYER_RADIUS = 0.5;
export const WALKING_SPEED = 8;
export const MINING_REACH = 5;
export const MINING_INTERVAL_MS = 300;
export const GIVING_REACH = 8;
export const THROW_SPEED = 24;
export const THROW_RANGE = 0.9 * THROW_SPEED;
export const THROW_INTERVAL_MS = 450;
export const FULL_NODE = 5;
export const LAKE = { x: 0, z: 0, radius: 19, beach: 5 } as const;
export const DOOR_REACH = 4;
export const BED_REACH = 3.5;
export const COTTAGE_RADIUS = 3;
export const TRUNK_RADIUS = 0.8;
export const BUILDING_RADII = {
  cottage: COTTAGE_RADIUS,
  well: 1.4,
  granary: 2.6,
  smithy: 2.6,
  windmill: 2.6,
};
export const HOUR_MS = 3_600_000;
export const GROWTH_MS = 12 * HOUR_MS;

export type Blueprint = keyof typeof BUILDING_RADII;
/** As x, y, z. */
export type Vector = readonly [number, number, number];

export interface Point {
  readonly x: number;
  readonly z: number;
}

export interface Circle extends Point {
  readonly radius: number;
}

export interface Looks {
  name: string;
  hue: number;
  bearing?: {
    doing: "sleeping" | "rising" | "eating" | "working" | "studying";
    food: number;
    rest: number;
    goods: number;
    blueprints: Blueprint[];
    is_leader: boolean;
  };
  blueprint?: Blueprint;
  interior?: { way_out: { Beside: [string, Vector] } };
  grown_at?: number;
}

export interface Room {
  template: "house" | "hold";
  min: Vector;
  max: Vector;
  exit: Vector;
  beds: Vector[];
  furniture: Circle[];
}

export interface RosterLine {
  id: string;
  player: string | null;
  looks: Looks;
  presence: "live" | "hibernated" | "stowed" | "away" | "in_transit";
  space: string;
  as_of: number;
}

/** It is at `origin` when it `starts`, and moves by `velocity` in a game hour. */
interface Front {
  origin: [number, number];
  velocity: [number, number];
  radius: number;
  starts: number;
}

export interface Goods {
  ore: number;
  wood: number;
}

/** Terms as this player sees them. */
export interface Deal {
  partner: string;
  gives: Goods;
  gets: Goods;
}

export interface Dealings {
  proposed: Deal | null;
  received: Deal[];
  accepted: [exchange: unknown, Deal] | null;
}

export type TradeInput = { offer: Deal } | "withdraw" | { accept: Deal } | { decline: Deal };

export interface Line {
  by: string;
  player: string;
  hue: number;
  text: string;
}

export interface Splat extends Point {
  ball: string;
  by: string;
  victim: string | null;
}

export interface Demo {
  input:
    | { move: Point }
    | { mine: { chunk: string; object: number } }
    | { give: { to: string; ore: number } }
    | { fell: string }
    | { plant: Point }
    | { build: Point }
    | { say: string }
    | { trade: TradeInput }
    | { throw: Point & { seen_at: number } }
    | { act: "enter" | "exit" | "sleep" | "call_roll" };
  event:
    | { mined: Point & { by: string } }
    | { felled: Point & { by: string; wood: number } }
    | { gave: { from: string; to: string; ore: number } }
    | { said: Line }
    | { traded: { partner: string; got: Goods } }
    | { splat: Splat }
    | { notice: string }
    | { refused: string }
    | { roll: string[] }
    | { member: RosterLine };
  public: Looks;
  private: { ore: number; wood?: number; hits?: number; dealings?: Dealings; fronts?: Front[] };
  scenery: {
    ore: (Circle & { object: number })[];
    trees: Circle[];
    rocks: Circle[];
    houses: Circle[];
    room?: Room;
  };
  map: { title: string; kind: "authored" | "settlement" | "wilderness" };
}

export type DemoClient = Client<Demo>;
export type DemoEntity = Entity<Demo>;
export type DemoMap = MapOf<Demo>;
export type DemoView = View<Demo>;

export function pointOf([x, , z]: Vector): Point {
  return { x, z };
}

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

export function shortName(player: string): string {
  return player.replace(/^guest:/, "");
}

export function nameOf({ player, public: state }: Pick<DemoEntity, "player" | "public">): string {
  return player === undefined ? state.name : shortName(player);
}

export function nameOfId(view: DemoView, id: string): string {
  const entity = view.entities.get(BigInt(id));
  return entity ? nameOf(entity) : "somebody far off";
}

export function describe({ ore, wood }: Goods): string {
  return [ore > 0 && `${ore} ore`, wood > 0 && `${wood} wood`].filter(Boolean).join(" and ") || "nothing";
}
