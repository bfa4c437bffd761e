import { equals } from "@bufbuild/protobuf";
import type { Scenery } from "./generated/leasehold/v1/play_pb.ts";
import { type Map as WireMap, MapSchema } from "./generated/leasehold/v1/world_pb.ts";
import type { GameTypes, MapOf, ViewChange, WorldMap } from "./types.ts";

function toMap({ name, space, minX, minZ, maxX, maxZ, json }: WireMap): WorldMap {
  const shown = json === "" ? undefined : (JSON.parse(json) as unknown);
  return { name, space, min: { x: minX, z: minZ }, max: { x: maxX, z: maxZ }, shown };
}

/** The maps that reach into the chunks in view. Each chunk has its own copy, and the latest to come counts. */
export class MapTable<G extends GameTypes> {
  readonly #chunks: ReadonlyMap<string, unknown>;
  readonly #report: (change: ViewChange<G>) => void;
  readonly maps = new Map<string, MapOf<G>>();
  /** In order of arrival. */
  readonly #byChunk = new Map<string, WireMap[]>();
  #shown = new Map<string, WireMap>();

  constructor(chunks: ReadonlyMap<string, unknown>, report: (change: ViewChange<G>) => void) {
    this.#chunks = chunks;
    this.#report = report;
  }

  apply(sceneries: readonly Scenery[]): void {
    for (const { chunk, maps } of sceneries) {
      this.#byChunk.delete(chunk);
      if (maps.length > 0) this.#byChunk.set(chunk, maps);
    }
    for (const chunk of this.#byChunk.keys()) if (!this.#chunks.has(chunk)) this.#byChunk.delete(chunk);

    const latest = new Map([...this.#byChunk.values()].flat().map((map) => [map.name, map]));
    const changed = [...new Set([...this.#shown.keys(), ...latest.keys()])].filter((name) => {
      const [before, now] = [this.#shown.get(name), latest.get(name)];
      return before !== now && !(before && now && equals(MapSchema, before, now));
    });
    for (const name of changed) {
      const map = latest.get(name);
      if (map) this.maps.set(name, toMap(map) as MapOf<G>);
      else this.maps.delete(name);
    }
    this.#shown = latest;
    if (changed.length > 0) this.#report(["maps", changed]);
  }
}
