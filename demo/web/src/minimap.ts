import type { Borders } from "./borders.ts";
import { box, type Brush, oval } from "./brush.ts";
import { drawMapBounds } from "./maps.ts";
import { CHUNK_SIZE, type Circle, type DemoView, LAKE, type Point, VILLAGE } from "./rules.ts";
import { chunksOf, oreNodes } from "./surroundings.ts";

const REACH = 90;
const ROOF = "#b5533c";

export function drawMinimap(
  brush: Brush,
  view: DemoView,
  centre: Point,
  borders: Borders | undefined,
  showers: readonly Circle[],
): void {
  const scale = brush.canvas.width / (2 * REACH);
  brush.setTransform(scale, 0, 0, scale, (REACH - centre.x) * scale, (REACH - centre.z) * scale);
  box(brush, "#22382a", centre.x - REACH, centre.z - REACH, 2 * REACH, 2 * REACH);
  for (const { x, z, scenery } of chunksOf(view)) {
    const [left, top] = [x * CHUNK_SIZE, z * CHUNK_SIZE];
    box(brush, "#4d8049", left, top, CHUNK_SIZE + 0.5, CHUNK_SIZE + 0.5);
    box(brush, "#b39a6b", left + CHUNK_SIZE / 2 - 2, top, 4, CHUNK_SIZE + 0.5);
    box(brush, "#b39a6b", left, top + CHUNK_SIZE / 2 - 2, CHUNK_SIZE + 0.5, 4);
    for (const tree of scenery?.trees ?? []) oval(brush, "#346240", tree.x, tree.z, 2.2);
  }
  oval(brush, "#c4b594", VILLAGE.x, VILLAGE.z, VILLAGE.radius * 0.75);
  oval(brush, "#4f9fc4", LAKE.x, LAKE.z, LAKE.radius);
  for (const { x, z } of chunksOf(view).flatMap(({ scenery }) => scenery?.houses ?? []))
    box(brush, ROOF, x - 3, z - 3, 6, 6);
  for (const { x, z, radius } of showers) oval(brush, "#1d3f7a40", x, z, radius);
  drawMapBounds(brush, view, 1.1);
  borders?.drawAreas(brush, 1.5);
  for (const { x, z, left } of oreNodes(view)) oval(brush, left > 0 ? "#ffd24f" : "#55505e", x, z, 1.7);
  for (const { kind, pose } of view.entities.values()) {
    if (kind === "player") oval(brush, "#1c5fd1", pose.x, pose.z, 3);
    else if (kind === "building") box(brush, ROOF, pose.x - 3, pose.z - 3, 6, 6);
    else if (kind === "tree") oval(brush, "#a9cf5c", pose.x, pose.z, 2);
    else if (kind === "ship") oval(brush, "#fbf2dc", pose.x, pose.z, 3);
    else if (kind !== "creature" && kind !== "snowball") oval(brush, "#f1f5ea", pose.x, pose.z, 1.6);
  }
  oval(brush, "white", centre.x, centre.z, 4.2);
  oval(brush, "#e8503f", centre.x, centre.z, 2.8);
}
