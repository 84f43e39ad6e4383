// Products with quantized factors, against the float64 product of their values.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { loadGguf } from "smolder-tensor/io";
import { fixture } from "../../files/support.js";
import { assertClose, property, sample } from "../../support/check.js";
import { full, grad, manualSeed, memory, randn, scope, tensor } from "../../support/lib.js";

const exact = (t) => t.cast("float64");

function assertNear(got, want, tolerance) {
  assert.deepEqual([got.dtype, got.shape], ["float32", want.shape]);
  const [error, size] = [exact(got).sub(want), want].map((t) => t.norm().item());
  assert.ok(error <= tolerance * size, `relative error ${error / size}`);
}

const around = (...sizes) => fc.constantFrom(...sizes.flatMap((size) => [size - 1, size, size + 1]));
const rowCounts = fc.oneof(fc.integer({ min: 1, max: 14 }), around(2, 32));
const depths = around(2, 8, 16, 32, 48, 96, 256, 544);
const colCounts = around(2, 8, 16, 64, 72);
const schemes = fc.record({
  bits: fc.constantFrom(8, 4),
  mode: fc.constantFrom("symmetric", "affine"),
  dim: fc.constantFrom(undefined, -2, -1),
  blockSize: fc.constantFrom(undefined, undefined, undefined, 32, 32, 16, 48, 64, 24, 5, 512),
});
const factors = fc.record({ scheme: schemes, isTurned: fc.boolean() });

/** A quantized `[..., rows, cols]`, which may be the transpose of what was quantized. */
function quantized(values, { scheme, isTurned }) {
  return isTurned ? values.transpose().contiguous().quantize(scheme).transpose() : values.quantize(scheme);
}

/** Rows that no rounding changes: whole numbers, with the largest that 8 bits hold among any 8 of them. */
function wholeRows(shape, seed) {
  const values = sample(shape, seed, { low: -127, high: 127 }).round().data();
  return tensor(
    values.map((value, i) => ((i % shape.at(-1)) % 8 === 0 ? 127 * (Math.sign(value) || 1) : value)),
    { shape },
  );
}

test("floats times any scheme, around every tile's edge", () => {
  property(
    [rowCounts, depths, colCounts, factors, fc.nat()],
    (m, k, n, factor, seed) => {
      const w = quantized(sample([k, n], seed, { low: -0.7 }), factor);
      const x = wholeRows([m, k], seed + 1);
      const bias = sample([n], seed + 2);
      const want = exact(x).matmul(exact(w)).add(exact(bias));
      // Each output by itself, against the size that its terms would add up to.
      const isAcross = w.quantization.dim === (w.quantization.blockSize ? 1 : 0);
      const allowed = 127 * Math.sqrt(k) * (isAcross ? 1e-2 : 6e-4);
      assert.ok(x.linear(w.transpose(), bias).sub(want).abs().max().item() <= allowed);
      assert.ok(w.transpose().matmul(x.transpose()).transpose().add(bias).sub(want).abs().max().item() <= allowed);
    },
    400,
  );
});

test("quantized times quantized is exact but for rounding", () => {
  property(
    [rowCounts, depths, colCounts, factors, factors, fc.nat()],
    (m, k, n, left, right, seed) => {
      const a = quantized(sample([m, k], seed, { low: -0.2 }), left);
      const b = quantized(sample([k, n], seed + 1, { high: 0.6 }), right);
      assertClose(a.matmul(b), exact(a).matmul(exact(b)), 2e-6 * Math.sqrt(k));
    },
    300,
  );
});

test("batches broadcast, whichever dim the groups follow", () => {
  const batches = fc.constantFrom([[3], []], [[], [2]], [[2, 1], [3]], [[2], [2]], [[1], [1]]);
  property([batches, factors, factors, fc.boolean(), around(8)], ([outerA, outerB], left, right, isFirst, n) => {
    for (const factor of isFirst ? [left, right] : []) factor.scheme = { ...factor.scheme, dim: 0 };
    const x = sample([...outerA, 5, 64], 1);
    const [a, b] = [quantized(x, left), quantized(sample([...outerB, 64, n], 2), right)];
    assertNear(a.matmul(b), exact(a).matmul(exact(b)), 1e-6);
    assertNear(x.matmul(b), exact(x).matmul(exact(b)), 0.01);
    assertNear(a.matmul(b.dequantize()), exact(a).matmul(exact(b)), 0.01);
  });
});

test("views and vectors as weights", () => {
  const w = sample([40, 96], 1).quantize({ mode: "affine" });
  const views = [
    w.slice([8, 32]),
    w.slice([3, 20]),
    w.slice(null, [16, 80]),
    w.flip(),
    w.reshape([80, 48]),
    w.slice(5),
  ];
  for (const view of [...views, w.slice([0, 1]).expand([9, 96]), sample([96], 2).quantize({ blockSize: 32 })]) {
    for (const shape of [[], [1], [2, 3]]) {
      const x = sample([...shape, view.shape.at(-1)], 3, { low: 0 });
      assertClose(x.linear(view), exact(x).linear(exact(view)), 0.05);
    }
  }
});

test("more rows than one block holds, and more columns than one chunk", () => {
  const x = sample([230, 1100], 1);
  for (const scheme of [{ dim: 0 }, { dim: 1, mode: "affine" }, { bits: 4, blockSize: 32 }]) {
    const w = sample([24, 1100], 2).quantize(scheme);
    assertNear(x.linear(w), exact(x).linear(exact(w)), 0.01);
    const narrow = x.narrow(1, 0, 24).narrow(0, 0, 40);
    assertNear(narrow.matmul(w), exact(narrow).matmul(exact(w)), 0.01);
  }
});

