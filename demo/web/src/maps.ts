import { type Brush, hsl, label } from "./brush.ts";
import type { Camera } from "./camera.ts";
import type { DemoMap, DemoView } from "./rules.ts";

const HUES: Record<DemoMap["shown"]["kind"], number> = { authored: 45, settlement: 195, wilderness: 95 };

function colourOf({ shown }: DemoMap, alpha: number): string {
  return hsl(HUES[shown.kind], 95, 82, alpha);
}

function mapsHere(view: DemoView): DemoMap[] {
  return [...view.maps.values()].filter(({ space }) => space === view.space);
}

export function drawMapBounds(brush: Brush, view: DemoView, lineWidth: number): void {
  brush.lineWidth = lineWidth;
  brush.lineCap = "butt";
  brush.setLineDash([lineWidth * 5, lineWidth * 3]);
  for (const map of mapsHere(view)) {
    brush.strokeStyle = colourOf(map, 0.8);
    brush.strokeRect(map.min.x, map.min.z, map.max.x - map.min.x, map.max.z - map.min.z);
  }
  brush.setLineDash([]);
}

/** At the middle of each side, as a signpost would be. */
export function drawMapNames(brush: Brush, view: DemoView, camera: Camera): void {
  for (const map of mapsHere(view)) {
    const { min, max } = map;
    const [x, z] = [(min.x + max.x) / 2, (min.z + max.z) / 2];
    const posts = [
      { x, z: min.z + 1.2 },
      { x, z: max.z - 0.6 },
      { x: min.x, z },
      { x: max.x, z },
    ];
    for (const post of posts.filter((post) => camera.sees(post, 6)))
      label(brush, colourOf(map, 1), map.shown.title, post.x, post.z, 15);
  }
}
