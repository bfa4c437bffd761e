import { blankBrush, type Brush, ring } from "./brush.ts";
import type { Camera } from "./camera.ts";
import { css } from "./daylight.ts";
import { seeded } from "./random.ts";
import type { Circle } from "./rules.ts";
import type { Rgb } from "./terrain.ts";

/** Light is soft, so it is worked out at this fraction of the screen's resolution. */
const LIGHT_DETAIL = 1 / 8;
const DROPS_AN_AREA = 0.16;
const FALL_MS = 650;

/** What lies over the whole picture. */
export class Sky {
  readonly #brush: Brush;
  readonly #camera: Camera;
  readonly #light = blankBrush(1, 1);

  constructor(brush: Brush, camera: Camera) {
    this.#brush = brush;
    this.#camera = camera;
  }

  drawLight(ambient: Rgb, lamps: readonly Circle[]): void {
    if (Math.min(...ambient) > 254) return;
    const [brush, light] = [this.#brush, this.#light];
    const { width, height } = brush.canvas;
    Object.assign(light.canvas, { width: width * LIGHT_DETAIL, height: height * LIGHT_DETAIL });
    light.fillStyle = css(ambient);
    light.fillRect(0, 0, width, height);
    light.setTransform(new DOMMatrix().scale(LIGHT_DETAIL).multiply(brush.getTransform()));
    light.globalCompositeOperation = "screen";
    for (const { x, z, radius } of lamps.filter((lamp) => this.#camera.sees(lamp, lamp.radius))) {
      const glow = light.createRadialGradient(x, z, radius * 0.1, x, z, radius);
      glow.addColorStop(0, "#ffd58aee");
      glow.addColorStop(0.5, "#ffb85e66");
      glow.addColorStop(1, "#ffb85e00");
      light.fillStyle = glow;
      light.fillRect(x - radius, z - radius, 2 * radius, 2 * radius);
    }
    brush.save();
    brush.resetTransform();
    brush.globalCompositeOperation = "multiply";
    brush.drawImage(light.canvas, 0, 0, width, height);
    brush.restore();
  }

  /** `strength` is from 0 to 1. */
  drawRain(strength: number): void {
    const brush = this.#brush;
    const camera = this.#camera;
    const [width, height] = [2 * camera.halfWidth, 2 * camera.halfHeight];
    // Drops keep their place on the ground while the camera moves.
    const wrap = (share: number, middle: number, span: number): number =>
      middle - span / 2 + ((((share * span - middle) % span) + span) % span);
    const streaks = new Path2D();
    for (let drop = 0; drop < Math.min(600, width * height * DROPS_AN_AREA) * strength; drop++) {
      const age = performance.now() / FALL_MS + drop * 0.618;
      const random = seeded(drop, Math.floor(age));
      const [x, z] = [wrap(random(), camera.centre.x, width), wrap(random(), camera.centre.z, height)];
      const above = (0.75 - (age % 1)) * 14;
      if (above > 0) {
        streaks.moveTo(x + above * 0.2, z - above);
        streaks.lineTo(x + above * 0.2 + 0.26, z - above - 1.3);
      } else {
        ring(brush, "#dcecff70", 0.05, x, z, -above * 0.13, -above * 0.06);
      }
    }
    brush.strokeStyle = "#eaf4ffcc";
    brush.lineWidth = 0.075;
    brush.stroke(streaks);
  }
}
