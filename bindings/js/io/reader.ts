import { malformed } from "./refusal.js";

/** The next piece of a stream, or undefined at its end. A piece is good only until the next is asked for. */
export type NextChunk = () => Promise<Uint8Array | undefined>;

const NOTHING: Uint8Array = new Uint8Array(0);

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

export function joined(parts: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

/** Reads a stream from front to back, and copies only what straddles two chunks. */
export class Reader {
  position = 0;
  /** The bytes at `position`, and what is left of the latest chunk after those. */
  private front = NOTHING;
  private rest = NOTHING;

  /** `size` is the stream's length, where that is certain, and `statedSize` what a server says that it is. */
  constructor(
    private readonly next: NextChunk,
    readonly size?: number,
    readonly statedSize?: number,
  ) {}

  /** How many bytes `take` can give without waiting. */
  get buffered(): number {
    return this.front.length;
  }

  /** The next `count` bytes, or all that are left. Memory grows with what arrives, not with `count`. */
  async peek(count: number): Promise<Uint8Array> {
    const parts: Uint8Array[] = [];
    let { length } = this.front;
    while (length < count) {
      parts.push(new Uint8Array(this.front));
      const chunk = this.rest.length > 0 ? this.rest : await this.next();
      this.front = (length === 0 ? chunk : chunk?.subarray(0, count - length)) ?? NOTHING;
      this.rest = chunk?.subarray(this.front.length) ?? NOTHING;
      length += this.front.length;
      if (!chunk) break;
    }
    if (length > this.front.length) this.front = joined([...parts, this.front]);
    return this.front.subarray(0, count);
  }

  /** Fails at once where the stream is known to end within `count` bytes. `what` names them. */
  expect(count: number, what: string, size = this.size): void {
    if (size === undefined || this.position + count <= size) return;
    const need = `${what} needs ${this.position + count} bytes, but there are only ${size}`;
    malformed(`the file is truncated, or its header is wrong: ${need}`);
  }

  /** Buffers `count` bytes, of the `wanted` that `what` has left. */
  async fill(count: number, what: string, wanted = count): Promise<void> {
    this.expect(wanted, what);
    const { length } = await this.peek(count);
    if (length < count) this.expect(wanted, what, this.position + length);
  }

  /** Bytes that are buffered. They are good until the next call that waits. */
  take(count: number): Uint8Array {
    const bytes = this.front.subarray(0, count);
    this.front = this.front.subarray(count);
    this.position += count;
    return bytes;
  }

  async read(count: number, what: string): Promise<Uint8Array> {
    await this.fill(count, what);
    return this.take(count);
  }

  /** Hands the next `count` bytes to `sink`, in pieces of whole units. */
  async pour(count: number, what: string, sink?: (piece: Uint8Array, offset: number) => void, unit = 1): Promise<void> {
    for (let offset = 0; offset < count; ) {
      await this.fill(unit, what, count - offset);
      const piece = this.take(Math.min(count - offset, this.buffered - (this.buffered % unit)));
      sink?.(piece, offset);
      offset += piece.length;
    }
  }

  /** Whatever comes next, up to `most` bytes. Empty at the end. */
  async some(most: number): Promise<Uint8Array> {
    await this.peek(1);
    return this.take(Math.min(most, this.buffered));
  }
}
