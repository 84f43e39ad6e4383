import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, seeded, viewsOf } from "../../support/check.js";
import { arange, tensor } from "../../support/lib.js";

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
