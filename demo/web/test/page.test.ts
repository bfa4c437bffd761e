import assert from "node:assert/strict";
import { test } from "node:test";
import { clockFace, daylight } from "../src/daylight.ts";
import { gap, type Room } from "../src/rules.ts";
import { serverFor } from "../src/settings.ts";
import { walk } from "../src/walking.ts";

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

test("walking stops at a room's walls", () => {
  const room: Room = {
    template: "house",
    min: [-2, 0, -2],
    max: [2, 0, 3],
    exit: [0, 0, 3],
    beds: [],
    furniture: [],
  };
  const { x, z } = walk(START, { x: -1, z: 1 }, 1, [], room);
  assert.deepEqual([x, z], [-1.5, 2.5]);
});

test("light never jumps, not even at midnight, and rain dims it", () => {
  const brightness = (minute: number, rain = 0): number =>
    daylight((minute / 60) % 24, rain).reduce((a, b) => a + b);
  for (let minute = 0; minute < 24 * 60; minute++)
    assert.ok(Math.abs(brightness(minute + 1) - brightness(minute)) < 5);
  assert.ok(brightness(0) < brightness(720, 1) && brightness(720, 1) < brightness(720));
  assert.deepEqual([6 + 5 / 60, 23.999].map(clockFace), ["06:05", "23:59"]);
});
