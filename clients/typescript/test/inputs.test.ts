import assert from "node:assert/strict";
import { test } from "node:test";
import { MAX_KEPT_INPUTS } from "../src/input-queue.ts";
import { FakeGateway } from "./fake-gateway.ts";

test("inputs wait for the join, and a resume resends all that are not committed", (context) => {
  const gateway = new FakeGateway(context);
  assert.equal(gateway.client.send(10), 1n);
  assert.deepEqual(gateway.socket.received, []);
  gateway.join();
  gateway.client.send(20);
  gateway.client.send(30);
  assert.deepEqual(gateway.takeInputs(), ["1:10", "2:20", "3:30"]);
  gateway.frame({ own: { applied: 2n, committed: 1n } });
  assert.deepEqual(gateway.client.unapplied, [30]);
  gateway.drop();
  gateway.join();
  assert.deepEqual(gateway.takeInputs(), ["2:20", "3:30"]);
});

test("inputs that a crash undid or swallowed are resent on the same connection", (context) => {
  const gateway = new FakeGateway(context);
  gateway.join();
  gateway.client.send(10);
  gateway.client.send(20);
  gateway.takeInputs();
  gateway.frame({ own: { applied: 2n, committed: 1n } });
  assert.deepEqual(gateway.takeInputs(), []);
  gateway.frame({ own: { applied: 1n, committed: 1n } });
  assert.deepEqual(gateway.takeInputs(), ["2:20"]);
  gateway.frame();
  assert.deepEqual(gateway.takeInputs(), []);
  gateway.pass(1000);
  gateway.frame();
  assert.deepEqual(gateway.takeInputs(), ["2:20"]);
});

test("after 4002 it logs in anew, reports the dropped inputs and numbers from 1", (context) => {
  const gateway = new FakeGateway(context);
  const dropped: unknown[] = [];
  gateway.client.on("dropped", (inputs) => dropped.push(inputs));
  gateway.join();
  gateway.client.send(10);
  gateway.client.send(20);
  gateway.frame({ own: { applied: 2n, committed: 1n } });
  gateway.drop(4002);
  gateway.client.send(30);
  gateway.join({}, { session: 8n });
  assert.equal(gateway.hello.resume, undefined);
  assert.deepEqual(dropped, [[20]]);
  assert.deepEqual(gateway.takeInputs(), ["1:30"]);
  assert.deepEqual(gateway.client.unapplied, [30]);
});

test("inputs, their count and their messages stay within the gateway's limits", (context) => {
  const gateway = new FakeGateway(context);
  assert.throws(() => gateway.client.send("é".repeat(512)), RangeError);
  for (let count = 0; count < MAX_KEPT_INPUTS; count++) gateway.client.send("é".repeat(count % 2 ? 511 : 1));
  assert.equal(gateway.client.send(1), undefined);
  gateway.join();
  const numbers = gateway.takeInputs().map((input) => parseInt(input));
  assert.deepEqual(
    numbers,
    Array.from({ length: MAX_KEPT_INPUTS }, (_, index) => index + 1),
  );
  assert.ok(gateway.socket.largestMessage <= 16 * 1024);
  gateway.frame({ own: { applied: 1n, committed: 1n } });
  assert.equal(gateway.client.send(1), 257n);
});
