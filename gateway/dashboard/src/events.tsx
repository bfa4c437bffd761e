import type { VNode } from "preact";
import { type ClusterEvent, ClusterEvent_Kind as Kind } from "@leasehold/client/proto/operations";
import { Panel } from "./parts.tsx";
import { brief, count, duration, timeOfDay, UNKNOWN } from "./words.ts";

const TITLES: Partial<Record<Kind, string>> = {
  [Kind.JOINED]: "Joined",
  [Kind.MOVED]: "Move",
  [Kind.DRAINED]: "Drain",
  [Kind.FAILED_OVER]: "Failover",
};

function Name({ name }: { name: string }): VNode {
  return <bdi title={name}>{brief(name)}</bdi>;
}

function Event({ event: { kind, atMs, worker, receivers, units, tookMs } }: { event: ClusterEvent }): VNode {
  const took = tookMs === undefined ? "under way" : tookMs === 0 ? "under 1 ms" : duration(tookMs * 1e6);
  return (
    <li>
      <span class={kind === Kind.FAILED_OVER ? "badge failure" : "badge"}>{TITLES[kind] ?? "Event"}</span>
      {units > 0 ? <strong>{took}</strong> : <Name name={worker} />}
      <time>{timeOfDay(atMs)}</time>
      {units > 0 && (
        <p>
          {count(units, "unit")} from <Name name={worker} />
          {receivers.map((name, index) => [index === 0 ? " to " : ", ", <Name name={name} />])}
        </p>
      )}
    </li>
  );
}

export function Events({ events }: { events: ClusterEvent[] | undefined }): VNode {
  return (
    <Panel id="events" title="Moves and failovers">
      {!events?.length && <p class="empty">{events ? "None since this leader took over." : UNKNOWN}</p>}
      <ol class="scroller">
        {events?.map((event, index) => (
          <Event key={index} event={event} />
        ))}
      </ol>
    </Panel>
  );
}
