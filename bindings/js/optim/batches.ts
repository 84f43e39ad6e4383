import type { Options } from "../core/arguments.js";
import { during } from "../core/entry.js";
import { ShapeError } from "../core/errors.js";
import { letGo } from "../core/residency.js";
import { scoped } from "../core/scope.js";
import { slotOf, type Tensor } from "../core/tensor.js";
import { mapTree, type TensorTree, tensorsIn } from "../core/tree.js";
import { randperm } from "../index.js";
import { requireCounts, withDefaults } from "../nn/settings.js";

const CALLER = "batches";

/** An epoch's batches. Each pass over it is shuffled anew. */
export interface Batches<Data> extends Iterable<Data> {
  /** The number of batches in a pass. */
  readonly length: number;
}

/**
 * Cuts tensors into batches along their first dim, shuffled alike unless `shuffle` is false. Batches need no
 * `dispose`: each leaves the heap when the next is asked for.
 *
 * @example
 * ```ts
 * const sizes = [];
 * for (const { x, y } of optim.batches({ x: randn([5, 3]), y: arange(0, 5) }, 2)) sizes.push(y.size);
 * sizes; // [2, 2, 1]
 * ```
 */
export function batches<const Data extends TensorTree>(
  data: Data,
  batchSize: number,
  settings?: Options<{ shuffle: boolean; dropLast: boolean }>,
): Batches<Data> {
  requireCounts(CALLER, { batchSize });
  const { shuffle, dropLast } = withDefaults(CALLER, settings, { shuffle: true, dropLast: false });
  const each = (change: (tensor: Tensor) => Tensor) => during(CALLER, () => mapTree(data, "data", change));
  const shapes = tensorsIn(each((tensor) => tensor)).map(({ shape }) => shape);
  const count = shapes[0]?.[0];
  if (count === undefined || shapes.some(([size]) => size !== count)) {
    const given = shapes.map((shape) => `[${shape.join(", ")}]`).join(", ");
    throw new ShapeError(`${CALLER}: needs tensors with the same first dim, but got ${given || "none"}`);
  }
  const length = (dropLast ? Math.floor : Math.ceil)(count / batchSize);

  function* pass(): Generator<Data> {
    const order = shuffle ? randperm(count).keep() : undefined;
    try {
      for (let start = 0; start < length * batchSize; start += batchSize) {
        const range = [start, start + batchSize] as const;
        const batch = scoped(CALLER, () => {
          const rows = order?.slice(range);
          return each((tensor) => (rows ? tensor.indexSelect(0, rows) : tensor.slice(range)));
        });
        yield batch;
        for (const tensor of tensorsIn(batch)) letGo(slotOf(tensor));
      }
    } finally {
      order?.dispose();
    }
  }
  return { length, [Symbol.iterator]: pass };
}
