import { Combine } from "#boundary";
import {
  enumerator,
  integer,
  type Operand,
  type Optional,
  type Options,
  operand,
  options,
  tensorHandle,
  wholeNumbers,
} from "../core/arguments.js";
import { updateInPlace } from "../core/in-place.js";
import { scoped } from "../core/scope.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";
import { tensor } from "../functions/from-data.js";

/** How a value meets the one already there. By default it replaces it, and the last one wins. */
export type ScatterOptions = Options<{ reduce: "add" | "max" | "min" }>;

function combineOf(settings: ScatterOptions) {
  const { reduce } = options(settings, ["reduce"]);
  return reduce == null
    ? Combine.Replace
    : enumerator(reduce, "reduce", { add: Combine.Add, max: Combine.Max, min: Combine.Min });
}

const indexAdd = (x: Tensor, dim: number, indices: Tensor, values: Operand, isInPlace: 0 | 1) =>
  core.indexAdd(handle(x), integer(dim, "dim"), tensorHandle(indices, "indices"), operand(values, "values"), isInPlace);

const scatter = (
  x: Tensor,
  dim: number,
  indices: Tensor,
  values: Operand,
  settings: ScatterOptions,
  isInPlace: 0 | 1,
) =>
  core.scatter(
    handle(x),
    integer(dim, "dim"),
    tensorHandle(indices, "indices"),
    operand(values, "values"),
    combineOf(settings),
    isInPlace,
  );

declare module "../core/tensor.js" {
  interface Tensor extends IndexingMethods {}
}

export class IndexingMethods {
  /**
   * The slices of `dim` that a tensor or an array of indices names.
   *
   * @example
   * ```ts
   * tensor([10, 20, 30]).indexSelect(0, [2, 0]).toArray(); // [30, 10]
   * ```
   */
  indexSelect(this: Tensor, dim: number, indices: Tensor | readonly number[]): Tensor {
    if (Array.isArray(indices))
      return scoped("indexSelect", () =>
        this.indexSelect(dim, tensor(Int32Array.from(wholeNumbers(indices, "indices")))),
      );
    return result(core.indexSelect(handle(this), integer(dim, "dim"), tensorHandle(indices, "indices")));
  }

  /**
   * A copy with each slice of `values` added to the slice of `dim` that its index names.
   *
   * @example
   * ```ts
   * zeros([3]).indexAdd(0, tensor([1, 1], { dtype: "int32" }), tensor([2, 3])).toArray(); // [0, 5, 0]
   * ```
   */
  indexAdd(this: Tensor, dim: number, indices: Tensor, values: Operand): Tensor {
    return result(indexAdd(this, dim, indices, values, 0));
  }

  /**
   * `indexAdd`, where this `Tensor` takes the new value and is returned, as in `sliceAssignInPlace`.
   *
   * @example
   * ```ts
   * zeros([3]).indexAddInPlace(0, tensor([2, 2], { dtype: "int32" }), 1).toArray(); // [0, 0, 2]
   * ```
   */
  indexAddInPlace(this: Tensor, dim: number, indices: Tensor, values: Operand): Tensor {
    return updateInPlace(this, () => indexAdd(this, dim, indices, values, 1));
  }

  /**
   * The row of `weight` for each of these indices. Of a quantized weight, only those rows are expanded.
   *
   * @example
   * ```ts
   * tensor([1, 0], { dtype: "int32" }).embedding(tensor([[1, 2], [3, 4]])).toArray(); // [[3, 4], [1, 2]]
   * ```
   */
  embedding(this: Tensor, weight: Tensor): Tensor {
    return result(core.embedding(handle(this), tensorHandle(weight, "weight")));
  }

  /**
   * For each index, the element at its own position, but at that index along `dim`.
   *
   * @example
   * ```ts
   * tensor([[1, 2], [3, 4]]).gather(1, tensor([[1], [0]], { dtype: "int32" })).toArray(); // [[2], [3]]
   * ```
   */
  gather(this: Tensor, dim: number, indices: Tensor): Tensor {
    return result(core.gather(handle(this), integer(dim, "dim"), tensorHandle(indices, "indices")));
  }

