import { DType as Codes } from "#boundary";

/** The array that `data()` gives, and the bits of an element. */
const TABLE = {
  bool: [Uint8Array, 8],
  uint8: [Uint8Array, 8],
  int8: [Int8Array, 8],
  uint16: [Uint16Array, 16],
  int16: [Int16Array, 16],
  uint32: [Uint32Array, 32],
  int32: [Int32Array, 32],
  uint64: [BigUint64Array, 64],
  int64: [BigInt64Array, 64],
  float16: [Float32Array, 16],
  bfloat16: [Float32Array, 16],
  float32: [Float32Array, 32],
  float64: [Float64Array, 64],
  qint8: [Float32Array, 8],
  qint4: [Float32Array, 4],
} as const satisfies Record<Lowercase<keyof typeof Codes>, unknown>;

/** The dtypes that a tensor can be made in or cast to. */
export type PlainDType =
  | "bool"
  | "uint8"
  | "int8"
  | "uint16"
  | "int16"
  | "uint32"
  | "int32"
  | "uint64"
  | "int64"
  | "float16"
  | "bfloat16"
  | "float32"
  | "float64";

/** The type of a tensor's elements. Only `quantize` and the loaders make the last two. */
export type DType = PlainDType | "qint8" | "qint4";

/** What `data()` gives for every dtype but the 64-bit integers. */
export type NumberArray =
  Uint8Array | Int8Array | Uint16Array | Int16Array | Uint32Array | Int32Array | Float32Array | Float64Array;

/** What `data()` gives. */
export type TypedArray = NumberArray | BigUint64Array | BigInt64Array;

type TypedArrayClass = {
  new (length: number): TypedArray;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): TypedArray;
};

/** By their codes in the core. */
export const DTYPES = Object.keys(Codes).map((name) => name.toLowerCase()) as DType[];
export const PLAIN_DTYPES = DTYPES.filter((dtype) => dtype[0] !== "q") as PlainDType[];

export const arrayClassOf = (dtype: DType): TypedArrayClass => TABLE[dtype][0];
export const bitsOf = (dtype: DType): number => TABLE[dtype][1];
export const isInteger = (dtype: DType): boolean => /^u?int/.test(dtype);

/** The dtype whose elements lie in memory as those of `data()` do. */
export const readableType = (dtype: DType): PlainDType =>
  TABLE[dtype][0] === Float32Array ? "float32" : (dtype as PlainDType);
