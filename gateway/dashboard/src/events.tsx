import type { VNode } from "preact";
import { type ClusterEvent, ClusterEvent_Kind as Kind } from "./generated/leasehold/v1/operations_pb.js";
import { Panel } from "./parts.js";
import { brief, count, duration, timeOfDay } from "./words.js";

const TITLES: Partial<Record<Kind, string>> = {
  [Kind.JOINED]: "Joined",
  [Kind.MOVED]: "Move",
  [Kind.DRAINED]: "Drain",
  [Kind.FAILED_OVER]: "Failover",
};

function Event({ event: { kind, atMs, worker, receivers, units, tookMs } }: { event: ClusterEvent }): VNode {
  const took = tookMs === undefined ? "under way" : tookMs === 0 ? "under 1 ms" : duration(tookMs * 1e6);
  return (
    <li>
      <span class={kind === Kind.FAILED_OVER ? "badge failure" : "badge"}>{TITLES[kind] ?? "Event"}</span>
      <strong>{units > 0 && took}</strong>
      <time>{timeOfDay(atMs)}</time>
      <span>
        {units > 0 && `${count(units, "unit")} from `}
        {brief(worker)}
        {receivers.length > 0 && ` to ${receivers.map(brief).join(", ")}`}
      </span>
    </li>
  );
}

export function Events({ events }: { events: ClusterEvent[] }): VNode {
  return (
    <Panel id="events" title="Moves and failovers">
      {events.length === 0 && <p class="empty">None since this leader took over.</p>}
      <ol class="scroller">
        {events.map((event, index) => (
          <Event key={index} event={event} />
        ))}
      </ol>
    </Panel>
  );
}
