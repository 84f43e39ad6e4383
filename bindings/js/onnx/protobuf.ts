// Decodes protobuf messages by a schema. Small ones are decoded in memory. Large ones are walked field by field as
// they arrive, so that nothing larger than one field is ever held.
import { PbfReader } from "pbf";
import type { Reader } from "../io/reader.js";
import { malformed } from "../io/refusal.js";

/** A `long` is a number where that is exact, and else a bigint. `chunks` collects the field's bytes, undecoded. */
type Kind = "int" | "long" | "float" | "string" | "chunks" | Schema;

export type Message = Record<string, unknown>;

/** Fields by number. Others are skipped. */
export type Fields = Record<number, [name: string, kind: Kind, repeats?: true]>;

export interface Schema {
  fields: Fields;
  /** Is called on each whole message, while its chunks are still good. */
  finish?(message: Message): void;
  /** May take the `length` bytes of a large field from the stream itself, and then gives true. */
  pour?(message: Message, name: string, length: number): Promise<boolean>;
}

const [VARINT, FIXED64, SIZED, FIXED32] = [0, 1, 2, 5];
const WIRE_TYPES = { int: VARINT, long: VARINT, float: FIXED32, string: SIZED };
const MOST_VARINT_BYTES = 10;
/** Messages up to this size are decoded in memory. */
const LARGE_BYTES = 1 << 16;
const MOST_MESSAGES = 5_000_000;

const UNKNOWN_FIELD = ["", undefined, undefined] as const;

const damaged = (): never => malformed("the file is damaged: it does not follow ONNX's protobuf schema");

/** The varint at the reader's position, with all its 64 bits. */
export function readLong(pbf: PbfReader): number | bigint {
  const start = pbf.pos;
  const value = pbf.readVarint(true);
  if (Number.isSafeInteger(value)) return value;
  const bits = pbf.buf.subarray(start, pbf.pos).reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 127), 0n);
  return BigInt.asIntN(64, bits);
}

/** Runs `decode`, in which pbf throws plain errors for a varint that never ends or a read past the end. */
export function decoding<Result>(decode: () => Result): Result {
  try {
    return decode();
  } catch (error) {
    if (error instanceof RangeError || (error as Error)?.constructor === Error) damaged();
    throw error;
  }
}

function store(message: Message, name: string, value: unknown, repeats: boolean | undefined): void {
  if (!repeats) message[name] = value;
  else if (message[name]) (message[name] as unknown[]).push(value);
  else message[name] = [value];
}

/** Reads a field's tag, and where its value starts and ends. Leaves the reader at the start. */
function readHead(pbf: PbfReader): { number: number; wireType: number; end: number } {
  const tag = pbf.readVarint();
  const wireType = tag & 7;
  if (tag < 8) damaged();
  let length = wireType === FIXED32 ? 4 : 8;
  if (wireType === SIZED) length = pbf.readVarint();
  else if (wireType === VARINT) for (length = 1; pbf.buf[pbf.pos + length - 1] > 127; ) length++;
  else if (wireType !== FIXED32 && wireType !== FIXED64) damaged();
  return { number: tag >>> 3, wireType, end: pbf.pos + length };
}

export class Decoder {
  private messages = 0;

  /** `tooDeep` refuses messages that are nested more than `mostDepth` deep. */
  constructor(
    private readonly reader: Reader,
    private readonly mostDepth: number,
    private readonly tooDeep: () => never,
  ) {}

  private begin(depth: number): Message {
    if (depth > this.mostDepth) this.tooDeep();
    if (++this.messages > MOST_MESSAGES) malformed(`the file has over ${MOST_MESSAGES} parts, which is the limit`);
    return {};
  }

  private decodeMessage(pbf: PbfReader, schema: Schema, end: number, depth: number): Message {
    const message = this.begin(depth);
    while (pbf.pos < end) this.decodeField(pbf, schema, message, end, depth);
    schema.finish?.(message);
    return message;
  }

