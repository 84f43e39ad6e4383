// Half floats have too few digits to take a small step, so optimizers step a `float32` master copy, and round it.
import type { PlainDType } from "../core/dtype.js";
import { scoped } from "../core/scope.js";
import type { Tensor } from "../core/tensor.js";
import { where } from "../index.js";

/**
 * @internal A half parameter in `float32`, with the digits that its master copy adds. An element that the master no
 * longer rounds to has been loaded or assigned since, and stands as it is.
 */
export const withMaster = (caller: string, parameter: Tensor, master: Tensor | undefined): Tensor =>
  scoped(caller, () =>
    master && `${master.shape}` === `${parameter.shape}`
      ? where(master.cast(parameter.dtype as PlainDType).eq(parameter), master, parameter).cast("float32")
      : parameter.cast("float32"),
  );
