import { dtypeCode, type Options, options, type Scalar, scalar, shapeList } from "../core/arguments.js";
import type { PlainDType } from "../core/dtype.js";
import { entry } from "../core/entry.js";
import { result, type Shape, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/** The dtype of a new tensor. */
export type DTypeOptions = Options<{ dtype: PlainDType }>;

function filled(shape: Shape, value: Scalar, settings: DTypeOptions): Tensor {
  const usual = typeof value === "boolean" ? "bool" : typeof value === "bigint" ? "int64" : "float32";
  return result(
    core.full(shapeList(shape), scalar(value, "value"), dtypeCode(options(settings, ["dtype"]).dtype, usual)),
  );
}

/**
 * A tensor of one value. A number gives `float32`, unless `dtype` says otherwise.
 *
 * @example
 * ```ts
 * full([2], 7).toArray(); // [7, 7]
 * ```
 */
export const full = entry(
  "full",
  (shape: Shape, value: Scalar, settings?: DTypeOptions): Tensor => filled(shape, value, settings),
);

/**
 * A tensor of zeros.
 *
 * @example
 * ```ts
 * zeros([2], { dtype: "int32" }).toArray(); // [0, 0]
 * ```
 */
export const zeros = entry("zeros", (shape: Shape, settings?: DTypeOptions): Tensor => filled(shape, 0, settings));

/**
 * A tensor of ones.
 *
 * @example
 * ```ts
 * ones([1, 2]).toArray(); // [[1, 1]]
 * ```
 */
export const ones = entry("ones", (shape: Shape, settings?: DTypeOptions): Tensor => filled(shape, 1, settings));
