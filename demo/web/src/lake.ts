import type { Pose } from "@leasehold/client";
import { at, box, type Brush, line, oval, polygon, TURN } from "./brush.ts";
import type { Camera } from "./camera.ts";
import { seeded } from "./random.ts";
import { LAKE } from "./rules.ts";

const RIPPLES = 70;
const RIPPLE_MS = 3200;

export function drawRipples(brush: Brush, camera: Camera): void {
  if (!camera.sees(LAKE, LAKE.radius)) return;
  for (let ripple = 0; ripple < RIPPLES; ripple++) {
    const age = performance.now() / RIPPLE_MS + ripple / RIPPLES;
    const random = seeded(ripple, Math.floor(age));
    const [angle, out] = [random() * TURN, Math.sqrt(random()) * (LAKE.radius - 2)];
    const [x, z] = [LAKE.x + Math.cos(angle) * out + (age % 1), LAKE.z + Math.sin(angle) * out];
    brush.globalAlpha = Math.sin((age % 1) * Math.PI) * 0.5;
    line(brush, "white", 0.08, [x - 0.6, z, x - 0.3, z - 0.12, x, z, x + 0.3, z - 0.12, x + 0.6, z]);
  }
  brush.globalAlpha = 1;
}

/** With the bow to the right. */
function paintHull(brush: Brush, colour: string, size: number): void {
  brush.scale(size, size);
  brush.fillStyle = colour;
  brush.beginPath();
  brush.moveTo(-4.2, -1.3);
  brush.bezierCurveTo(-1, -2.4, 3, -2.2, 5.2, 0);
  brush.bezierCurveTo(3, 2.2, -1, 2.4, -4.2, 1.3);
  brush.fill();
}

function paintDeck(brush: Brush, plankLength: number): void {
  paintHull(brush, "#c99a5b", 0.88);
  for (const y of [-1.1, -0.55, 0, 0.55, 1.1]) line(brush, "#a57a4b", 0.06, [-4, y, 4.7 - y * y * 1.5, y]);
  box(brush, "#593a26", -3.2, -0.85, 1.8, 1.7, 0.15);
  for (const y of [-0.45, 0, 0.45]) line(brush, "#2a1c14", 0.16, [-2.95, y, -1.65, y]);
  brush.scale(1 / 0.88, 1 / 0.88);
  line(brush, "#593a26", 0.16, [4.8, 0, 6.6, 0]);
  box(brush, "#7a5133", -0.65, -plankLength, 1.3, plankLength - 1.5, 0.1);
  for (let y = 0.1 - plankLength; y < -1.9; y += 0.5) box(brush, "#d8ae70", -0.55, y, 1.1, 0.4);
}

/** The hull turns with the heading, and the mast stays upright. The gangplank is to port. */
export function paintShip(brush: Brush, { heading }: Pose, plankLength: number): void {
  const turned = (lift: number, paint: () => void): void =>
    at(brush, 0, -lift, () => {
      brush.rotate(heading);
      paint();
    });
  turned(-0.5, () => {
    for (const side of [-1, 1])
      line(brush, "#ffffff70", 0.18, [5, 0, 1, side * 2.3, -4, side * 2.2, -7.5, side * 1.5]);
    paintHull(brush, "#12365066", 1.06);
  });
  for (const [lift, colour] of [
    [-0.4, "#3d281a"],
    [-0.1, "#a8492b"],
    [0.25, "#6b4628"],
  ] as const)
    turned(lift, () => paintHull(brush, colour, 1));
  turned(0.3, () => paintDeck(brush, plankLength));

  const [east, south] = [Math.cos(heading), Math.sin(heading)];
  const [across, slant, belly] = [1.5 + Math.abs(south) * 1.1, -east * south * 0.9, east * 0.8];
  line(brush, "#593a26", 0.26, [0, -0.3, 0, -7.4]);
  for (let cloth = 0; cloth < 5; cloth++) {
    const edge = (index: number, y: number, bulge: number): number[] => {
      const share = (index / 5) * 2 - 1;
      return [share * across + bulge, y + share * slant];
    };
    polygon(brush, cloth % 2 ? "#d9503f" : "#fbf2dc", [
      ...edge(cloth, -6.3, 0),
      ...edge(cloth + 1, -6.3, 0),
      ...edge(cloth + 1, -4.4, belly),
      ...edge(cloth + 1, -2.5, belly / 2),
      ...edge(cloth, -2.5, belly / 2),
      ...edge(cloth, -4.4, belly),
    ]);
  }
  line(brush, "#593a26", 0.18, [-across - 0.2, -6.3 - slant, across + 0.2, -6.3 + slant]);
  polygon(brush, "#f8c64b", [0, -7.4, 1.4, -7.1 + Math.sin(performance.now() / 200) * 0.12, 0, -6.8]);
  oval(brush, "#593a26", 0, -7.45, 0.18);
}
