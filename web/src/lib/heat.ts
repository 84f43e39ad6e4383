import { arange, scope, stack, type Tensor, tensor, toImage, where } from "smolder-tensor";

export const imageOf = (pixels: Tensor): ImageData => toImage(pixels) as ImageData;

const [NEGATIVE, POSITIVE, NOT_A_NUMBER] = [
  [0.16, 0.5, 0.95],
  [0.98, 0.4, 0.08],
  [0.05, 0.7, 0.35],
];

/** The largest finite magnitude. */
export const reachOf = (x: Tensor): number => scope(() => where(x.isFinite(), x.abs(), 0).max().item());

/** In pixels. Finer checks blur to grey, and a finer speck is not seen. */
const [CHECK, SPECK] = [8, 5];
/** A map is sparse if this share of its pixels, or less, stands out. */
const SPARSE = 0.002;

/**
 * Each pixel stands for a block, and shows its NaN or else its largest magnitude, so that no lone value is lost. Where
 * the two signs are about as strong, they take turns in a checkered pattern. Sparse values are enlarged.
 */
function shrink(levels: Tensor, size: [number, number]): Tensor {
  function largest(x: Tensor): Tensor {
    const pooled = x.unsqueeze(0).adaptiveMaxPool2d(size);
    const isSparse = levels.size > pooled.size && pooled.gt(0.1).sum().item() <= SPARSE * pooled.size;
    return (isSparse ? pooled.maxPool2d(SPECK, { stride: 1, padding: SPECK >> 1 }) : pooled).squeeze(0);
  }
  const numbers = levels.nanToNum();
  const [above, below] = [largest(numbers), largest(numbers.neg())];
  const [rows, columns] = size.map((length) =>
    arange(0, length)
      .remainder(2 * CHECK)
      .lt(CHECK),
  );
  const favor = where(rows.unsqueeze(1).eq(columns), tensor(2), tensor(0.5));
  const strongest = where(above.mul(favor).gt(below), above, below.neg());
  return where(largest(levels.isNan().cast("float32")).gt(0), Number.NaN, strongest);
}

/** A matrix as pixels: blue below zero, orange above, green for NaN, and clear at zero, to suit either theme. */
export function heatMap(matrix: Tensor, reach: number, size = matrix.shape as [number, number]): ImageData {
  return scope(() => {
    const scaled = matrix.div(reach || 1).clamp(-1, 1);
    const levels = shrink(scaled.cast("float32"), size);
    const [isNegative, isNan] = [levels.lt(0), levels.isNan()];
    const colors = NEGATIVE.map((level, channel) =>
      where(isNan, NOT_A_NUMBER[channel], where(isNegative, tensor(level), tensor(POSITIVE[channel]))),
    );
    return imageOf(stack([...colors, where(isNan, 1, levels.abs())], 2));
  });
}
