import { Borders } from "./borders.ts";
import { type Brush, brushOf, label, ring } from "./brush.ts";
import { Bubbles } from "./bubbles.ts";
import { Camera } from "./camera.ts";
import { Crowd } from "./crowd.ts";
import { css, daylight } from "./daylight.ts";
import { Effects } from "./effects.ts";
import { element } from "./element.ts";
import { Ground } from "./ground.ts";
import { drawRoom, furnitureOf, middleOf } from "./interior.ts";
import { drawRipples } from "./lake.ts";
import { lampsOf } from "./lamps.ts";
import { drawMapBounds, drawMapNames } from "./maps.ts";
import { drawMinimap } from "./minimap.ts";
import { offerInReach } from "./offers.ts";
import { Props } from "./props.ts";
import { type DemoClient, type DemoView, FULL_NODE } from "./rules.ts";
import { Sky } from "./sky.ts";
import { Snowballs } from "./snowballs.ts";
import { nodeInReach, roomOf } from "./surroundings.ts";
import { blend, type Rgb, Terrain } from "./terrain.ts";
import { rainOnPlayer, showers } from "./weather.ts";

const MINIMAP_INTERVAL_MS = 100;
const FIRELIGHT: Rgb = [190, 165, 150];
const BLUE_SKY: Rgb = [120, 190, 255];
/** The time in which rain starts or stops. */
const RAIN_EASING_MS = 1500;

/** Draws the world, layer by layer. */
export class Scene {
  readonly #client: DemoClient;
  readonly camera: Camera;
  readonly crowd: Crowd;
  readonly #view: DemoView;
  readonly #brush: Brush;
  readonly #minimap = brushOf(element("minimap", HTMLCanvasElement));
  readonly #ground: Ground;
  readonly #props: Props;
  readonly #effects: Effects;
  readonly #snowballs: Snowballs;
  readonly #bubbles: Bubbles;
  readonly #sky: Sky;
  #litHour = 0;
  #rain = 0;
  #drawnMs = 0;
  #borders: Borders | undefined;
  #nextMinimapMs = 0;

  constructor(client: DemoClient, canvas: HTMLCanvasElement, seed: number) {
    this.#client = client;
    const terrain = new Terrain(seed);
    this.camera = new Camera(canvas);
    this.#view = client.view;
    this.#brush = brushOf(canvas, { alpha: false });
    this.#ground = new Ground(this.camera, terrain);
    this.#props = new Props(this.#brush, this.camera, terrain);
    this.#sky = new Sky(this.#brush, this.camera);
    this.crowd = new Crowd(client);
    this.#effects = new Effects(client.view, this.crowd);
    this.#snowballs = new Snowballs(client, this.crowd);
    this.#bubbles = new Bubbles(client, this.crowd);
    client.on("event", (event) => this.#effects.show(event));
  }

  toggleBorders(): void {
    this.#borders = this.#borders ? undefined : new Borders(this.#view);
  }

  draw(): void {
    const [brush, view, camera] = [this.#brush, this.#view, this.camera];
    const time = this.#client.worldTime() ?? { ms: 0, day: 0, hour: 12 };
    const [room, isIndoors] = [roomOf(view), (view.space ?? "overworld") !== "overworld"];
    this.#easeRain(rainOnPlayer(view, time));
    // A long skip passes several days a second, which would flash.
    if (!view.clock?.skip) this.#litHour = time.hour;
    const light = daylight(this.#litHour, this.#rain);
    const player = view.avatar ? this.crowd.pose(view.avatar) : camera.centre;
    camera.centre = room ? middleOf(room) : player;
    camera.isIndoors = isIndoors;
    camera.aim(brush);
    if (isIndoors) {
      drawRoom(brush, camera, room, css(blend(light, BLUE_SKY, light[0] / 600)));
    } else {
      this.#ground.draw(brush);
      drawRipples(brush, camera);
      drawMapBounds(brush, view, 0.14);
    }
    this.#borders?.drawAreas(brush, 0.25);

    const node = nodeInReach(view);
    if (node?.left)
      ring(brush, "#fff3c4", 0.12, node.x, node.z + 0.1, node.radius + 0.7, (node.radius + 0.7) * 0.72);
    const uprights = [
      ...this.#props.layOut(view, time.ms),
      ...(room ? furnitureOf(brush, room) : []),
      ...this.crowd.layOut(brush, camera),
      ...this.#snowballs.layOut(brush),
    ];
    for (const upright of uprights.sort((a, b) => a.z - b.z)) upright.draw();
    if (!isIndoors) this.#sky.drawRain(this.#rain);
    this.#sky.drawLight(isIndoors ? blend(light, FIRELIGHT, 0.5) : light, lampsOf(view, player));

    if (node) label(brush, "#ffe08a", `${node.left} / ${FULL_NODE}`, node.x, node.z + node.radius + 1.1, 11);
    drawMapNames(brush, view, camera);
    this.crowd.drawNames(brush, camera);
    const offer = offerInReach(view);
    if (offer) label(brush, "#ffe08a", `F · ${offer.text}`, offer.x, offer.z + 2.2, 13);
    this.#effects.draw(brush);
    this.#bubbles.draw(brush);
    this.#borders?.drawLabels(brush, camera);

    if (isIndoors || performance.now() < this.#nextMinimapMs) return;
    this.#nextMinimapMs = performance.now() + MINIMAP_INTERVAL_MS;
    drawMinimap(this.#minimap, view, camera.centre, this.#borders, showers(view, time));
  }

  #easeRain(wanted: number): void {
    const most = (performance.now() - this.#drawnMs) / RAIN_EASING_MS;
    this.#drawnMs = performance.now();
    this.#rain += Math.min(most, Math.max(-most, wanted - this.#rain));
  }
}
