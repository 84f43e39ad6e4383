import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, viewsOf } from "../../support/check.js";
import { DTypeError, einsum, grad, memory, ones, ShapeError, scope, tensor } from "../../support/lib.js";

/** Small whole numbers, whose products are exact in every dtype's sums, so results compare exactly. */
const whole = (shape, seed, dtype = "float32") => sample(shape, seed, { low: -4, high: 4, dtype: "int32" }).cast(dtype);

function naiveProduct(a, b, bias) {
  const [[rows, depth], [, cols]] = [a.shape, b.shape];
  const [left, right, addend] = [a, b, bias].map((t) => t?.cast("float64").data());
  const out = new Float64Array(rows * cols);
  for (let i = 0; i < rows; i++) {
    if (addend) out.set(addend, i * cols);
    for (let k = 0; k < depth; k++)
      for (let j = 0; j < cols; j++) out[i * cols + j] += left[i * depth + k] * right[k * cols + j];
  }
  return tensor(out, { shape: [rows, cols] });
}

const around = (...edges) => fc.constantFrom(...edges.flatMap((edge) => [edge - 1, edge, edge + 1]));
const size = (most, ...edges) => fc.oneof(fc.integer({ min: 0, max: most }), around(...edges));
const layout = fc.constantFrom(-1, -1, 0, 0, 1, 2);
const laidOut = (t, index) => viewsOf(t)[index] ?? t;

test("products equal a naive loop at the edges of tiles, in every dtype and layout", () => {
  const pairs = [
    ...["float32", "float32", "float32", "float64", "int8", "int32", "int64"].map((dtype) => [dtype, dtype]),
    ["float32", "float16"],
    ["float32", "bfloat16"],
    ["float16", "float32"],
    ["float64", "float16"],
    ["float32", "int16"],
  ];
  const inputs = [size(10, 2, 16), size(20, 32, 64, 256), size(20, 32, 128), fc.constantFrom(...pairs), layout, layout];
  property(
    [...inputs, fc.boolean()],
    (rows, depth, cols, [aType, bType], aLayout, bLayout, hasBias) => {
      const [a, b] = [
        laidOut(whole([rows, depth], 1, aType), aLayout),
        laidOut(whole([depth, cols], 2, bType), bLayout),
      ];
      const bias = hasBias ? whole([cols], 3, aType) : undefined;
      const got = hasBias ? a.linear(b.transpose(), bias) : a.matmul(b);
      assertClose(got, naiveProduct(a, b, bias).cast("int64").cast(got.dtype));
    },
    1500,
  );
});

test("products equal a naive loop across cache blocks and threads, also once a weight's packed form is kept", () => {
  const shapes = [
    [1, 4101, 37],
    [1, 37, 4101],
    [3, 33, 515],
    [3, 515, 65],
    [3, 2051, 390],
    [6, 70, 1400],
    [13, 1030, 261],
    [150, 1027, 35],
    [700, 40, 3],
    [300, 130, 70],
  ];
  for (const [rows, depth, cols] of shapes) {
    scope(() => {
      const [a, b, bias] = [whole([rows, depth], 1), whole([cols, depth], 2), whole([cols], 3)];
      const want = naiveProduct(a, b.transpose(), bias);
      for (const dtype of ["float32", "float64", "float16", "bfloat16"]) {
        for (const weight of [b.cast(dtype), viewsOf(b.cast(dtype))[0]]) {
          for (const use of [1, 2, 3])
            assertClose(a.linear(weight, bias), want, 0, `${[rows, depth, cols, dtype, use]}`);
        }
      }
    });
  }
});

test("a large left factor of half floats gives the same as its float32 copy", () => {
  scope(() => {
    const [a, b] = [whole([2, 301, 203], 1), whole([203, 21], 2)];
    assertClose(a.cast("bfloat16").matmul(b), a.matmul(b));
  });
});

test("batches broadcast, whatever their strides", () => {
  const batch = fc.array(fc.constantFrom([1, 1], [1, 3], [2, 1], [3, 3], [2, 2]), { maxLength: 3 });
  property(
    [batch, size(5, 2), size(9, 32), size(9, 2, 64), layout, layout],
    (dims, rows, depth, cols, aLayout, bLayout) => {
      const a = laidOut(whole([...dims.map((pair) => pair[0]), rows, depth], 1), aLayout);
      const b = laidOut(whole([...dims.map((pair) => pair[1]), depth, cols], 2), bLayout);
      assertClose(a.matmul(b), a.unsqueeze(-1).mul(b.unsqueeze(-3)).sum(-2));
    },
    300,
  );
});

