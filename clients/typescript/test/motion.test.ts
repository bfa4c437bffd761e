import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { Interpolator, type Pose, Predictor } from "../src/index.ts";
import { AVATAR, entered, FakeGateway, SERVER_START_MS, type TestGame } from "./fake-gateway.ts";

function assertNear(actual: number | undefined, expected: number): void {
  assert.ok(
    actual !== undefined && Math.abs(actual - expected) < 0.001,
    `${String(actual)} is not ${expected}`,
  );
}

/** The avatar stands at 0, and watches an entity at `x`. */
function watch(context: TestContext, x: number): [FakeGateway, () => Pose] {
  const gateway = new FakeGateway(context);
  const interpolator = new Interpolator(gateway.client, { jitterMs: 0 });
  gateway.join({ entered: [entered(0, AVATAR), entered(1, 1n, x)] });
  return [gateway, () => interpolator.pose(gateway.client.view.entities.get(1n) ?? assert.fail())];
}

/** Each input walks that far along x. */
function predict(context: TestContext): [FakeGateway, Predictor<TestGame>] {
  const gateway = new FakeGateway(context);
  const step = (pose: Pose, input: TestGame["input"]): Pose => ({ ...pose, x: pose.x + Number(input) });
  const predictor = new Predictor(gateway.client, { step, halfLifeMs: 100 });
  gateway.join({ entered: [entered(0, AVATAR)], own: { space: "overworld" } });
  return [gateway, predictor];
}

test("the clock ignores a late frame, but follows a lasting change", (context) => {
  const gateway = new FakeGateway(context);
  gateway.join();
  for (let second = 1; second <= 5; second++) {
    gateway.pass(1000);
    gateway.frame({ nowMs: BigInt(SERVER_START_MS + second * 1000 - 300) });
    assert.equal(gateway.client.serverNow(), SERVER_START_MS + second * 1000 - (second < 5 ? 0 : 300));
  }
});

for (const [x, intervalMs] of [
  [10, 50],
  [60, 100],
  [80, 200],
] as const) {
  test(`an entity ${x} units away starts from rest, moves evenly and stops`, (context) => {
    const [gateway, pose] = watch(context, x);
    gateway.pass(3000);
    for (let moved = 0; moved < 3; moved++) {
      gateway.frame({ moves: [1n, 100n, 0n, 0n, 0n] });
      assertNear(pose().x, x + moved);
      gateway.pass(intervalMs / 2);
      assertNear(pose().x, x + moved + 0.5);
      gateway.pass(intervalMs / 2);
    }
    gateway.pass(500);
    assertNear(pose().x, x + 3);
  });
}

test("the drawn time is when the server had the entity where it is drawn", (context) => {
  const gateway = new FakeGateway(context);
  const interpolator = new Interpolator(gateway.client, { jitterMs: 20 });
  gateway.join({ entered: [entered(0, AVATAR), entered(1, 1n, 80)] });
  const far = gateway.client.view.entities.get(1n) ?? assert.fail();
  gateway.pass(200);
  gateway.frame({ moves: [1n, 200n, 0n, 0n, 0n] });
  gateway.pass(70.25);
  assertNear(interpolator.pose(far).x, 80.5025);
  assert.equal(interpolator.drawnTime(far), SERVER_START_MS + 50);
  assert.equal(interpolator.drawnTime(), SERVER_START_MS + 200);
});

test("a teleport snaps", (context) => {
  const [gateway, pose] = watch(context, 0);
  gateway.pass(50);
  gateway.frame({ moves: [1n, 3000n, 0n, 0n, 0n] });
  gateway.pass(49);
  assert.equal(pose().x, 0);
  gateway.pass(1);
  assert.equal(pose().x, 30);
});

test("an entity turns the shorter way", (context) => {
  const [gateway, pose] = watch(context, 0);
  gateway.pass(50);
  gateway.frame({ moves: [1n, 0n, 0n, 0n, 768n] });
  gateway.pass(25);
  assertNear(pose().heading, -Math.PI / 4);
});

test("an input shows within a tick, and neither its acknowledgement nor a rewind moves the avatar", (context) => {
  const [gateway, predictor] = predict(context);
  gateway.client.send(1);
  gateway.pass(25);
  assertNear(predictor.pose()?.x, 0.5);
  gateway.client.send(1);
  gateway.pass(50);
  gateway.frame({ moves: [0n, 100n, 0n, 0n, 0n], own: { applied: 1n, space: "overworld" } });
  gateway.pass(1000);
  assertNear(predictor.pose()?.x, 2);
  gateway.frame({ moves: [0n, -100n, 0n, 0n, 0n], own: { applied: 0n, space: "overworld" } });
  gateway.pass(1000);
  assertNear(predictor.pose()?.x, 2);
});

test("a wrong guess is corrected gradually", (context) => {
  const [gateway, predictor] = predict(context);
  gateway.client.send(1);
  gateway.pass(50);
  gateway.frame({ own: { applied: 1n, space: "overworld" } });
  assertNear(predictor.pose()?.x, 1);
  gateway.pass(100);
  assertNear(predictor.pose()?.x, 0.5);
});

test("the avatar snaps when it teleports or changes space", (context) => {
  const [gateway, predictor] = predict(context);
  gateway.frame({ moves: [0n, 3000n, 0n, 0n, 0n] });
  assert.equal(predictor.pose()?.x, 30);
  gateway.frame({ moves: [0n, 100n, 0n, 0n, 0n], own: { space: "cave" } });
  assert.equal(predictor.pose()?.x, 31);
});
