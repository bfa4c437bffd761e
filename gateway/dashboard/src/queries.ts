// What is asked of the server, and how often. A poll never overlaps the last one, and waits in a hidden tab.

import { keepPreviousData, QueryClient, useQuery, type UseQueryResult } from "@tanstack/preact-query";
import { gather, type Listing, operations, regions, SCAN_TIMEOUT_MS, world } from "./api.ts";
import type { Overview } from "@leasehold/client/proto/operations";
import type { RegionState } from "@leasehold/client/proto/regions";
import type { ClusterStatus, MapState } from "@leasehold/client/proto/world";
import { byName } from "./words.ts";

const POLL_TIMEOUT_MS = 5000;
/** Each so many chunks add a second between overviews, which costs both ends less. */
const CHUNKS_PER_SECOND = 10_000;
const MOST_LISTED = 10_000;

export const queries = new QueryClient({
  defaultOptions: {
    // A server on this machine answers even when the browser thinks that it is offline.
    queries: { networkMode: "always", retry: false, structuralSharing: false, gcTime: 0 },
    mutations: { networkMode: "always" },
  },
});

export function useStatus(): UseQueryResult<ClusterStatus> {
  return useQuery({
    queryKey: ["status"],
    queryFn: ({ signal }) => world.getStatus({}, { signal, timeoutMs: POLL_TIMEOUT_MS }),
    refetchInterval: 1000,
  });
}

export function useOverview(space: string): UseQueryResult<Overview & { space: string }> {
  return useQuery({
    queryKey: ["overview", space],
    queryFn: async ({ signal }) => {
      const overview = await operations.getOverview({ space }, { signal });
      overview.players.sort((one, other) => byName(one.name, other.name));
      return { ...overview, space };
    },
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => 500 + (1000 * (state.data?.chunks.length ?? 0)) / CHUNKS_PER_SECOND,
  });
}

export function useRegions(): UseQueryResult<Listing<RegionState>> {
  return useQuery({
    queryKey: ["regions"],
    queryFn: ({ signal }) => gather(regions.listRegions({}, { signal }), (page) => page.regions, MOST_LISTED),
    refetchInterval: 2000,
  });
}

/** For what wakes a chunk or scans the store: it is asked only by `refetch`. */
export function useOnRequest<Data>(
  queryKey: string[],
  ask: (options: { signal: AbortSignal; timeoutMs: number }) => Promise<Data>,
): UseQueryResult<Data> {
  return useQuery({
    queryKey,
    queryFn: ({ signal }) => ask({ signal, timeoutMs: SCAN_TIMEOUT_MS }),
    enabled: false,
  });
}

export function useMaps(): UseQueryResult<Listing<MapState>> {
  return useOnRequest(["maps"], (options) =>
    gather(world.listMaps({}, options), (page) => page.maps, MOST_LISTED),
  );
}
