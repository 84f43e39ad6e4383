// The header of a GGUF file: counts, typed metadata, then the name, shape, type and offset of each tensor.
import type { Shape } from "../core/tensor.js";
import { checkRank, checkShape, tensorNamed } from "./elements.js";
import { type Reader, viewOf } from "./reader.js";
import {
  asCharacters,
  checkHeaderSize,
  checkTensorCount,
  HEAD_BYTES,
  malformed,
  quote,
  wrongFormat,
} from "./refusal.js";

/** A value of GGUF metadata. A 64-bit integer is a bigint only where a number would lose digits. */
export type GgufValue = number | bigint | boolean | string | GgufValue[];

export interface TensorInfo {
  name: string;
  shape: Shape;
  type: number;
  offset: number;
}

export interface GgufHeader {
  metadata: Record<string, GgufValue>;
  infos: TensorInfo[];
  isBigEndian: boolean;
}

/** A large vocabulary has under a million. */
const MOST_VALUES = 10_000_000;
const MOST_KEYS = 100_000;
const MOST_NESTING = 16;

const [UINT32, STRING, ARRAY, UINT64] = [4, 8, 9, 10];

const narrowed = (value: bigint): number | bigint => (Number.isSafeInteger(Number(value)) ? Number(value) : value);

/** By type code: the bytes of a value, and how to read it. */
const SCALARS: Record<number, [number, (view: DataView, at: number, isLittle: boolean) => GgufValue]> = {
  0: [1, (view, at) => view.getUint8(at)],
  1: [1, (view, at) => view.getInt8(at)],
  2: [2, (view, at, isLittle) => view.getUint16(at, isLittle)],
  3: [2, (view, at, isLittle) => view.getInt16(at, isLittle)],
  4: [4, (view, at, isLittle) => view.getUint32(at, isLittle)],
  5: [4, (view, at, isLittle) => view.getInt32(at, isLittle)],
  6: [4, (view, at, isLittle) => view.getFloat32(at, isLittle)],
  7: [1, (view, at) => view.getUint8(at) !== 0],
  10: [8, (view, at, isLittle) => narrowed(view.getBigUint64(at, isLittle))],
  11: [8, (view, at, isLittle) => narrowed(view.getBigInt64(at, isLittle))],
  12: [8, (view, at, isLittle) => view.getFloat64(at, isLittle)],
};

class Fields {
  /** What is being read, for messages. */
  what = "the header";
  private values = 0;
  /** A token may be a byte order mark. */
  private readonly decoder = new TextDecoder("utf-8", { ignoreBOM: true });

  constructor(
    private readonly reader: Reader,
    private readonly isLittle: boolean,
  ) {}

  private bytes(count: number): Promise<Uint8Array> {
    checkHeaderSize(this.reader.position + count);
    return this.reader.read(count, this.what);
  }

  async count(type: typeof UINT32 | typeof UINT64): Promise<number> {
    return Number(await this.value(type));
  }

  async string(): Promise<string> {
    const length = Number(viewOf(await this.bytes(8)).getBigUint64(0, this.isLittle));
    return this.decoder.decode(await this.bytes(length));
  }

  async value(type: number, depth = 0): Promise<GgufValue> {
    if (type === STRING) return this.string();
    if (type === ARRAY) return this.array(depth);
    const [bytes, read] = SCALARS[type] ?? malformed(`${this.what} has the unknown value type ${type}`);
    return read(viewOf(await this.bytes(bytes)), 0, this.isLittle);
  }

  private async array(depth: number): Promise<GgufValue[]> {
    if (depth === MOST_NESTING) malformed(`${this.what} has arrays nested deeper than the limit of ${MOST_NESTING}`);
    const type = await this.count(UINT32);
    const length = await this.count(UINT64);
    this.values += length;
    if (this.values > MOST_VALUES)
      malformed(`${this.what} claims ${length} values, and the limit for all arrays is ${MOST_VALUES}`);
    this.reader.expect(length * (SCALARS[type]?.[0] ?? 8), this.what);
    const items: GgufValue[] = [];
    while (items.length < length) {
      items.push(await this.value(type, depth + 1));
      if (type !== ARRAY) this.addBuffered(type, items, length, await this.reader.peek(this.reader.buffered));
    }
    return items;
  }

  /** Adds the items that lie whole in `bytes`. A vocabulary has too many to wait for each. */
  private addBuffered(type: number, items: GgufValue[], length: number, bytes: Uint8Array): void {
    const view = viewOf(bytes);
    const [width, read] = SCALARS[type === STRING ? UINT64 : type];
    let at = 0;
    while (items.length < length && at + width <= bytes.length) {
      const value = read(view, at, this.isLittle);
      const end = at + width + (type === STRING ? Number(value) : 0);
      if (end > bytes.length) break;
      items.push(type === STRING ? this.decoder.decode(bytes.subarray(at + width, end)) : value);
      at = end;
    }
    this.reader.take(at);
  }
}

async function readInfo(fields: Fields): Promise<TensorInfo> {
  const name = await fields.string();
  const what = tensorNamed(name);
  const rank = await fields.count(UINT32);
  checkRank(rank, what);
  const sizes: number[] = [];
  // GGUF lists the innermost dim first.
  while (sizes.length < rank) sizes.unshift(await fields.count(UINT64));
  return { name, shape: checkShape(sizes, what), type: await fields.count(UINT32), offset: await fields.count(UINT64) };
}

export async function readGgufHeader(reader: Reader): Promise<GgufHeader> {
  const head = await reader.peek(HEAD_BYTES);
  if (!asCharacters(head).startsWith("GGUF")) wrongFormat(head, "a GGUF file");
  const start = viewOf(await reader.read(8, "the header"));
  const isBigEndian = start.getUint16(4) === 0;
  const version = start.getUint32(4, !isBigEndian);
  if (version !== 2 && version !== 3) malformed(`the file is of GGUF version ${version}; 2 and 3 are supported`);

  const fields = new Fields(reader, !isBigEndian);
  const tensorCount = await fields.count(UINT64);
  const keyCount = await fields.count(UINT64);
  checkTensorCount(tensorCount);
  if (keyCount > MOST_KEYS) malformed(`the file claims ${keyCount} metadata keys, and the limit is ${MOST_KEYS}`);
  const metadata = new Map<string, GgufValue>();
  while (metadata.size < keyCount) {
    const key = await fields.string();
    fields.what = `the metadata ${quote(key)}`;
    if (metadata.has(key)) malformed(`${fields.what} appears twice`);
    metadata.set(key, await fields.value(await fields.count(UINT32)));
    fields.what = "the header";
  }
  const infos = new Map<string, TensorInfo>();
  while (infos.size < tensorCount) {
    const info = await readInfo(fields);
    if (infos.has(info.name)) malformed(`${tensorNamed(info.name)} appears twice`);
    infos.set(info.name, info);
  }
  return { metadata: Object.fromEntries(metadata), infos: [...infos.values()], isBigEndian };
}
