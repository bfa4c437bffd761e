import assert from "node:assert/strict";
import { test } from "node:test";
import { FakeGateway } from "./fake-gateway.ts";

const [WEST, EAST] = ["overworld/0,0", "overworld/1,0"];
const OUTSIDE = { space: "overworld", region: "wilds", map: "village", doors: 3n };
const INSIDE = { space: "house.1", region: "wilds", originX: 40_000, doors: 4n };

function logOwn({ client }: FakeGateway): string[] {
  const log: string[] = [];
  for (const name of ["space", "region", "map", "origin", "sleep", "doorway"] as const)
    client.on(name, (value: unknown) => log.push(`${name} ${JSON.stringify(value)}`));
  return log;
}

test("a door fades out before the space changes and in after, however quick it is", (context) => {
  const gateway = new FakeGateway(context);
  const log = logOwn(gateway);
  gateway.join({ own: OUTSIDE });
  assert.deepEqual(log.splice(0), ['space "overworld"', 'region "wilds"', 'map "village"']);
  gateway.frame({ own: INSIDE });
  assert.deepEqual(log.splice(0), [
    "doorway true",
    'space "house.1"',
    "map undefined",
    'origin {"x":40000,"z":0}',
    "doorway false",
  ]);
  gateway.frame({ own: { ...INSIDE, doors: 5n, inDoorway: true } });
  gateway.drop();
  gateway.join({ own: { ...INSIDE, doors: 5n, inDoorway: true } });
  assert.equal(gateway.client.view.inDoorway, true);
  gateway.frame({ own: { ...INSIDE, doors: 5n } });
  assert.deepEqual(log, ["doorway true", "doorway false"]);
});

test("sleep is raised only when it changes", (context) => {
  const gateway = new FakeGateway(context);
  gateway.join({ own: INSIDE });
  const log = logOwn(gateway);
  for (const asleep of [true, true, false]) gateway.frame({ own: { ...INSIDE, asleep } });
  assert.deepEqual(log, ["sleep true", "sleep false"]);
});

test("a map has its latest bounds, and stays until no chunk in view has it", (context) => {
  const gateway = new FakeGateway(context);
  const { maps } = gateway.client.view;
  const changes: (readonly string[])[] = [];
  gateway.client.on("maps", (names) => changes.push(names));
  const town = { name: "town", space: "overworld", minX: 50, minZ: 1, maxX: 70, maxZ: 9, json: '{"tier":1}' };
  gateway.join({
    chunks: [WEST, EAST].map((chunk) => ({ chunk, kind: { case: "snapshot", value: {} } })),
    scenery: [WEST, EAST].map((chunk) => ({ chunk, maps: [town] })),
  });
  const grown = { ...town, maxX: 200 };
  gateway.frame({ scenery: [{ chunk: WEST, maps: [grown] }] });
  assert.deepEqual(maps.get("town"), {
    name: "town",
    space: "overworld",
    min: { x: 50, z: 1 },
    max: { x: 200, z: 9 },
    shown: { tier: 1 },
  });
  gateway.frame({ scenery: [{ chunk: EAST, maps: [grown] }] });
  gateway.frame({ chunks: [{ chunk: WEST, kind: { case: "forgotten", value: {} } }] });
  assert.deepEqual([changes.length, maps.size], [2, 1]);
  gateway.frame({ scenery: [{ chunk: EAST }] });
  assert.deepEqual([changes, maps.size], [[["town"], ["town"], ["town"]], 0]);
});
