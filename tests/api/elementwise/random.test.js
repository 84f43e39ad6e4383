import assert from "node:assert/strict";
import { test } from "node:test";
import { assertClose } from "../../support/check.js";
import {
  arange,
  full,
  getRngState,
  manualSeed,
  ones,
  rand,
  randint,
  randn,
  randperm,
  tensor,
} from "../../support/lib.js";

const COUNT = 200_000;
const shares = (draws, classes) => draws.flatten().oneHot(classes).mean(0);

test("the bits are those of Threefry-4x32-12", () => {
  // A plain form of the definition, in place of the vector one.
  const turns = [10, 26, 11, 21, 13, 27, 23, 5, 6, 20, 17, 11, 25, 10, 18, 20];
  const keys = [7, 0, 0, 0, 0x1bd11bda ^ 7];
  let words = keys.slice(0, 4);
  for (let round = 0; round < 12; round++) {
    const mix = (a, b, turn) => [(a + b) | 0, ((b << turn) | (b >>> (32 - turn))) ^ (a + b)];
    const [a, b] = mix(words[0], words[1], turns[(2 * round) % 16]);
    const [c, d] = mix(words[2], words[3], turns[((2 * round) % 16) + 1]);
    const step = (round + 1) / 4;
    words = [a, d, c, b].map((word, i) =>
      round % 4 === 3 ? (word + keys[(step + i) % 5] + (i === 3 ? step : 0)) | 0 : word,
    );
  }
  manualSeed(7);
  assertClose(
    rand([16]).slice([0, null, 4]),
    words.map((word) => (word >>> 8) / 2 ** 24),
  );
});

test("a seed repeats its values, and a refused call does not use any up", () => {
  manualSeed(3);
  const first = randn([1001]);
  manualSeed(3);
  assert.throws(() => randn([-1]), { name: "ShapeError" });
  assert.deepEqual(getRngState(), { seed: 3, draws: 0 });
  assertClose(randn([1001]), first);
  assert.equal(randn([1001]).eq(first).any().item(), false);
});

test("rand and randn have the right moments and range in each float dtype", () => {
  manualSeed(4);
  for (const dtype of ["float32", "float64", "float16", "bfloat16"]) {
    const uniform = rand([COUNT], { low: 2, high: 4, dtype }).cast("float64");
    assertClose([uniform.mean().item(), uniform.variance().item()], [3, 1 / 3], 0.01, dtype);
    assert.ok(uniform.min().item() >= 2 && uniform.max().item() < 4);
    assert.ok(rand([COUNT], { dtype }).max().item() < 1);
    const normal = randn([COUNT], { mean: 1, std: 2, dtype }).cast("float64").sub(1).div(2);
    assertClose(
      [1, 2, 4].map((power) => normal.pow(power).mean().item()),
      [0, 1, 3],
      0.02,
      dtype,
    );
  }
});

test("randint and randperm cover their ranges evenly", () => {
  manualSeed(5);
  assertClose(shares(randint(-2, 3, [COUNT]).add(2), 5), Array(5).fill(0.2), 0.005);
  const widest = randint(-(2 ** 31), 2 ** 31, [1000]);
  assert.ok(widest.min().item() < -2e9 && widest.max().item() > 2e9);
  const shuffled = randperm(5000);
  assertClose(shuffled.sort().values, arange(0, 5000));
  assert.ok(shuffled.eq(arange(0, 5000)).sum().item() < 10);
});

test("bernoulli, dropout and multinomial follow their probabilities", () => {
  manualSeed(6);
  assertClose([full([COUNT], 0.3).bernoulli().mean().item()], [0.3], 0.005);
  const dropped = ones([COUNT]).dropout(0.25);
  assertClose([dropped.mean().item(), dropped.eq(0).mean().item()], [1, 0.25], 0.005);
  const weights = tensor([1, 0, 3, 4]);
  assertClose(shares(weights.multinomial(COUNT, { replacement: true }), 4), [1 / 8, 0, 3 / 8, 1 / 2], 0.005);
  const orders = weights.expand([50_000, 4]).multinomial(3);
  assertClose(shares(orders.slice(null, 0), 4), [1 / 8, 0, 3 / 8, 1 / 2], 0.01);
  assertClose(shares(orders, 4), [1 / 3, 0, 1 / 3, 1 / 3], 1e-6);
});
