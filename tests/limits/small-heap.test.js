// Everything here runs in a heap of 8 MiB. SMOLDER_TEST_CALLS makes the random program longer.
import assert from "node:assert/strict";
import { test } from "node:test";

const MAX_MEMORY = 8 << 20;
process.env.SMOLDER_TEST_MAX_MEMORY = MAX_MEMORY;
const lib = await import("../support/lib.js");
const { assertClose, sample, seeded } = await import("../support/check.js");
const { runRandomProgram } = await import("../support/random-program.js");
const { runFusionPrograms, runLeakingPrograms } = await import("../support/fusion-program.js");
const { tryBadArguments } = await import("../support/bad-arguments.js");
const { full, grad, memory, ones, OutOfMemoryError, scope, zeros } = lib;

const MEGABYTE = [1 << 18];

test("a result that cannot fit is refused, and every tensor stays valid", () => {
  const held = Array.from({ length: 4 }, (_, i) => full(MEGABYTE, i));
  assert.throws(() => zeros([MAX_MEMORY / 4]), { name: "OutOfMemoryError", message: /^zeros: .*maxMemory/ });
  assert.throws(() => held[0].repeat([20]), OutOfMemoryError);
  assert.deepEqual(
    held.map((tensor) => tensor.mean().item()),
    [0, 1, 2, 3],
  );
  assert.ok(memory().heapBytes <= MAX_MEMORY);
});

test("more live tensors than the heap holds take turns in it, and views share their bytes", () => {
  const bases = Array.from({ length: 50 }, (_, i) => full(MEGABYTE, i));
  const views = bases.map((base) => base.reshape([512, 512]).transpose());
  bases.forEach((base, i) => {
    if (i % 2 === 0) base.dispose();
  });
  assert.deepEqual(
    views.map((view) => view.max().item()),
    [...bases.keys()],
  );
  assert.deepEqual(views[0].shape, [512, 512]);
  const { bytes } = memory();
  bases[49].slice(0).item();
  assert.ok(memory().bytes - bytes < 1000);
});

test("a tensor that left the heap in a scope is still freed by it, or returned from it", () => {
  let lost;
  const returned = scope(() => {
    lost = ones([3]);
    const first = full([3], 2);
    for (let i = 0; i < 40; i++) ones(MEGABYTE);
    return first;
  });
  assert.throws(() => lost.sum(), lib.DisposedError);
  assert.equal(returned.sum().item(), 6);
});

test("a gradient whose temporaries outgrow the heap is right, and one whose tape does is refused", () => {
  const x = sample([1 << 16], 1);
  const chain = (step) => (start) => Array(200).fill().reduce(step, start).add(start.mul(start)).sum();
  assertClose(grad(chain((y) => y.add(1)))(x), x.mul(2).add(1), 1e-6);
  assert.throws(() => grad(chain((y) => y.softmax()))(x), OutOfMemoryError);
  assertClose(grad((y) => y.mul(3).sum())(x), full(x.shape, 3));
});

test("packed weights are dropped before a call is refused", () => {
  scope(() => {
    const [x, weight] = [ones([32, 512]), ones([512, 1024])];
    for (let i = 0; i < 3; i++) x.matmul(weight).dispose();
    assert.ok(memory().cacheBytes > 0);
    assert.throws(() => weight.repeat([8, 1]), OutOfMemoryError);
    assert.equal(memory().cacheBytes, 0);
    assert.equal(x.matmul(weight).max().item(), 512);
  });
});

test("a random program gives the reference's values", () => {
  const calls = Number(process.env.SMOLDER_TEST_CALLS ?? 20_000);
  runRandomProgram(lib, { calls, next: seeded(1), squeeze: () => void zeros([1 << 16]) });
});

/** A tensor that cannot fit sends all others out first. */
const squeeze = () => assert.throws(() => zeros([MAX_MEMORY / 4 - 1000]), OutOfMemoryError);

test("deferred ops give the same bits when they leave the heap and return", () => {
  runFusionPrograms(lib, { count: 100, next: seeded(3), squeeze });
});

test("so do the results of a program that frees nothing", () => {
  runLeakingPrograms(lib, { count: 100, next: seeded(4), squeeze });
});

test("deferred ops hold no room that a later op needs", () => {
  scope(() => {
    const sums = Array.from({ length: 100 }, (_, i) => scope(() => full([1 << 15], i).add(ones([1 << 15]))));
    assert.equal(
      zeros([(0.7 * MAX_MEMORY) >> 2])
        .max()
        .item(),
      0,
    );
    for (const [i, sum] of sums.entries()) assert.equal(sum.min().item(), i + 1);
  });
});

test("awkward arguments give a result or a typed error", () => tryBadArguments(lib, { perOp: 200, next: seeded(2) }));
