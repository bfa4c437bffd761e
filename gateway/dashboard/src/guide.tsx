// Takes a newcomer to `dev` from an empty world to a failover.

import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { ClusterEvent_Kind as Kind, type Overview } from "@leasehold/client/proto/operations";
import type { WorkerStatus } from "@leasehold/client/proto/world";
import { Action } from "./parts.tsx";
import { cellAt, isSameCell } from "./place.ts";
import { count, duration } from "./words.ts";
import { addWorker, killWorker } from "./workers.tsx";

interface Step {
  title: string;
  text: ComponentChildren;
  action: VNode | undefined;
}

const ADD = (
  <Action class="primary" run={addWorker}>
    Start another worker
  </Action>
);

function nextStep(overview: Overview, workers: WorkerStatus[], dead: string[]): Step {
  const { events, players, chunks, chunkSize, gamePort } = overview;
  const able = workers.filter(({ reachable, draining }) => reachable && !draining);
  const failover = events.find(
    ({ kind, worker, units }) => kind === Kind.FAILED_OVER && units > 0 && dead.includes(worker),
  );
  if (failover && able.length > 0) {
    const { worker, units, tookMs } = failover;
    const outcome = tookMs === undefined ? "are moving" : `ran again after ${duration(tookMs * 1e6)}`;
    const text = `${worker} died, and its ${count(units, "unit")} ${outcome}. A new worker takes its share by itself.`;
    return { title: "That was a failover", text, action: ADD };
  }
  if (able.length < 2)
    return {
      title: "See a failover",
      text: "It takes two workers: one to die, and one to take over.",
      action: ADD,
    };

  const [player] = players;
  const underfoot = player && chunks.find((chunk) => isSameCell(chunk, cellAt(player, chunkSize)));
  if (!underfoot) {
    const game = Object.assign(new URL("/", location.href), { port: String(gamePort) });
    return {
      title: "See a failover, step 1 of 2",
      text: "Chunks run only where somebody needs them. Join the game, then come back to see them awake.",
      action: (
        <a class="button primary" href={game.href} target="_blank" rel="noreferrer">
          Open the game
        </a>
      ),
    };
  }
  return {
    title: "See a failover, step 2 of 2",
    text: (
      <>
        <bdi>{player.name}</bdi> is on {underfoot.worker}. Crash that worker, and the game goes on.
      </>
    ),
    action: (
      <Action class="primary" run={() => killWorker(underfoot.worker)}>
        Crash {underfoot.worker}
      </Action>
    ),
  };
}

export function Guide(props: { overview: Overview; workers: WorkerStatus[]; onHide: () => void }): VNode {
  const { overview, workers } = props;
  // Only a death that was seen here counts, since a restart of `dev` fails over its last life's workers too.
  const [seen] = useState(() => new Set<string>());
  for (const { name } of workers) seen.add(name);
  const dead = [...seen].filter(
    (name) => !workers.some((worker) => worker.name === name && worker.reachable),
  );
  const { title, text, action } = nextStep(overview, workers, dead);
  return (
    <section class="banner guide" aria-label="Guide">
      <p aria-live="polite">
        <strong>{title}.</strong> {text}
      </p>
      {action}
      <button aria-label="Hide the guide" onClick={props.onHide}>
        Hide
      </button>
    </section>
  );
}
