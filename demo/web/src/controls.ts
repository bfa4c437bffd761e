import { type DemoClient, MINING_INTERVAL_MS, type Point } from "./rules.js";
import { nodeInReach, playerInReach } from "./surroundings.js";

type Action = "north" | "south" | "west" | "east" | "mine" | "give";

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
};
/** Keeps two swings far enough apart even if the first is delayed on its way. */
const MINING_MARGIN_MS = 80;

/** Turns keys and clicks into inputs, once a tick. */
export class Controls {
  readonly #held = new Set<string>();
  /** Pressed since the last tick, so that a short tap counts. */
  readonly #tapped = new Set<Action | undefined>();
  #isWalking = false;
  #nextSwingMs = 0;

  constructor(
    private readonly client: DemoClient,
    surface: HTMLElement,
    private readonly notify: (text: string) => void,
  ) {
    addEventListener("keydown", (event) => {
      const isOurs = event.code in ACTIONS && !event.ctrlKey && !event.metaKey && !event.altKey;
      if (!isOurs || client.state.status === "closed") return;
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
    if (this.client.state.status === "playing") {
      this.#walk({ x: axis("west", "east"), z: axis("north", "south") });
      if (active.has("mine")) this.#mine();
      if (this.#tapped.has("give")) this.#give();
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
    if (this.client.send({ move }) !== undefined) this.#isWalking = isWalking;
  }

  #mine(): void {
    const node = nodeInReach(this.client.view);
    if (!node?.left) {
      if (this.#tapped.has("mine"))
        this.notify(node ? "This one is spent. It will grow back." : "Walk up to some ore first.");
    } else if (performance.now() >= this.#nextSwingMs) {
      this.#nextSwingMs = performance.now() + MINING_INTERVAL_MS + MINING_MARGIN_MS;
      this.client.send({ mine: { chunk: node.chunk, object: node.object } });
    }
  }

  #give(): void {
    const receiver = playerInReach(this.client.view);
    if (receiver) this.client.send({ give: { to: String(receiver.id), ore: 1 } });
    else this.notify("No player is near enough.");
  }
}
