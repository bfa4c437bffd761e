import { createNanoEvents, type Emitter, type Unsubscribe } from "nanoevents";
import { Gateways } from "./gateways.ts";
import { type PlayerFrame, Protocol } from "./generated/leasehold/v1/play_pb.ts";
import { InputQueue, MAX_KEPT_INPUTS, type Settle } from "./input-queue.ts";
import { Link } from "./link.ts";
import { ServerClock } from "./server-clock.ts";
import type { ClientEvents, CloseCause, ConnectionState, GameTypes, Session, WorldTime } from "./types.ts";
import { FrameView, type View } from "./view.ts";

const GATEWAY_STOPPING = 1012;
const REFUSED = 4000;
const REPLACED = 4001;
const SESSION_ENDED = 4002;
const DEFAULT_SILENCE_MS = 5000;
/** A connection that ends sooner than this does not reset the backoff. */
const STEADY_AFTER_MS = 5000;

export interface ConnectOptions {
  /** The players' address of each gateway, without "/play". They are tried in turn. */
  url: string | readonly string[];
  /** A function is asked on each connection, so that it can give a renewed token. */
  identity: { token: string | (() => string) } | { guest: string };
  /** Asks for far entities as often as near ones. */
  everyUpdate?: boolean;
  /** How long a connection may go without a frame. */
  silenceMs?: number;
  /** A monotonic clock in milliseconds. */
  now?: () => number;
}

/** Starts to log in. Listeners added right after this call miss nothing. */
export function connect<G extends GameTypes = GameTypes>(options: ConnectOptions): Client<G> {
  return new Client(options);
}

/** One player, over as many connections and sessions as it takes. */
export class Client<G extends GameTypes = GameTypes> {
  readonly options: Readonly<ConnectOptions>;
  readonly #events: Emitter = createNanoEvents();
  readonly #view = new FrameView<G>();
  readonly #clock = new ServerClock();
  readonly #gateways: Gateways;
  #inputs = new InputQueue<G["input"], G["event"]>();
  #state: ConnectionState = { status: "connecting" };
  #link: Link | undefined;
  #retry: ReturnType<typeof setTimeout> | undefined;
  #resumeSecret: bigint | undefined;
  #joinedMs = 0;
  #isLeaving = false;

  readonly view: View<G> = this.#view;

  constructor(options: Readonly<ConnectOptions>) {
    this.options = options;
    this.#gateways = new Gateways(options.url);
    this.#open();
  }

  get state(): ConnectionState {
    return this.#state;
  }

  /** The inputs that the avatar's pose does not reflect yet, oldest first. */
  get unapplied(): readonly G["input"][] {
    return this.#inputs.after(this.#view.applied);
  }

  localNow(): number {
    return this.options.now?.() ?? performance.now();
  }

  /** The server's clock in UTC milliseconds, less the network's delay. Valid from the first frame on. */
  serverNow(): number {
    return this.#clock.at(this.localNow());
  }

  /** Game time now, once the player has joined. It never runs backwards, and stands between a skip's hours. */
  worldTime(): WorldTime | undefined {
    return this.#view.worldTimeAt(this.serverNow());
  }

  on<Name extends keyof ClientEvents<G>>(name: Name, listener: ClientEvents<G>[Name]): Unsubscribe {
    return this.#events.on(name, listener);
  }

  /** Resolves once the player is in the world, and rejects if the client is closed first. */
  async joined(): Promise<Session> {
    const state = await this.#reach("playing", "closed");
    if (state.status === "closed") throw new Error(`${state.cause}: ${state.reason}`);
    return this.#view.session as Session;
  }

  /**
   * Sends an input now, or once connected, and gives its number. Gives undefined and takes nothing if the
   * client is closing or 256 inputs are not yet committed.
   */
  send(input: G["input"]): bigint | undefined {
    return this.#isClosing ? undefined : this.#submit(input);
  }

