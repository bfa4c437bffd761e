import type { VNode } from "preact";
import { operations } from "./api.ts";
import type { WorkerStatus } from "@leasehold/client/proto/world";
import { Action, Panel, Swatch } from "./parts.tsx";
import type { Shade, WorkerShades } from "./shading.ts";
import { byName, count } from "./words.ts";

export async function addWorker(): Promise<string> {
  return `Started ${(await operations.addWorker({})).name}.`;
}

export async function killWorker(name: string): Promise<string> {
  await operations.killWorker({ name });
  return `Killed ${name}.`;
}

async function drainWorker(name: string, undo: boolean): Promise<string> {
  await operations.drainWorker({ name, undo });
  return undo ? `${name} may have units again.` : `Draining ${name}.`;
}

function Worker({ worker, shade, canKill }: { worker: WorkerStatus; shade: Shade; canKill: boolean }): VNode {
  const { name, reachable, draining, load, chunks, regions, entities, inTransition } = worker;
  const drain = draining ? "Undo drain" : "Drain";
  return (
    <li aria-label={name}>
      <Swatch shade={shade} />
      <span class="name" title={worker.address}>
        <strong>{name}</strong>{" "}
        {draining && (
          <span class="badge warning">{chunks + regions + inTransition ? "draining" : "drained"}</span>
        )}
      </span>
      <span class="buttons">
        <Action label={`${drain} ${name}`} run={() => drainWorker(name, draining)}>
          {drain}
        </Action>
        {canKill && (
          <Action class="danger" label={`Kill ${name}`} run={() => killWorker(name)}>
            Kill
          </Action>
        )}
      </span>
      {reachable ? (
        <>
          <span class="load">
            <meter aria-label={`Load of ${name}`} value={load} low={0.6} high={0.85} optimum={0} />
            <small>{Math.round(100 * load)}% busy</small>
          </span>
          <small>
            {count(chunks, "chunk")} · {count(entities, "entity", "entities")}
            {inTransition > 0 && ` · ${inTransition.toLocaleString("en")} moving`}
          </small>
        </>
      ) : (
        <small class="fault">Does not answer</small>
      )}
    </li>
  );
}

export function Workers(props: { workers: WorkerStatus[]; shades: WorkerShades; isDev: boolean }): VNode {
  const { workers, shades, isDev } = props;
  return (
    <Panel id="workers" title="Workers" tools={isDev && <Action run={addWorker}>Add a worker</Action>}>
      {workers.length === 0 && <p class="empty">None is running.</p>}
      <ul class="scroller">
        {workers
          .toSorted((one, other) => byName(one.name, other.name))
          .map((worker) => (
            <Worker key={worker.address} worker={worker} shade={shades.of(worker.name)} canKill={isDev} />
          ))}
      </ul>
    </Panel>
  );
}
