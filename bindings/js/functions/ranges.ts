import { dtypeCode, integer, type Optional, type Options, options, real } from "../core/arguments.js";
import type { PlainDType } from "../core/dtype.js";
import { entry } from "../core/entry.js";
import { result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";
import type { DTypeOptions } from "./filled.js";

/**
 * A matrix with ones on its diagonal, and `n` rows.
 *
 * @example
 * ```ts
 * eye(2).toArray(); // [[1, 0], [0, 1]]
 * ```
 */
export const eye = entry("eye", (n: number, settings?: Options<{ cols: number; dtype: PlainDType }>): Tensor => {
  const { cols, dtype } = options(settings, ["cols", "dtype"]);
  return result(core.eye(integer(n, "n"), integer(cols, "cols", n), dtypeCode(dtype, "float32")));
});

/**
 * The numbers from `start` up to `end`, which is left out; given one number, from 0 up to it. They are
 * `int32` if all arguments are whole.
 *
 * @example
 * ```ts
 * arange(0, 6, { step: 2 }).toArray(); // [0, 2, 4]
 * ```
 */
export const arange = entry(
  "arange",
  (start: number, end?: Optional<number>, settings?: Options<{ step: number; dtype: PlainDType }>): Tensor => {
    const { step, dtype } = options(settings, ["step", "dtype"]);
    const [first, last] = end == null ? [0, real(start, "end")] : [real(start, "start"), real(end, "end")];
    const numbers = [first, last, real(step, "step", 1)] as const;
    return result(core.arange(...numbers, dtypeCode(dtype, numbers.every(Number.isInteger) ? "int32" : "float32")));
  },
);

/**
 * `count` evenly spaced numbers from `start` to `end`, both included.
 *
 * @example
 * ```ts
 * linspace(0, 1, 3).toArray(); // [0, 0.5, 1]
 * ```
 */
export const linspace = entry(
  "linspace",
  (start: number, end: number, count: number, settings?: DTypeOptions): Tensor => {
    const dtype = dtypeCode(options(settings, ["dtype"]).dtype, "float32");
    return result(core.linspace(real(start, "start"), real(end, "end"), integer(count, "count"), dtype));
  },
);
