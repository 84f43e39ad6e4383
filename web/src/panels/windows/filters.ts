import { arange, scope, type Tensor, tensor } from "smolder-tensor";

/** Places in a kernel, from its middle. */
const offsets = (size: number): Tensor =>
  arange(0, size)
    .sub((size - 1) / 2)
    .cast("float32");

function bell(size: number): Tensor {
  const weights = offsets(size)
    .div(size / 3)
    .square()
    .mul(-0.5)
    .exp();
  return weights.div(weights.sum());
}

/** A step of height 1 gives 1. */
function slope(size: number): Tensor {
  if (size === 1) return tensor([0]);
  const weights = offsets(size).mul(bell(size));
  return weights.div(weights.relu().sum());
}

function spike(size: number): Tensor {
  const middle = offsets(size).abs().lt(1).cast("float32");
  return middle.div(middle.sum());
}

/** A filter is a sum of products of one kernel across and one down. A signal has no down. */
const FILTERS = {
  edges: (size: number) => [[slope(size), bell(size)]],
  blur: (size: number) => [[bell(size), bell(size)]],
  sharpen: (size: number) => [
    [spike(size).mul(3), spike(size)],
    [bell(size).mul(-2), bell(size)],
  ],
};

export type Filter = keyof typeof FILTERS;

/** `[size]` for a signal, or `[size, size]` for a picture. */
export function kernelOf(filter: Filter, size: number, rank: 1 | 2): Tensor {
  return scope(() =>
    FILTERS[filter](size)
      .map(([across, down]) => (rank === 1 ? across : down.outer(across)))
      .reduce((sum, term) => sum.add(term)),
  );
}
