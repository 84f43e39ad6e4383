// A factorization is checked by what defines it, which holds for any sign or order of its vectors.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, viewsOf } from "../../support/check.js";
import { ArgumentError, DTypeError, eye, full, grad, ones, stack, tensor, zeros } from "../../support/lib.js";

const sizes = fc.constantFrom(0, 1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 33, 70);
const matrices = [
  fc.constantFrom([], [2], [0], [2, 1]),
  sizes,
  sizes,
  fc.constantFrom("float32", "float64"),
  fc.nat(2),
];
const toleranceOf = (dtype) => (dtype === "float32" ? 2e-5 : 1e-13);
const gram = (a) => a.transpose().matmul(a);

function assertOrthonormal(columns) {
  const product = gram(columns);
  assertClose(product, eye(product.shape.at(-1)).expand(product.shape), toleranceOf(columns.dtype));
}

/** Relative to the largest element. */
function assertProduct(got, a) {
  const scale = (a.size > 0 && a.abs().max().item()) || 1;
  assertClose(got.div(scale), a.div(scale), toleranceOf(a.dtype));
}

function checkOrthogonal(a) {
  const { q, r } = a.qr();
  assertOrthonormal(q);
  assertProduct(q.matmul(r.triu()), a);
  const { u, s, vh } = a.svd();
  assertOrthonormal(u);
  assertOrthonormal(vh.transpose());
  assertProduct(u.mul(s.unsqueeze(-2)).matmul(vh), a);
  assertClose(s, s.abs().sort(-1, { descending: true }).values);
}

function checkEigen(a) {
  const { values, vectors } = a.eigh();
  assertOrthonormal(vectors);
  assertProduct(vectors.mul(values.unsqueeze(-2)).matmul(vectors.transpose()), a.tril().add(a.tril(-1).transpose()));
  assertClose(values, values.sort().values);
}

test("lu, qr, svd and eigh rebuild any view of any batch", () => {
  property(matrices, (batch, rows, cols, dtype, view) => {
    const a = viewsOf(sample([...batch, rows, cols], rows + cols, { dtype }))[view];
    const { p, l, u } = a.lu();
    assertProduct(p.matmul(l.tril()).matmul(u.triu()), a);
    assert.ok(l.abs().le(1).all().item());
    checkOrthogonal(a);
    checkEigen(viewsOf(sample([...batch, rows, rows], cols, { dtype }))[view]);
  });
});

test("solve, inverse, solveTriangular, cholesky and det agree with products", () => {
  property(matrices, (batch, size, count, dtype, view) => {
    const identity = eye(size, { dtype });
    const noise = sample([...batch, size, size], size, { dtype }).div(Math.sqrt(size + 1));
    const a = viewsOf(noise.add(identity.flip(0).mul(2)))[view];
    const b = viewsOf(sample([3, 1, 1, size, count], count, { dtype }))[view];
    const x = a.solve(b);
    assertProduct(a.matmul(x), b.expand(x.shape));
    assertProduct(a.matmul(a.inverse()), identity.expand(a.shape));
    const lower = gram(a).tril().cholesky();
    assertProduct(gram(lower.transpose()), gram(a));
    assertProduct(lower.matmul(lower.add(a.triu(1)).solveTriangular(b)), b.expand(x.shape));
    assertProduct(lower.transpose().matmul(lower.transpose().solveTriangular(b, { upper: true })), b.expand(x.shape));
    const sign = Math.floor(size / 2) % 2 ? -1 : 1;
    const volume = lower.diagonal({ dim1: -2, dim2: -1 }).prod(-1).mul(sign);
    assertClose(a.det().div(volume), ones(batch), 10 * toleranceOf(dtype));
  });
});

test("matrices past the kernels' blocks factor too", () => {
  const a = sample([531, 531], 1, { dtype: "float64" }).add(eye(531).mul(30));
  assertProduct(a.matmul(a.inverse()), eye(531, { dtype: "float64" }));
  assertProduct(gram(gram(a).cholesky().transpose()), gram(a));
  checkOrthogonal(sample([1000, 40], 2));
});

test("rank-deficient, graded, tiny and huge matrices converge", () => {
  for (const dtype of ["float32", "float64"]) {
    const random = sample([12, 12], 1, { dtype });
    const grading = tensor(
      Array.from({ length: 12 }, (_, i) => 30 ** -i),
      { dtype },
    );
    const extreme = dtype === "float32" ? 1e30 : 1e300;
    const hard = [
      zeros([12, 12]),
      ones([12, 12]),
      ones([90, 90]),
      eye(12),
      eye(12).roll(1, 0),
      eye(12).roll(1, 1).triu(),
      random.triu(1),
      gram(random.slice([0, 3])),
    ];
    hard.push(
      random.mul(grading),
      random.mul(grading.flip()).mul(grading.flip().unsqueeze(1)),
      random.mul(extreme),
      random.div(extreme),
    );
    for (const a of hard) {
      checkOrthogonal(a.cast(dtype));
      checkEigen(a.cast(dtype));
    }
  }
});

test("sparse matrices of small whole numbers converge", () => {
  property(
    [fc.nat(), fc.integer({ min: 2, max: 9 }), fc.constantFrom("float32", "float64")],
    (seed, size, dtype) => {
      const a = sample([20, size, size], seed, { dtype }).mul(1.3).trunc();
      checkOrthogonal(a);
      checkEigen(a);
    },
    30,
  );
});

test("gradients exist where vectors are not unique but the loss does not tell them apart", () => {
  assertClose(grad((a) => a.eigh().values.square().sum())(eye(3)), eye(3).mul(2), 1e-6);
  const tall = ones([4, 2]);
  assertClose(grad((a) => a.svd().s.square().sum())(tall), tall.mul(2), 1e-5);
  const singular = tensor([
    [1, 2],
    [2, 4],
  ]);
  assertClose(
    grad((a) => a.det())(singular),
    tensor([
      [4, -2],
      [-2, 1],
    ]),
    1e-5,
  );
  assert.throws(() => grad((a) => grad((b) => b.det())(a).sum())(singular), /singular/);
});

test("matrices with no answer are refused, and halves keep their dtype", () => {
  assert.throws(() => stack([eye(2), ones([2, 2])]).inverse(), /inverse: matrix 1 of the batch is singular/);
  for (const op of ["svd", "eigh", "cholesky"]) assert.throws(() => full([3, 3], NaN)[op](), ArgumentError);
  for (const op of ["svd", "eigh"]) assert.throws(() => full([3, 3], Infinity)[op](), ArgumentError);
  assert.ok(Number.isNaN(full([3, 3], NaN).det().item()));
  assert.throws(() => eye(2, { dtype: "int32" }).inverse(), DTypeError);
  assert.equal(eye(2, { dtype: "float16" }).svd().s.dtype, "float16");
});
