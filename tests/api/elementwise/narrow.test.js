// The kernels for bool and for 8-, 16- and unsigned 32-bit integers, against JavaScript's typed arrays; and float16's casts.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertClose, seeded, viewsOf } from "../../support/check.js";
import { scope, tensor, where } from "../../support/lib.js";

const ARRAYS = { uint8: Uint8Array, int8: Int8Array, uint16: Uint16Array, int16: Int16Array, uint32: Uint32Array };
const DTYPES = [...Object.keys(ARRAYS), "bool"];
/** Around a vector's end, a tile's, and the size from which ops are fused. */
const LENGTHS = [1, 7, 9, 15, 16, 17, 31, 2049, 8211];

const wrapped = (values, dtype) =>
  dtype === "bool" ? Uint8Array.from(values, (x) => (x ? 1 : 0)) : ARRAYS[dtype].from(values, Number);

/** Any bits, with many ties, zeros and multiples of 256. */
function draw(length, dtype, seed) {
  const next = seeded(seed);
  const pick = () => [0, 0, -1, 256, 128][Math.floor(next() * 10)] ?? Math.imul(next() * 2 ** 24, 0x9e3779b1);
  return wrapped(Array.from({ length }, pick), dtype);
}

const OPS = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: Math.imul,
  neg: (a) => -a,
  abs: (a) => Math.abs(a),
  sign: (a) => Math.sign(a),
  relu: (a) => Math.max(a, 0),
  square: (a) => Math.imul(a, a),
  maximum: (a, b) => Math.max(a, b),
  minimum: (a, b) => Math.min(a, b),
  clamp: (a, b, c) => Math.min(Math.max(a, b), c),
  bitwiseAnd: (a, b) => a & b,
  bitwiseOr: (a, b) => a | b,
  bitwiseXor: (a, b) => a ^ b,
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  gt: (a, b) => a > b,
  ge: (a, b) => a >= b,
};

for (const dtype of DTYPES) {
  test(`${dtype} arithmetic wraps, and compares by its own sign`, () => {
    for (const length of LENGTHS) {
      const [a, b, c] = [1, 2, 3].map((seed) => draw(length, dtype, seed + length));
      scope(() => {
        const [x, y, z] = [a, b, c].map((values) => tensor(values, { dtype }));
        for (const [name, exact] of Object.entries(OPS)) {
          if (dtype === "bool" && ["sub", "neg", "abs", "sign", "relu", "square"].includes(name)) continue;
          const want = wrapped(
            Array.from(a, (_, i) => exact(a[i], b[i], c[i])),
            dtype,
          );
          for (const view of [x, ...viewsOf(x)])
            assertClose(view[name](...[y, z].slice(0, exact.length - 1)), want, 0, `${name} of ${length}`);
        }
        const chain = a.map((_, i) => (a[i] < b[i] ? Math.imul(a[i], c[i]) + 1 : b[i]));
        if (dtype !== "bool") assertClose(where(x.lt(y), x.mul(z).add(1), y), chain);
        assertClose(
          where(x.lt(y), z, y),
          a.map((_, i) => (a[i] < b[i] ? c[i] : b[i])),
        );
      });
    }
  });

  test(`${dtype} flips`, () => {
    for (const length of LENGTHS) {
      const values = draw(length, dtype, length);
      assertClose(tensor(values, { dtype }).flip().contiguous(), values.toReversed());
    }
  });

  test(`${dtype} casts to the other narrow dtypes`, () => {
    for (const length of LENGTHS) {
      const values = draw(length, dtype, length);
      for (const to of DTYPES) scope(() => assertClose(tensor(values, { dtype }).cast(to), wrapped(values, to), 0, to));
    }
  });
}

test("shifts by a number wrap, and keep the sign", () => {
  for (const dtype of Object.keys(ARRAYS)) {
    const values = draw(37, dtype, 1);
    const x = tensor(values, { dtype });
    for (let count = 0; count <= 33; count++) {
      assertClose(
        x.shiftLeft(count),
        values.map((value) => value * 2 ** count),
      );
      assertClose(
        x.shiftRight(count),
        values.map((value) => Math.floor(value / 2 ** count)),
      );
    }
  }
});

test("every float16 widens exactly, and floats round to the nearest, ties to even", () => {
  const sizeOf = (bits) => (bits < 1024 ? bits * 2 ** -24 : (1024 + (bits % 1024)) * 2 ** ((bits >> 10) - 25));
  const floats = [];
  const halves = [];
  for (let bits = 0; bits < 0x7c00; bits++) {
    const [low, high] = [sizeOf(bits), sizeOf(bits + 1)];
    const above = high > 65504 ? Infinity : high;
    const middle = (low + high) / 2;
    floats.push(low, middle * (1 - 2 ** -23), middle, middle * (1 + 2 ** -23));
    halves.push(low, low, bits % 2 ? above : low, above);
  }
  // Each of these lies among usual values.
  for (const [float, half] of [
    [0, 0],
    [1e-40, 0],
    [1e-9, 0],
    [2e-8, 0],
    [4e-8, 2 ** -24],
    [1e30, Infinity],
    [NaN, NaN],
  ]) {
    floats.push(float, ...Array(8).fill(1));
    halves.push(half, ...Array(8).fill(1));
  }
  for (const sign of [1, -1]) {
    const got = tensor(Float32Array.from(floats, (x) => x * sign))
      .cast("float16")
      .cast("float32")
      .data();
    const wrong = halves.findIndex((half, i) => !Object.is(got[i], half * sign));
    assert.equal(wrong, -1, `${floats[wrong] * sign} became ${got[wrong]}`);
  }
});

test("neg and abs of half floats change only the sign", () => {
  const values = Float32Array.from({ length: 8211 }, (_, i) => [0, -0, 1.5, -2, -Infinity, NaN, 2 ** -20][i % 7]);
  for (const dtype of ["float16", "bfloat16"]) {
    const x = tensor(values).cast(dtype);
    assert.deepEqual(
      x.neg().cast("float32").toArray(),
      Array.from(values, (value) => -value),
    );
    assert.deepEqual(
      scope(() => x.mul(2).abs().cast("float32")).toArray(),
      Array.from(values, (value) => Math.abs(2 * value)),
    );
  }
});
