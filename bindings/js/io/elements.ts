// A tensor's elements, as all the formats store them: dense and in one dtype.
import type { Float8 } from "#boundary";
import { expected, isPlainObject, requireTensor } from "../core/arguments.js";
import { bitsOf, type PlainDType } from "../core/dtype.js";
import { OutOfMemoryError } from "../core/errors.js";
import { scoped } from "../core/scope.js";
import { handle, result, type Shape, type Tensor } from "../core/tensor.js";
import { bytesInPlace, emptyTensor, upload } from "../core/transfer.js";
import { core, refuse } from "../core/wasm.js";
import type { Load } from "./load.js";
import type { Reader } from "./reader.js";
import { malformed, quote } from "./refusal.js";

/** Tensors by name. */
export type NamedTensors = Record<string, Tensor>;

/** @internal */
export type Float8Format = (typeof Float8)[keyof typeof Float8];

export interface Stored {
  /** Names it in messages. */
  what: string;
  dtype: PlainDType;
  shape: Shape;
  isBigEndian?: boolean;
  /** @internal The elements are 8-bit floats, which `dtype` calls `uint8`. They are read as `bfloat16`. */
  float8?: Float8Format;
}

const MOST_DIMS = 8;
/** What a stream of unknown length must deliver before a tensor is allocated on its header's word. */
const EARNEST_BYTES = 1 << 20;

export const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
export const sizeOf = (shape: Shape): number => shape.reduce((a, b) => a * b, 1);
export const bytesOf = ({ dtype, shape }: Pick<Stored, "dtype" | "shape">): number =>
  (sizeOf(shape) * bitsOf(dtype)) / 8;
export const tensorNamed = (name: string): string => `tensor ${quote(name)}`;

export function checkRank(rank: number, what: string): void {
  if (rank > MOST_DIMS) malformed(`${what} has ${rank} dims, and the limit is ${MOST_DIMS}`);
}

/** A shape from a file, if a tensor can have it. */
export function checkShape(shape: unknown, what: string): Shape {
  if (!Array.isArray(shape)) malformed(`${what} has no shape`);
  checkRank(shape.length, what);
  const claim = `${what} claims the shape [${shape.map(quote).join(", ")}]`;
  if (!shape.every(isCount)) malformed(`${claim}, whose sizes are not all whole numbers below 2^31`);
  if (sizeOf(shape.filter(Boolean)) >= 2 ** 31) malformed(`${claim}, but a tensor has fewer than 2^31 elements`);
  return shape;
}

/** Makes the tensor that the next `bytes` bytes will fill. */
export async function allocate(
  load: Load,
  reader: Reader,
  what: string,
  bytes: number,
  make: () => Tensor,
): Promise<Tensor> {
  // Where the header and the server's stated size disagree, only a byte past that size shows the header right.
  const stated = (reader.statedSize ?? 0) - reader.position;
  const earnest = Math.max(Math.min(bytes, EARNEST_BYTES), bytes > stated ? stated + 1 : 0);
  await reader.fill(reader.size === undefined ? Math.min(bytes, earnest) : 0, what, bytes);
  try {
    return load.make(make);
  } catch (error) {
    // The fault is the file's unless the bytes are really there.
    if (error instanceof OutOfMemoryError && reader.size === undefined) await reader.pour(bytes, what);
    throw error;
  }
}

function reverseEach(bytes: Uint8Array, width: number): void {
  for (let start = 0; start < bytes.length; start += width) {
    for (let low = start, high = start + width - 1; low < high; low++, high--) {
      const byte = bytes[low];
      bytes[low] = bytes[high];
      bytes[high] = byte;
    }
  }
}

/** The bytes that are staged in the heap at a time, for the core to decode. */
const STAGED_BYTES = 1 << 18;

/** Hands the next `bytes` bytes to `decode` as short-lived `uint8` tensors, each of whole units. */
export function pourStaged(
  load: Load,
  reader: Reader,
  { what, bytes, unit }: { what: string; bytes: number; unit: number },
  decode: (staged: Tensor, offset: number) => void,
): Promise<void> {
  const step = STAGED_BYTES - (STAGED_BYTES % unit);
  const sink = (piece: Uint8Array, offset: number) => {
    for (let at = 0; at < piece.length; at += step) {
      const part = piece.subarray(at, at + step);
      load.run(() => scoped(load.name, () => decode(upload(part, [part.length], "uint8"), offset + at)));
    }
  };
  return reader.pour(bytes, what, sink, unit);
}

async function readFloat8(load: Load, reader: Reader, { what, shape }: Stored, format: Float8Format): Promise<Tensor> {
  const bytes = sizeOf(shape);
  const tensor = await allocate(load, reader, what, bytes, () => emptyTensor(shape, "bfloat16"));
  await pourStaged(load, reader, { what, bytes, unit: 1 }, (staged, offset) => {
    const widened = result(core.fromFloat8(handle(staged), format));
    bytesInPlace(tensor).set(bytesInPlace(widened), 2 * offset);
  });
  return tensor;
}

/** Streams the next bytes straight into a new tensor. */
export async function readElements(load: Load, reader: Reader, stored: Stored): Promise<Tensor> {
  if (stored.float8 !== undefined) return readFloat8(load, reader, stored, stored.float8);
  const { what, dtype, shape, isBigEndian } = stored;
  const width = bitsOf(dtype) / 8;
  const tensor = await allocate(load, reader, what, bytesOf(stored), () => emptyTensor(shape, dtype));
  const write = (piece: Uint8Array, offset: number) => {
    const target = bytesInPlace(tensor).subarray(offset, offset + piece.length);
    target.set(piece);
    if (isBigEndian) reverseEach(target, width);
    // A file's true is any byte but 0, and the kernels' is 1.
    if (dtype === "bool") for (let i = 0; i < target.length; i++) target[i] = +(target[i] !== 0);
  };
  await reader.pour(bytesOf(stored), what, (piece, offset) => load.run(() => write(piece, offset)), width);
  return tensor;
}

/** A saver's argument. */
export function entriesOf(tensors: unknown): [string, Tensor][] {
  if (!isPlainObject(tensors)) expected("tensors", "an object of tensors by name", tensors);
  return Object.entries(tensors).map(([name, value]) => {
    if (/\p{Surrogate}/u.test(name)) expected("a name", "valid Unicode", name);
    return [name, requireTensor(value, quote(name))];
  });
}

/** Room for a file that is being saved. */
export function newFile(bytes: number): Uint8Array<ArrayBuffer> {
  try {
    return new Uint8Array(bytes);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return refuse(OutOfMemoryError, `no room for a file of ${bytes} bytes; save fewer tensors at a time`);
  }
}
