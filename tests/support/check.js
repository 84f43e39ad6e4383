// Seeded inputs and comparisons that many tests share.
import assert from "node:assert/strict";
import fc from "fast-check";
import { scope, tensor } from "./lib.js";

export const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

/** A function that gives the same numbers in [0, 1) for the same seed. */
export function seeded(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 8) / 2 ** 24;
  };
}

/** Uniform values, cast to `dtype`. */
export function sample(shape, seed, { low = -1, high = 1, dtype = "float32" } = {}) {
  const next = seeded(seed);
  const values = Float64Array.from({ length: sizeOf(shape) }, () => low + (high - low) * next());
  return scope(() => tensor(values, { shape }).cast(dtype));
}

/** The same values as views: transposed, reversed and stepped. */
export function viewsOf(t) {
  if (t.rank === 0) return [t];
  const order = t.shape.map((_, dim) => t.rank - 1 - dim);
  const doubled = t.shape.with(-1, 2 * t.shape.at(-1));
  const everyOther = [...Array(t.rank - 1).fill(null), [0, null, 2]];
  const wide = tensor(new Uint8Array(sizeOf(doubled)), { shape: doubled, dtype: t.dtype });
  return [
    t.permute(order).contiguous().permute(order),
    t.flip().contiguous().flip(),
    wide.sliceAssign(t, ...everyOther).slice(...everyOther),
  ];
}

/** Each element within `tolerance * max(1, |want|)`. NaN equals NaN. Both sides may be tensors or lists. */
export function assertClose(got, want, tolerance = 0, note = "") {
  if (got.shape && want.shape) assert.deepEqual(got.shape, want.shape, note);
  const [a, b] = [got, want].map((side) => (side.shape ? side.data() : side));
  assert.equal(a.length, b.length, note);
  for (let i = 0; i < a.length; i++) {
    const [x, y] = [Number(a[i]), Number(b[i])];
    const isSame = typeof a[i] === typeof b[i] ? a[i] === b[i] : x === y;
    if (isSame || (Number.isNaN(x) && Number.isNaN(y))) continue;
    if (tolerance > 0 && Number.isFinite(y) && Math.abs(x - y) <= tolerance * Math.max(1, Math.abs(y))) continue;
    assert.fail(`${note} element ${i}: got ${a[i]}, want ${b[i]}`);
  }
}

/** A seeded property test, with each run in a scope. */
export function property(arbitraries, body, runs = 100) {
  const check = (...values) => void scope(() => void body(...values));
  fc.assert(fc.property(...arbitraries, check), { seed: 1, numRuns: runs });
}
