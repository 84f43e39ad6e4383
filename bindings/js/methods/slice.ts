import { handleList, writeList } from "../core/area.js";
import {
  expected,
  integer,
  integerList,
  type Operand,
  type Optional,
  type Options,
  operand,
  options,
} from "../core/arguments.js";
import { updateInPlace } from "../core/in-place.js";
import { handle, isTensor, result, results, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/**
 * What to take of one dim: an index, which drops the dim; `null` for all of it; or `[start, end, step]`
 * as in NumPy, where `null` is an open end.
 */
export type Range =
  Optional<number> | readonly [start?: Optional<number>, end?: Optional<number>, step?: Optional<number>];

function position(value: unknown, name: string): number {
  if (value == null) return NaN;
  return Number.isInteger(value) ? (value as number) : expected(name, "a whole number or null", value);
}

/** As `Ranges` in src/ops/shape/slice.h. */
function rangeList(ranges: Range[]): number {
  const numbers: number[] = [];
  for (const range of ranges) {
    if (range == null) numbers.push(NaN, NaN, 1);
    else if (typeof range === "number") numbers.push(position(range, "an index"), 0, 0);
    else if (!Array.isArray(range) || range.length > 3)
      expected("a range", "an index, null or [start, end, step]", range);
    else if (range[2] === 0) expected("a step", "other than 0", 0);
    else numbers.push(position(range[0], "a start"), position(range[1], "an end"), position(range[2] ?? 1, "a step"));
  }
  return writeList(numbers);
}

declare module "../core/tensor.js" {
  interface Tensor extends SliceMethods {}
}

export class SliceMethods {
  /**
   * A view of part of the tensor, with one range for each leading dim.
   *
   * @example
   * ```ts
   * const t = tensor([[1, 2, 3], [4, 5, 6]]);
   * t.slice(1).toArray(); // [4, 5, 6]
   * t.slice(null, [null, null, -2]).toArray(); // [[3, 1], [6, 4]]
   * ```
   */
  slice(this: Tensor, ...ranges: Range[]): Tensor {
    return result(core.slice(handle(this), rangeList(ranges)));
  }

  /**
   * NumPy's indexing. An entry is what `slice` takes, a tensor of integers, or a `bool` mask over as many dims as it
   * has. Tensors broadcast together, and their shape takes the place of their dims, or goes first if ranges part them.
   *
   * @example
   * ```ts
   * const x = tensor([[1, 2], [3, 4], [5, 6]]);
   * x.index(tensor([true, false, true])).toArray(); // [[1, 2], [5, 6]]
   * x.index(tensor([2, 0], { dtype: "int32" }), 1).toArray(); // [6, 2]
   * ```
   */
  index(this: Tensor, ...entries: (Range | Tensor)[]): Tensor {
    if (!entries.some(isTensor)) return this.slice(...(entries as Range[]));
    const ranges: Range[] = [];
    const dims: number[] = [];
    const indices = entries.flatMap((entry) => {
      // Beside a tensor, an index counts as one.
      if (!isTensor(entry) && typeof entry !== "number") {
        ranges.push(entry);
        return [];
      }
      dims.push(ranges.length);
      ranges.push(...Array(isTensor(entry) && entry.dtype === "bool" ? entry.rank : 1).fill(null));
      return operand(isTensor(entry) ? entry : integer(entry, "an index"));
    });
    return result(core.index(handle(this), rangeList(ranges), handleList(indices), writeList(dims)));
  }

  /**
   * A copy with `other` broadcast over the part that `slice` would take.
   *
   * @example
   * ```ts
   * zeros([4]).sliceAssign(7, [1, 3]).toArray(); // [0, 7, 7, 0]
   * ```
   */
  sliceAssign(this: Tensor, other: Operand, ...ranges: Range[]): Tensor {
    return result(core.sliceAssign(handle(this), operand(other), rangeList(ranges), 0));
  }

  /**
   * `sliceAssign`, where this `Tensor` takes the new value and is returned. It costs only what it changes, unless
   * other tensors share its storage: they never change.
   *
   * @example
   * ```ts
   * const t = zeros([4]);
   * t.sliceAssignInPlace(7, [1, 3]);
   * t.toArray(); // [0, 7, 7, 0]
   * ```
   */
  sliceAssignInPlace(this: Tensor, other: Operand, ...ranges: Range[]): Tensor {
    return updateInPlace(this, () => core.sliceAssign(handle(this), operand(other), rangeList(ranges), 1));
  }

  /**
   * A view of `length` positions of a dim.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3, 4]).narrow(0, 1, 2).toArray(); // [2, 3]
   * ```
   */
  narrow(this: Tensor, dim: number, start: number, length: number): Tensor {
    return result(core.narrow(handle(this), integer(dim, "dim"), integer(start, "start"), integer(length, "length")));
  }

  /**
   * A view of a diagonal of two dims (the first two by default), as a new last dim.
   *
   * @example
   * ```ts
   * tensor([[1, 2], [3, 4]]).diagonal().toArray(); // [1, 4]
   * ```
   */
  diagonal(this: Tensor, settings?: Options<{ offset: number; dim1: number; dim2: number }>): Tensor {
    const { offset, dim1, dim2 } = options(settings, ["offset", "dim1", "dim2"]);
    return result(
      core.diagonal(handle(this), integer(offset, "offset", 0), integer(dim1, "dim1", 0), integer(dim2, "dim2", 1)),
    );
  }

  /**
   * A view of windows of `size` along a dim, `step` apart, each in a new last dim.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).unfold(0, 2, 1).toArray(); // [[1, 2], [2, 3]]
   * ```
   */
  unfold(this: Tensor, dim: number, size: number, step: number): Tensor {
    return result(core.unfold(handle(this), integer(dim, "dim"), integer(size, "size"), integer(step, "step")));
  }

  /**
   * Views of pieces of a dim: of the sizes listed, or of one size, where the last may be short.
   *
   * @example
   * ```ts
   * zeros([5]).split(2).map((piece) => piece.size); // [2, 2, 1]
   * ```
   */
  split(this: Tensor, sizes: number | readonly number[], dim?: Optional<number>): Tensor[] {
    const axis = integer(dim, "dim", 0);
    return results(
      Array.isArray(sizes)
        ? core.split(handle(this), integerList(sizes, "sizes"), axis)
        : core.splitEvenly(handle(this), integer(sizes, "the size"), axis),
    );
  }

  /**
   * Views of at most `count` equal pieces of a dim, where the last may be short.
   *
   * @example
   * ```ts
   * zeros([5]).chunk(2).map((piece) => piece.size); // [3, 2]
   * ```
   */
  chunk(this: Tensor, count: number, dim?: Optional<number>): Tensor[] {
    return results(core.chunk(handle(this), integer(count, "count"), integer(dim, "dim", 0)));
  }

  /**
   * A view of each position of a dim, without that dim.
   *
   * @example
   * ```ts
   * tensor([[1, 2], [3, 4]]).unbind(1)[0].toArray(); // [1, 3]
   * ```
   */
  unbind(this: Tensor, dim?: Optional<number>): Tensor[] {
    return results(core.unbind(handle(this), integer(dim, "dim", 0)));
  }
}
