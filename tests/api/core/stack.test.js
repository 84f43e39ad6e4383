import assert from "node:assert/strict";
import { test } from "node:test";
import { eye, grad, memory, ones, ShapeError, scope } from "../../support/lib.js";

const WORK = {
  add: (x) => x.add(1),
  disposal: (x) => x.add(1).transpose().dispose(),
  convolution: (x) => x.reshape([1, 4, 4, 4]).conv2d(ones([4, 4, 3, 3])),
  factoring: (x) => x.add(eye(8)).svd(),
  gradient: (x) => grad((y) => y.softmax(1).square().sum())(x),
};

for (const [name, work] of Object.entries(WORK)) {
  test(`stack overflows in the middle of ${name} leave the core whole`, () => {
    const x = ones([8, 8]);
    const before = memory().bytes;
    // Each level tries again with a little more room, so the overflow lands at every depth of the work.
    const descend = () => {
      try {
        descend();
      } catch (error) {
        if (!(error instanceof RangeError)) throw error;
        scope(() => void work(x));
      }
    };
    for (let round = 0; round < 3; round++) scope(descend);
    assert.equal(memory().bytes, before);
    assert.equal(
      scope(() => x.matmul(x).sum().item()),
      512,
    );
    assert.deepEqual(grad((y) => y.square().sum())(ones([2])).toArray(), [2, 2]);
  });
}

// A release build's clean-up code leaves the stack pointer where the error was thrown.
test("errors from deep in the core use none of its own stack up", () => {
  const [a, b] = [ones([2, 3]), ones([4])];
  for (let i = 0; i < 5000; i++) assert.throws(() => a.lerp(a, b), ShapeError);
  assert.equal(a.matmul(a.transpose()).sum().item(), 12);
});
