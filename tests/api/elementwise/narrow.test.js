// The kernels for bool and for 8-, 16- and unsigned 32-bit integers, against JavaScript's typed arrays.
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

  test(`${dtype} casts to the other narrow dtypes`, () => {
    for (const length of LENGTHS) {
      const values = draw(length, dtype, length);
      for (const to of DTYPES) scope(() => assertClose(tensor(values, { dtype }).cast(to), wrapped(values, to), 0, to));
    }
  });
}
