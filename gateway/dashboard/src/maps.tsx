import type { UseQueryResult } from "@tanstack/preact-query";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Listing } from "./api.ts";
import type { Map as WorldMap, MapState } from "@leasehold/client/proto/world";
import { OnRequest, Panel, Search, Table } from "./parts.tsx";
import { count } from "./words.ts";

const HOUR_MS = 3_600_000n;

function sleepingSince(worldMs: bigint): string {
  const hours = worldMs / HOUR_MS;
  return worldMs ? `Asleep since day ${String(hours / 24n)}, hour ${String(hours % 24n)}` : "Never simulated";
}

export function Maps(props: {
  query: UseQueryResult<Listing<MapState>>;
  faultyRegions: string[];
  onSeek: (map: WorldMap) => void;
}): VNode {
  const [sought, setSought] = useState("");
  const row = ({ map, region, awake, present, players, sleeping, lastSimulatedMs }: MapState): VNode => (
    <tr key={map?.name}>
      <th scope="row">
        <button class="link" onClick={() => map && props.onSeek(map)}>
          {map?.name}
        </button>
      </th>
      <td>
        {region} {props.faultyRegions.includes(region) && <span class="badge failure">fault</span>}
      </td>
      <td>{awake ? "Awake" : sleepingSince(lastSimulatedMs)}</td>
      <td>
        {present.length} live, {String(sleeping)} asleep
        {players.length > 0 && `, ${count(players.length, "player")}`}
      </td>
    </tr>
  );
  return (
    <Panel
      id="maps"
      title="Maps"
      tools={props.query.data && <Search label="Find a map" onSearch={setSought} />}
    >
      <OnRequest query={props.query} verb="List maps" cost="Scans the whole store, and outlines them above">
        {({ first, total }) => (
          <Table
            columns={["Map", "Region", "State", "Entities"]}
            items={first.filter(({ map }) => map?.name.toLowerCase().includes(sought))}
            total={sought ? undefined : total}
            empty="None to show."
          >
            {row}
          </Table>
        )}
      </OnRequest>
    </Panel>
  );
}