test("the extremes of both sides neither saturate nor overflow", () => {
  for (const rows of [1, 2, 4, 16]) {
    for (const [value, weight] of [
      [1, 1],
      [-1, 1],
      [1, -1],
      [-1, -1],
    ]) {
      for (const scheme of [{}, { mode: "affine" }, { bits: 4 }, { bits: 4, mode: "affine" }]) {
        const product = full([rows, 4096], value).linear(full([8, 4096], weight).quantize(scheme));
        assertClose(product, full([rows, 8], 4096 * value * weight), 1e-5);
      }
    }
  }
});

const USUAL = [
  {},
  { dim: 0 },
  { dim: 1 },
  { blockSize: 32 },
  { bits: 4, blockSize: 32 },
  { bits: 4, dim: 0, mode: "affine" },
];

test("an outlier channel, and tiny or huge activations, stay within 2%", () => {
  manualSeed(1);
  const plain = randn([9, 320]);
  const withOutlier = plain.sliceAssign(plain.slice(null, 77).mul(100), null, 77);
  for (const scheme of USUAL) {
    const w = randn([40, 320]).quantize(scheme);
    for (const x of [plain, withOutlier, plain.mul(1e-30), plain.mul(1e-37), plain.mul(1e30)]) {
      assertNear(x.linear(w), exact(x).linear(exact(w)), 0.02);
    }
  }
});

test("outliers that meet small weights cost the other channels no digits", () => {
  const usual = fc.constantFrom(...USUAL, { bits: 8, blockSize: 32 }, {});
  const outliers = fc.tuple(
    fc.constantFrom(10, 30, 100, 1e3, 1e5),
    fc.constantFrom(1, 1, 6, 40),
    fc.constantFrom(1, 7),
  );
  property(
    [rowCounts, fc.constantFrom(32, 75, 320, 576), usual, outliers, fc.boolean(), fc.nat()],
    (m, k, scheme, [size, count, step], isMatmul, seed) => {
      manualSeed(seed);
      const spots = [k >> 2, Math.min((k >> 2) + count * step, k - 8), step];
      const scaled = (t, by) => t.sliceAssign(t.slice(null, spots).mul(by), null, spots);
      const [x, values] = [scaled(randn([m, k]), size), scaled(randn([130, k]), 1 / size)];
      const dim = scheme.blockSize ? 0 : scheme.dim === 0 ? 1 : undefined;
      const w = isMatmul
        ? values
            .transpose()
            .contiguous()
            .quantize({ ...scheme, dim })
            .transpose()
        : values.quantize(scheme);
      const got = x.linear(w);
      assertNear(got, exact(x).linear(exact(w)), 0.02);
      if (m > 1 && !isMatmul) assertClose(x.slice([1, 2]).linear(w), got.slice([1, 2]), 1e-5);
    },
    120,
  );
  const [x, w] = [randn([1, 48, 9, 9]), randn([24, 48, 1, 1])];
  const [loud, faint] = [x.sliceAssign(1000, null, 5), w.sliceAssign(0, null, 5).quantize({ dim: 0 })];
  assertNear(loud.conv2d(faint), exact(loud).conv2d(exact(faint)), 0.02);
});

test("the lowest codes of both sides do not overflow, in a convolution either", () => {
  const lowest = (shape) => full(shape, -1).quantize({ mode: "affine" });
  for (const rows of [1, 2, 4, 9]) {
    assertClose(lowest([rows, 64]).linear(lowest([16, 64])), full([rows, 16], 64), 1e-5);
    assertClose(lowest([1, 64, rows]).conv1d(lowest([16, 64, 1])), full([1, 16, rows], 64), 1e-5);
  }
});

test("NaN and infinity spoil their own row, and only that", () => {
  for (const scheme of USUAL) {
    const w = sample([9, 70], 1).quantize(scheme);
    for (const value of [NaN, Infinity, -Infinity]) {
      for (const [row, col] of [
        [0, 0],
        [2, 69],
        [4, 33],
      ]) {
        const finite = sample([5, 70], 2).sliceAssign(value, row, col).linear(w).isFinite();
        assertClose(finite.sum(1), [9, 9, 9, 9, 9].with(row, 0));
      }
    }
  }
});

test("the gradient reaches the float factor", () => {
  const [x, cotangent] = [sample([6, 64], 1), sample([6, 24], 2)];
  for (const scheme of USUAL) {
    const w = sample([24, 64], 3).quantize(scheme);
    assertNear(grad((t) => t.linear(w).mul(cotangent).sum())(x), exact(cotangent).matmul(exact(w)), 0.01);
  }
});

test("every GGUF type multiplies as its values do", async () => {
  const { tensors } = await loadGguf(fixture("all.gguf"));
  const weights = Object.values(tensors).filter((t) => t.quantization);
  assert.equal(weights.length, 8);
  for (const w of weights) {
    for (const rows of [1, 2, 13]) {
      const x = sample([rows, w.shape.at(-1)], rows);
      assertNear(x.matmul(w.transpose()), exact(x).matmul(exact(w).transpose()), 0.01);
      const back = sample([rows, w.shape.at(-2)], rows);
      assertNear(back.matmul(w), exact(back).matmul(exact(w)), 0.01);
      const q = x.quantize({ blockSize: 32 });
      assertNear(q.matmul(w.transpose()), exact(q).matmul(exact(w).transpose()), 2e-6);
    }
  }
});

test("a product keeps no copy of the weights, only one float for each input", () => {
  const w = sample([256, 256], 1).quantize({ bits: 4, blockSize: 32 });
  const held = () => memory().bytes + memory().cacheBytes;
  const before = held();
  for (const rows of [1, 1, 40, 40]) scope(() => void sample([rows, 256], 2).linear(w).matmul(w));
  assert.ok(held() <= before + 256 * 4);
});
