import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, seeded, viewsOf } from "../../support/check.js";
import { arange, scope, tensor, vjp, zeros } from "../../support/lib.js";

const SPECIAL = [NaN, Infinity, -Infinity, 0, -0];
const length = fc.constantFrom(1, 3, 4, 9, 40, 41, 100, 257, 2047, 2050, 5001);
const dtypes = fc.constantFrom("float32", "float32", "float64", "float16", "int32", "int64", "uint8");

/** Three rows with many ties, and for floats with special values among them. */
function rowsOf(count, dtype, seed) {
  const next = seeded(seed);
  const share = dtype.startsWith("float") ? 0.01 : 0;
  const draw = () => (next() < share ? SPECIAL[Math.floor(next() * 5)] : Math.floor((next() - 0.4) * count) / 4);
  return tensor(Float64Array.from({ length: 3 * count }, draw), { shape: [3, count] }).cast(dtype);
}

const rising = (a, b) => (Number.isNaN(a) ? +!Number.isNaN(b) : Number.isNaN(b) || a < b ? -1 : +(a > b));
const listsOf = (t) => t.unbind().map((row) => Array.from(row.data(), Number));

test("sort and topk agree with a stable sort", () => {
  property([length, dtypes, fc.boolean(), fc.nat(60), fc.nat()], (count, dtype, descending, most, seed) => {
    const x = rowsOf(count, dtype, seed);
    const order = listsOf(x).map((row) =>
      [...row.keys()].sort((i, j) => (descending ? -1 : 1) * rising(row[i], row[j])),
    );
    assert.deepEqual(x.sort(1, { descending }).indices.toArray(), order);
    const k = Math.min(most, count);
    const { values, indices } = x.transpose().topk(k, 0, { largest: descending });
    assert.deepEqual(
      indices.transpose().toArray(),
      order.map((row) => row.slice(0, k)),
    );
    assertClose(
      values.transpose(),
      listsOf(x).flatMap((row, r) => order[r].slice(0, k).map((i) => row[i])),
    );
  });
});

test("topk is right when every element beats those before it", () => {
  assert.deepEqual(arange(0, 10_001).topk(3).values.toArray(), [10_000, 9999, 9998]);
});

test("argmax and the scans agree with a loop, along rows and down columns", () => {
  property(
    [length, dtypes, fc.nat()],
    (count, dtype, seed) => {
      const x = rowsOf(count, dtype, seed);
      const rows = listsOf(x);
      const running = (join) =>
        rows.flatMap((row) => {
          const totals = [row[0]];
          for (const value of row.slice(1)) totals.push(join(totals.at(-1), value));
          return totals;
        });
      const first = rows.map((row) => row.reduce((best, value, i) => (rising(value, row[best]) > 0 ? i : best), 0));
      for (const view of [x, ...viewsOf(x)]) {
        assert.deepEqual(view.argmax(1).toArray(), first);
        assertClose(view.cummax(1), running(Math.max));
        if (dtype !== "float16")
          assertClose(
            view.cumsum(1),
            running((a, b) => a + b),
            1e-6,
          );
      }
    },
    50,
  );
});

test("gather, scatter and indexSelect agree with a loop on any view", () => {
  property(
    [fc.integer({ min: 1, max: 70 }), fc.integer({ min: 1, max: 70 }), fc.nat()],
    (rows, cols, seed) => {
      const x = sample([rows, cols], seed);
      const at = sample([rows, 9], seed + 1, { low: -cols, high: cols, dtype: "int32" });
      const [values, indices] = [x.toArray(), at.toArray()];
      const added = values.map((row, r) =>
        row.map((value, c) => value + indices[r].filter((i) => (i + cols) % cols === c).length),
      );
      for (const view of [x, ...viewsOf(x)]) {
        assertClose(
          view.gather(1, at),
          indices.flatMap((row, r) => row.map((i) => values[r].at(i))),
        );
        assertClose(
          view.indexSelect(1, at.slice(0)),
          values.flatMap((row) => indices[0].map((i) => row.at(i))),
        );
        assertClose(
          view.transpose().indexSelect(0, at.slice(0)),
          indices[0].flatMap((i) => values.map((row) => row.at(i))),
        );
        assertClose(view.scatter(1, at, 1, { reduce: "add" }), added.flat(), 1e-6);
        assertClose(
          view.maskedSelect(view.gt(0)),
          values.flat().filter((value) => value > 0),
        );
      }
    },
    40,
  );
});

