import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { regions as service } from "./api.ts";
import type { RegionState } from "@leasehold/client/proto/regions";
import { Action, Panel, Search, Table } from "./parts.tsx";
import { count } from "./words.ts";

export function hasFault({ blockers, degraded }: RegionState): boolean {
  return blockers.length > 0 || degraded;
}

async function retry(region: string): Promise<string> {
  const { retried, beyondRetry } = await service.retryRegion({ region });
  const rest = beyondRetry > 0 ? ` ${count(beyondRetry, "unit")} cannot be tried again until released.` : "";
  return `Trying ${count(retried, "unit")} of ${region} again.${rest}`;
}

function Faults({ region }: { region: RegionState }): VNode {
  const [first, ...others] = region.blockers;
  return (
    <>
      {region.degraded && <p class="fault">An optional participant is absent.</p>}
      {first && <p class="fault">{first}</p>}
      {others.length > 0 && (
        <details>
          <summary>{others.length} more</summary>
          <pre>{others.join("\n")}</pre>
        </details>
      )}
      <Action label={`Retry ${region.region}`} run={() => retry(region.region)}>
        Retry
      </Action>
    </>
  );
}

function Region({ region }: { region: RegionState }): VNode {
  const { profile, committed, desired, chunks, inTransition, barriers } = region;
  return (
    <tr>
      <th scope="row">{region.region}</th>
      <td>{profile}</td>
      <td>{committed === desired ? committed : `${committed} → ${desired}`}</td>
      <td class="figure">{chunks.toLocaleString("en")}</td>
      <td>
        {inTransition > 0 && <p>{count(inTransition, "unit")} changing tier</p>}
        {barriers.map(({ owner, held }, index) => (
          <p key={index}>
            <bdi>{owner}</bdi> {held ? "holds" : "waits for"} a barrier
          </p>
        ))}
        {hasFault(region) ? <Faults region={region} /> : <small>No fault</small>}
      </td>
    </tr>
  );
}

export function Regions({ regions }: { regions: RegionState[] | undefined }): VNode {
  const [sought, setSought] = useState("");
  const found = regions
    ?.filter(({ region }) => region.toLowerCase().includes(sought))
    .sort((one, other) => Number(hasFault(other)) - Number(hasFault(one)));
  return (
    <Panel id="regions" title="Regions" tools={<Search label="Find a region" onSearch={setSought} />}>
      <Table columns={["Region", "Profile", "Tier", "Chunks", "State"]} items={found} empty="None to show.">
        {(region) => <Region key={region.region} region={region} />}
      </Table>
    </Panel>
  );
}
