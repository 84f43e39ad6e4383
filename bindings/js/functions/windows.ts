import { expected, flag, integer, type Options, options } from "../core/arguments.js";
import { entry } from "../core/entry.js";
import type { Tensor } from "../core/tensor.js";
import { upload } from "../core/transfer.js";

/** A `periodic` window, the default, is for spectra. Otherwise it is symmetric, for designing filters. */
export type WindowOptions = Options<{ periodic: boolean }>;

function cosineSum(n: number, settings: WindowOptions, [a, b, c]: number[]): Tensor {
  const period = integer(n, "n") - 1 + flag(options(settings, ["periodic"]).periodic, "periodic", true);
  if (n < 0) expected("n", "0 or more", n);
  const at = (angle: number) => a - b * Math.cos(angle) + c * Math.cos(2 * angle);
  return upload(
    new Float32Array(n).map((_, i) => (n === 1 ? 1 : at((2 * Math.PI * i) / period))),
    [n],
    "float32",
  );
}

/**
 * A Hann window of `n` samples.
 *
 * @example
 * ```ts
 * hannWindow(4).toArray(); // [0, 0.5, 1, 0.5]
 * ```
 */
export const hannWindow = entry("hannWindow", (n: number, settings?: WindowOptions): Tensor => {
  return cosineSum(n, settings, [0.5, 0.5, 0]);
});

/**
 * A Hamming window of `n` samples.
 *
 * @example
 * ```ts
 * hammingWindow(4).toArray(); // [0.08, 0.54, 1, 0.54]
 * ```
 */
export const hammingWindow = entry("hammingWindow", (n: number, settings?: WindowOptions): Tensor => {
  return cosineSum(n, settings, [0.54, 0.46, 0]);
});

/**
 * A Blackman window of `n` samples.
 *
 * @example
 * ```ts
 * blackmanWindow(4).toArray(); // [0.00, 0.34, 1, 0.34]
 * ```
 */
export const blackmanWindow = entry("blackmanWindow", (n: number, settings?: WindowOptions): Tensor => {
  return cosineSum(n, settings, [0.42, 0.5, 0.08]);
});
