import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, sizeOf, viewsOf } from "../../support/check.js";
import { ArgumentError, full, grad, ShapeError, tensor } from "../../support/lib.js";
import { assertGradients, channelsLast, windowsOf } from "../../support/spatial.js";

const upTo = (max, min = 1) => fc.integer({ min, max });

/** Each axis is `[extra size, kernel, stride, padding, dilation]`. `special` replaces some of the values. */
function assertPools(axes, channels, ceilMode, special) {
  const [extras, kernel, stride, wanted, dilation] = axes[0].map((_, field) => axes.map((axis) => axis[field]));
  const padding = wanted.map((size, a) => Math.min(size, kernel[a] >> 1));
  const sizes = extras.map((extra, a) => (kernel[a] - 1) * dilation[a] + extra);
  const plain = sample([2, channels, ...sizes], 1)
    .mul(8)
    .round();
  const planar = special === undefined ? plain : plain.maskedFill(plain.lt(-2), special);
  const values = planar.data();
  const gather = (result, spread) => {
    const windows = windowsOf(sizes, result.shape.slice(2), kernel, { stride, padding, dilation: spread });
    return Array.from({ length: 2 * channels }, (_, image) =>
      windows.map((window) => window.map(([, at]) => [values[image * sizeOf(sizes) + at], at])),
    ).flat();
  };
  const max = (x, suffix = "") => x[`maxPool${axes.length}d${suffix}`](kernel, { stride, padding, dilation, ceilMode });
  const mean = (x) => x[`avgPool${axes.length}d`](kernel, { stride, padding, ceilMode, countIncludePad: false });
  const beats = (a, b) => a > b || (Number.isNaN(a) && !Number.isNaN(b));
  const winners = gather(max(planar), dilation).map((taps) =>
    taps.reduce((best, tap) => (beats(tap[0], best[0]) ? tap : best)),
  );
  const means = gather(mean(planar), [1, 1, 1]).map(
    (taps) => taps.reduce((sum, [value]) => sum + value, 0) / taps.length,
  );
  for (const x of [planar, channelsLast(planar), planar.cast("float64")]) {
    const found = max(x, "WithIndices");
    for (const maxima of [max(x), found.values])
      assertClose(
        maxima,
        winners.map(([value]) => value),
      );
    assertClose(
      found.indices,
      winners.map(([, at]) => at),
    );
    assertClose(mean(x), means, 1e-6);
  }
}

test("pooling agrees with plain loops, in either memory order", () => {
  const special = fc.constantFrom(undefined, undefined, undefined, NaN, -Infinity);
  for (const [dims, extra, kernel, runs] of [
    [1, 70, 9, 80],
    [2, 18, 4, 60],
    [3, 5, 3, 20],
  ]) {
    const axis = fc.tuple(upTo(extra), upTo(kernel), upTo(4), upTo(4, 0), fc.constantFrom(1, 1, 2));
    property([fc.array(axis, { minLength: dims, maxLength: dims }), upTo(6), fc.boolean(), special], assertPools, runs);
  }
});

test("padding in pairs, up to the whole window, equals padding the input", () => {
  const axis = fc.tuple(upTo(20, 2), upTo(7), upTo(3), upTo(12, 0), upTo(12, 0), upTo(2));
  const dtype = fc.constantFrom("float32", "float64");
  property([fc.array(axis, { minLength: 1, maxLength: 2 }), upTo(5), dtype], (axes, channels, dtype) => {
    const [extras, kernel, stride, before, after, dilation] = axes[0].map((_, field) => axes.map((a) => a[field]));
    const spans = kernel.map((size, a) => (size - 1) * dilation[a]);
    const padding = spans.map((span, a) => [Math.min(before[a], span), Math.min(after[a], span)]);
    const sizes = extras.map((extra, a) => extra + Math.max(spans[a] - padding[a][0] - padding[a][1], 0));
    const planar = sample([2, channels, ...sizes], 1, { dtype });
    const [max, mean, conv] = ["maxPool", "avgPool", "conv"].map((op) => `${op}${axes.length}d`);
    const sums = (t) => t[conv](full([channels, 1, ...kernel], 1), { stride, dilation, padding, groups: channels });
    const settings = { stride, dilation, padding };
    for (const x of [planar, channelsLast(planar)]) {
      for (const [pool, spelled] of [
        [(t) => t[max](kernel, settings), (t) => t.pad(padding, { value: -9 })[max](kernel, { stride, dilation })],
        [(t) => t[mean](kernel, settings), (t) => sums(t).div(sizeOf(kernel))],
        [(t) => t[mean](kernel, { ...settings, countIncludePad: false }), (t) => sums(t).div(sums(t.mul(0).add(1)))],
      ]) {
        assertClose(pool(x), spelled(x), 1e-5);
        assertClose(...[pool, spelled].map((f) => grad((t) => f(t).square().sum())(x)), 1e-5);
      }
    }
  });
  assert.throws(() => full([1, 5], 1).maxPool1d(3, { padding: 2 }), ArgumentError);
  assert.throws(() => full([1, 5], 1).maxPool1d(3, { padding: [[0, 3]] }), ArgumentError);
});

