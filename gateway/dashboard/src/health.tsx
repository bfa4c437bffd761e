// What is wrong, said at the top of the page.

import type { UseQueryResult } from "@tanstack/preact-query";
import type { VNode } from "preact";
import { explain } from "./api.ts";
import type { ClusterStatus } from "@leasehold/client/proto/world";
import { count, timeOfDay } from "./words.ts";

export function Staleness({ failed }: { failed: UseQueryResult }): VNode {
  const { error, dataUpdatedAt } = failed;
  return (
    <p class="banner failure" role="alert">
      <strong>{explain(error)}</strong>
      {dataUpdatedAt > 0 && ` What you see is stale, from ${timeOfDay(dataUpdatedAt)}.`} Trying again…
    </p>
  );
}

export function Warnings({
  status,
  faultyRegions,
}: {
  status: ClusterStatus;
  faultyRegions: string[];
}): VNode {
  const { leader, store, workers, rollout, parked } = status;
  return (
    <div class="warnings" role="status">
      {leader === undefined && <p class="banner warning">No coordinator leads, so nothing new is leased.</p>}
      {leader !== undefined && !store && (
        <p class="banner warning">The leader or the store does not answer.</p>
      )}
      {workers.length === 0 && <p class="banner warning">No worker is running, so the world waits.</p>}
      {rollout !== undefined && <p class="banner warning">A new world file is not in force yet: {rollout}</p>}
      {faultyRegions.length > 0 && (
        <p class="banner warning">
          <a href="#regions">{count(faultyRegions.length, "region has", "regions have")} a fault.</a>
        </p>
      )}
      {parked.length > 0 && (
        <p class="banner warning">
          <a href="#parked">{count(parked.length, "thing is", "things are")} parked.</a>
        </p>
      )}
    </div>
  );
}
