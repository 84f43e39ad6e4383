import { describe, dtypeCode, expected, type Options, options, type Scalar, wholeNumbers } from "../core/arguments.js";
import { arrayClassOf, bitsOf, isInteger, PLAIN_DTYPES, type PlainDType, type TypedArray } from "../core/dtype.js";
import { entry } from "../core/entry.js";
import { ArgumentError, DTypeError, ShapeError } from "../core/errors.js";
import type { Shape, Tensor } from "../core/tensor.js";
import { upload } from "../core/transfer.js";
import { refuse } from "../core/wasm.js";

/** What `tensor` takes. */
export type TensorData = Scalar | TypedArray | Uint8ClampedArray | readonly TensorData[];

type List = ArrayLike<unknown>;

const MOST_DIMS = 8;

/** By name, so that arrays from another realm count, and Float16Array where the engine has it. */
function dtypeOfArray(value: unknown): PlainDType | undefined {
  if (!ArrayBuffer.isView(value)) return undefined;
  const name = (Reflect.get(value, Symbol.toStringTag) as string).replace(/Big|Clamped|Array/g, "").toLowerCase();
  return PLAIN_DTYPES.find((dtype) => dtype === name);
}

const isList = (value: unknown): value is List => Array.isArray(value) || dtypeOfArray(value) !== undefined;

/** The shape that the first items have, and the innermost lists, which must all agree with it. */
function rowsOf(data: unknown): { shape: number[]; rows: List[] } {
  const shape: number[] = [];
  let rows: List[] = [[data]];
  for (let first = data; isList(first); first = first[0]) {
    if (shape.push(first.length) > MOST_DIMS) refuse(ShapeError, `a tensor has at most ${MOST_DIMS} dims`);
  }
  if (shape.reduce((a, b) => a * b, 1) >= 2 ** 31) refuse(ShapeError, "a tensor has fewer than 2^31 elements");
  shape.forEach((size, dim) => {
    rows = rows.flatMap((row) => Array.from(row)) as List[];
    const odd = rows.findIndex((row) => !isList(row) || row.length !== size);
    if (odd < 0) return;
    const found = isList(rows[odd]) ? `one has ${rows[odd].length}` : `one is ${describe(rows[odd])}`;
    refuse(ShapeError, `the data is ragged: every array at depth ${dim} must have ${size} items, but ${found}`);
  });
  return { shape, rows };
}

function defaultDtype(rows: List[]): PlainDType {
  const isAll = (type: string) =>
    rows[0]?.length > 0 && rows.every((row) => (row as unknown[]).every((value) => typeof value === type));
  return dtypeOfArray(rows[0]) ?? (isAll("boolean") ? "bool" : isAll("bigint") ? "int64" : "float32");
}

function flatten(rows: List[], count: number, dtype: PlainDType): TypedArray {
  const values = new (arrayClassOf(dtype))(count);
  const isExact = isInteger(dtype);
  const isBig = isExact && bitsOf(dtype) === 64;
  let next = 0;
  for (const row of rows) {
    for (let i = 0; i < row.length; i++, next++) {
      let value = row[i] as number | bigint;
      if (typeof value !== "number") {
        if (isList(value)) refuse(ShapeError, "the data is ragged: numbers and arrays stand side by side");
        if (typeof value !== "bigint" && typeof value !== "boolean")
          expected("each value", "a number, a boolean or a bigint", value);
        value = isBig ? BigInt(value) : Number(value);
      } else if (isBig && Number.isInteger(value)) {
        value = BigInt(value);
      }
      if (dtype === "bool") values[next] = +(value !== 0);
      else if (!isBig || typeof value === "bigint") values[next] = value;
      if (isExact && values[next] !== value) {
        refuse(DTypeError, `${dtype} cannot hold ${row[i]}; use a dtype that can, and cast() to round or wrap`);
      }
    }
  }
  return values;
}

/**
 * Copies a number, boolean, bigint, nested arrays or a typed array into a tensor. Numbers give `float32`,
 * and a typed array its own dtype, unless `dtype` says otherwise. `shape` rearranges the values.
 *
 * @example
 * ```ts
 * tensor([[1, 2], [3, 4]]).shape; // [2, 2]
 * tensor(new Int32Array(6), { shape: [2, 3] }).dtype; // "int32"
 * ```
 */
export const tensor = entry(
  "tensor",
  (data: TensorData, settings?: Options<{ dtype: PlainDType; shape: Shape }>): Tensor => {
    const given = options(settings, ["dtype", "shape"]);
    if (typeof data === "object" && !isList(data)) {
      refuse(ArgumentError, `the data must be a number, nested arrays or a typed array, but got ${describe(data)}`);
    }
    const own = dtypeOfArray(data);
    const { shape, rows } = own ? { shape: [(data as List).length], rows: [data as List] } : rowsOf(data);
    const dtype = PLAIN_DTYPES[dtypeCode(given.dtype ?? own ?? defaultDtype(rows))];
    const count = shape.reduce((a, b) => a * b, 1);
    const wanted = given.shape == null ? shape : wholeNumbers(given.shape, "shape");
    if (wanted.reduce((a, b) => a * b, 1) !== count) {
      refuse(ShapeError, `shape [${wanted.join(", ")}] does not fit the ${count} values given`);
    }
    const needsNoCheck = own && (own === dtype || (dtype.includes("float") && !own.endsWith("int64")));
    return upload(needsNoCheck ? (data as TypedArray) : flatten(rows, count, dtype), wanted, dtype);
  },
);
