// Plain loops that state what the ops over spatial dims mean, and a check of their gradients.
import { assertClose, sample, sizeOf } from "./check.js";
import { tensor, vjp } from "./lib.js";

/** Every position in a box, in row-major order. */
export const cellsOf = (sizes) =>
  sizes.reduce((cells, size) => cells.flatMap((cell) => Array.from({ length: size }, (_, i) => [...cell, i])), [[]]);

/** For each output, its taps that fall inside the input, as `[tap, position]`. */
export function windowsOf(sizes, outputs, kernel, { stride, padding, dilation }) {
  const taps = cellsOf(kernel);
  return cellsOf(outputs).map((output) =>
    taps.flatMap((tap, index) => {
      const at = tap.map((k, a) => output[a] * stride[a] - padding[a] + k * dilation[a]);
      if (at.some((position, a) => position < 0 || position >= sizes[a])) return [];
      return [[index, at.reduce((flat, position, a) => flat * sizes[a] + position)]];
    }),
  );
}

/** A convolution, and its gradients under the cotangent `g`, in float64. */
export function naiveConv(x, weight, g, settings) {
  const [batch, channels, ...sizes] = x.shape;
  const [filters, width, ...kernel] = weight.shape;
  const windows = windowsOf(sizes, g.shape.slice(2), kernel, settings);
  const [xs, ws, gs] = [x, weight, g].map((t) => t.data());
  const [y, dx, dw] = [g, x, weight].map((t) => new Float64Array(t.size));
  const [area, taps] = [sizeOf(sizes), sizeOf(kernel)];
  for (const [n, filter, c] of cellsOf([batch, filters, width])) {
    const image = (n * channels + Math.floor((filter * settings.groups) / filters) * width + c) * area;
    const first = (filter * width + c) * taps;
    let out = (n * filters + filter) * windows.length;
    for (const window of windows) {
      for (let i = 0; i < window.length; i++) {
        const [tap, position] = [first + window[i][0], image + window[i][1]];
        y[out] += xs[position] * ws[tap];
        dx[position] += gs[out] * ws[tap];
        dw[tap] += gs[out] * xs[position];
      }
      out++;
    }
  }
  return [tensor(y, { shape: g.shape }), tensor(dx, { shape: x.shape }), tensor(dw, { shape: weight.shape })];
}

/** The same values with the channels innermost in memory. */
export const channelsLast = (x) => x.moveDim(1, -1).contiguous().moveDim(-1, 1);

/** Checks the gradients of `f`, and theirs, against central differences along a random direction. */
export function assertGradients(f, inputs, order = 2) {
  const like = (t, seed) => sample(t.shape, seed, { dtype: "float64" });
  const cotangent = like(f(...inputs), 50 + order);
  const slope = (...at) =>
    vjp(f, at, cotangent)
      .grads.map((g, i) => g.mul(like(g, 60 + i)).sum())
      .reduce((a, b) => a.add(b));
  const moved = (step) =>
    f(...inputs.map((t, i) => t.add(like(t, 60 + i).mul(step))))
      .mul(cotangent)
      .sum()
      .item();
  assertClose([slope(...inputs).item()], [(moved(1e-6) - moved(-1e-6)) / 2e-6], 1e-6, `order ${3 - order}`);
  if (order > 1) assertGradients((...at) => slope(...at).square(), inputs, order - 1);
}
