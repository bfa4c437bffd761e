import assert from "node:assert/strict";
import { test } from "node:test";
import { gap } from "../src/rules.js";
import { serverFor } from "../src/settings.js";
import { walk } from "../src/walking.js";

const START = { x: 0, y: 0, z: 0, heading: 0 };

test("a link can name only a loopback server", () => {
  const server = (named: string): string =>
    serverFor(new URL(`https://game.test/?server=${encodeURIComponent(named)}`));
  for (const named of ["ws://127.0.0.1:9200", "ws://localhost:9200", "wss://[::1]:9200"]) {
    assert.equal(server(named), named);
  }
  for (const named of [
    "",
    "ws://other.test",
    "ws://127.0.0.1.other.test",
    "ws://localhost@other.test",
    "ftp://localhost",
  ]) {
    assert.equal(server(named), "https://game.test");
  }
});

test("walking diagonally is no faster", () => {
  assert.equal(gap(walk(START, { x: 1, z: 1 }, 1, []), START).toFixed(6), "8.000000");
});

test("walking slides around an obstacle without entering it", () => {
  const rock = { x: 3, z: 0.3, radius: 1 };
  let pose = START;
  for (let tick = 0; tick < 30; tick++) {
    pose = walk(pose, { x: 1, z: 0 }, 0.05, [rock]);
    assert.ok(gap(pose, rock) > 1.499);
  }
  assert.ok(pose.x > 5);
});
