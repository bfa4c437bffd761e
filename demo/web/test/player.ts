import assert from "node:assert/strict";
import type { WorldTime } from "@leasehold/client";
import type { Browser, Page } from "playwright-core";
import { type DemoMap, gap, type Point } from "../src/rules.ts";

/** Far longer than anything should take, even on a busy machine. */
export const PATIENCE_MS = 120_000;
/** Nearer than this, holding a key would overshoot. */
const TAPPING_DISTANCE = 4;

/** What a page knows just after a frame. */
export interface Sight {
  at: Point | undefined;
  /** The last input that was applied, if none is waiting. */
  settledAt: bigint | undefined;
  committed: bigint;
  frameMs: number;
  ore: number;
  wood: number;
  space: string | undefined;
  inDoorway: boolean;
  asleep: boolean;
  time: WorldTime | undefined;
  maps: DemoMap[];
  snowballs: number;
  trees: Point[];
  cottages: Point[];
  players: { name: string | undefined; at: Point }[];
  chunks: Partial<Record<string, { worker: number | undefined; entries: Partial<Record<string, number>> }>>;
}

function sightAfterNextFrame(patienceMs: number): Promise<Sight> {
  const client = window.leasehold;
  const { view } = client;
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => reject(new Error(`no frame came: ${JSON.stringify(client.state)}`)),
      patienceMs,
    );
    const stop = client.on("frame", () => {
      stop();
      clearTimeout(timer);
      const entities = [...view.entities.values()];
      resolve({
        at: view.avatar?.pose,
        settledAt: client.unapplied.length === 0 ? view.applied : undefined,
        committed: view.committed,
        frameMs: view.frameMs,
        ore: view.private?.ore ?? 0,
        wood: view.private?.wood ?? 0,
        space: view.space,
        inDoorway: view.inDoorway,
        asleep: view.asleep,
        time: client.worldTime(),
        maps: [...view.maps.values()],
        snowballs: entities.filter(({ kind }) => kind === "snowball").length,
        trees: entities.filter(({ kind }) => kind === "tree").map(({ pose }) => pose),
        cottages: entities.filter((entity) => entity.public.blueprint === "cottage").map(({ pose }) => pose),
        players: entities
          .filter(({ kind }) => kind === "player")
          .map(({ player, pose }) => ({ name: player, at: pose })),
        chunks: Object.fromEntries(
          [...view.chunks].map(([id, { worker, entries }]) => [
            id,
            {
              worker,
              entries: Object.fromEntries([...entries].map(([object, { value }]) => [String(object), value])),
            },
          ]),
        ),
      });
    });
  });
}

/** Someone at the keyboard. The page's client is only ever read. */
export class Player {
  readonly page: Page;
  readonly name: string;
  readonly errors: string[] = [];
  sockets = 0;

  private constructor(page: Page, name: string) {
    this.page = page;
    this.name = name;
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => this.errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && this.errors.push(message.text()));
    page.on("websocket", (socket) => {
      this.sockets++;
      socket.on("close", () => this.errors.push("the WebSocket closed"));
    });
  }

  static async enter(browser: Browser, origin: string, name: string): Promise<Player> {
    // Small, since it is drawn without a GPU beside a whole cluster.
    const player = new Player(await browser.newPage({ viewport: { width: 480, height: 360 } }), name);
    await player.page.goto(origin);
    await player.page.getByLabel("Your name").fill(name);
    await player.page.keyboard.press("Enter");
    await player.shows("#player", name);
    return player;
  }

  async shows(selector: string, text: string): Promise<void> {
    await this.page.locator(selector).getByText(text, { exact: true }).waitFor();
  }

  async until<T>(what: string, find: (sight: Sight) => T | undefined | false): Promise<T> {
    const deadline = Date.now() + PATIENCE_MS;
    for (;;) {
      const sight = await this.page.evaluate(sightAfterNextFrame, PATIENCE_MS);
      const found = find(sight);
      if (found !== undefined && found !== false) return found;
      assert.ok(
        Date.now() < deadline,
        `${this.name} gave up waiting until ${what}, at ${JSON.stringify(sight.at)}`,
      );
    }
  }

  /** Waits until the avatar has stopped and the server has applied every input, and says where that is. */
  async rest(): Promise<Point> {
    let before: Point | undefined;
    return this.until("the avatar rests", ({ at, settledAt }) => {
      const isStill = at && before && gap(at, before) === 0 && settledAt !== undefined;
      before = at;
      return isStill && at;
    });
  }

  sees(other: Player, isRight: (at: Point) => boolean = () => true): Promise<Point> {
    return this.until(`${other.name} is seen in the right place`, ({ players }) => {
      const copies = players.filter(({ name }) => name === `guest:${other.name}`);
      assert.ok(copies.length <= 1, `${this.name} sees ${copies.length} copies of ${other.name}`);
      return copies.find(({ at }) => isRight(at))?.at;
    });
  }

  async holding<T>(key: string, action: () => Promise<T>): Promise<T> {
    await this.page.keyboard.down(key);
    const result = await action();
    await this.page.keyboard.up(key);
    return result;
  }

  /** Steers by what it sees, so neither lag nor being pushed aside matters. */
  async walkTo(goal: Point, tolerance = 1.5): Promise<void> {
    const deadline = Date.now() + PATIENCE_MS;
    let held: string[] = [];
    const hold = async (keys: string[]): Promise<void> => {
      for (const key of held.filter((key) => !keys.includes(key))) await this.page.keyboard.up(key);
      for (const key of keys.filter((key) => !held.includes(key))) await this.page.keyboard.down(key);
      held = keys;
    };
    let [nearest, fruitless] = [Infinity, 0];
    for (;;) {
      let here = await this.until("the avatar is in view", ({ at }) => at);
      if (gap(here, goal) <= tolerance) {
        await hold([]);
        here = await this.rest();
        if (gap(here, goal) <= tolerance) return;
      }
      assert.ok(
        Date.now() < deadline,
        `${this.name} is at ${JSON.stringify(here)}, not ${JSON.stringify(goal)}`,
      );
      fruitless = gap(here, goal) < nearest ? 0 : fruitless + 1;
      nearest = Math.min(nearest, gap(here, goal));
      const [east, south] = [goal.x - here.x, goal.z - here.z];
      // Walking straight at something round does not slide past it.
      const isBlocked = fruitless % 4 === 3;
      await hold(isBlocked ? keysFor(-south, east, 0) : keysFor(east, south, tolerance / 2));
      if (isBlocked || gap(here, goal) < TAPPING_DISTANCE) await hold([]);
    }
  }
}

function keysFor(east: number, south: number, slack: number): string[] {
  const key = (along: number, less: string, more: string): string[] =>
    Math.abs(along) > slack ? [along < 0 ? less : more] : [];
  return [...key(east, "a", "d"), ...key(south, "ArrowUp", "ArrowDown")];
}
