import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, viewsOf } from "../../support/check.js";
import {
  ArgumentError,
  DTypeError,
  full,
  grad,
  manualSeed,
  memory,
  OutOfMemoryError,
  ones,
  ShapeError,
  scope,
  tensor,
  vjp,
  where,
  zeros,
} from "../../support/lib.js";
import { assertGradients } from "../../support/spatial.js";

/** The definition, in float64. */
function spelledAttention(query, key, value, { mask, causal } = {}) {
  const [q, k, v] = [query, key, value].map((t) => t.cast("float64").repeatInterleave(query.shape[1] / t.shape[1], 1));
  const [queries, keys] = [q.shape[2], k.shape[2]];
  let scores = q.matmul(k.transpose()).div(Math.sqrt(q.shape[3]));
  if (mask) scores = mask.dtype === "bool" ? where(mask, scores, -Infinity) : scores.add(mask);
  if (causal)
    scores = where(
      ones([queries, keys])
        .tril(keys - queries)
        .gt(0),
      scores,
      -Infinity,
    );
  const weights = scores.exp();
  return weights.div(weights.sum(-1, { keepDim: true }).add(1e-100)).matmul(v);
}

const length = fc.oneof(fc.integer({ min: 1, max: 18 }), fc.constantFrom(1, 31, 32, 33, 67));
const width = fc.constantFrom(1, 3, 4, 8, 13, 16, 33);
const MASKS = {
  none: () => undefined,
  padding: (_, keys) => sample([2, 1, 1, keys], 4).gt(-0.5),
  rows: (queries) => sample([queries, 1], 4).gt(-0.5),
  transposed: (queries, keys) => sample([keys, queries], 4).gt(0).transpose(),
  added: (queries, keys) => sample([queries, keys], 4, { dtype: "float16" }),
};

test("attention and its gradients equal the definition, for any heads, masks and views", () => {
  const heads = fc.constantFrom([1, 1], [2, 2], [3, 1], [6, 2], [13, 1], [6, 2, 3]);
  const inputs = [
    heads,
    length,
    length,
    width,
    width,
    fc.constantFrom(...Object.keys(MASKS)),
    fc.boolean(),
    fc.nat(4),
    fc.nat(1),
  ];
  property(
    inputs,
    ([queryHeads, keyHeads, valueHeads = keyHeads], queries, keys, features, outputs, mask, causal, view, spare) => {
      const shapes = [
        [2, queryHeads, queries, features],
        [1 + spare, keyHeads, keys, features],
        [2, valueHeads, keys, outputs],
      ];
      const positionsFirst = (t) => t.swapDims(1, 2).contiguous().swapDims(1, 2);
      const operands = shapes
        .map((shape, seed) => sample(shape, seed))
        .map((t) => [t, positionsFirst(t), ...viewsOf(t)][view]);
      const options = { mask: MASKS[mask](queries, keys), causal };
      const cotangent = sample([2, queryHeads, queries, outputs], 5);
      const got = vjp((q, k, v) => q.attention(k, v, options), operands, cotangent);
      const want = vjp((q, k, v) => spelledAttention(q, k, v, options).cast("float32"), operands, cotangent);
      assertClose(got.value, want.value, 2e-6);
      for (const i of [0, 1, 2]) assertClose(got.grads[i], want.grads[i], 2e-5);
    },
    150,
  );
});

test("a few queries read a long cache of any float dtype", () => {
  property(
    [fc.constantFrom("float32", "float16", "bfloat16"), fc.constantFrom(1, 2, 5, 20), fc.constantFrom(24, 136)],
    (dtype, queries, features) => {
      const cache = sample([1, 1200, 4, features], 1, { dtype }).swapDims(1, 2).slice(null, null, [0, 1101]);
      const [query, [key, value]] = [sample([1, 4, queries, features], 2), cache.chunk(2, 1)];
      assertClose(
        query.attention(key, value, { causal: true }),
        spelledAttention(query, key, value, { causal: true }),
        1e-6,
      );
    },
    16,
  );
});

