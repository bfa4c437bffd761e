import { doorWalkedInto, offerInReach, siteFor } from "./offers.ts";
import {
  type Circle,
  type Demo,
  type DemoClient,
  MINING_INTERVAL_MS,
  type Point,
  TRUNK_RADIUS,
} from "./rules.ts";
import { nodeInReach, playerInReach } from "./surroundings.ts";

type Action = "north" | "south" | "west" | "east" | "mine" | "give" | "use" | "build" | "plant";

/** By position, so that WASD is where it should be on any layout. */
const ACTIONS: Partial<Record<string, Action>> = {
  KeyW: "north",
  ArrowUp: "north",
  KeyS: "south",
  ArrowDown: "south",
  KeyA: "west",
  ArrowLeft: "west",
  KeyD: "east",
  ArrowRight: "east",
  KeyE: "mine",
  Space: "mine",
  Pointer: "mine",
  KeyG: "give",
  KeyF: "use",
  KeyC: "build",
  KeyP: "plant",
};
/** Keeps two swings far enough apart even if the first is delayed on its way. */
const MINING_MARGIN_MS = 80;

/** Time for the server to say that the avatar is in the doorway. */
const DOOR_PAUSE_MS = 1000;

/** The browser's shortcuts are not, nor what is typed at the prompt after the connection has closed. */
export function isForTheGame({ ctrlKey, metaKey, altKey }: KeyboardEvent, client: DemoClient): boolean {
  return !ctrlKey && !metaKey && !altKey && client.state.status !== "closed";
}

/** Turns keys and clicks into inputs, once a tick. */
export class Controls {
  readonly #client: DemoClient;
  readonly #notify: (text: string) => void;
  readonly #held = new Set<string>();
  /** Pressed since the last tick, so that a short tap counts. */
  readonly #tapped = new Set<Action | undefined>();
  #isWalking = false;
  #nextSwingMs = 0;
  #nextDoorMs = 0;

  constructor(client: DemoClient, surface: HTMLElement, notify: (text: string) => void) {
    this.#client = client;
    this.#notify = notify;
    addEventListener("keydown", (event) => {
      if (!(event.code in ACTIONS) || !isForTheGame(event, client)) return;
      event.preventDefault();
      if (!event.repeat) this.#press(event.code);
    });
    addEventListener("keyup", ({ code }) => this.#held.delete(code));
    surface.addEventListener("pointerdown", ({ button }) => button === 0 && this.#press("Pointer"));
    addEventListener("pointerup", () => this.#held.delete("Pointer"));
    addEventListener("pointercancel", () => this.#held.delete("Pointer"));
    // No key-up will come, and a hidden tab's next tick may be a second away.
    addEventListener("blur", () => {
      this.#held.clear();
      this.tick();
    });
  }

  tick(): void {
    const active = new Set([...this.#tapped, ...[...this.#held].map((code) => ACTIONS[code])]);
    const axis = (less: Action, more: Action): number => Number(active.has(more)) - Number(active.has(less));
    if (this.#client.state.status === "playing") {
      this.#walk({ x: axis("west", "east"), z: axis("north", "south") });
      if (active.has("mine")) this.#mine();
      if (this.#tapped.has("give")) this.#give();
      if (this.#tapped.has("use")) this.#use();
      if (this.#tapped.has("build")) this.#place(siteFor(this.#client.view), (build) => ({ build }));
      if (this.#tapped.has("plant"))
        this.#place(siteFor(this.#client.view, TRUNK_RADIUS), (plant) => ({ plant }));
    }
    this.#tapped.clear();
  }

  #press(code: string): void {
    this.#held.add(code);
    this.#tapped.add(ACTIONS[code]);
  }

  #walk(move: Point): void {
    const isWalking = move.x !== 0 || move.z !== 0;
    if (!isWalking && !this.#isWalking) return;
    if (this.#client.send({ move }) !== undefined) this.#isWalking = isWalking;
    const door = performance.now() >= this.#nextDoorMs && doorWalkedInto(this.#client.view, move);
    if (!door) return;
    this.#nextDoorMs = performance.now() + DOOR_PAUSE_MS;
    this.#client.send(door.input);
  }

  #use(): void {
    const offer = offerInReach(this.#client.view);
    if (offer) this.#client.send(offer.input);
    else this.#notify("Walk up to a door, a bed or a birch first.");
  }

  #place(site: Circle | undefined, inputFor: (point: Point) => Demo["input"]): void {
    if (site) this.#client.send(inputFor({ x: site.x, z: site.z }));
    else this.#notify("There is no free ground here.");
  }

  #mine(): void {
    const node = nodeInReach(this.#client.view);
    if (!node?.left) {
      if (this.#tapped.has("mine"))
        this.#notify(node ? "This one is spent. It will grow back." : "Walk up to some ore first.");
    } else if (performance.now() >= this.#nextSwingMs) {
      this.#nextSwingMs = performance.now() + MINING_INTERVAL_MS + MINING_MARGIN_MS;
      this.#client.send({ mine: { chunk: node.chunk, object: node.object } });
    }
  }

  #give(): void {
    const receiver = playerInReach(this.#client.view);
    if (receiver) this.#client.send({ give: { to: String(receiver.id), ore: 1 } });
    else this.#notify("No player is near enough.");
  }
}
