// The strided loop and the drivers on it, against plain JavaScript, at sizes around their tile edges.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, sizeOf, viewsOf } from "../../support/check.js";
import { cat, full, scope, tensor, where } from "../../support/lib.js";

const DTYPES = "bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 bfloat16 float32 float64".split(" ");
const size = fc.constantFrom(1, 2, 3, 4, 5, 11, 12, 16, 17, 33, 47, 48, 129, 513, 2049);
const shapes = fc.array(size, { minLength: 1, maxLength: 4 }).filter((shape) => sizeOf(shape) < 40_000);
const numbers = (t) => Array.from(t.data(), Number);
const smallValues = (shape, seed, dtype) => sample(shape, seed, { low: 0, high: 9 }).floor().cast(dtype);

/** For each row-major position of `shape`, its position once `dims` have size 1. */
function collapsed(shape, dims) {
  return Array.from({ length: sizeOf(shape) }, (_, flat) => {
    let [position, stride, rest] = [0, 1, flat];
    for (let dim = shape.length - 1; dim >= 0; dim--) {
      if (!dims.includes(dim)) [position, stride] = [position + (rest % shape[dim]) * stride, stride * shape[dim]];
      rest = Math.floor(rest / shape[dim]);
    }
    return position;
  });
}

function reducedByLoop(x, dims, join) {
  const [totals, at] = [[], collapsed(x.shape, dims)];
  numbers(x).forEach((value, i) => {
    totals[at[i]] = join(totals[at[i]] ?? 0, value);
  });
  return totals;
}

const plus = (a, b) => a + b;
const someDims = (shape, mask) => shape.map((_, dim) => dim).filter((dim) => (mask >> dim) & 1);

test("a view reads, casts and reshapes as its copy does", () => {
  property([shapes, fc.constantFrom(...DTYPES), fc.constantFrom(...DTYPES)], (shape, from, to) => {
    const x = smallValues(shape, 1, from);
    const want = numbers(x).map((value) => (to === "bool" ? +(value !== 0) : value));
    for (const view of viewsOf(x)) {
      assertClose(view, x);
      assertClose(numbers(view.cast(to)), want);
      assertClose(view.reshape(shape.toReversed()).data(), x.data());
    }
  });
});

test("elementwise ops broadcast over any views and dtypes", () => {
  property(
    [shapes, fc.nat(15), fc.constantFrom(...DTYPES.slice(1)), fc.nat(2)],
    (shape, mask, dtype, pick) => {
      const dims = someDims(shape, mask);
      const a = viewsOf(smallValues(shape, 1, dtype))[pick];
      const b = smallValues(
        shape.map((length, dim) => (dims.includes(dim) ? 1 : length)),
        2,
        dtype,
      );
      const [left, right, at] = [numbers(a), numbers(b), collapsed(shape, dims)];
      for (const other of [b, ...viewsOf(b)]) {
        assertClose(
          numbers(other.mul(a)),
          left.map((value, i) => value * right[at[i]]),
        );
        assertClose(
          numbers(where(a.lt(other), a, other)),
          left.map((value, i) => Math.min(value, right[at[i]])),
        );
      }
    },
    60,
  );
});

test("reductions over any dims agree with a loop", () => {
  property(
    [shapes, fc.nat(15), fc.constantFrom(...DTYPES.filter((name) => !/float16/.test(name)))],
    (shape, mask, dtype) => {
      const dims = someDims(shape, mask);
      const x = smallValues(shape, 3, dtype);
      const [sums, peaks] = [plus, Math.max].map((join) => reducedByLoop(x, dims, join));
      for (const view of [x, ...viewsOf(x)]) {
        assertClose(numbers(view.sum(dims)), sums);
        assertClose(numbers(view.max(dims)), peaks);
      }
      const expanded = x.unsqueeze(0).expand([3, ...shape]);
      assertClose(
        numbers(expanded.sum([0, ...dims.map((dim) => dim + 1)])),
        sums.map((total) => 3 * total),
      );
      assertClose(numbers(expanded.sum(dims.map((dim) => dim + 1))), [...sums, ...sums, ...sums]);
    },
  );
});

test("reductions that are cut into blocks agree with a loop", () => {
  for (const shape of [[300_001], [3, 50_003], [50_003, 3], [50, 55, 57]]) {
    for (let mask = 1; mask < 1 << shape.length; mask++) {
      scope(() => {
        const x = smallValues(shape, 4, "float32");
        assertClose(x.sum(someDims(shape, mask)), reducedByLoop(x, someDims(shape, mask), plus));
      });
    }
  }
});

test("a mean of 50 million floats is within 1e-6, along either dim", () => {
  scope(() => {
    const row = sample([5000], 5, { low: 0, high: 1 });
    const want = row.data().reduce(plus) / 5000;
    const x = row.repeat([10_000]);
    assertClose([x.mean().item() / want], [1], 1e-6);
    assertClose(x.reshape([-1, 5000]).mean(0), row, 1e-6);
    assertClose([full([1], 0.1).expand([50_000_000]).mean().item() / Math.fround(0.1)], [1], 1e-6);
  });
});

test("variance survives a large mean, and std and norm a large or tiny scale", () => {
  assertClose([tensor([1, 2, 2, 2]).add(1e7).variance().item()], [0.25], 1e-6);
  for (const scale of [1e30, 1e-30]) {
    assertClose([tensor([3, 4]).mul(scale).norm().item() / scale], [5], 1e-6);
    assertClose([tensor([1, 2, 3]).mul(scale).std().item() / scale], [1], 1e-6);
  }
});

test("cat joins views of any memory order, and thousands of them", () => {
  property(
    [shapes, fc.nat(3)],
    (shape, dim) => {
      const x = sample(shape, 6);
      for (const piece of cat(viewsOf(x), dim % x.rank).chunk(3, dim % x.rank)) assertClose(piece, x);
    },
    30,
  );
  const pieces = Array.from({ length: 5000 }, (_, i) => tensor([i]));
  assert.equal(cat(pieces).slice(-1).item(), 4999);
});

test("a transposed copy puts each element in its place, for every width of dtype", () => {
  const size = fc.oneof(fc.integer({ min: 1, max: 40 }), fc.constantFrom(131, 512));
  property([size, size, fc.constantFrom("uint8", "int16", "float32", "float64")], (rows, cols, dtype) => {
    const x = sample([rows, cols], rows, { low: 0, high: 255, dtype });
    const values = x.data();
    const want = values.map((_, i) => values[(i % rows) * cols + Math.floor(i / rows)]);
    assert.deepEqual(x.transpose().contiguous().data(), want);
  });
});
