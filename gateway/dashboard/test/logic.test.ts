import assert from "node:assert/strict";
import { test } from "node:test";
import { create } from "@bufbuild/protobuf";
import { ChunkOverviewSchema } from "@leasehold/client/proto/operations";
import { cellAt, parseChunk } from "../src/place.ts";
import { shadeByLoad, shadeByTier, WorkerShades } from "../src/shading.ts";
import { duration } from "../src/words.ts";

test("a worker keeps its colour, and a new one does not get that of the one that just died", () => {
  const shades = new WorkerShades();
  const [dead, survivor] = [shades.of("worker-1").colour, shades.of("worker-2").colour];
  shades.keepOnly(new Set(["worker-2"]));
  assert.ok(![dead, survivor].includes(shades.of("worker-3").colour));
  assert.equal(shades.of("worker-2").colour, survivor);
});

test("each cost has a shade, up to the highest", () => {
  const chunks = [0, 999, 1000, 2 ** 32 - 1].map((tickNs) => create(ChunkOverviewSchema, { tickNs }));
  const { shades, indices } = shadeByLoad(chunks);
  assert.deepEqual(
    [...indices].map((index) => shades[index]?.label),
    ["under 1 µs", "under 1 µs", "under 10 µs", "10 ms or more"],
  );
});

test("tiers keep their order, and an unknown one comes last", () => {
  const chunks = ["mine", "full", "full"].map((tier) => create(ChunkOverviewSchema, { tier }));
  assert.deepEqual(
    shadeByTier(chunks, ["off", "full", "off"]).shades.map(({ label, chunks }) => `${label} ${chunks}`),
    ["off 0", "full 2", "mine 1"],
  );
});

test("a chunk is read as the command line reads it", () => {
  assert.deepEqual(parseChunk(" -3, 4", "here"), { space: "here", x: -3, z: 4 });
  assert.deepEqual(parseChunk("there/0,-1", "here"), { space: "there", x: 0, z: -1 });
  for (const text of ["", "3", "1.5,2", "a,b", "1,2,3"]) assert.equal(parseChunk(text, "here"), undefined);
});

test("a point just west of the origin is in chunk -1", () => {
  assert.deepEqual(cellAt({ x: -0.1, z: 64 }, 64), { x: -1, z: 1 });
});

test("a duration is rounded before its unit is chosen", () => {
  assert.deepEqual([0, 1234, 999_999, 388e6].map(duration), ["0 µs", "1.23 µs", "1 ms", "388 ms"]);
});