test("median and quantile pick what a sort would, however the values bunch", () => {
  const shapes = [(u) => u, (u) => 1000 + u, (u) => Math.exp(60 * u) * Math.sign(u), (u) => (u < 0.4 ? 0 : u), () => 7];
  const kinds = fc.constantFrom("float32", "float64", "bfloat16", "int64", "uint32", "int8");
  property([length, kinds, fc.constantFrom(...shapes), fc.nat()], (count, dtype, shape, seed) => {
    const next = seeded(seed);
    const scale = dtype.includes("float") ? 1 : 1e5;
    const x = tensor(
      Float64Array.from({ length: 2 * count }, () => scale * shape(next() - 0.5)),
      { shape: [2, count] },
    ).cast(dtype);
    const sorted = listsOf(x).map((row) => row.sort(rising));
    assertClose(
      x.median(1).cast("float64"),
      sorted.map((row) => row[(count - 1) >> 1]),
    );
    const shares = [0, 0.25, 0.875, 1];
    const got = x.transpose().quantile(tensor(shares), 0, { interpolation: "lower" });
    const want = shares.flatMap((q) => sorted.map((row) => row[Math.floor(q * (count - 1))]));
    assertClose(got, dtype.includes("float") ? want : want.map(Math.fround));
  });
});

test("a NaN anywhere in a row is its median", () => {
  for (const dtype of ["float32", "float64", "float16"])
    for (const at of [0, 98, 99, 100])
      assert.deepEqual(arange(0, 202).cast(dtype).sliceAssign(NaN, at).reshape([2, 101]).median(1).toArray(), [
        NaN,
        151,
      ]);
});

test("64-bit values that differ only in their last bits are sorted", () => {
  const next = seeded(1);
  const values = BigInt64Array.from(
    { length: 3000 },
    (_, i) => BigInt((i % 3) - 1) * 2n ** 62n + BigInt(Math.floor(next() * 500)),
  );
  assert.deepEqual(tensor(values).sort().values.data(), values.toSorted());
  assert.deepEqual(tensor(values).topk(5, 0, { largest: false }).values.data(), values.toSorted().slice(0, 5));
});

test("unique, bincount and searchSorted agree with counting by hand", () => {
  property(
    [length, fc.integer({ min: 1, max: 300 }), fc.nat()],
    (count, high, seed) => {
      const x = sample([count], seed, { low: 0, high, dtype: "int32" });
      const tally = Array(high).fill(0);
      for (const value of x.data()) tally[value]++;
      assertClose(x.bincount({ minLength: high }), tally);
      const { values, inverse, counts } = x.unique();
      assertClose(counts, tally.filter(Boolean));
      assertClose(values.indexSelect(0, inverse), x);
      assertClose(values.searchSorted(x), inverse);
      assertClose(values.searchSorted(x, { right: true }), inverse.add(1));
    },
    40,
  );
});

test("scans, argmin and indexSelect are right along short dims of every width of dtype", () => {
  const size = fc.constantFrom(1, 2, 3, 5, 17, 300);
  property(
    [size, size, size, fc.constantFrom("float32", "float64", "int16", "int8", "uint8", "int64"), fc.nat()],
    (outer, count, inner, dtype, seed) => {
      fc.pre(outer * count * inner < 30_000);
      const x = sample([outer, count, inner], seed, { low: -5, high: 9, dtype: "int32" }).cast(dtype);
      const lines = listsOf(x.swapDims(1, 2).flatten(0, 1));
      assertClose(
        x.argmin(1),
        lines.map((line) => line.indexOf(Math.min(...line))),
      );
      const sums = lines.flatMap((line) => {
        let total = 0;
        return line.map((value) => (total += value));
      });
      assertClose(x.cumsum(1).swapDims(1, 2), sums);
      assertClose(x.indexSelect(1, arange(0, count).flip()), x.flip(1));
    },
  );
});

