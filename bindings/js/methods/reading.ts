import { dtypeCode } from "../core/arguments.js";
import type { NumberArray, PlainDType, TypedArray } from "../core/dtype.js";
import { DTypeError, ShapeError } from "../core/errors.js";
import { print } from "../core/print.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { download } from "../core/transfer.js";
import { core, refuse } from "../core/wasm.js";

/** What `toArray()` gives. */
export type NestedArray = number | boolean | NestedArray[];

/** Past this, plain arrays turn slow, and soon exhaust the engine's own heap, which ends the program. */
const MOST_IN_ARRAYS = 2 ** 25;

function plainValue(value: number | bigint, isBool: boolean): number | boolean {
  if (typeof value === "number") return isBool ? value !== 0 : value;
  if (value > 2n ** 53n || value < -(2n ** 53n)) {
    refuse(DTypeError, `${value} is past 2^53, where numbers lose digits; data() gives it as a bigint`);
  }
  return Number(value);
}

/** Apart from the nested arrays, so that engines keep these unboxed. */
function numbersOf(values: TypedArray, start: number, count: number): number[] {
  const row = new Array<number>(count);
  for (let i = 0; i < count; i++) row[i] = values[start + i] as number;
  return row;
}

declare module "../core/tensor.js" {
  interface Tensor extends ReadingMethods {}
}

export class ReadingMethods {
  /**
   * A row-major copy in the matching typed array. Half floats and quantized tensors give a `Float32Array`,
   * `bool` a `Uint8Array`, and 64-bit integers BigInt arrays. The type argument only tells TypeScript which; without
   * one, the elements are typed as numbers.
   *
   * @example
   * ```ts
   * tensor([[1, 2], [3, 4]]).data(); // Float32Array [1, 2, 3, 4]
   * ```
   */
  data<Elements extends TypedArray = NumberArray>(this: Tensor): Elements {
    return download(this) as Elements;
  }

  /**
   * Nested arrays of numbers, or of booleans for `bool`. The type argument only tells TypeScript which.
   *
   * @example
   * ```ts
   * ones([2, 1]).toArray(); // [[1], [1]]
   * ```
   */
  toArray<Nested extends NestedArray = NestedArray>(this: Tensor): Nested {
    const { shape } = this;
    if (shape.reduce((count, size) => count * Math.max(size, 1), 1) > MOST_IN_ARRAYS) {
      refuse(
        ShapeError,
        `shape [${shape.join(", ")}] is too large for nested arrays, which take at most 2^25 values; use data()`,
      );
    }
    const values = download(this);
    const isBool = this.dtype === "bool";
    const isPlain = !isBool && typeof values[0] === "number";
    let next = 0;
    const build = (dim: number): NestedArray => {
      if (dim === shape.length) return plainValue(values[next++], isBool);
      if (isPlain && dim === shape.length - 1) {
        next += shape[dim];
        return numbersOf(values, next - shape[dim], shape[dim]);
      }
      const items = new Array<NestedArray>(shape[dim]);
      for (let i = 0; i < items.length; i++) items[i] = build(dim + 1);
      return items;
    };
    return build(0) as Nested;
  }

  /**
   * The one element: a number, or a boolean for `bool`. The type argument only tells TypeScript which.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).sum().item(); // 6
   * ```
   */
  item<Value extends number | boolean = number>(this: Tensor): Value {
    if (this.size !== 1) {
      refuse(
        ShapeError,
        `needs exactly one element, but the shape is [${this.shape.join(", ")}]; use toArray() or data()`,
      );
    }
    return plainValue(download(this)[0], this.dtype === "bool") as Value;
  }

  /**
   * The elements, aligned and elided, with the shape and dtype.
   *
   * @example
   * ```ts
   * tensor([1.5, -2]).toString(); // "tensor([ 1.5, -2.0], shape=[2], dtype=float32)"
   * ```
   */
  toString(this: Tensor): string {
    return print(this);
  }

  /**
   * What `JSON.stringify` writes: the nested arrays of `toArray()`.
   *
   * @example
   * ```ts
   * JSON.stringify({ x: tensor([1, 2]) }); // '{"x":[1,2]}'
   * ```
   */
  toJSON(this: Tensor, _key?: string): NestedArray {
    return this.toArray();
  }

  /**
   * The same values in another dtype. Floats truncate and saturate to integers, with NaN as 0.
   *
   * @example
   * ```ts
   * tensor([1.9, -1.9, 300]).cast("int8").toArray(); // [1, -1, 127]
   * ```
   */
  cast(this: Tensor, dtype: PlainDType): Tensor {
    return result(core.cast(handle(this), dtypeCode(dtype)));
  }

  /**
   * The same values, through which no gradient flows.
   *
   * @example
   * ```ts
   * grad((x) => x.mul(x.detach()))(tensor(3)).item(); // 3
   * ```
   */
  detach(this: Tensor): Tensor {
    return result(core.detach(handle(this)));
  }
}
