import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fromBinary } from "@bufbuild/protobuf";
import { PlayerFrameSchema } from "../src/generated/leasehold/v1/play_pb.ts";
import type { Chunk, Entity, GameTypes } from "../src/index.ts";
import { FrameView } from "../src/view.ts";

const RECORDING = new URL("../../recorded/session.jsonl", import.meta.url);

function describeEntity({ id, kind, pose, public: state, player }: Entity<GameTypes>): object {
  return {
    id: String(id),
    kind,
    x: Math.round(pose.x * 100),
    y: Math.round(pose.y * 100),
    z: Math.round(pose.z * 100),
    heading: Math.round((pose.heading / Math.PI) * 512),
    public: state,
    player: player ?? null,
  };
}

function describeChunk({ id, entries }: Chunk): [string, object] {
  return [id, Object.fromEntries([...entries].map(([object, { value }]) => [String(object), value]))];
}

test("the recorded frames give the same view as in the Rust client", () => {
  const view = new FrameView<GameTypes>();
  for (const [index, line] of readFileSync(RECORDING, "utf8").trim().split("\n").entries()) {
    const { frame, expect } = JSON.parse(line) as { frame: string; expect: unknown };
    view.apply(fromBinary(PlayerFrameSchema, Buffer.from(frame, "base64")));
    const actual = {
      entities: [...view.entities.values()].sort((a, b) => Number(a.id - b.id)).map(describeEntity),
      applied: String(view.applied),
      committed: String(view.committed),
      private: view.private ?? null,
      events: view.takeChanges().flatMap(([name, event]) => (name === "event" ? [event] : [])),
      chunks: Object.fromEntries([...view.chunks.values()].map(describeChunk)),
    };
    assert.deepEqual({ line: index + 1, view: actual }, { line: index + 1, view: expect });
  }
});
