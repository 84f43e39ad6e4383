import assert from "node:assert/strict";
import { test } from "node:test";
import { assertClose, sample } from "../../support/check.js";
import { grad, tensor } from "../../support/lib.js";

test("softmax is right on short rows, which run four at a time", () => {
  for (let length = 1; length <= 21; length++) {
    for (const count of [1, 2, 3, 4, 5, 11]) {
      const x = sample([count, length], length + count, { low: -9, high: 9 });
      const want = x.toArray().flatMap((row) => {
        const total = row.reduce((sum, value) => sum + Math.exp(value), 0);
        return row.map((value) => Math.exp(value) / total);
      });
      assertClose(x.softmax(), want, 1e-6);
      assertClose(x.logSoftmax(), want.map(Math.log), 1e-6);
    }
  }
});

test("a short row's NaN and infinities stay in that row", () => {
  const x = tensor([NaN, 0, 0, -Infinity, Infinity, 0, -Infinity, -Infinity, 3, 3], { shape: [5, 2] });
  const want = [NaN, NaN, 1, 0, NaN, NaN, NaN, NaN, 0.5, 0.5];
  assertClose(x.softmax(), want);
  assertClose(x.logSoftmax(), want.map(Math.log), 1e-7);
  assert.ok(Math.abs(tensor([0, -18]).logSoftmax().data()[0] / -Math.exp(-18) - 1) < 1e-5);
});

test("gradients and cross entropy on short rows are those of float64, which goes row by row", () => {
  for (let length = 1; length <= 21; length++) {
    for (const count of [1, 3, 4, 6]) {
      const x = sample([count, length], length + count, { low: -9, high: 9 });
      const weights = sample([count, length], length);
      const classes = Array.from({ length: count }, (_, row) => (row === 2 ? -100 : (7 * row) % length));
      const losses = (t) => t.crossEntropy(tensor(classes, { dtype: "int64" }), { reduction: "none" });
      const both = (f) => [f(x), f(x.cast("float64"))];
      assertClose(...both(losses), 1e-6);
      for (const f of [(t) => t.softmax(), (t) => t.logSoftmax(), (t) => losses(t).unsqueeze(1)])
        assertClose(...both(grad((t) => f(t).mul(weights).sum())), 4e-6);
    }
  }
});

test("an ignored short row costs nothing, whatever it holds", () => {
  const x = tensor([NaN, 1, 0, -Infinity, 2, 2], { shape: [3, 2] });
  const loss = (t) => t.crossEntropy(tensor([-100, 0, 1], { dtype: "int64" }), { reduction: "sum" });
  assertClose(loss(x), [Math.LN2], 1e-7);
  assertClose(grad(loss)(x), [0, 0, 0, 0, 0.5, -0.5]);
});
