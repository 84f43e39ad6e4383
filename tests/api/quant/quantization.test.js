// Quantized tensors against the formulas of docs/quantization.md, written out plainly.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, sizeOf } from "../../support/check.js";
import { ArgumentError, DTypeError, grad, memory, scope, tensor, zeros } from "../../support/lib.js";

const { fround } = Math;
const roundAway = (x) => Math.sign(x) * Math.round(Math.abs(x));

/** For each element in row-major order, the number of its group. */
function groupsOf(shape, { dim, blockSize }) {
  const axis = dim ?? (blockSize ? shape.length - 1 : undefined);
  const inner = sizeOf(shape.slice(axis + 1));
  return Array.from({ length: sizeOf(shape) }, (_, i) => {
    if (axis === undefined) return 0;
    const at = Math.floor(i / inner) % shape[axis];
    if (!blockSize) return at;
    const outer = Math.floor(i / inner / shape[axis]);
    return (outer * Math.ceil(shape[axis] / blockSize) + Math.floor(at / blockSize)) * inner + (i % inner);
  });
}

function byFormula(x, options) {
  const data = [...x.data()];
  const groups = groupsOf(x.shape, options);
  const top = 2 ** (options.bits - 1) - 1;
  const isAffine = options.mode === "affine";
  const [lows, highs] = [[], []];
  data.forEach((value, i) => {
    lows[groups[i]] = Math.min(lows[groups[i]] ?? 0, value);
    highs[groups[i]] = Math.max(highs[groups[i]] ?? 0, value);
  });
  const scales = lows.map((low, g) =>
    fround((isAffine ? fround(highs[g] - low) / (2 * top + 1) : Math.max(-low, highs[g]) / top) || 0.1),
  );
  const zeroPoints = lows.map((low, g) => (isAffine ? -roundAway(fround(low / scales[g])) - top - 1 : 0));
  const codes = data.map((value, i) => {
    const steps = roundAway(fround(fround(value / scales[groups[i]]) + zeroPoints[groups[i]]));
    return Math.min(top, Math.max(steps, isAffine ? -top - 1 : -top));
  });
  const values = codes.map((code, i) => fround((code - zeroPoints[groups[i]]) * scales[groups[i]]));
  return { codes, scales, zeroPoints, values };
}

const shapes = fc.oneof(
  fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1, maxLength: 4 }),
  fc.tuple(fc.integer({ min: 1, max: 19 }), fc.integer({ min: 1, max: 70 })),
  fc.constantFrom([4111], [2, 2053], [2500, 3], [8, 2060]),
);
const schemes = fc.record({
  bits: fc.constantFrom(8, 4),
  mode: fc.constantFrom("symmetric", "affine"),
  dim: fc.option(fc.nat(3), { nil: undefined, freq: 3 }),
  blockSize: fc.constantFrom(undefined, undefined, undefined, 1, 5, 16, 32),
});
const fitted = (scheme, shape) => ({ ...scheme, dim: scheme.dim && scheme.dim % shape.length });

test("codes, scales, zero points and values follow the formulas, whatever the shape", () => {
  property(
    [shapes, schemes, fc.nat()],
    (shape, scheme, seed) => {
      const options = fitted(scheme, shape);
      const x = sample(shape, seed, { low: -1, high: 3 });
      const q = (seed % 2 ? x.flip().contiguous().flip() : x).quantize(options);
      const want = byFormula(x, options);
      assertClose(q.intRepr(), want.codes);
      assertClose(q.scales(), want.scales);
      assertClose(q.zeroPoints(), want.zeroPoints);
      assertClose(q, want.values);
    },
    250,
  );
});

const VIEWS = {
  reversed: (t) => t.permute(t.shape.map((_, dim) => t.rank - 1 - dim)),
  unsqueeze: (t) => t.unsqueeze(1),
  flatten: (t) => t.moveDim(0, -1).flatten(),
  contiguous: (t) => t.moveDim(-1, 0).contiguous(),
  flip: (t) => t.flip(),
  stepped: (t) => t.slice([null, null, -3]).moveDim(-1, 0).slice([0, null, 2]),
  sparse: (t) => t.flatten().slice([0, null, 37]),
  column: (t) => t.moveDim(-1, 0).slice(-1),
  expand: (t) => t.unsqueeze(-1).expand([...t.shape, 3]),
  unfold: (t) => t.unfold(-1, Math.min(2, t.shape.at(-1)), 1),
  chunk: (t) => t.chunk(2).at(-1),
  empty: (t) => t.narrow(0, 0, 0).moveDim(0, -1).flatten(),
};