test("every half float is read exactly, by every path", () => {
  const fraction = (bits) => (bits % 1024) + (bits % 32768 >= 1024 ? 1024 : 0);
  const exponent = (bits) => Math.max((bits >> 10) % 32, 1) - 25;
  const values = Float32Array.from({ length: 65536 }, (_, bits) => {
    const magnitude = exponent(bits) < 6 ? fraction(bits) * 2 ** exponent(bits) : bits % 1024 ? NaN : Infinity;
    return bits < 32768 ? magnitude : -magnitude;
  });
  scope(() => {
    const row = tensor(values, { shape: [1, 65536] });
    for (const rows of [1, 9]) assertClose(ones([rows, 1]).matmul(row.cast("float16")), row.expand([rows, 65536]));
  });
});

test("a NaN or an infinity reaches only its own row and column", () => {
  property(
    [size(10, 2), size(40, 2), size(20, 2), layout, fc.constantFrom(NaN, Infinity)],
    (rows, depth, cols, bLayout, bad) => {
      // The factors are cut from tensors that are bad all around them.
      const framed = (t) =>
        t.pad(
          [
            [1, 1],
            [1, 1],
          ],
          { value: bad },
        );
      const [a, b] = [whole([rows, depth], 1), whole([depth, cols], 2)];
      const [left, right] = [framed(a).slice(null, [1, -1]), laidOut(framed(b), bLayout).slice([1, -1])];
      assertClose(left.matmul(right), naiveProduct(left, right));
      assertClose(left.slice([1, -1]).matmul(right.slice(null, [1, -1])), naiveProduct(a, b));
    },
  );
});

test("a long inner product stays accurate", () => {
  scope(() => {
    const x = sample([2_000_000], 1, { low: 0, high: 1 });
    assertClose(x.dot(x), x.cast("float64").square().sum(), 2e-6);
  });
});

test("only small float32 weights are kept packed, and that changes no bit of a result", () => {
  scope(() => {
    const x = sample([64, 600], 1);
    const growth = (weight, input = x) => {
      const before = memory().cacheBytes;
      const first = input.linear(weight);
      for (const _ of [2, 3]) assertClose(input.linear(weight), first);
      return memory().cacheBytes - before;
    };
    assert.equal(growth(sample([64, 600], 2)), 64 * 600 * 4);
    assert.equal(growth(sample([64, 600], 2, { dtype: "float16" })), 0);
    assert.equal(growth(sample([64, 600], 2), x.slice([0, 8])), 0);
    assert.equal(growth(ones([600, 30000]).transpose(), x.slice([0, 9])), 0);
  });
});

test("gradients of products nest", () => {
  scope(() => {
    const [x, weight, bias] = [sample([2, 3, 4], 1), sample([5, 4], 2), sample([5], 3)];
    const curvature = (layer) =>
      grad((w) =>
        grad((input) => layer(input, w).square().sum())(x)
          .square()
          .sum(),
      )(weight);
    const spelled = (input, w) => input.unsqueeze(-2).mul(w).sum(-1).add(bias);
    assertClose(
      curvature((input, w) => input.linear(w, bias)),
      curvature(spelled),
      1e-5,
    );
    assertClose(
      curvature((input, w) => einsum("...i,oi->...o", input, w).add(bias)),
      curvature(spelled),
      1e-5,
    );
  });
});

test("products refuse what does not fit", () => {
  scope(() => {
    assert.throws(() => ones([2, 3]).matmul(ones([4, 5])), { name: "ShapeError", message: /\[2, 3\] and \[4, 5\]/ });
    assert.throws(
      () =>
        ones([2, 3])
          .cast("bool")
          .matmul(ones([3]).cast("bool")),
      DTypeError,
    );
    assert.throws(
      () =>
        ones([1, 1])
          .expand([70000, 1])
          .matmul(ones([1, 70000])),
      ShapeError,
    );
  });
});

test("batches of tiny products equal their sums of products, on any view", () => {
  const size = (max) => fc.integer({ min: 1, max });
  const dtype = fc.constantFrom("float32", "float64");
  property(
    [size(9), size(17), size(5), fc.nat(3), fc.nat(3), dtype],
    (m, k, n, left, right, dtype) => {
      const [a, b] = [sample([3, 7, m, k], 1, { dtype }), sample([7, k, n], 2, { dtype })];
      const want = a.unsqueeze(-1).mul(b.unsqueeze(1)).sum(-2);
      assertClose((viewsOf(a)[left] ?? a).matmul(viewsOf(b)[right] ?? b), want, dtype === "float32" ? 1e-5 : 1e-14);
    },
    200,
  );
});
