import assert from "node:assert/strict";
import { test } from "node:test";
import { create, toBinary } from "@bufbuild/protobuf";
import { PlayerFrameSchema } from "../src/generated/leasehold/v1/play_pb.ts";
import { Interpolator } from "../src/index.ts";
import { AVATAR, entered, FakeGateway, SERVER_START_MS } from "./fake-gateway.ts";

const UPDATES = 1_000_000;
const TICK_MS = 50;

for (const count of [100, 1000]) {
  test(`frames that move ${count} entities`, (context) => {
    const gateway = new FakeGateway(context);
    const interpolator = new Interpolator(gateway.client);
    const handles = Array.from({ length: count }, (_, handle) => handle);
    gateway.join({ entered: handles.map((handle) => entered(handle, AVATAR + BigInt(handle))) });
    const moves = handles.flatMap((handle) => [handle, 1, 0, -20, 3].map(BigInt));
    const frames = Array.from({ length: UPDATES / count }, (_, tick) => {
      const nowMs = BigInt(SERVER_START_MS + (tick + 1) * TICK_MS);
      return toBinary(PlayerFrameSchema, create(PlayerFrameSchema, { nowMs, moves })).slice().buffer;
    });

    const start = performance.now();
    for (const data of frames) {
      gateway.pass(TICK_MS);
      gateway.socket.raise("message", { data });
      for (const entity of gateway.client.view.entities.values()) interpolator.pose(entity);
    }
    const nanoseconds = ((performance.now() - start) * 1e6) / UPDATES;
    assert.equal(gateway.client.view.entities.get(AVATAR)?.pose.x, frames.length / 100);
    context.diagnostic(`${nanoseconds.toFixed(0)} ns to decode, apply and interpolate an update`);
  });
}
