// A seeded program of ops, views, gradients, scopes, disposal and bad calls, run beside a plain reference.
// Values are small whole numbers, so every comparison is exact.
import assert from "node:assert/strict";
import { sizeOf } from "./check.js";

const MOST_LIVE = 40;
const MOST_ELEMENTS = 600;
const MODULUS = 64;

/** A reference tensor from a function of coordinates. */
function build(shape, valueAt) {
  const at = shape.map(() => 0);
  const values = Array.from({ length: sizeOf(shape) }, () => {
    const value = valueAt(at);
    for (let dim = shape.length - 1; dim >= 0 && ++at[dim] === shape[dim]; dim--) at[dim] = 0;
    return value;
  });
  return { shape, values };
}

const read = ({ shape, values }, at) => values[at.reduce((flat, position, dim) => flat * shape[dim] + position, 0)];
const wrap = (value) => ((value % MODULUS) + MODULUS) % MODULUS;
const sumOver = (count, term) => Array.from({ length: count }, (_, i) => term(i)).reduce((a, b) => a + b, 0);

/** Each gives a tensor and its reference, or nothing if it does not suit `x`. */
const opsOf = (lib, below) => [
  (x, ref) => [x.add(3).remainder(MODULUS), build(ref.shape, (at) => wrap(read(ref, at) + 3))],
  (x, ref, dim) => [
    x.mul(x.flip(dim)).remainder(MODULUS),
    build(ref.shape, (at) => wrap(read(ref, at) * read(ref, at.with(dim, ref.shape[dim] - 1 - at[dim])))),
  ],
  (x, ref, dim) => [x.flip(dim), build(ref.shape, (at) => read(ref, at.with(dim, ref.shape[dim] - 1 - at[dim])))],
  (x, ref, dim) => {
    const swap = (list) => list.with(0, list[dim]).with(dim, list[0]);
    return [x.swapDims(0, dim), build(swap(ref.shape), (at) => read(ref, swap(at)))];
  },
  (x, ref) => [
    x.slice([0, null, 2]),
    build(ref.shape.with(0, Math.ceil(ref.shape[0] / 2)), (at) => read(ref, at.with(0, 2 * at[0]))),
  ],
  (x, ref) => [x.reshape(ref.shape.toReversed()), { shape: ref.shape.toReversed(), values: ref.values }],
  (x, ref) =>
    ref.shape.length < 4 && [x.expand([2, ...ref.shape]), build([2, ...ref.shape], (at) => read(ref, at.slice(1)))],
  (x, ref, dim) => [
    lib.cat([x, x], dim),
    build(ref.shape.with(dim, 2 * ref.shape[dim]), (at) => read(ref, at.with(dim, at[dim] % ref.shape[dim]))),
  ],
  (x, ref, dim) => [
    x.sum(dim, { keepDim: true }).remainder(MODULUS),
    build(ref.shape.with(dim, 1), (at) => wrap(sumOver(ref.shape[dim], (i) => read(ref, at.with(dim, i))))),
  ],
  (x, ref) => [x.cast(["float32", "float64", "int32", "int64"][below(4)]), ref],
  (x, ref) => {
    const [rows, cols] = ref.shape;
    if (ref.shape.length !== 2 || rows * rows > MOST_ELEMENTS) return undefined;
    const product = build([rows, rows], ([i, j]) => wrap(sumOver(cols, (k) => read(ref, [i, k]) * read(ref, [j, k]))));
    return [x.matmul(x.transpose()).remainder(MODULUS), product];
  },
  (x, ref) => [
    x.cast("float32").maximum(0).minimum(1).mul(127).quantize().cast("float32").div(127).round(),
    build(ref.shape, (at) => Math.min(1, read(ref, at))),
  ],
];

/**
 * Makes at least `calls` calls. `squeeze` is run now and then to push tensors out of the heap.
 * Every tensor is compared when it is made, and again when it is dropped.
 */
export function runRandomProgram(lib, { calls, next, squeeze }) {
  const below = (count) => Math.floor(next() * count);
  const ops = opsOf(lib, below);
  let live = [];
  let made = 0;
  const kept = [];

  const verify = ({ tensor, ref }) =>
    assert.deepEqual([tensor.shape, Array.from(tensor.data(), Number)], [ref.shape, ref.values]);
  const hold = (tensor, ref) => {
    verify({ tensor, ref });
    if (ref.values.length <= MOST_ELEMENTS) live.push({ tensor, ref });
  };
  const drop = () => {
    const [entry] = live.splice(below(live.length), 1);
    verify(entry);
    if (below(2) === 0) return;
    entry.tensor.dispose();
    assert.throws(() => entry.tensor.neg(), lib.DisposedError);
  };
  const fresh = () => {
    const ref = build(
      Array.from({ length: 1 + below(3) }, () => 1 + below(7)),
      () => below(MODULUS),
    );
    hold(lib.tensor(ref.values, { shape: ref.shape }), ref);
  };
  const apply = ({ tensor, ref }) => {
    const outcome = ops[below(ops.length)](tensor, ref, below(ref.shape.length));
    if (outcome) hold(...outcome);
  };
  const differentiate = ({ tensor, ref }) => {
    const squares = (x) => {
      const pieces = lib.cat(x.flip().chunk(2));
      if (below(4) === 0) squeeze();
      return pieces.mul(pieces).sum();
    };
    const gradient = lib.grad(below(2) === 0 ? squares : lib.checkpoint(squares))(tensor.cast("float32"));
    hold(gradient.div(2), ref);
  };
  const misuse = ({ tensor }) => {
    const bad = [
      () => tensor.reshape([tensor.size + 1]),
      () => tensor.sum(9),
      () => tensor.add("1"),
      () => lib.cat([tensor, tensor.unsqueeze(0)]),
      () => lib.grad((x) => x.mul(x).slice(1e6))(tensor.cast("float32")),
    ];
    assert.throws(bad[below(bad.length)], lib.TensorError);
  };
  const inScope = (_entry, depth) => {
    const before = new Set(live);
    const added = () => live.filter((entry) => !before.has(entry));
    const returned = lib.scope(() => {
      for (let left = below(12); left > 0; left--) step(depth + 1);
      const some = added().filter(() => below(2) === 0);
      if (below(50) === 0 && some.length > 0) kept.push(some[0].tensor.keep());
      return some;
    });
    for (const entry of returned) assert.equal(entry.tensor.isDisposed, false);
    live = live.filter((entry) => before.has(entry) || !entry.tensor.isDisposed);
  };

  function step(depth) {
    made++;
    if (live.length > MOST_LIVE) return drop();
    if (live.length === 0) return fresh();
    const rare = [differentiate, misuse, squeeze, depth < 3 ? inScope : fresh, fresh, drop];
    return (below(3) === 0 ? rare[below(rare.length)] : apply)(live[below(live.length)], depth);
  }

  const before = lib.memory();
  lib.scope(() => {
    while (made < calls) step(0);
    live.forEach(verify);
  });
  for (const tensor of kept) tensor.dispose();
  const after = lib.memory();
  assert.ok(after.tensors <= before.tensors && after.bytes <= before.bytes, `left behind: ${JSON.stringify(after)}`);
}