test("null in an adaptive size keeps that dim", () => {
  const x = sample([2, 3, 5, 7], 1);
  assertClose(x.adaptiveAvgPool2d([null, 2]), x.adaptiveAvgPool2d([5, 2]));
  assertClose(x.adaptiveMaxPool3d([2, null, null]), x.adaptiveMaxPool3d([2, 5, 7]));
});

test("inputs of many tiles agree too", () => {
  assertPools(
    [
      [75, 3, 2, 1, 1],
      [90, 3, 2, 1, 1],
    ],
    1,
    true,
  );
  assertPools(
    [
      [29, 2, 2, 0, 1],
      [27, 2, 2, 0, 1],
    ],
    37,
    false,
  );
  assertPools([[61, 23, 19, 7, 1]], 3, true);
  assertPools([[9001, 4, 2, 2, 1]], 1, false);
});

test("many short lines with long windows agree too, wherever a NaN lies", () => {
  for (const [kernel, stride, padding] of [
    [3, 3, 1],
    [4, 4, 0],
    [5, 2, 2],
    [9, 5, 4],
    [9, 1, 4],
    [18, 1, 3],
  ]) {
    for (const ceilMode of [false, true]) assertPools([[23, kernel, stride, padding, 1]], 103, ceilMode);
    const x = sample([2, 21], 1);
    for (let at = 0; at < x.size; at++) {
      const holed = x.flatten().sliceAssign(NaN, at).reshape(x.shape);
      assertClose(...[holed, holed.cast("float64")].map((t) => t.maxPool1d(kernel, { stride, padding })));
    }
  }
});

test("a lone NaN is found wherever it lies", () => {
  const x = sample([1, 1, 4, 19], 1);
  for (let at = 0; at < x.size; at++) {
    const holed = x.flatten().sliceAssign(NaN, at).reshape(x.shape);
    const want = holed.cast("float64").maxPool2d(3, { stride: 2, padding: 1 });
    assertClose(holed.maxPool2d(3, { stride: 2, padding: 1 }), want);
    assertClose(holed.maxPool2dWithIndices(3, { stride: 2, padding: 1 }).values, want);
  }
});

test("adaptive pooling is the same for views and in float64", () => {
  property(
    [upTo(12), upTo(20), upTo(9), upTo(9), upTo(6)],
    (height, width, rows, cols, channels) => {
      const x = sample([2, channels, height, width], 1);
      for (const op of ["adaptiveMaxPool2d", "adaptiveAvgPool2d"]) {
        const want = x.cast("float64")[op]([rows, cols]);
        for (const view of [x, channelsLast(x), ...viewsOf(x)]) assertClose(view[op]([rows, cols]), want, 1e-6);
      }
    },
    40,
  );
});

test("integers keep their dtype and every digit", () => {
  const big = 2n ** 62n;
  assert.deepEqual(
    tensor(BigInt64Array.of(big, big + 1n, -big, -big - 1n), { shape: [1, 4] })
      .maxPool1d(2)
      .data(),
    BigInt64Array.of(big + 1n, -big),
  );
  assert.deepEqual(
    tensor([[2 ** 30, 2 ** 30 + 1, 0]], { dtype: "int32" })
      .maxPool1d(2)
      .data(),
    Int32Array.of(2 ** 30 + 1),
  );
  assert.deepEqual(
    tensor([[1, 3, 5, -1, -2, -2]], { dtype: "int8" })
      .avgPool1d(3)
      .data(),
    Int8Array.of(3, -1),
  );
});

