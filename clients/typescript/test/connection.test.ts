import assert from "node:assert/strict";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { test } from "node:test";
import { create, toBinary } from "@bufbuild/protobuf";
import { WebSocketServer } from "ws";
import { PlayerFrameSchema, Protocol } from "../src/generated/leasehold/v1/play_pb.ts";
import { connect } from "../src/index.ts";
import { JOIN_TIMEOUT_MS, LAST_LOOK_MS } from "../src/link.ts";
import { AVATAR, FakeGateway } from "./fake-gateway.ts";

test("over a real WebSocket it tries again when turned away, joins and leaves", async (context) => {
  let tries = 0;
  const verifyClient = (): boolean => ++tries > 1;
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0, path: "/play", verifyClient });
  context.after(() => server.close());
  server.on("connection", (socket) => {
    socket.once("message", () => {
      const joined = { world: { seed: 5n }, avatar: AVATAR, tickHz: 20 };
      socket.send(toBinary(PlayerFrameSchema, create(PlayerFrameSchema, { joined })));
      socket.once("message", () => socket.close(4002, "stored"));
    });
  });
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const client = connect({ url, identity: { guest: "Ada" } });
  assert.equal((await client.joined()).avatar, AVATAR);
  assert.equal(tries, 2);
  await client.leave();
  assert.deepEqual(client.state, { status: "closed", cause: "left", reason: "stored" });
});

test("bad addresses are refused at once", () => {
  for (const url of [[], "ftp://one.test", "one.test:9000"]) {
    assert.throws(() => connect({ url, identity: { guest: "Ada" } }), TypeError);
  }
});

test("it resumes on the next gateway, with a renewed token", (context) => {
  let issued = 0;
  const url = ["ws://one.test", "https://two.test/game/"];
  const gateway = new FakeGateway(context, { url, identity: { token: () => `token ${++issued}` } });
  gateway.join();
  assert.equal(gateway.hello.resume, undefined);
  gateway.drop();
  gateway.join();
  assert.equal(gateway.hello.resume, 7n);
  assert.deepEqual(gateway.hello.identity, { case: "token", value: "token 2" });
  assert.deepEqual(gateway.client.state, {
    status: "playing",
    url: "wss://two.test/game/play",
    resumed: true,
  });
});

test("sent on by a stopping gateway, it resumes at once at its one address, and sends what is not committed", (context) => {
  const gateway = new FakeGateway(context);
  const delays: number[] = [];
  gateway.client.on("state", (state) => state.status === "reconnecting" && delays.push(state.delayMs));
  gateway.client.on("dropped", () => assert.fail("an input was dropped"));
  gateway.join();
  gateway.client.send("kept");
  gateway.drop(1012, "stopping");
  // The load balancer still knows the stopping gateway.
  gateway.drop(1012, "stopping");
  gateway.join();
  assert.deepEqual([gateway.hello.resume, gateway.hello.protocol], [7n, Protocol.CURRENT]);
  assert.deepEqual(gateway.client.unapplied, ["kept"]);
  assert.deepEqual(gateway.takeInputs(), ['1:"kept"']);
  assert.deepEqual(
    delays.map((delay) => delay > 0),
    [false, true],
  );
});

test("the backoff grows to a limit, and only a steady connection resets it", (context) => {
  context.mock.method(Math, "random", () => 1);
  const gateway = new FakeGateway(context);
  const delays: number[] = [];
  gateway.client.on("state", (state) => state.status === "reconnecting" && delays.push(state.delayMs));
  for (let attempt = 0; attempt < 8; attempt++) {
    gateway.join();
    gateway.drop();
  }
  gateway.join();
  for (let second = 0; second < 5; second++) {
    gateway.pass(1000);
    gateway.frame();
  }
  gateway.drop();
  assert.deepEqual(delays, [100, 200, 400, 800, 1600, 3200, 4000, 4000, 100]);
});

for (const [code, cause] of [
  [4000, "refused"],
  [4001, "replaced"],
] as const) {
  test(`after ${code} it stays closed`, async (context) => {
    const gateway = new FakeGateway(context);
    const joined = gateway.client.joined();
    gateway.drop(code, "why");
    gateway.pass(60_000);
    await assert.rejects(joined, { message: `${cause}: why` });
    assert.equal(gateway.sockets.length, 1);
    assert.equal(gateway.client.send(1), undefined);
  });
}

for (const isWaiting of [false, true]) {
  test(`leaving while ${isWaiting ? "waiting to retry" : "connecting"} opens nothing more`, async (context) => {
    const gateway = new FakeGateway(context);
    if (isWaiting) gateway.socket.raise("close", { code: 1006, reason: "" });
    await gateway.client.leave();
    gateway.pass(60_000);
    assert.deepEqual(
      gateway.sockets.map((socket) => socket.isClosed),
      [true],
    );
  });
}

test("a silent link is given up, and what it says later is ignored", (context) => {
  const gateway = new FakeGateway(context);
  gateway.join();
  gateway.pass(5000);
  gateway.pass(LAST_LOOK_MS);
  assert.ok(gateway.socket.isClosed);
  gateway.socket.raise("close", { code: 4001, reason: "replaced by the resume" });
  assert.equal(gateway.client.state.status, "reconnecting");
});

test("a timer that fires just ahead of waiting frames does not end the link", (context) => {
  const gateway = new FakeGateway(context);
  gateway.join();
  gateway.pass(5000);
  gateway.frame();
  gateway.pass(LAST_LOOK_MS);
  assert.equal(gateway.client.state.status, "playing");
});

test("a gateway that never answers is given up", (context) => {
  const gateway = new FakeGateway(context);
  gateway.pass(JOIN_TIMEOUT_MS);
  gateway.pass(LAST_LOOK_MS);
  assert.equal(gateway.client.state.status, "reconnecting");
});

test("bytes that are no frame end the connection", (context) => {
  const gateway = new FakeGateway(context);
  gateway.join();
  gateway.socket.raise("message", { data: Uint8Array.of(0x12, 0x7f).buffer });
  assert.equal(gateway.client.state.status, "reconnecting");
});
