import type { Options } from "../core/arguments.js";
import { during } from "../core/entry.js";
import { scoped } from "../core/scope.js";
import type { Tensor } from "../core/tensor.js";
import { mapTree, type TensorTree, tensorsIn } from "../core/tree.js";
import { tensor } from "../index.js";
import { widen } from "../nn/halves.js";
import { requireThat, requireWithin, withDefaults } from "../nn/settings.js";

/** @internal The norm of all these tensors as one vector, and the factor that brings it down to `maxNorm`. */
export function clipping(caller: string, grads: Tensor[], maxNorm: number, p = 2): { norm: number; scale: number } {
  const norm = scoped(caller, () => {
    const norms = grads.filter(({ size }) => size > 0).map((grad) => widen(grad).norm(null, { p }).item());
    return tensor([0, ...norms], { dtype: "float64" })
      .norm(null, { p })
      .item();
  });
  return { norm, scale: Math.min(maxNorm / (norm + 1e-6), 1) };
}

const changed = <Grads>(caller: string, grads: Grads, change: (grad: Tensor) => Tensor): Grads =>
  scoped(caller, () => during(caller, () => mapTree(grads, "grads", change)));

/**
 * Scales gradients down, if needed, so that together they have a norm of `maxNorm`. Gives the norm that they had.
 *
 * @example
 * ```ts
 * const { grads, norm } = optim.clipGradNorm({ a: tensor([3]), b: tensor([4]) }, 1);
 * [norm, grads.b.item()]; // [5, 0.8]
 * ```
 */
export function clipGradNorm<Grads extends TensorTree>(
  grads: Grads,
  maxNorm: number,
  settings?: Options<{ normType: number }>,
): { grads: Grads; norm: number } {
  const caller = "clipGradNorm";
  const { normType } = withDefaults(caller, settings, { normType: 2 });
  requireWithin(caller, { maxNorm });
  requireThat(caller, normType > 0, "normType", "above 0", normType);
  const { norm, scale } = clipping(caller, tensorsIn(grads), maxNorm, normType);
  return { grads: changed(caller, grads, (grad) => grad.mul(scale)), norm };
}

/**
 * Clamps each element of some gradients to plus or minus `clipValue`.
 *
 * @example
 * ```ts
 * optim.clipGradValue([tensor([-3, 0.5])], 1)[0].toArray(); // [-1, 0.5]
 * ```
 */
export function clipGradValue<Grads extends TensorTree>(grads: Grads, clipValue: number): Grads {
  requireWithin("clipGradValue", { clipValue });
  return changed("clipGradValue", grads, (grad) => grad.clamp(-clipValue, clipValue));
}