test("gradients nest", () => {
  const x = sample([2, 5, 6, 7], 1, { dtype: "float64" });
  for (const pool of [
    (t) => t.maxPool2d(3, { stride: 2, padding: 1 }),
    (t) => t.avgPool2d(3, { stride: 2, padding: 1, ceilMode: true, countIncludePad: false }),
    (t) => t.adaptiveMaxPool2d(4),
    (t) => channelsLast(t).adaptiveAvgPool2d(4),
  ]) {
    assertGradients((t) => pool(t).square(), [x]);
  }
});

test("an empty result has a gradient of zeros", () => {
  const x = full([1, 2, 3, 3], 5);
  for (const op of ["adaptiveAvgPool2d", "adaptiveMaxPool2d"]) {
    for (const size of [0, [0, 2], [5, 0]]) assertClose(grad((t) => t[op](size).sum())(x), full(x.shape, 0));
  }
});

test("extreme windows work or are refused", () => {
  const x = full([1, 2, 3, 3], 5);
  const huge = 2 ** 29;
  const settings = { padding: huge / 2, stride: 2 };
  assertClose(x.maxPool2d(huge, settings), full([1, 2, 2, 2], 5));
  assertClose(x.maxPool2dWithIndices(huge, settings).values, full([1, 2, 2, 2], 5));
  assertClose(x.avgPool2d(huge, { ...settings, countIncludePad: false }), full([1, 2, 2, 2], 5));
  assertClose(x.maxPool2d(2, { stride: 2 ** 31 - 1, ceilMode: true }), full([1, 2, 1, 1], 5));
  assert.deepEqual(x.adaptiveMaxPool2d([0, 2]).shape, [1, 2, 0, 2]);
  assert.deepEqual(x.adaptiveAvgPool2d([2, 0]).shape, [1, 2, 2, 0]);
  assert.throws(() => x.maxPool2d(2, { dilation: 4, padding: 1 }), ShapeError);
  assert.throws(() => x.adaptiveAvgPool2d(2 ** 30), ShapeError);
});

test("small windows agree at every width, padding and stride that one pass takes", () => {
  for (let kernel = 2; kernel <= 8; kernel++) {
    for (const stride of [1, 2]) {
      property(
        [upTo(35), upTo(kernel >> 1, 0), upTo(4), fc.boolean(), fc.constantFrom(undefined, -Infinity)],
        (extra, padding, rows, ceilMode, special) => {
          const axes = [
            [3, rows, stride, 1, 1],
            [extra, kernel, stride, padding, 1],
          ];
          assertPools(kernel > 4 ? axes.slice(1) : axes, 2, ceilMode, special);
        },
        15,
      );
    }
  }
});

test("small windows find a lone NaN wherever it lies", () => {
  const x = sample([1, 1, 5, 21], 1);
  for (let at = 0; at < x.size; at++) {
    const holed = x.flatten().sliceAssign(NaN, at).reshape(x.shape);
    for (const kernel of [2, 3, 4, [1, 5], [1, 8]]) {
      for (const stride of [1, 2])
        assertClose(...[holed, holed.cast("float64")].map((t) => t.maxPool2d(kernel, { stride })));
    }
  }
});

test("lines and images of many channels agree too", () => {
  const axis = fc.tuple(upTo(12), upTo(5), upTo(5), upTo(2, 0), fc.constantFrom(1, 1, 2));
  const special = fc.constantFrom(undefined, NaN, -Infinity);
  property([fc.array(axis, { minLength: 1, maxLength: 2 }), upTo(37, 16), fc.boolean(), special], assertPools, 30);
  assertPools([[600, 3, 2, 1, 1]], 16, false, undefined);
});

test("a lone NaN among many channels is found wherever it lies", () => {
  const x = sample([1, 19, 7], 1);
  for (let at = 0; at < x.size; at++) {
    const holed = x.flatten().sliceAssign(NaN, at).reshape(x.shape);
    const pooled = (t) => t.maxPool1d(3, { stride: 2, padding: 1 });
    assertClose(pooled(channelsLast(holed)), pooled(holed.cast("float64")));
  }
});
