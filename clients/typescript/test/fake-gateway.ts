import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { create, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import {
  type EnteredSchema,
  type Hello,
  PlayerFrameSchema,
  type PlayerMessage,
  PlayerMessageSchema,
} from "../src/generated/leasehold/v1/play_pb.ts";
import { type Client, connect, type ConnectOptions } from "../src/index.ts";

export interface TestGame {
  input: number | string;
  event: string;
  public: string;
  private: number;
}

type FrameInit = Exclude<MessageInitShape<typeof PlayerFrameSchema>, { $typeName: string }>;

export const AVATAR = 2n ** 63n + 1n;
export const SERVER_START_MS = 1_800_000_000_000;

export function entered(
  handle: number,
  id: bigint,
  x = 0,
  state = "calm",
): MessageInitShape<typeof EnteredSchema> {
  return { handle, id, kind: "thing", x: BigInt(x * 100), publicJson: JSON.stringify(state) };
}

export class FakeSocket extends EventTarget {
  readonly url: string;
  binaryType = "blob";
  isClosed = false;
  largestMessage = 0;
  readonly received: PlayerMessage["kind"][] = [];

  constructor(url: string) {
    super();
    this.url = url;
  }

  send(data: Uint8Array): void {
    this.largestMessage = Math.max(this.largestMessage, data.length);
    this.received.push(fromBinary(PlayerMessageSchema, data).kind);
  }

  close(): void {
    this.isClosed = true;
  }

  raise(type: string, details: object = {}): void {
    this.dispatchEvent(Object.assign(new Event(type), details));
  }
}

/** A client whose sockets and time are in the test's hands. */
export class FakeGateway {
  readonly #context: TestContext;
  readonly sockets: FakeSocket[] = [];
  readonly client: Client<TestGame>;
  #nowMs = 0;

  constructor(context: TestContext, options: Partial<ConnectOptions> = {}) {
    this.#context = context;
    context.mock.timers.enable({ apis: ["setTimeout"] });
    const { sockets } = this;
    class Recorded extends FakeSocket {
      constructor(url: string) {
        super(url);
        sockets.push(this);
      }
    }
    context.mock.property(globalThis, "WebSocket", Recorded as unknown as typeof WebSocket);
    this.client = connect({
      url: "ws://one.test",
      identity: { guest: "Ada" },
      now: () => this.#nowMs,
      ...options,
    });
  }

  get socket(): FakeSocket {
    return this.sockets.at(-1) ?? assert.fail("no socket was opened");
  }

  get hello(): Hello {
    const [first] = this.socket.received;
    assert.equal(first?.case, "hello");
    return first.value;
  }

  pass(ms: number): void {
    this.#nowMs += ms;
    this.#context.mock.timers.tick(ms);
  }

  frame(fields: FrameInit = {}): void {
    const frame = create(PlayerFrameSchema, {
      nowMs: BigInt(SERVER_START_MS + Math.round(this.#nowMs)),
      ...fields,
    });
    this.socket.raise("message", { data: toBinary(PlayerFrameSchema, frame).slice().buffer });
  }

  join(fields: FrameInit = {}, { session = 7n, worldId = 1n } = {}): void {
    this.socket.raise("open");
    this.frame({
      joined: { world: { worldId, chunkSize: 64 }, avatar: AVATAR, session, tickHz: 20 },
      ...fields,
    });
  }

  /** Closes the connection, and lets the client's backoff pass. */
  drop(code = 1006, reason = ""): void {
    this.socket.raise("close", { code, reason });
    const { state } = this.client;
    if (state.status === "reconnecting") this.pass(Math.ceil(state.delayMs));
  }

  /** The inputs that arrived since the last call, as "number:json". */
  takeInputs(): string[] {
    return this.socket.received
      .splice(1)
      .flatMap(({ case: kind, value }) =>
        kind === "inputs" ? value.json.map((json, index) => `${value.first + BigInt(index)}:${json}`) : [],
      );
  }
}