test("a few queries read a cache whose heads lie between its positions, or that is quantized", () => {
  const kind = fc.constantFrom(
    "float32",
    "float16",
    {},
    { blockSize: 8 },
    { bits: 4, dim: 1, mode: "affine" },
    { dim: -1 },
  );
  const mask = fc.constantFrom(...Object.keys(MASKS));
  property(
    [fc.integer({ min: 1, max: 3 }), fc.constantFrom(1, 17, 150), width, width, kind, fc.boolean(), mask, fc.boolean()],
    (queries, keys, features, valueFeatures, kind, isSwapped, masked, causal) => {
      const cache = (size, seed) => {
        const values = sample(isSwapped ? [2, keys, 3, size] : [2, 3, keys, size], seed);
        const stored = typeof kind === "string" ? values.cast(kind) : values.quantize(kind);
        return isSwapped ? stored.swapDims(1, 2) : stored;
      };
      const [query, key, value] = [sample([2, 6, queries, features], 1), cache(features, 2), cache(valueFeatures, 3)];
      const settings = { mask: MASKS[masked](queries, keys), causal };
      assertClose(query.attention(key, value, settings), spelledAttention(query, key, value, settings), 1e-5);
    },
  );
});

test("one or two queries read half and int8 caches of every scheme as they would read their values", () => {
  const kind = fc.constantFrom(
    "float16",
    "bfloat16",
    ...[{}, { mode: "affine" }, { blockSize: 8, mode: "affine" }, { blockSize: 16 }, { dim: 1 }, { dim: 2 }],
  );
  const sizes = [fc.integer({ min: 1, max: 2 }), fc.constantFrom(3, 4, 38, 531), fc.constantFrom(8, 32, 40)];
  property(
    [...sizes, kind, kind, fc.boolean(), fc.nat(2)],
    (queries, keys, size, keyKind, valueKind, isSwapped, skipped) => {
      const cache = (kind, seed) => {
        const values = sample(isSwapped ? [2, keys + 2, 8, size] : [2, 8, keys + 2, size], seed, { high: 3 });
        const stored = typeof kind === "string" ? values.cast(kind) : values.quantize(kind);
        return (isSwapped ? stored.swapDims(1, 2) : stored).narrow(2, skipped, keys);
      };
      const [query, key, value] = [sample([2, 8, queries, size], 1), cache(keyKind, 2), cache(valueKind, 3)];
      assertClose(query.attention(key, value), spelledAttention(query, key, value, {}), 3e-6);
    },
  );
});

test("a float16 cache keeps its subnormals, infinities and NaN, and takes a huge query", () => {
  const special = fc.constantFrom(NaN, Infinity, -Infinity, 65504, 6e-8, -3e-5);
  property([special, fc.nat(40), fc.boolean(), fc.constantFrom(1, 1e4, 1e12)], (odd, position, isKey, size) => {
    const plain = sample([1, 2, 41, 16], 1, { dtype: "float16" });
    const marked = plain.sliceAssign(odd, 0, 1, position, position % 16);
    const caches = isKey ? [marked, plain] : [plain, marked];
    const query = sample([1, 2, 1, 16], 2).mul(size);
    assertClose(query.attention(...caches), query.attention(...caches.map((t) => t.cast("float32"))), 1e-5);
  });
  const tiny = sample([1, 1, 8, 8], 1, { low: 0, high: 6e-5, dtype: "float16" });
  assertClose(zeros([1, 1, 1, 8]).attention(tiny, tiny).mul(1e5), tiny.cast("float32").mean(2).mul(1e5).data(), 1e-6);
});

test("attention's weights are accurate over the whole range of scores", () => {
  scope(() => {
    const gaps = sample([4096, 1], 1, { low: -80, high: 0 });
    const got = gaps.attention(tensor([[0], [1]]), tensor([[0], [1]]), { scale: 1 }).data();
    gaps.data().forEach((gap, i) => {
      assert.ok(Math.abs(got[i] * (1 + Math.exp(-gap)) - 1) < 4e-7 + 1e-7 * -gap, `${gap}`);
    });
  });
});

test("a NaN spoils only the queries that see it, and the lowest float still masks evenly", () => {
  scope(() => {
    const [query, value] = [ones([3, 1]), tensor([[1], [3], [5]])];
    assertClose(query.attention(tensor([[0], [0], [NaN]]), value, { causal: true }), [1, 2, NaN]);
    assertClose(tensor([[NaN], [1]]).attention(zeros([3, 1]), value), [NaN, 3]);
    assertClose(query.attention(query, value, { mask: full([3], -3.4028234e38) }), [3, 3, 3]);
  });
});

test("attention over no keys gives zeros", () => {
  scope(() =>
    assertClose(
      ones([1, 2, 3, 4]).attention(ones([1, 1, 0, 4]), ones([1, 1, 0, 5]), { causal: true }),
      zeros([1, 2, 3, 5]),
    ),
  );
});

