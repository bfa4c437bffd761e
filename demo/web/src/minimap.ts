import type { Borders } from "./borders.js";
import { box, type Brush, oval } from "./brush.js";
import { CHUNK_SIZE, type DemoView, type Point, VILLAGE } from "./rules.js";
import { oreNodes } from "./surroundings.js";

const REACH = 90;

export function drawMinimap(brush: Brush, view: DemoView, centre: Point, borders: Borders | undefined): void {
  const scale = brush.canvas.width / (2 * REACH);
  brush.setTransform(scale, 0, 0, scale, (REACH - centre.x) * scale, (REACH - centre.z) * scale);
  box(brush, "#22382a", centre.x - REACH, centre.z - REACH, 2 * REACH, 2 * REACH);
  for (const { x, z, scenery } of view.chunks.values()) {
    const [left, top] = [x * CHUNK_SIZE, z * CHUNK_SIZE];
    box(brush, "#4d8049", left, top, CHUNK_SIZE + 0.5, CHUNK_SIZE + 0.5);
    box(brush, "#b39a6b", left + CHUNK_SIZE / 2 - 2, top, 4, CHUNK_SIZE + 0.5);
    box(brush, "#b39a6b", left, top + CHUNK_SIZE / 2 - 2, CHUNK_SIZE + 0.5, 4);
    for (const tree of scenery?.trees ?? []) oval(brush, "#346240", tree.x, tree.z, 2.2);
  }
  oval(brush, "#c4b594", VILLAGE.x, VILLAGE.z, VILLAGE.radius * 0.75);
  borders?.drawAreas(brush, 1.5);
  for (const { x, z, left } of oreNodes(view)) oval(brush, left > 0 ? "#ffd24f" : "#55505e", x, z, 1.7);
  for (const { kind, pose } of view.entities.values()) {
    if (kind === "player") oval(brush, "#1c5fd1", pose.x, pose.z, 3);
    else if (kind !== "creature") oval(brush, "#f1f5ea", pose.x, pose.z, 1.6);
  }
  oval(brush, "white", centre.x, centre.z, 4.2);
  oval(brush, "#e8503f", centre.x, centre.z, 2.8);
}