  /**
   * A copy with `values` written where `gather` would read.
   *
   * @example
   * ```ts
   * zeros([3]).scatter(0, tensor([2, 0], { dtype: "int32" }), tensor([5, 7])).toArray(); // [7, 0, 5]
   * ```
   */
  scatter(this: Tensor, dim: number, indices: Tensor, values: Operand, settings?: ScatterOptions): Tensor {
    return result(scatter(this, dim, indices, values, settings, 0));
  }

  /**
   * `scatter`, where this `Tensor` takes the new value and is returned, as in `sliceAssignInPlace`.
   *
   * @example
   * ```ts
   * zeros([3]).scatterInPlace(0, tensor([1], { dtype: "int32" }), 5).toArray(); // [0, 5, 0]
   * ```
   */
  scatterInPlace(this: Tensor, dim: number, indices: Tensor, values: Operand, settings?: ScatterOptions): Tensor {
    return updateInPlace(this, () => scatter(this, dim, indices, values, settings, 1));
  }

  /**
   * The element or slice that each row of `indices` gives the leading coordinates of, as in ONNX.
   *
   * @example
   * ```ts
   * tensor([[1, 2], [3, 4]]).gatherNd(tensor([[1, 0]], { dtype: "int32" })).toArray(); // [3]
   * ```
   */
  gatherNd(this: Tensor, indices: Tensor): Tensor {
    return result(core.gatherNd(handle(this), tensorHandle(indices, "indices")));
  }

  /**
   * A copy with `values` written where `gatherNd` would read.
   *
   * @example
   * ```ts
   * zeros([2, 2]).scatterNd(tensor([[1, 0]], { dtype: "int32" }), 9).toArray(); // [[0, 0], [9, 0]]
   * ```
   */
  scatterNd(this: Tensor, indices: Tensor, values: Operand, settings?: ScatterOptions): Tensor {
    return result(
      core.scatterNd(handle(this), tensorHandle(indices, "indices"), operand(values, "values"), combineOf(settings), 0),
    );
  }

  /**
   * The elements where a `bool` mask is true, in one dim.
   *
   * @example
   * ```ts
   * const x = tensor([1, -2, 3]);
   * x.maskedSelect(x.gt(0)).toArray(); // [1, 3]
   * ```
   */
  maskedSelect(this: Tensor, mask: Tensor): Tensor {
    return result(core.maskedSelect(handle(this), tensorHandle(mask, "mask")));
  }

  /**
   * The `int32` coordinates of each nonzero element, one to a row.
   *
   * @example
   * ```ts
   * tensor([[0, 5], [7, 0]]).nonzero().toArray(); // [[0, 1], [1, 0]]
   * ```
   */
  nonzero(this: Tensor): Tensor {
    return result(core.nonzero(handle(this)));
  }

  /**
   * The last two dims with zeros below a diagonal, the main one by default.
   *
   * @example
   * ```ts
   * ones([2, 2]).triu().toArray(); // [[1, 1], [0, 1]]
   * ```
   */
  triu(this: Tensor, diagonal?: Optional<number>): Tensor {
    return result(core.triu(handle(this), integer(diagonal, "diagonal", 0)));
  }

  /**
   * The last two dims with zeros above a diagonal, the main one by default.
   *
   * @example
   * ```ts
   * ones([2, 2]).tril().toArray(); // [[1, 0], [1, 1]]
   * ```
   */
  tril(this: Tensor, diagonal?: Optional<number>): Tensor {
    return result(core.tril(handle(this), integer(diagonal, "diagonal", 0)));
  }

  /**
   * For each of these indices, a new last dim of `float32` zeros with a 1 there.
   *
   * @example
   * ```ts
   * tensor([2], { dtype: "int32" }).oneHot(3).toArray(); // [[0, 0, 1]]
   * ```
   */
  oneHot(this: Tensor, classes: number): Tensor {
    return result(core.oneHot(handle(this), integer(classes, "classes")));
  }
}
