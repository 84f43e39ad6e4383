import assert from "node:assert/strict";
import { test } from "node:test";
import { seeded } from "../support/check.js";
import { full, memory, scope, tensor, zeros } from "../support/lib.js";

test("mixed sizes with mixed lifetimes do not grow the heap by fragmenting it", () => {
  const next = seeded(1);
  const held = Array(64);
  const churn = (count) => {
    for (let i = 0; i < count; i++) {
      // Low places turn over fast, and high ones seldom.
      const place = Math.floor(held.length * next() ** 4);
      held[place]?.dispose();
      held[place] = zeros([Math.floor(2 ** (20 * next()))], { dtype: "uint8" });
    }
    return memory().heapBytes;
  };
  const early = churn(40_000);
  // An hour at a hundred tensors a second.
  assert.ok(churn(360_000) <= 1.25 * early, `the heap went from ${early} to ${memory().heapBytes}`);
  for (const tensor of held) tensor?.dispose();
});

test("weights that are used again settle in the heap, though the loop frees nothing", () => {
  const weights = Array.from({ length: 100 }, (_, i) => full([1 << 19], i));
  const pass = () => weights.map((weight) => weight.add(1).slice(0).item());
  for (let i = 0; i < 4; i++) pass();
  const { heapBytes } = memory();
  assert.ok(memory().bytes >= 100 * weights[0].nbytes);
  for (let i = 0; i < 4; i++) assert.equal(pass().at(-1), 100);
  assert.ok(memory().heapBytes <= 1.25 * heapBytes);
  for (const weight of weights) weight.dispose();
});

test("a tensor of more than 2 GiB works, end to end", () => {
  scope(() => {
    const count = 2 ** 29 + 2 ** 24;
    const big = tensor([1, 2])
      .expand([count / 2, 2])
      .contiguous();
    assert.deepEqual(big.sum(0).toArray(), [count / 2, count]);
    assert.deepEqual(big.slice(-1).add(big.flip().slice(0)).toArray(), [3, 3]);
    assert.deepEqual(big.indexSelect(0, tensor([-1], { dtype: "int32" })).toArray(), [[1, 2]]);
    assert.equal(big.gt(1).sum().item(), count / 2);
  });
});
