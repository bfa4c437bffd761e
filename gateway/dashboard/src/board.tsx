// The page behind the login: it polls, and gives each panel its part.

import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { explain, isRefusal } from "./api.ts";
import { ChunkMap } from "./chunk-map.tsx";
import { Events } from "./events.tsx";
import type { ClusterStatus } from "@leasehold/client/proto/world";
import { Guide } from "./guide.tsx";
import { Staleness, Warnings } from "./health.tsx";
import { Inspector } from "./inspector.tsx";
import { Maps } from "./maps.tsx";
import { Parked } from "./parked.tsx";
import { cellAt, OVERWORLD, type Place } from "./place.ts";
import { Players } from "./players.tsx";
import { useMaps, useOverview, useRegions, useStatus } from "./queries.ts";
import { hasFault, Regions } from "./regions.tsx";
import { WorkerShades } from "./shading.ts";
import { UNKNOWN } from "./words.ts";
import { Workers } from "./workers.tsx";

const NOTHING = { chunks: [], players: [], chunkSize: 1 };

function Totals({ status }: { status: ClusterStatus }): VNode {
  const sum = (field: "chunks" | "entities"): string =>
    status.workers.reduce((total, worker) => total + worker[field], 0n).toLocaleString("en");
  const totals = {
    Chunks: sum("chunks"),
    Entities: sum("entities"),
    Leader: status.leader ?? "none",
    "World file": status.edition.slice(0, 8) || "unknown",
  };
  return (
    <dl class="totals">
      {Object.entries(totals).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Board(props: {
  onRefused: (reason: string) => void;
  onSignOut: (() => void) | undefined;
}): VNode {
  const [space, setSpace] = useState(OVERWORLD);
  const [selected, setSelected] = useState<Place>();
  const [sought, setSought] = useState<Place>();
  const [wantsGuide, setWantsGuide] = useState(true);
  const [shades] = useState(() => new WorkerShades());
  const polls = [useStatus(), useOverview(space), useRegions()] as const;
  const [{ data: status }, { data: overview }, { data: regions }] = polls;
  const maps = useMaps();

  const refusal = polls.map(({ error }) => error).find(isRefusal);
  useEffect(() => refusal && props.onRefused(explain(refusal)), [refusal]);
  const failed = refusal ? undefined : polls.find(({ isError }) => isError);

  // Just after a change of space, the overview is still that of the last one.
  const here = overview?.space === space ? overview : undefined;
  useEffect(() => {
    const names = status?.workers.map(({ name }) => name) ?? [];
    shades.keepOnly(new Set(names.concat((here?.chunks ?? []).map(({ worker }) => worker))));
  }, [here]);
  const tiers = useMemo(() => regions?.first.flatMap((region) => region.tiers) ?? [], [regions]);
  const faultyRegions = regions?.first.filter(hasFault).map(({ region }) => region) ?? [];

  const look = (at: string, place?: Place): void => {
    setSpace(at);
    setSelected(place);
    setSought(place);
    document.getElementById("map")?.scrollIntoView({ block: "nearest" });
  };
  // Which chunk a point is in is known only in the space that is shown.
  const seekPoint = (at: string, point: { x: number; z: number }): void =>
    look(at, at === here?.space ? { space: at, ...cellAt(point, here.chunkSize) } : undefined);

  return (
    <>
      <div class={failed ? "screen stale" : "screen"}>
        <header class="masthead">
          <h1>Leasehold</h1>
          {status && <Totals status={status} />}
          <span class={`badge ${failed ? "failure" : status ? "good" : ""}`}>
            {failed ? "Stale" : status ? "Live" : "Connecting"}
          </span>
          {props.onSignOut && <button onClick={props.onSignOut}>Sign out</button>}
        </header>
        {failed && <Staleness failed={failed} />}
        {status && <Warnings status={status} faultyRegions={faultyRegions} />}
        {wantsGuide && status && overview?.canAddWorkers && (
          <Guide overview={overview} workers={status.workers} onHide={() => setWantsGuide(false)} />
        )}
        {status && (
          <main class="board">
            <ChunkMap
              space={space}
              spaces={overview?.spaces ?? []}
              overview={here ?? NOTHING}
              blank={
                here
                  ? "Nothing runs here. A chunk that nobody needs has no lease, and costs nothing."
                  : UNKNOWN
              }
              tiers={tiers}
              workerShades={shades}
              maps={maps.data?.first}
              selected={selected}
              sought={sought}
              onSpace={look}
              onSelect={(cell) => setSelected({ space, ...cell })}
            />
            <div class="side world">
              <Inspector
                space={space}
                selected={selected}
                chunks={here?.chunks}
                shades={shades}
                onSeek={(place) => look(place.space, place)}
              />
              <Players players={here?.players} onSeek={(player) => seekPoint(space, player)} />
            </div>
            <div class="side cluster">
              <Workers workers={status.workers} shades={shades} isDev={overview?.canAddWorkers ?? false} />
              <Events events={overview?.events} />
            </div>
          </main>
        )}
      </div>
      {status && (
        <div class={failed ? "below stale" : "below"}>
          <Regions regions={regions?.first} />
          <Maps
            query={maps}
            faultyRegions={faultyRegions}
            onSeek={(map) =>
              seekPoint(map.space, { x: (map.minX + map.maxX) / 2, z: (map.minZ + map.maxZ) / 2 })
            }
          />
          <Parked parked={status.store && status.parked} />
        </div>
      )}
    </>
  );
}
