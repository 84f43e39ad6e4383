import { scope, stack, type Tensor, tensor, toImage, where } from "smolder-tensor";

export const imageOf = (pixels: Tensor): ImageData => toImage(pixels) as ImageData;

const [NEGATIVE, POSITIVE] = [
  [0.16, 0.5, 0.95],
  [0.98, 0.4, 0.08],
];

/** The largest finite magnitude. */
export const reachOf = (x: Tensor): number => scope(() => where(x.isFinite(), x.abs(), 0).max().item());

/** A matrix as pixels: blue below zero, orange above, and clear at zero, so that it suits either theme. */
export function heatMap(matrix: Tensor, reach = reachOf(matrix)): ImageData {
  return scope(() => {
    const isNegative = matrix.lt(0);
    const colors = NEGATIVE.map((level, channel) => where(isNegative, tensor(level), tensor(POSITIVE[channel])));
    const strength = matrix.abs().div(reach || 1);
    return imageOf(stack([...colors, strength.cast("float32")], 2));
  });
}
