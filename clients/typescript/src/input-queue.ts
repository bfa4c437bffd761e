export const MAX_KEPT_INPUTS = 256;
const MAX_INPUT_BYTES = 1024;
/** Keeps a message under the gateway's 16 KiB, with room for its framing. */
const MAX_BATCH_BYTES = 15_000;
const RESEND_AFTER_MS = 1000;

export interface Batch {
  first: bigint;
  json: string[];
}

export type Settle<Reply> = (reply: Reply | undefined) => void;

interface Kept<Input, Reply> {
  number: bigint;
  input: Input;
  json: string;
  bytes: number;
  /** Only its first call counts. */
  settle: Settle<Reply> | undefined;
}

const encoder = new TextEncoder();

/** Numbers one session's inputs, keeps them until they are committed, and says which to send. */
export class InputQueue<Input, Reply> {
  #kept: Kept<Input, Reply>[] = [];
  #last = 0n;
  #sent = 0n;
  #applied = 0n;
  #progressMs: number | undefined;

  /** Gives the input's number, or undefined if too many are kept. */
  push(input: Input, settle?: Settle<Reply>): bigint | undefined {
    const json = JSON.stringify(input);
    const bytes = encoder.encode(json).length;
    if (bytes > MAX_INPUT_BYTES) {
      throw new RangeError(`an input may take ${MAX_INPUT_BYTES} bytes as JSON, and this one takes ${bytes}`);
    }
    if (this.#kept.length >= MAX_KEPT_INPUTS) return undefined;
    // A copy, because callers reuse their objects.
    const copy = JSON.parse(json) as Input;
    this.#kept.push({ number: ++this.#last, input: copy, json, bytes, settle });
    return this.#last;
  }

  answer(number: bigint, reply: Reply): void {
    this.#kept.find((kept) => kept.number === number)?.settle?.(reply);
  }

  /** Forgets the inputs up to this number, which can get no reply any more. */
  release(last = this.#last): void {
    while (this.#kept[0] && this.#kept[0].number <= last) this.#kept.shift()?.settle?.(undefined);
  }

  after(number: bigint): Input[] {
    return this.#kept.filter((kept) => kept.number > number).map((kept) => kept.input);
  }

  /** Takes each frame's numbers. What a crash undid or swallowed is sent again. */
  acknowledge(applied: bigint, committed: bigint, nowMs: number): void {
    this.release(committed);
    const isWaiting = applied === this.#applied && applied < this.#sent;
    this.#progressMs = isWaiting ? (this.#progressMs ?? nowMs) : undefined;
    if (applied < this.#applied || nowMs - (this.#progressMs ?? nowMs) >= RESEND_AFTER_MS) this.resend();
    this.#applied = applied;
  }

  resend(): void {
    this.#sent = 0n;
    this.#progressMs = undefined;
  }

  takeUnsent(): Batch[] {
    const batches: Batch[] = [];
    let room = 0;
    for (const { number, json, bytes } of this.#kept.filter((kept) => kept.number > this.#sent)) {
      if (bytes > room) {
        batches.push({ first: number, json: [] });
        room = MAX_BATCH_BYTES;
      }
      batches.at(-1)?.json.push(json);
      room -= bytes;
    }
    this.#sent = this.#last;
    return batches;
  }
}
