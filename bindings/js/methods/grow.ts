import { PadMode } from "#boundary";
import {
  type Dims,
  dimList,
  enumerator,
  expected,
  integer,
  integerList,
  type Optional,
  type Options,
  optionalDimList,
  optionalInteger,
  options,
  type Scalar,
  scalar,
} from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

const PAD_MODES = {
  constant: PadMode.Constant,
  reflect: PadMode.Reflect,
  replicate: PadMode.Replicate,
  circular: PadMode.Circular,
};

/** `value` fills in the mode `"constant"`, which is the default. */
export type PadOptions = Options<{ mode: keyof typeof PAD_MODES; value: Scalar }>;

declare module "../core/tensor.js" {
  interface Tensor extends GrowMethods {}
}

export class GrowMethods {
  /**
   * The whole tensor, tiled `counts` times along each dim. More counts than dims add dims in front.
   *
   * @example
   * ```ts
   * tensor([1, 2]).repeat([2]).toArray(); // [1, 2, 1, 2]
   * ```
   */
  repeat(this: Tensor, counts: readonly number[]): Tensor {
    return result(core.repeat(handle(this), integerList(counts, "counts")));
  }

  /**
   * Each slice of `dim`, or each element of the flattened tensor, `count` times in a row.
   *
   * @example
   * ```ts
   * tensor([1, 2]).repeatInterleave(2).toArray(); // [1, 1, 2, 2]
   * ```
   */
  repeatInterleave(this: Tensor, count: number, dim?: Optional<number>): Tensor {
    return result(core.repeatInterleave(handle(this), integer(count, "count"), optionalInteger(dim, "dim")));
  }

  /**
   * Shifts along `dims`, or the flattened tensor; what leaves one end comes in at the other.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).roll(1).toArray(); // [3, 1, 2]
   * ```
   */
  roll(this: Tensor, shifts: number | readonly number[], dims?: Optional<Dims>): Tensor {
    return result(core.roll(handle(this), dimList(shifts, "shifts"), optionalDimList(dims)));
  }

  /**
   * Pads the trailing dims, with one pair for each, in dim order. A negative amount crops.
   *
   * @example
   * ```ts
   * tensor([1, 2]).pad([[1, 0]]).toArray(); // [0, 1, 2]
   * tensor([1, 2, 3]).pad([[0, 2]], { mode: "reflect" }).toArray(); // [1, 2, 3, 2, 1]
   * ```
   */
  pad(this: Tensor, pairs: readonly (readonly [before: number, after: number])[], settings?: PadOptions): Tensor {
    const { mode, value } = options(settings, ["mode", "value"]);
    if (!Array.isArray(pairs) || !pairs.every((pair) => Array.isArray(pair) && pair.length === 2)) {
      expected("pairs", "an array with one [before, after] for each trailing dim", pairs);
    }
    const filler = value == null ? 0 : scalar(value, "value");
    return result(
      core.pad(
        handle(this),
        integerList(
          pairs.flatMap((pair) => [...pair]),
          "the amounts",
        ),
        enumerator(mode, "mode", PAD_MODES),
        filler,
      ),
    );
  }
}