  private decodeField(pbf: PbfReader, schema: Schema, message: Message, limit: number, depth: number): void {
    const start = pbf.pos;
    const { number, wireType, end } = readHead(pbf);
    if (!(end <= limit)) damaged();
    // Destructuring an array runs its iterator, which is slow until the engine has optimized this.
    const { 0: name, 1: kind, 2: repeats } = schema.fields[number] ?? UNKNOWN_FIELD;
    if (kind === "chunks") {
      store(message, name, pbf.buf.subarray(pbf.pos, end), true);
    } else if (typeof kind === "object") {
      if (wireType !== SIZED) damaged();
      store(message, name, this.decodeMessage(pbf, kind, end, depth + 1), repeats);
    } else if (kind) {
      if (wireType !== WIRE_TYPES[kind] && !(repeats && wireType === SIZED)) damaged();
      if (kind === "string") {
        pbf.pos = start;
        pbf.readVarint();
        store(message, name, pbf.readString(), repeats);
      }
      while (pbf.pos < end) {
        const value = kind === "float" ? pbf.readFloat() : kind === "int" ? pbf.readVarint(true) : readLong(pbf);
        store(message, name, value, repeats);
      }
      if (pbf.pos !== end) damaged();
    }
    pbf.pos = end;
  }

  /** Reads a message that ends at `limit`, or else with the stream. */
  async stream(schema: Schema, limit = Infinity, depth = 0): Promise<Message> {
    const { reader } = this;
    const message = this.begin(depth);
    while (reader.position < limit) {
      const head = new PbfReader(await reader.peek(2 * MOST_VARINT_BYTES));
      if (head.length === 0 && limit === Infinity) break;
      // A head that the stream cuts short reads as one with zeros after it.
      const padded = new PbfReader(Uint8Array.of(...head.buf, 0, 0));
      if (head.length === 0) await reader.fill(1, "the graph", limit - reader.position);
      const { number, wireType, end } = decoding(() => readHead(padded));
      const [name, kind, repeats] = schema.fields[number] ?? UNKNOWN_FIELD;
      const what = name ? `the field "${name}"` : "a field";
      const length = end - padded.pos;
      reader.expect(end, what);
      if (reader.position + end > limit) damaged();
      if (end <= LARGE_BYTES) {
        await reader.fill(end, what);
        await this.decodeBuffered(schema, message, limit, depth);
      } else if (typeof kind === "object" && wireType === SIZED) {
        reader.take(padded.pos);
        store(message, name, await this.stream(kind, reader.position + length, depth + 1), repeats);
      } else if (kind && kind !== "chunks") {
        const pbf = new PbfReader(await reader.read(end, what));
        decoding(() => this.decodeField(pbf, schema, message, end, depth));
      } else {
        reader.take(padded.pos);
        if (!kind) await reader.pour(length, what);
        else if (!(await schema.pour?.(message, name, length)))
          store(message, name, new Uint8Array(await reader.read(length, what)), true);
      }
    }
    decoding(() => schema.finish?.(message));
    return message;
  }

  /** Decodes the next field, which is buffered, and as many small ones as follow it in the buffer. */
  private async decodeBuffered(schema: Schema, message: Message, limit: number, depth: number): Promise<void> {
    const { reader } = this;
    const pbf = new PbfReader(await reader.peek(Math.min(reader.buffered, limit - reader.position)));
    decoding(() => {
      for (let isFirst = true; isFirst || pbf.pos + 2 * MOST_VARINT_BYTES < pbf.length; isFirst = false) {
        const start = pbf.pos;
        const { number, end } = readHead(pbf);
        const { 0: name, 1: kind } = schema.fields[number] ?? UNKNOWN_FIELD;
        const valueStart = pbf.pos;
        pbf.pos = start;
        if (end > pbf.length || end - start > LARGE_BYTES) break;
        // This message goes on after the buffer has moved on, so its own chunks are copied.
        if (kind === "chunks") store(message, name, new Uint8Array(pbf.buf.subarray(valueStart, end)), true);
        else this.decodeField(pbf, schema, message, end, depth);
        pbf.pos = end;
      }
    });
    reader.take(pbf.pos);
  }
}
