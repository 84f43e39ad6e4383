// Half floats are worked on in `float32`, and rounded once.
import type { Tensor } from "../core/tensor.js";

export const isHalf = ({ dtype }: Tensor): boolean => dtype.endsWith("float16");

/** A half float in `float32`. Any other tensor is given back as it is. */
export const widen = (tensor: Tensor): Tensor => (isHalf(tensor) ? tensor.cast("float32") : tensor);