test("a view of a quantized tensor has the values of that view of the floats", () => {
  property(
    [shapes, schemes],
    (shape, scheme) => {
      const q = sample(shape, 1).quantize(fitted(scheme, shape));
      const values = q.dequantize();
      for (const [name, view] of Object.entries(VIEWS)) {
        assertClose(view(q), view(values), 0, name);
        if (q.quantization.dim === undefined || name === "reversed") assert.equal(view(q).dtype, q.dtype, name);
      }
      const picked = tensor([-1, 0, -1], { dtype: "int32" });
      assertClose(q.indexSelect(-1, picked), values.indexSelect(-1, picked));
      assertClose(q.indexSelect(0, picked), values.indexSelect(0, picked));
    },
    60,
  );
});

test("the settings and the scales follow a permutation", () => {
  const q = sample([2, 3, 40], 1).quantize({ bits: 4, blockSize: 16 });
  const turned = q.permute([2, 0, 1]);
  assert.deepEqual(turned.quantization, { bits: 4, mode: "symmetric", dim: 0, blockSize: 16 });
  assertClose(turned.scales(), q.scales().permute([2, 0, 1]));
  assert.equal(zeros([2]).quantization, undefined);
});

test("the largest and the smallest floats stay finite and close", () => {
  for (const size of [3.4028234663852886e38, 2e38, 1e-38, 4e-43, 1.5e-45]) {
    for (const options of [{}, { mode: "affine" }, { bits: 4 }, { bits: 4, mode: "affine" }]) {
      for (const values of [[size, -size, 0], [size, size / 3], [-size], [size, -size / 7]]) {
        const x = tensor(values);
        const got = x.quantize(options).data();
        const allowed = Math.max(size / (options.bits ? 6 : 120), size < 1e-40 ? size / 3 : 0);
        for (const [i, want] of x.data().entries())
          assert.ok(Math.abs(got[i] - want) <= allowed, `${got[i]} for ${want}`);
      }
    }
  }
});

test("empty tensors have groups of zeros", () => {
  const q = zeros([0, 3]).quantize({ dim: 1, mode: "affine" });
  assertClose(q.scales(), [0.1, 0.1, 0.1], 1e-7);
  assertClose(q.zeroPoints(), [-128, -128, -128]);
  assert.deepEqual(zeros([3, 0]).quantize({ blockSize: 4 }).scales().shape, [3, 0]);
});

test("storage is close to nbytes, also for thin shapes", () => {
  for (const shape of [[256, 512], [131072], [2, 65536], [43691, 3], [14564, 1, 3, 3]]) {
    for (const options of [{}, { bits: 4 }, { dim: 0 }, { bits: 4, blockSize: 32, mode: "affine" }]) {
      scope(() => {
        const x = zeros(shape);
        const before = memory().bytes;
        const { nbytes } = x.quantize(options);
        assert.ok(memory().bytes - before <= 1.15 * nbytes, `${shape} ${JSON.stringify(options)}`);
      });
    }
  }
  assert.equal(zeros([64, 64]).quantize({ bits: 4 }).nbytes, 2048);
  assert.equal(zeros([64, 64]).quantize({ bits: 4, blockSize: 32 }).nbytes, 2048 + 128 * 4);
});

test("quantize has no gradient, and says so", () => {
  const x = sample([8, 8], 1);
  assert.throws(() => grad((t) => t.quantize().sum())(x), /fakeQuantize/);
  assert.throws(() => grad((t) => x.matmul(t.quantize({ dim: 1 })).sum())(x), ArgumentError);
  assert.throws(() => grad((t) => t.quantize({ dim: 0 }).slice(1).sum())(x), ArgumentError);
  assertClose(grad((t) => t.detach().quantize().mul(t).sum())(x), x.fakeQuantize());
});

test("only floats are quantized, and only quantized tensors have parts", () => {
  assert.throws(() => zeros([2], { dtype: "int32" }).quantize(), DTypeError);
  assert.throws(() => zeros([2]).quantize({ mode: "offset" }), ArgumentError);
  for (const part of ["intRepr", "scales", "zeroPoints", "offsets"])
    assert.throws(() => zeros([2])[part](), DTypeError);
});
