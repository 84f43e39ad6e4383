// Reads `Scheme` of src/kernels/quant/scheme.h from a tensor's descriptor.
import type { Slot } from "./slot.js";

/** In the order of `Coding`. Only the loaders make the last. */
export const MODES = ["symmetric", "affine", "offset"] as const;

/** How a quantized tensor's codes stand for its values. */
export interface Quantization {
  bits: 8 | 4;
  /** `"offset"` is the form of some GGUF types: see `offsets()`. */
  mode: (typeof MODES)[number];
  /** The dim that the groups follow, counted from the front; `undefined` if there is one scale. */
  dim: number | undefined;
  blockSize: number | undefined;
}

const SCHEME_WORD = 21;

export function quantizationOf(slot: Slot): Quantization | undefined {
  const word = slot.word(SCHEME_WORD);
  if (word === 0) return undefined;
  const dim = (word << 8) >> 24;
  return {
    bits: (word & 0xff) as 8 | 4,
    mode: MODES[(word >> 8) & 0xff],
    dim: dim < 0 ? undefined : dim,
    blockSize: slot.word(SCHEME_WORD + 1) || undefined,
  };
}

/** The bytes of the scales and zero points. A lone scale belongs with the shape, and does not count. */
export function tableBytes(slot: Slot, shape: readonly number[], size: number): number {
  const { mode, dim, blockSize } = quantizationOf(slot) ?? {};
  if (dim === undefined || size === 0) return 0;
  const groups = blockSize ? (size / shape[dim]) * Math.ceil(shape[dim] / blockSize) : shape[dim];
  return groups * (mode === "symmetric" ? 4 : 8);
}
