import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, viewsOf } from "../../support/check.js";
import { cat, grad, hannWindow, memory, scope, stack, vjp, zeros } from "../../support/lib.js";

/** One bin, straight from the definition. */
function bin(signal, k) {
  let [re, im] = [0, 0];
  for (let j = 0; j < signal.length; j++) {
    const angle = (2 * Math.PI * ((j * k) % signal.length)) / signal.length;
    re += signal[j] * Math.cos(angle);
    im -= signal[j] * Math.sin(angle);
  }
  return [re, im];
}

function checkLength(n, bins) {
  for (const [dtype, tolerance] of Object.entries({ float32: 2e-6, float64: 1e-13 })) {
    scope(() => {
      const rows = sample([2, n], n, { dtype });
      const spectrum = rows.rfft();
      const [signal, got] = [rows.slice(1).data(), spectrum.slice(1).data()];
      const scaled = (parts) => Array.from(parts, (part) => part / Math.sqrt(n));
      for (const k of bins)
        assertClose(scaled(got.slice(2 * k, 2 * k + 2)), scaled(bin(signal, k)), tolerance, `length ${n}`);
      assertClose(spectrum.irfft({ n }), rows, tolerance, `length ${n}`);
    });
  }
}

test("every short length matches the definition, and irfft undoes it", () => {
  for (let n = 1; n <= 150; n++) checkLength(n, [...Array((n >> 1) + 1).keys()]);
});

test("so do long ones, with small factors and with large", () => {
  for (const n of [400, 441, 512, 2187, 3721, 4096, 10_007, 20_014, 44_100])
    checkLength(n, [0, 1, 97, (n >> 1) - 1, n >> 1]);
});

test("views, dims and lengths give what a padded copy does, and gradients are adjoints", () => {
  const counts = fc.integer({ min: 1, max: 9 });
  property([counts, counts, counts, fc.nat(2)], (rows, cols, n, view) => {
    const x = viewsOf(sample([rows, cols], 1, { dtype: "float64" }))[view];
    const fitted = x
      .transpose()
      .pad([[0, n - rows]])
      .contiguous();
    assertClose(x.rfft({ n, dim: 0 }), fitted.rfft().swapDims(0, 1));
    for (const [input, op] of [
      [x, "rfft"],
      [stack([x, x.neg()], -1), "irfft"],
    ]) {
      const f = (t) => t[op]({ n, dim: 0 });
      const cotangent = sample(f(input).shape, 2, { dtype: "float64" });
      const { value, grads } = vjp(f, [input], cotangent);
      assertClose(grads[0].mul(input).sum(), value.mul(cotangent).sum(), 1e-12);
    }
  });
});

test("a NaN stays in its own row", () => {
  for (const n of [6, 7, 64, 67]) {
    const x = sample([3, n], 1);
    assertClose(x.sliceAssign(NaN, 1, 0).rfft().irfft({ n }).slice([0, 3, 2]), x.slice([0, 3, 2]), 1e-6);
  }
});

test("stft is the transform of each windowed frame", () => {
  const [x, window] = [sample([2, 16_000], 1), hannWindow(400)];
  const frame = x.slice(null, [99 * 160 - 200, null]).pad([[0, 40]], { mode: "reflect" });
  assertClose(x.stft(400, { hopLength: 160, window }).slice(null, null, 99), frame.mul(window).rfft(), 1e-6);
  assert.deepEqual(zeros([0, 20]).stft(8).shape, [0, 5, 11, 2]);
});

test("tables of past lengths do not pile up", () => {
  for (let n = 1000; n < 1200; n += 2) scope(() => void zeros([n]).rfft());
  assert.ok(memory().cacheBytes < 200_000);
});

test("fft of any length is the rfft of each part, combined, and ifft undoes it", () => {
  for (const n of [...Array(70).keys(), 127, 440, 1008].map((before) => before + 1)) {
    scope(() => {
      const z = sample([2, n, 2], n, { dtype: "float64" });
      const [a, b] = z.unbind(-1).map((part) => part.rfft().unbind(-1));
      assertClose(z.fft().slice(null, [0, (n >> 1) + 1]), stack([a[0].sub(b[1]), a[1].add(b[0])], -1), 1e-12);
      assertClose(z.cast("float32").fft().ifft(), z, 2e-6, `length ${n}`);
    });
  }
});

test("many short rows give what a few at a time do, gradients included", () => {
  for (const [op, ...row] of [
    ["rfft", 5],
    ["rfft", 16],
    ["irfft", 4, 2],
    ["fft", 3, 2],
    ["ifft", 37, 2],
  ]) {
    scope(() => {
      const x = sample([400, ...row], 1);
      const run = (rows) => [rows[op](), grad((input) => input[op]().square().sum())(rows)];
      const halves = x.chunk(2).map(run);
      for (const [i, whole] of run(x).entries()) assertClose(whole, cat(halves.map((half) => half[i])), 1e-4, op);
    });
  }
});
