import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, viewsOf } from "../../support/check.js";
import { ArgumentError, arange, DTypeError, grad, tensor } from "../../support/lib.js";

const seed = fc.nat(1e6);

test("a view gives what its copy gives, at the edges of vectors and stages", () => {
  const unary = ["exp", "log", "sin", "tanh", "round", "relu", "gelu", "silu", "sigmoid", "softplus", "isFinite"];
  const binary = ["pow", "remainder", "maximum", "atan2", "logAddExp", "isClose", "logicalXor"];
  const length = fc.constantFrom(1, 2, 3, 5, 127, 255, 256, 257, 700);
  const dtype = fc.constantFrom("float32", "float64", "float16");
  property([fc.constantFrom(...unary, ...binary), length, dtype, seed], (name, length, dtype, seed) => {
    const x = sample([3, length], seed, { low: -3, high: 3, dtype });
    const others = binary.includes(name) ? [sample([length], seed + 1, { dtype })] : [];
    for (const view of viewsOf(x)) assertClose(view[name](...others), x[name](...others), 0, name);
  });
});

const floorOf = (a, b) => a / b - (a % b !== 0n && a < 0n !== b < 0n ? 1n : 0n);

function powerOf(base, exponent, bits) {
  if (exponent < 0n) return base * base === 1n ? base ** (-exponent % 2n) : 0n;
  return exponent === 0n ? 1n : powerOf((base * base) % 2n ** bits, exponent / 2n, bits) * base ** (exponent % 2n);
}

const ON_BIG_INTEGERS = [
  [(a, b) => a.div(b, { roundingMode: "trunc" }), (a, b) => a / b],
  [(a, b) => a.div(b, { roundingMode: "floor" }), floorOf],
  [(a, b) => a.fmod(b), (a, b) => a % b],
  [(a, b) => a.remainder(b), (a, b) => a - floorOf(a, b) * b],
  [(a, b) => a.pow(b), powerOf],
  [(a, b) => a.maximum(b), (a, b) => (a > b ? a : b)],
  [(a, b) => a.clamp(b, b), (_, b) => b],
  [(a, b) => a.shiftLeft(b), (a, b, bits) => (b < 0n || b >= bits ? 0n : a << b)],
  [(a, b) => a.shiftRight(b), (a, b, bits) => a >> (b < 0n || b >= bits ? bits : b)],
  [(a, b) => a.bitwiseXor(b), (a, b) => a ^ b],
  [(a) => a.bitwiseNot(), (a) => ~a],
  [(a) => a.abs(), (a) => (a < 0n ? -a : a)],
  [(a) => a.sign(), (a) => BigInt(Math.sign(Number(a)))],
  [(a) => a.relu(), (a) => (a < 0n ? 0n : a)],
];

for (const dtype of ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]) {
  test(`${dtype} arithmetic is BigInt's, wrapped`, () => {
    const bits = Number(dtype.match(/\d+/)[0]);
    const wrap = (value) => (dtype.startsWith("u") ? BigInt.asUintN : BigInt.asIntN)(bits, value);
    const edge = fc.constantFrom(-1n, 1n, 2n ** BigInt(bits - 1), 2n ** BigInt(bits - 1) - 1n);
    const value = fc.oneof(fc.bigInt(0n, 2n ** 64n), fc.bigInt(-9n, 70n), edge).map(wrap);
    const pairs = fc.array(fc.tuple(value, value.filter(Boolean)), { minLength: 1, maxLength: 19 });
    property(
      [pairs],
      (pairs) => {
        const [a, b] = [0, 1].map((side) =>
          tensor(
            pairs.map((pair) => pair[side]),
            { dtype },
          ),
        );
        for (const [run, exact] of ON_BIG_INTEGERS) {
          assert.deepEqual(
            Array.from(run(a, b).data(), BigInt),
            pairs.map(([x, y]) => wrap(exact(x, y, BigInt(bits)))),
            `${run}`,
          );
        }
      },
      30,
    );
  });
}

test("a divisor that is zero only in the result's dtype is refused too", () => {
  assert.throws(() => tensor([1], { dtype: "int8" }).fmod(tensor(256, { dtype: "int32" })), ArgumentError);
});

test("floor division agrees with the exact remainder", () => {
  assert.equal(tensor(1).div(0.1, { roundingMode: "floor" }).item(), 9);
});

test("activations give their limits at infinity", () => {
  const limits = {
    relu: [0, Infinity],
    silu: [0, Infinity],
    mish: [0, Infinity],
    hardSwish: [0, Infinity],
    softsign: [-1, 1],
  };
  for (const dtype of ["float32", "float64"]) {
    const x = tensor([-Infinity, Infinity], { dtype });
    for (const [name, want] of Object.entries(limits)) assertClose(x[name](), want, 0, name);
    assertClose(x.leakyRelu(0), [0, Infinity]);
    for (const name of ["gelu", "silu", "elu", "softplus"])
      assertClose(grad((t) => t[name]().sum())(x), [0, 1], 0, name);
  }
});

test("an element that was not picked gets no gradient, even an infinite one", () => {
  const x = tensor([-1, 4]);
  const picks = [(t) => t.maximum(0), (t) => t.clamp(0), (t) => t.relu(), (t) => t.maskedFill(t.lt(0), 0)];
  for (const pick of picks) assertClose(grad((t) => pick(t).sqrt().sum())(x), [0, 0.25], 0, `${pick}`);
});

test("calls that have no meaning are refused", () => {
  const x = tensor([1, 2]);
  assert.throws(() => x.clamp(), ArgumentError);
  assert.throws(() => x.isClose(1, { rtol: -1 }), ArgumentError);
  assert.throws(() => x.softplus({ beta: 0 }), ArgumentError);
  assert.throws(() => x.layerNorm({ eps: -1 }), ArgumentError);
  assert.throws(() => x.cast("int32").maskedFill(x.gt(1), 0.5), DTypeError);
});

test("int64 division is BigInt's on both sides of what float64 can divide", () => {
  const value = fc
    .tuple(
      fc.constantFrom(0n, 2n ** 25n, 2n ** 49n, 2n ** 50n, 2n ** 53n),
      fc.bigInt(-9n, 9n),
      fc.constantFrom(1n, -1n),
    )
    .map(([size, change, sign]) => sign * size + change);
  property(
    [fc.array(fc.tuple(value, value.filter(Boolean)), { minLength: 2, maxLength: 6 })],
    (pairs) => {
      const [a, b] = [0, 1].map((side) => tensor(BigInt64Array.from(pairs, (pair) => pair[side])));
      for (const [op, exact] of ON_BIG_INTEGERS.slice(0, 4))
        assert.deepEqual(
          [...op(a, b).data()],
          pairs.map((pair) => exact(...pair)),
        );
    },
    300,
  );
});

test("arange counts in whole steps in every integer dtype, across its chunks", () => {
  for (const [dtype, start, step, count] of [
    ["int8", 127, -1, 256],
    ["uint16", 5, 50, 1301],
    ["int32", -(2 ** 31), 2 ** 21, 2047],
    ["uint32", 2 ** 32 - 1, -7, 513],
    ["int64", 2 ** 52, -(2 ** 40) - 1, 1025],
    ["uint64", 3, 2 ** 33, 600],
  ]) {
    const want = Array.from({ length: count }, (_, i) => start + i * step);
    assertClose(arange(start, start + count * step, { step, dtype }), want);
  }
});