test("a few picks from a large view are those from its copy", () => {
  scope(() => {
    const x = sample([20, 3, 30, 2], 1);
    const [i, j] = [tensor([[-1], [4]], { dtype: "int32" }), tensor([7, 0, -2], { dtype: "int32" })];
    const picks = [
      (t) => t.index(i, null, j),
      (t) => t.index(null, null, j.slice([0, 2])),
      (t) => t.index([2, 19], 1, j),
      (t) => t.index(x.slice(null, null, null, 0).gt(0.98)),
      (t) => t.gatherNd(tensor([[3, 1, 29]], { dtype: "int32" })),
      (t) => t.indexSelect(0, [19]),
    ];
    // While a gradient is recorded, views are copied.
    for (const pick of picks)
      for (const view of [x, ...viewsOf(x)]) assertClose(pick(view), vjp(pick, [x], pick(x)).value);
  });
});

test("half floats pick zeros of either sign, and NaN, as float32 does", () => {
  const rows = tensor([
    [1, -0, 0, 2],
    [-1, 0, -0, -Infinity],
    [Infinity, 1, NaN, NaN],
  ]);
  for (const dtype of ["float16", "bfloat16"])
    for (const op of ["argmin", "argmax"])
      for (const dim of [0, 1]) assertClose(rows.cast(dtype)[op](dim), rows[op](dim));
});

test("any, all and nanMax see one odd element of a long tensor", () => {
  for (const dtype of ["int8", "uint8", "int16", "float16", "float32", "float64"]) {
    scope(() => {
      const x = zeros([3, 70_001], { dtype }).sliceAssign(
        dtype === "int16" ? 256 : dtype === "int8" ? -1 : 2,
        1,
        69_999,
      );
      assertClose(x.any(1), [0, 1, 0]);
      assertClose(x.eq(0).cast(dtype).all(1), [1, 0, 1]);
      if (!dtype.includes("float")) return;
      assertClose(x.maskedFill(x.eq(0), NaN).nanMax(1), [NaN, 2, NaN]);
      assertClose(x.maskedFill(x.eq(0), NaN).nanMin(), [2]);
    });
  }
});

test("max and min of a long row find a NaN anywhere, and take no pair of infinities for one", () => {
  const x = sample([2, 300], 1);
  for (let at = 0; at < 300; at += 7) {
    scope(() => {
      for (const op of ["max", "min"])
        assertClose(x.sliceAssign(NaN, 0, at)[op](1), [NaN, Math[op](...x.slice(1).data())]);
      const both = x.sliceAssign(Infinity, null, at).sliceAssign(-Infinity, null, (at + 4) % 300);
      assert.deepEqual([both.max().item(), both.min().item()], [Infinity, -Infinity]);
    });
  }
});

test("topk of a long float row is the head of its sort, with ties, zeros of either sign and NaN", () => {
  const special = fc.constantFrom(NaN, Infinity, -Infinity, -0, 0);
  const sizes = [fc.integer({ min: 700, max: 5000 }), fc.integer({ min: 1, max: 10 }), fc.constantFrom(1, 30, 1e5)];
  property(
    [...sizes, special, fc.constantFrom(-0.999, -0.9, 0.5), fc.nat()],
    (count, k, spread, value, below, seed) => {
      const x = sample([2, count], seed)
        .mul(spread)
        .round()
        .maskedFill(sample([2, count], seed + 1).lt(below), value);
      for (const largest of [true, false]) {
        const order = (a, b) => (largest ? -1 : 1) * rising(a, b);
        const want = x.toArray().map((row) => [...row.keys()].sort((i, j) => order(row[i], row[j])).slice(0, k));
        assert.deepEqual(x.topk(k, 1, { largest }).indices.toArray(), want);
      }
    },
  );
});

test("an int64 index is out of range even if its low word is not, wherever it lies", () => {
  const x = arange(0, 10);
  for (let at = 0; at < 9; at++) {
    const indices = (odd) => tensor(BigInt64Array.from({ length: 9 }, (_, i) => (i === at ? odd : BigInt(i))));
    assert.equal(x.gather(0, indices(-1n)).toArray()[at], 9);
    for (const odd of [2n ** 32n, 2n ** 32n - 1n, -(2n ** 32n), 10n, -11n])
      assert.throws(() => x.gather(0, indices(odd)), { name: "IndexError" });
  }
});
