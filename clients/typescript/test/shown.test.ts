import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { CARRY_OVER_MS } from "../src/view.ts";
import { FakeGateway } from "./fake-gateway.ts";

const [GUILD, CHEST] = ["record/guild/ravens", "entity/9"];

/** The player has been shown a guild and a chest. The log has what was raised since. */
function showBoth(context: TestContext): [FakeGateway, unknown[]] {
  const [gateway, log]: [FakeGateway, unknown[]] = [new FakeGateway(context), []];
  gateway.client.on("shown", (address, state) => log.push([address, state]));
  gateway.join({
    shown: [
      { address: GUILD, json: "null" },
      { address: CHEST, json: "5" },
    ],
  });
  assert.deepEqual(log.splice(0), [
    [GUILD, null],
    [CHEST, 5],
  ]);
  return [gateway, log];
}

test("shown state changes and is withdrawn by address", (context) => {
  const [gateway, log] = showBoth(context);
  gateway.frame({ shown: [{ address: GUILD, json: "1" }, { address: CHEST }, { address: "entity/1" }] });
  assert.deepEqual(log, [
    [GUILD, 1],
    [CHEST, undefined],
  ]);
  assert.deepEqual([...gateway.client.view.shown], [[GUILD, 1]]);
});

test("shown state lasts through a reconnect, unless the new connection does not name it", (context) => {
  const [gateway, log] = showBoth(context);
  gateway.drop();
  gateway.join();
  gateway.pass(CARRY_OVER_MS - 1);
  gateway.frame({ shown: [{ address: CHEST, json: "5" }] });
  assert.deepEqual(log, []);
  gateway.pass(1);
  gateway.frame();
  assert.deepEqual(log, [[GUILD, undefined]]);
  assert.deepEqual([...gateway.client.view.shown], [[CHEST, 5]]);
});

test("nothing that one world showed lasts into another", (context) => {
  const [gateway] = showBoth(context);
  gateway.drop();
  gateway.join({}, { worldId: 2n });
  assert.equal(gateway.client.view.shown.size, 0);
});
