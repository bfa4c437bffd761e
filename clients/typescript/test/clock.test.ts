import assert from "node:assert/strict";
import { test } from "node:test";
import { FakeGateway, SERVER_START_MS } from "./fake-gateway.ts";

const HOUR_MS = 3_600_000;

function reading(
  hours: number,
  afterMs: number,
  speed = 60,
): { worldMs: bigint; nowMs: bigint; speed: number } {
  return { worldMs: BigInt(hours * HOUR_MS), nowMs: BigInt(SERVER_START_MS + afterMs), speed };
}

test("game time is carried forward between frames, and over midnight", (context) => {
  const gateway = new FakeGateway(context);
  assert.equal(gateway.client.worldTime(), undefined);
  gateway.join({ clock: reading(23, 0, 3600) });
  gateway.pass(1500);
  assert.deepEqual(gateway.client.worldTime(), { ms: 24.5 * HOUR_MS, day: 1, hour: 0.5 });
});

test("a slowdown that is heard of late makes it wait, and only another world takes it back", (context) => {
  const gateway = new FakeGateway(context);
  const hour = (): number | undefined => gateway.client.worldTime()?.hour;
  gateway.join({ clock: reading(8, 0, 3600) });
  gateway.pass(2000);
  assert.equal(hour(), 10);
  gateway.frame({ clock: reading(9, 1000, 1800) });
  assert.equal(hour(), 10);
  gateway.pass(2000);
  assert.equal(hour(), 10.5);
  gateway.drop(4002);
  gateway.join({ clock: reading(3, 0, 0) }, { worldId: 2n });
  assert.equal(hour(), 3);
});

test("it stands during a skip, which shows its progress until it ends", (context) => {
  const gateway = new FakeGateway(context);
  const { client } = gateway;
  const progress: (number | undefined)[] = [];
  client.on("clock", ({ skip }) => progress.push(skip?.progress));
  const skip = { fromHour: 20n, reachedHour: 22n, toHour: 28n, underWay: true };
  gateway.join({ clock: { ...reading(22, 0, 3600), skip } });
  gateway.pass(1000);
  assert.equal(client.worldTime()?.hour, 22);
  gateway.frame({
    clock: { ...reading(28, 1000, 3600), skip: { ...skip, reachedHour: 28n, underWay: false } },
  });
  gateway.pass(1000);
  assert.equal(client.worldTime()?.hour, 5);
  assert.deepEqual(progress, [0.25, undefined]);
});
