import type { VNode } from "preact";
import { gather, world } from "./api.ts";
import type { ChunkOverview } from "@leasehold/client/proto/operations";
import { type Entry, Outcome_Kind, PresenceSchema, type StoredEntity } from "@leasehold/client/proto/world";
import { MOST_ROWS, OnRequest, Panel, Swatch, Table } from "./parts.tsx";
import { chunkName, isSameCell, parseChunk, type Place } from "./place.ts";
import { useOnRequest } from "./queries.ts";
import type { WorkerShades } from "./shading.ts";
import { count, duration, position } from "./words.ts";

function EntryRow({ entry: { object, version, content } }: { entry: Entry }): VNode {
  const { value, payload, expiresAtMs } = content ?? {};
  return (
    <tr>
      <td>
        {String(object)}
        {expiresAtMs !== undefined && (
          <small> until {new Date(Number(expiresAtMs)).toLocaleString("en-GB")}</small>
        )}
        {payload && payload.length > 0 && (
          <details>
            <summary>{count(payload.length, "byte")}</summary>
            <pre>{new TextDecoder().decode(payload)}</pre>
          </details>
        )}
      </td>
      <td class="figure">{value}</td>
      <td class="figure">{String(version)}</td>
    </tr>
  );
}

function EntityRow({ entity }: { entity: StoredEntity }): VNode {
  const { id, kind, player, presence, publicJson, privateJson } = entity;
  const whereabouts = PresenceSchema.value[presence]?.localName.toLowerCase().replace("_", " ") ?? "unknown";
  return (
    <tr>
      <td>
        <details>
          <summary>
            {kind} <bdi>{player}</bdi>
          </summary>
          <pre>
            {`id ${String(id)}\n${whereabouts}\n`}
            {`public ${publicJson}\nprivate ${privateJson}`}
          </pre>
        </details>
      </td>
      <td class="figure">{position(entity)}</td>
    </tr>
  );
}

function Contents({ chunk }: { chunk: string }): VNode {
  const entries = useOnRequest(["entries", chunk], async (options) => {
    const outcome = await world.list({ chunk }, options);
    if (outcome.kind !== Outcome_Kind.READ) throw new Error(outcome.reason);
    return outcome.entries;
  });
  const entities = useOnRequest(["entities", chunk], (options) =>
    gather(world.listEntities({ unit: chunk }, options), (page) => page.entities, MOST_ROWS),
  );
  return (
    <>
      <OnRequest query={entries} verb="Read entries" cost="Wakes the chunk">
        {(items) => (
          <Table columns={["Object", "Value", "Version"]} items={items} empty="All is as it was generated.">
            {(entry) => <EntryRow key={entry.object} entry={entry} />}
          </Table>
        )}
      </OnRequest>
      <OnRequest query={entities} verb="List entities" cost="Scans the whole store">
        {({ first, total }) => (
          <Table columns={["Entity", "x, z"]} items={first} total={total} empty="None is stored here.">
            {(entity) => <EntityRow key={entity.id} entity={entity} />}
          </Table>
        )}
      </OnRequest>
    </>
  );
}

function Lease({ chunk, shades }: { chunk: ChunkOverview; shades: WorkerShades }): VNode {
  return (
    <dl>
      <dt>Holder</dt>
      <dd>
        <Swatch shade={shades.of(chunk.worker)} /> {chunk.worker}
      </dd>
      <dt>Region</dt>
      <dd>{chunk.region}</dd>
      <dt>Tier</dt>
      <dd>{chunk.tier}</dd>
      <dt>Cost</dt>
      <dd>
        {duration(chunk.tickNs)} a tick, for {count(chunk.entities, "entity", "entities")}
      </dd>
    </dl>
  );
}

export function Inspector(props: {
  space: string;
  selected: Place | undefined;
  /** Undefined until the space's chunks are known. */
  chunks: ChunkOverview[] | undefined;
  shades: WorkerShades;
  onSeek: (place: Place) => void;
}): VNode {
  const { selected, chunks } = props;
  const leased = selected && chunks?.find((chunk) => isSameCell(chunk, selected));
  const goTo = (field: HTMLInputElement): void => {
    const place = parseChunk(field.value, props.space);
    field.setCustomValidity(place ? "" : "Write a chunk as x,z or space/x,z, such as 3,-2.");
    if (place) props.onSeek(place);
    else field.reportValidity();
  };
  const tools = (
    <input
      aria-label="Go to a chunk"
      placeholder="Go to x,z"
      enterKeyHint="go"
      onInput={({ currentTarget }) => currentTarget.setCustomValidity("")}
      onKeyDown={({ key, currentTarget }) => key === "Enter" && goTo(currentTarget)}
    />
  );
  return (
    <Panel id="inspector" title="Inspector" tools={tools}>
      {selected ? (
        <div class="scroller">
          <h3 aria-live="polite">{chunkName(selected)}</h3>
          {leased && <Lease chunk={leased} shades={props.shades} />}
          {chunks && !leased && <p class="empty">Not among the leased chunks.</p>}
          <Contents key={chunkName(selected)} chunk={chunkName(selected)} />
        </div>
      ) : (
        <p class="empty">Choose a chunk on the map, or a player.</p>
      )}
    </Panel>
  );
}
