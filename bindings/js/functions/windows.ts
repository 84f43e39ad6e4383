import { expected, flag, integer, type Options, options } from "../core/arguments.js";
import { entry } from "../core/entry.js";
import { scoped } from "../core/scope.js";
import type { Tensor } from "../core/tensor.js";
import { ones } from "./filled.js";
import { linspace } from "./ranges.js";

/** A `periodic` window, the default, is for spectra. Otherwise it is symmetric, for designing filters. */
export type WindowOptions = Options<{ periodic: boolean }>;

function cosineSum(n: number, settings: WindowOptions, [a, b, c]: number[]): Tensor {
  const period = integer(n, "n") - 1 + flag(options(settings, ["periodic"]).periodic, "periodic", true);
  if (n < 0) expected("n", "0 or more", n);
  if (n < 2) return ones([n]);
  return scoped("window", () => {
    // With cos(2x) = 2 cos(x)^2 - 1, one cosine serves both terms.
    const cosine = linspace(0, (2 * Math.PI * (n - 1)) / period, n).cos();
    return cosine
      .mul(2 * c)
      .sub(b)
      .mul(cosine)
      .add(a - c);
  });
}

/**
 * A Hann window of `n` samples.
 *
 * @example
 * ```ts
 * hannWindow(4).toArray(); // [0.00, 0.50, 1.00, 0.50]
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
 * hammingWindow(4).toArray(); // [0.08, 0.54, 1.00, 0.54]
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
 * blackmanWindow(4).toArray(); // [0.00, 0.34, 1.00, 0.34]
 * ```
 */
export const blackmanWindow = entry("blackmanWindow", (n: number, settings?: WindowOptions): Tensor => {
  return cosineSum(n, settings, [0.42, 0.5, 0.08]);
});