test("attention's memory is linear in the length, for the gradient too", () => {
  scope(() => {
    const before = memory().heapBytes;
    const x = sample([1, 1, 6000, 2], 1); // All the scores would take 144 MB.
    grad((t) => t.attention(t, t, { causal: true }).sum())(x);
    assert.ok(memory().heapBytes - before < 32e6);
  });
});

test("gradients of attention nest, and reach a float mask", () => {
  scope(() => {
    const inputs = [
      [1, 4, 3, 4],
      [1, 2, 5, 4],
      [1, 2, 5, 2],
      [3, 5],
    ].map((shape, seed) => sample(shape, seed));
    const derivatives = (attend) => {
      const loss = ([q, k, v, mask = inputs[3]]) => attend(q, k, v, { mask, causal: true }).square().sum();
      const steepness = (qkv) =>
        grad(loss)(qkv)
          .map((g) => g.square().sum())
          .reduce((a, b) => a.add(b));
      return [grad(loss)(inputs)[3], ...grad(steepness)(inputs.slice(0, 3))];
    };
    const want = derivatives(spelledAttention);
    for (const [i, got] of derivatives((q, ...rest) => q.attention(...rest)).entries()) assertClose(got, want[i], 1e-5);
  });
});

test("rope equals its definition on any view", () => {
  property(
    [length, fc.integer({ min: 1, max: 11 }), fc.boolean(), fc.nat(3), fc.integer({ min: -9, max: 9 })],
    (positions, pairs, interleaved, view, offset) => {
      const x = sample([3, positions, 2 * pairs], 1);
      const want = x.toArray().flatMap((rows) =>
        rows.flatMap((row, position) =>
          row.map((value, feature) => {
            const [pair, isSecond] = interleaved ? [feature >> 1, feature % 2] : [feature % pairs, feature >= pairs];
            const angle = (position + offset) * 100 ** (-pair / pairs) * (isSecond ? 1 : -1);
            const partner = interleaved ? feature ^ 1 : (feature + pairs) % (2 * pairs);
            return value * Math.cos(angle) + row[partner] * Math.sin(angle);
          }),
        ),
      );
      assertClose((viewsOf(x)[view] ?? x).rope({ base: 100, offset, interleaved }), want, 1e-5);
    },
  );
});

test("rope takes each row's position, for all of the batch or for each of it", () => {
  const x = sample([2, 2, 3, 6], 1);
  const ids = [
    [4, 0, 9],
    [1, 1, 7],
  ];
  const want = (batch, row) => x.slice(batch, null, [row, row + 1]).rope({ offset: ids[batch][row] + 2 });
  const got = x.rope({ positions: tensor(ids, { dtype: "int32" }), offset: 2 });
  for (const batch of [0, 1])
    for (const row of [0, 1, 2]) assertClose(got.slice(batch, null, [row, row + 1]), want(batch, row));
  assertClose(x.rope({ positions: tensor(ids[0]), offset: 2 }).slice(0), got.slice(0));
  assertGradients((t) => t.rope({ positions: tensor(ids) }).square(), [x.cast("float64")]);
  for (const shape of [[], [2], [3, 3], [2, 2, 3, 1]])
    assert.throws(() => x.rope({ positions: zeros(shape) }), ShapeError);
});

test("attention drops weights as dropout does, in the gradient too", () => {
  const [query, key, value] = [1, 2, 3].map((seed) => sample([2, 3, 5, 4], seed));
  const run = (attend) => {
    manualSeed(7);
    return vjp(attend, [query, key, value], sample(query.shape, 4));
  };
  const got = run((q, k, v) => q.attention(k, v, { dropout: 0.4 }));
  const want = run((q, k, v) => q.matmul(k.transpose()).div(2).softmax(-1).dropout(0.4).matmul(v));
  assertClose(got.value, want.value, 1e-5);
  for (const i of [0, 1, 2]) assertClose(got.grads[i], want.grads[i], 1e-5);
  assert.throws(() => query.attention(key, value, { dropout: 1.5 }), ArgumentError);
});

test("attention and rope refuse what they cannot mean", () => {
  scope(() => {
    const x = ones([2, 2]);
    assert.throws(() => x.attention(x.cast("int32"), x), DTypeError);
    assert.throws(() => x.attention(x, x, { mask: x.cast("int32") }), DTypeError);
    const endless = ones([1, 2]).expand([2 ** 30 - 1, 2]);
    assert.throws(() => x.attention(endless, endless), OutOfMemoryError);
    assert.throws(() => x.rope({ base: 0 }), ArgumentError);
  });
});