  /**
   * Sends an input, and gives the game's reply. Gives undefined once the input is committed without one, or
   * its session has ended. Rejects if the input is too large or 256 are not yet committed.
   */
  ask(input: G["input"]): Promise<G["event"] | undefined> {
    return new Promise((resolve, reject) => {
      if (this.#isClosing) resolve(undefined);
      else if (this.#submit(input, resolve) === undefined)
        reject(new RangeError(`${MAX_KEPT_INPUTS} inputs are not yet committed`));
    });
  }

  /** Closes for good. If connected, the avatar is stored at once; otherwise when its session lapses. */
  async leave(): Promise<void> {
    if (!this.#isClosing) {
      this.#isLeaving = true;
      if (this.#state.status === "playing") this.#link?.send({ case: "leave", value: {} });
      else if (this.#link) this.#link.end("the player left");
      else this.#close("left", "the player left");
    }
    await this.#reach("closed");
  }

  get #isClosing(): boolean {
    return this.#isLeaving || this.#state.status === "closed";
  }

  #submit(input: G["input"], settle?: Settle<G["event"]>): bigint | undefined {
    const number = this.#inputs.push(input, settle);
    if (number === undefined) return undefined;
    this.#flush();
    this.#events.emit("input", input);
    return number;
  }

  #reach(...statuses: ConnectionState["status"][]): Promise<ConnectionState> {
    return new Promise((resolve) => {
      const check = (state: ConnectionState): void => {
        if (!statuses.includes(state.status)) return;
        stop();
        resolve(state);
      };
      const stop = this.on("state", check);
      check(this.#state);
    });
  }

  #open(): void {
    const socket = new WebSocket(this.#gateways.current);
    this.#link = new Link(socket, this.options.silenceMs ?? DEFAULT_SILENCE_MS, {
      opened: () => this.#greet(),
      frame: (frame) => this.#receive(frame),
      ended: (reason, code) => this.#recover(reason, code),
    });
  }

  #greet(): void {
    const { identity: who, everyUpdate } = this.options;
    const identity =
      "guest" in who
        ? ({ case: "guest", value: who.guest } as const)
        : ({ case: "token", value: typeof who.token === "string" ? who.token : who.token() } as const);
    const hello = { identity, everyUpdate, resume: this.#resumeSecret, protocol: Protocol.CURRENT };
    this.#link?.send({ case: "hello", value: hello });
  }

  #receive(frame: PlayerFrame): void {
    const { joined } = frame;
    const resumed = joined?.session === this.#resumeSecret;
    if (joined && !resumed && this.#resumeSecret !== undefined) this.#endSession();
    // A listener of `dropped` may have left.
    if (!this.#link) return;
    try {
      for (const { input, json } of frame.replies) this.#inputs.answer(input, JSON.parse(json) as G["event"]);
      this.#view.apply(frame);
    } catch (error) {
      this.#emitChanges();
      this.#link.end(`a bad frame: ${String(error)}`);
      return;
    }
    const { applied, committed, frameMs } = this.#view;
    this.#clock.observe(frameMs, this.localNow());
    this.#inputs.acknowledge(applied, committed, frameMs);
    if (joined) {
      this.#resumeSecret = joined.session;
      this.#joinedMs = frameMs;
      this.#inputs.resend();
      this.#setState({ status: "playing", url: this.#gateways.current, resumed });
    }
    if (frameMs - this.#joinedMs >= STEADY_AFTER_MS) this.#gateways.succeeded();
    this.#flush();
    this.#emitChanges();
    this.#events.emit("frame", frameMs);
  }

  #emitChanges(): void {
    for (const [name, ...details] of this.#view.takeChanges()) this.#events.emit(name, ...details);
  }

  #flush(): void {
    if (this.#state.status !== "playing" || this.#isLeaving) return;
    for (const value of this.#inputs.takeUnsent()) this.#link?.send({ case: "inputs", value });
  }

  #recover(reason: string, code?: number): void {
    this.#link = undefined;
    if (this.#isLeaving) this.#close("left", reason);
    else if (code === REFUSED) this.#close("refused", reason);
    else if (code === REPLACED) this.#close("replaced", reason);
    else {
      // A gateway that stops spreads its players' departures itself.
      const isSentOn = code === GATEWAY_STOPPING && this.#state.status === "playing";
      const delayMs = isSentOn ? this.#gateways.moveOn() : this.#gateways.failed();
      this.#retry = setTimeout(() => this.#open(), delayMs);
      this.#setState({ status: "reconnecting", reason, delayMs });
      if (code === SESSION_ENDED) this.#endSession();
    }
  }

  #close(cause: CloseCause, reason: string): void {
    clearTimeout(this.#retry);
    this.#setState({ status: "closed", cause, reason });
    this.#endSession();
  }

  #endSession(): void {
    const dropped = this.#inputs.after(0n);
    this.#inputs.release();
    this.#inputs = new InputQueue();
    this.#resumeSecret = undefined;
    this.#view.endSession();
    if (dropped.length > 0) this.#events.emit("dropped", dropped);
  }

  #setState(state: ConnectionState): void {
    this.#state = state;
    this.#events.emit("state", state);
  }
}
