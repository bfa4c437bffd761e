import { Borders } from "./borders.js";
import { type Brush, brushOf, label, ring } from "./brush.js";
import { Camera } from "./camera.js";
import { Crowd } from "./crowd.js";
import { Effects } from "./effects.js";
import { element } from "./element.js";
import { Ground } from "./ground.js";
import { drawMinimap } from "./minimap.js";
import { Props } from "./props.js";
import { type DemoClient, type DemoView, FULL_NODE } from "./rules.js";
import { nodeInReach } from "./surroundings.js";
import { Terrain } from "./terrain.js";

const MINIMAP_INTERVAL_MS = 100;

/** Draws the world, layer by layer. */
export class Scene {
  readonly camera: Camera;
  readonly #view: DemoView;
  readonly #brush: Brush;
  readonly #minimap = brushOf(element("minimap", HTMLCanvasElement));
  readonly #ground: Ground;
  readonly #props: Props;
  readonly #crowd: Crowd;
  readonly #effects: Effects;
  #borders: Borders | undefined;
  #nextMinimapMs = 0;

  constructor(client: DemoClient, canvas: HTMLCanvasElement, seed: number) {
    const terrain = new Terrain(seed);
    this.camera = new Camera(canvas);
    this.#view = client.view;
    this.#brush = brushOf(canvas, { alpha: false });
    this.#ground = new Ground(this.camera, terrain);
    this.#props = new Props(this.#brush, this.camera, terrain);
    this.#crowd = new Crowd(client);
    this.#effects = new Effects(client.view, this.#crowd);
    client.on("event", (event) => this.#effects.show(event));
  }

  toggleBorders(): void {
    this.#borders = this.#borders ? undefined : new Borders(this.#view);
  }

  draw(): void {
    const [brush, view, camera] = [this.#brush, this.#view, this.camera];
    if (view.avatar) camera.centre = this.#crowd.pose(view.avatar);
    camera.aim(brush);
    this.#ground.draw(brush);
    this.#borders?.drawAreas(brush, 0.25);

    const node = nodeInReach(view);
    if (node?.left)
      ring(brush, "#fff3c4", 0.12, node.x, node.z + 0.1, node.radius + 0.7, (node.radius + 0.7) * 0.72);
    const uprights = [...this.#props.layOut(view), ...this.#crowd.layOut(brush, camera)];
    for (const upright of uprights.sort((a, b) => a.z - b.z)) upright.draw();

    if (node) label(brush, "#ffe08a", `${node.left} / ${FULL_NODE}`, node.x, node.z + node.radius + 1.1, 11);
    this.#crowd.drawNames(brush, camera);
    this.#effects.draw(brush);
    this.#borders?.drawLabels(brush, camera);

    if (performance.now() < this.#nextMinimapMs) return;
    this.#nextMinimapMs = performance.now() + MINIMAP_INTERVAL_MS;
    drawMinimap(this.#minimap, view, camera.centre, this.#borders);
  }
}
