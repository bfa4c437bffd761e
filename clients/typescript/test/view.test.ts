import assert from "node:assert/strict";
import { test } from "node:test";
import { create } from "@bufbuild/protobuf";
import { type ChunkUpdate, ChunkUpdateSchema } from "../src/generated/leasehold/v1/world_pb.ts";
import { CARRY_OVER_MS } from "../src/view.ts";
import { entered, FakeGateway } from "./fake-gateway.ts";

const CHUNK = "overworld/-1,2";

function logEntities({ client }: FakeGateway): string[] {
  const log: string[] = [];
  for (const name of ["enter", "leave", "change"] as const)
    client.on(name, ({ id }) => log.push(`${name} ${id}`));
  return log;
}

/** Sets one object, with the revision as its version and value. */
function update(kind: "snapshot" | "changes", revision: number, object: bigint): ChunkUpdate {
  const entries = [{ object, version: BigInt(revision), content: { value: revision } }];
  return create(ChunkUpdateSchema, {
    chunk: CHUNK,
    revision: BigInt(revision),
    kind: kind === "snapshot" ? { case: kind, value: { entries } } : { case: kind, value: { set: entries } },
  });
}

function values({ client }: FakeGateway): [bigint, number][] {
  return [...(client.view.chunks.get(CHUNK)?.entries ?? [])].map(([object, { value }]) => [object, value]);
}

test("moves add up, headings wrap, and a handle can pass to another entity", (context) => {
  const gateway = new FakeGateway(context);
  const log = logEntities(gateway);
  gateway.join({ entered: [entered(0, 1n)] });
  gateway.frame({ left: [0], entered: [entered(0, 2n, 1)], moves: [0n, 25n, 0n, -50n, -256n] });
  assert.deepEqual(log, ["enter 1", "leave 1", "enter 2"]);
  assert.deepEqual(gateway.client.view.entities.get(2n)?.pose, {
    x: 1.25,
    y: 0,
    z: -0.5,
    heading: 1.5 * Math.PI,
  });
});

test("across a resume, what is still in view stays and the rest leaves once", (context) => {
  const gateway = new FakeGateway(context);
  gateway.join({ entered: [entered(0, 1n), entered(1, 2n), entered(2, 3n)] });
  const first = gateway.client.view.entities.get(1n);
  const log = logEntities(gateway);
  gateway.drop();
  gateway.join();
  gateway.drop();
  gateway.join({ entered: [entered(2, 1n, 5)] });
  gateway.frame({ entered: [entered(0, 2n, 0, "angry"), entered(1, 4n)] });
  gateway.pass(CARRY_OVER_MS);
  gateway.frame();
  gateway.frame({ entered: [entered(3, 3n)] });
  assert.deepEqual(log, ["change 2", "enter 4", "leave 3", "enter 3"]);
  assert.equal(gateway.client.view.entities.get(1n), first);
  assert.equal(first?.pose.x, 5);
});

test("nothing is carried into another world", (context) => {
  const gateway = new FakeGateway(context);
  gateway.join({ entered: [entered(0, 1n)], chunks: [update("snapshot", 9, 1n)] });
  const log = logEntities(gateway);
  gateway.drop(4002);
  gateway.join({ entered: [entered(0, 1n)], chunks: [update("snapshot", 1, 2n)] }, { worldId: 2n });
  assert.deepEqual(log, ["leave 1", "enter 1"]);
  assert.deepEqual(values(gateway), [[2n, 1]]);
});

test("a frame that breaks the protocol costs the connection, but not the alternation", (context) => {
  const gateway = new FakeGateway(context);
  const log = logEntities(gateway);
  gateway.join();
  gateway.frame({ entered: [entered(0, 1n), entered(1, 1n)] });
  assert.equal(gateway.client.state.status, "reconnecting");
  gateway.pass(100);
  gateway.join({ entered: [entered(5, 1n)] });
  gateway.frame({ left: [5] });
  assert.deepEqual(log, ["enter 1", "leave 1"]);
});

test("a lagging gateway never takes entries back in time", (context) => {
  const gateway = new FakeGateway(context);
  gateway.join({ chunks: [update("snapshot", 5, 1n)] });
  const changed: (readonly bigint[])[] = [];
  gateway.client.on("entries", (_, objects) => changed.push(objects));
  gateway.drop();
  gateway.join({ chunks: [update("snapshot", 4, 1n)] });
  assert.deepEqual(values(gateway), [[1n, 5]]);
  gateway.frame({ chunks: [update("changes", 5, 1n), update("changes", 6, 2n)] });
  assert.deepEqual(changed, [[2n]]);
  gateway.drop();
  gateway.join({ chunks: [update("snapshot", 7, 3n)] });
  assert.deepEqual(values(gateway), [[3n, 7]]);
});

test("entries expire, and scenery goes with its chunk", (context) => {
  const gateway = new FakeGateway(context);
  const { chunks } = gateway.client.view;
  gateway.join({ chunks: [update("snapshot", 1, 1n)], scenery: [{ chunk: CHUNK, json: "[1]", worker: 9 }] });
  gateway.frame({
    chunks: [{ chunk: CHUNK, revision: 2n, kind: { case: "changes", value: { expired: [1n] } } }],
  });
  const expected = {
    id: CHUNK,
    space: "overworld",
    x: -1,
    z: 2,
    entries: new Map(),
    scenery: [1],
    worker: 9,
  };
  assert.deepEqual(chunks.get(CHUNK), expected);
  gateway.frame({ chunks: [{ chunk: CHUNK, kind: { case: "forgotten", value: {} } }] });
  assert.equal(chunks.size, 0);
});
