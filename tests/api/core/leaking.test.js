// What is done for a program that frees nothing. That garbage is never copied is read off the bytes in use.
import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { seeded } from "../../support/check.js";
import { runLeakingPrograms, startLeaking } from "../../support/fusion-program.js";
import * as lib from "../../support/lib.js";

const { full, memory, ones, scope } = lib;
const SHAPE = [1 << 15];
const BYTES = 4 * SHAPE[0];

beforeEach(() => startLeaking(lib));

/** Enough results that those before them give up their bytes. */
function moveOn() {
  const x = ones(SHAPE);
  for (let i = 0; i < 8; i++) x.neg();
}

const extremesOf = (t) => [t.min().item(), t.max().item()];

test("each op runs at its call, but few results keep their bytes, and every one can still be read", () => {
  const totals = [ones(SHAPE)];
  const before = memory().bytes;
  totals.push(totals[0].add(totals[0]));
  assert.equal(memory().bytes - before, BYTES);
  while (totals.length < 200) totals.push(totals.at(-1).add(totals[0]));
  assert.ok(memory().bytes - before <= 10 * BYTES);
  for (const [i, total] of [...totals.entries()].reverse()) assert.deepEqual(extremesOf(total), [i + 1, i + 1]);
});

test("results keep their bytes for longer while the program comes back to them", () => {
  const ring = Array.from({ length: 12 }, () => ones(SHAPE));
  for (let i = 0; i < 120; i++) ring[i % 12] = ring[i % 12].add(1);
  const before = memory().bytes;
  // Were they deferred, to read them would take room.
  for (const t of ring.slice(2)) assert.equal(t.data()[0], 11);
  assert.equal(memory().bytes, before);
});

test("an update in place changes no other tensor, and is not undone", () => {
  const x = ones(SHAPE);
  const [doubled, tripled] = [x.mul(2), x.mul(3)];
  tripled.sliceAssignInPlace(7, 0);
  moveOn();
  x.sliceAssignInPlace(5, 0);
  assert.deepEqual([x, doubled, tripled].map(extremesOf), [
    [1, 5],
    [2, 2],
    [3, 7],
  ]);
});

test("dispose frees the input of a recent result at once", () => {
  const x = ones(SHAPE);
  const y = x.add(x);
  const before = memory().bytes;
  x.dispose();
  assert.equal(before - memory().bytes, BYTES);
  assert.deepEqual(extremesOf(y), [2, 2]);
});

test("a result does not keep a much larger input alive", () => {
  const large = ones([10, ...SHAPE]);
  const row = large.slice(3);
  const y = row.add(row);
  moveOn();
  const before = memory().bytes;
  row.dispose();
  large.dispose();
  assert.equal(before - memory().bytes, 10 * BYTES);
  assert.deepEqual(extremesOf(y), [2, 2]);
});

test("the end of a scope does not work garbage out again", () => {
  const x = ones(SHAPE);
  for (let i = 0; i < 50; i++) x.lerp(x, 0.5).clamp(0, 1);
  const before = memory().bytes;
  scope(() => x.add(x));
  assert.equal(memory().bytes - before, BYTES);
});

test("small garbage leaves the heap soon, and what is still held comes back", () => {
  const before = memory().tensors;
  const held = Array.from({ length: 5000 }, (_, i) => full([i % 700], i).flip());
  assert.ok(memory().tensors - before < 1000);
  for (const [i, t] of held.entries()) assert.deepEqual(t.data(), new Float32Array(i % 700).fill(i));
});

test("random programs give the bits and the errors of their ops run one by one", () => {
  runLeakingPrograms(lib, { count: Number(process.env.SMOLDER_TEST_PROGRAMS ?? 20), next: seeded(5), squeeze() {} });
});
