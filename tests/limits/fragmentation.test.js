// The heap must hold one op's inputs and result, and need hold no more, whatever came before.
import assert from "node:assert/strict";
import { test } from "node:test";

process.env.SMOLDER_TEST_MAX_MEMORY = 64 << 20;
const { cat, full, ones, scope, zeros } = await import("../support/lib.js");

const megabytes = (count) => [count << 18];

test("an empty heap has room for a larger tensor than the last", () => {
  for (const size of [32, 40, 8, 56]) scope(() => assert.equal(zeros(megabytes(size)).nbytes, size << 20));
});

test("a tensor grows until it and its copy nearly fill the heap", () => {
  let cache = ones(megabytes(1));
  while (cache.nbytes < 28 << 20) {
    const next = scope(() => cat([ones(megabytes(1)), cache]));
    cache.dispose();
    cache = next;
  }
  assert.equal(cache.min().item(), 1);
  cache.dispose();
});

test("small inputs that are spread over the heap make way", () => {
  scope(() => {
    const pairs = Array.from({ length: 4 }, () => [zeros(megabytes(12)), full([1000], 2)]);
    for (const [large] of pairs) large.dispose();
    const joined = cat(pairs.map(([, small]) => small.expand([2500, 1000])));
    assert.equal(joined.mean().item(), 2);
  });
});
