import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample } from "../../support/check.js";

const FOLDS = { sum: (a, b) => a + b, max: Math.max, min: Math.min };
const columnsOf = (rows) => rows[0].map((_, col) => rows.map((row) => row[col]));

/** The values are whole, so that sums are exact in any order. */
function assertFolds(shape, dtype, special, place) {
  const whole = sample([shape[0], shape[1] + 3], place, { low: 0, high: 100 }).round();
  const marked = special === undefined ? whole : whole.sliceAssign(special, place % shape[0], place % shape[1]);
  const view = marked.cast(dtype).slice(null, [0, shape[1]]);
  const rows = view.cast("float64").toArray();
  for (const x of [view, view.contiguous()]) {
    for (const [dim, lists] of [columnsOf(rows), rows].entries()) {
      for (const [name, fold] of Object.entries(FOLDS)) {
        const want = lists.map((list) => list.reduce((a, b) => fold(a, b)));
        assertClose(x[name](dim), want, 0, `${name}(${dim})`);
      }
      const first = (list, top = Math.max(...list)) => list.findIndex((value) => Object.is(value, top));
      assert.deepEqual(
        x.argmax(dim).toArray(),
        lists.map((list) => first(list)),
      );
    }
  }
}

test("float32 rows and columns of any length fold as a loop does, with NaN or infinity anywhere", () => {
  const special = fc.constantFrom(undefined, NaN, NaN, Infinity, -Infinity);
  const shape = fc.tuple(fc.integer({ min: 1, max: 40 }), fc.integer({ min: 1, max: 150 }));
  property([shape, fc.constant("float32"), special, fc.nat()], assertFolds, 200);
});

test("columns that are longer than a run, and more than a buffer holds, fold as a loop does", () => {
  for (const dtype of ["float32", "float64", "int32", "int64", "int16", "uint8"]) {
    assertFolds([263, 21], dtype, undefined, 1);
    assertFolds([7, 8211], dtype, undefined, 2);
  }
  assertFolds([701, 403], "float32", NaN, 700);
});
