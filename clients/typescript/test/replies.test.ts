import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { MAX_KEPT_INPUTS } from "../src/input-queue.ts";
import { FakeGateway } from "./fake-gateway.ts";

const WAITING = Symbol("waiting");

function outcomes(...asked: Promise<unknown>[]): Promise<unknown[]> {
  return Promise.all(asked.map((reply) => Promise.race([reply, setImmediate(WAITING)])));
}

test("each input gets its own reply, or undefined once it is committed without one", async (context) => {
  const gateway = new FakeGateway(context);
  gateway.join();
  gateway.client.send(1);
  const asked = [2, 3, 4].map((input) => gateway.client.ask(input));
  gateway.frame({ own: { applied: 4n, committed: 0n } });
  assert.deepEqual(await outcomes(...asked), [WAITING, WAITING, WAITING]);
  gateway.frame({
    own: { applied: 4n, committed: 3n },
    replies: [
      { input: 1n, json: '"unasked"' },
      { input: 3n, json: '"three"' },
    ],
  });
  assert.deepEqual(await outcomes(...asked), [undefined, "three", WAITING]);
});

test("a reply is awaited through a resume", async (context) => {
  const gateway = new FakeGateway(context);
  gateway.join();
  const reply = gateway.client.ask(1);
  gateway.drop();
  gateway.join({ replies: [{ input: 1n, json: '"late"' }] });
  assert.deepEqual(await outcomes(reply), ["late"]);
});

test("a session's end settles its inputs, which the next session's replies never reach", async (context) => {
  const gateway = new FakeGateway(context);
  gateway.join();
  const old = gateway.client.ask(1);
  gateway.drop(4002);
  const fresh = gateway.client.ask(2);
  gateway.join({ replies: [{ input: 1n, json: '"new"' }] }, { session: 8n });
  assert.deepEqual(await outcomes(old, fresh), [undefined, "new"]);
});

test("a kick closes the client with its reason, and nothing waits afterwards", async (context) => {
  const gateway = new FakeGateway(context);
  gateway.join();
  const before = gateway.client.ask(1);
  gateway.drop(4000, "Be kind");
  assert.deepEqual(gateway.client.state, { status: "closed", cause: "refused", reason: "Be kind" });
  assert.deepEqual(await outcomes(before, gateway.client.ask(2)), [undefined, undefined]);
});

test("an input that cannot be taken is rejected", async (context) => {
  const { client } = new FakeGateway(context);
  await assert.rejects(client.ask("é".repeat(512)), /1024 bytes/);
  for (let count = 0; count < MAX_KEPT_INPUTS; count++) client.send(count);
  await assert.rejects(client.ask(1), /256 inputs/);
});
