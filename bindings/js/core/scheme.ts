// Reads `Scheme` of src/kernels/quant/scheme.h from a tensor's descriptor.
import { BITS_OFFSET, BLOCK_SIZE_OFFSET, CODING_OFFSET, Coding, GROUP_DIM_OFFSET } from "#boundary";
import type { Slot } from "./slot.js";

/** @internal By their codes in the core. */
export const MODES = Object.keys(Coding).map((name) => name.toLowerCase() as Lowercase<keyof typeof Coding>);

/** How a quantized tensor's codes stand for its values. */
export interface Quantization {
  bits: 8 | 4;
  /** `"offset"` is the form of some GGUF types: see `offsets()`. */
  mode: "symmetric" | "affine" | "offset";
  /** The dim that the groups follow, counted from the front; `undefined` if there is one scale. */
  dim: number | undefined;
  blockSize: number | undefined;
}

export function quantizationOf(slot: Slot): Quantization | undefined {
  const bits = slot.byte(BITS_OFFSET);
  if (bits === 0) return undefined;
  const dim = slot.byte(GROUP_DIM_OFFSET);
  return {
    bits: bits as 8 | 4,
    mode: MODES[slot.byte(CODING_OFFSET)],
    dim: dim < 0 ? undefined : dim,
    blockSize: slot.word(BLOCK_SIZE_OFFSET) || undefined,
  };
}

/** The bytes of the scales and zero points. A lone scale belongs with the shape, and does not count. */
export function tableBytes(slot: Slot, shape: readonly number[], size: number): number {
  const { mode, dim, blockSize } = quantizationOf(slot) ?? {};
  if (dim === undefined || size === 0) return 0;
  const groups = blockSize ? (size / shape[dim]) * Math.ceil(shape[dim] / blockSize) : shape[dim];
  return groups * (mode === "symmetric" ? 4 : 8);
}
