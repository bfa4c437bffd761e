import { create, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import {
  type PlayerFrame,
  PlayerFrameSchema,
  PlayerMessageSchema,
} from "./generated/leasehold/v1/play_pb.ts";

/** The gateway sends no frame until the avatar is placed. */
export const JOIN_TIMEOUT_MS = 30_000;
/** After a pause of this program, a timer can fire ahead of frames that have already arrived. */
export const LAST_LOOK_MS = 500;

export type Message = NonNullable<MessageInitShape<typeof PlayerMessageSchema>["kind"]>;

export interface LinkListener {
  opened(): void;
  frame(frame: PlayerFrame): void;
  /** The last call. There is no code if this side gave up. */
  ended(reason: string, code?: number): void;
}

/** One WebSocket, which is given up when frames stop coming. */
export class Link {
  readonly #socket: WebSocket;
  readonly #silenceMs: number;
  readonly #listener: LinkListener;
  #watchdog: ReturnType<typeof setTimeout> | undefined;
  #hasEnded = false;

  constructor(socket: WebSocket, silenceMs: number, listener: LinkListener) {
    this.#socket = socket;
    this.#silenceMs = silenceMs;
    this.#listener = listener;
    socket.binaryType = "arraybuffer";
    socket.addEventListener("open", () => listener.opened());
    socket.addEventListener("message", ({ data }) => this.#receive(data));
    socket.addEventListener("close", ({ code, reason }) => this.end(reason || "the connection ended", code));
    this.#expectFrame(JOIN_TIMEOUT_MS);
  }

  send(kind: Message): void {
    this.#socket.send(toBinary(PlayerMessageSchema, create(PlayerMessageSchema, { kind })));
  }

  /** Does not wait for the closing handshake, which a dead link never finishes. */
  end(reason: string, code?: number): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    clearTimeout(this.#watchdog);
    this.#socket.close();
    this.#listener.ended(reason, code);
  }

  #receive(data: unknown): void {
    if (this.#hasEnded) return;
    this.#expectFrame(this.#silenceMs);
    let frame: PlayerFrame;
    try {
      frame = fromBinary(PlayerFrameSchema, new Uint8Array(data as ArrayBuffer));
    } catch (error) {
      this.end(`a bad frame: ${String(error)}`);
      return;
    }
    this.#listener.frame(frame);
  }

  // Only a frame sets the timer, so a hidden tab's throttling can delay the verdict but never cause it.
  #expectFrame(withinMs: number): void {
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => {
      this.#watchdog = setTimeout(() => this.end("the gateway went silent"), LAST_LOOK_MS);
    }, withinMs);
  }
}
