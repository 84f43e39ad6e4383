import assert from "node:assert/strict";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { ones, tensor, zeros } from "../../support/lib.js";

const disposed = (values) => {
  const made = tensor(values);
  made.dispose();
  return made;
};

test("tensors that differ in values, shape or dtype are not deeply equal", () => {
  const pairs = [
    [tensor([1]), tensor([2])],
    [ones([2, 3]), ones([3, 2])],
    [zeros([0]), zeros([0, 1])],
    [ones([2]), ones([2], { dtype: "float16" })],
    [ones([2]), ones([2]).quantize()],
    [ones([2]), {}],
    [disposed([1]), disposed([1])],
    [{ weights: [tensor([1n])] }, { weights: [tensor([2n])] }],
  ];
  for (const [a, b] of pairs) {
    assert.notDeepStrictEqual(a, b);
    assert.ok(!isDeepStrictEqual(b, a));
    assert.throws(() => assert.deepEqual(a, b), assert.AssertionError);
  }
});

test("tensors with the same values are deeply equal, whatever their layout", () => {
  const transposed = tensor([1, 3, 2, 4]).reshape([2, 2]).transpose();
  assert.deepEqual({ x: transposed }, { x: tensor([1, 2, 3, 4]).reshape([2, 2]) });
});

test("structuredClone throws rather than dropping the values", () => {
  assert.throws(() => structuredClone({ weight: tensor([7]) }), { name: "DataCloneError" });
});
