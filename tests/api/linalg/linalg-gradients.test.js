// Central differences in float64, along a random direction, of each factorization and of its gradient.
import { test } from "node:test";
import { assertClose, sample } from "../../support/check.js";
import { eye, grad, scope } from "../../support/lib.js";

const STEP = 1e-5;
const random = (shape, seed) => sample(shape, seed, { dtype: "float64" });
const symmetric = (a) => a.add(a.transpose());
const SQUARE = [
  [1, 1],
  [4, 4],
  [2, 3, 3],
];
const ANY = [...SQUARE, [5, 3], [2, 3, 5], [4, 1]];

/** Vectors are squared, since their signs are free. */
const CASES = {
  det: [SQUARE, (a) => [a.det()]],
  inverse: [SQUARE, (a) => [a.inverse()]],
  solve: [SQUARE, (a) => [a.solve(a.sin().unsqueeze(0)), a.solve(a.sum(-1).cos())]],
  solveTriangular: [SQUARE, (a) => [a.solveTriangular(a.sin()), a.solveTriangular(a.cos(), { upper: true })]],
  cholesky: [SQUARE, (a) => [a.matmul(a.transpose()).cholesky()]],
  lu: [ANY, (a) => Object.values(a.flip(-2).lu())],
  qr: [ANY, (a) => Object.values(a.qr())],
  eigh: [SQUARE, (a) => Object.values(symmetric(a).eigh()).map((part) => part.square())],
  svd: [ANY, (a) => Object.values(a.svd()).map((part) => part.square())],
};

function checkSlope(f, a, direction) {
  const at = (sign) => f(a.add(direction.mul(sign * STEP)));
  assertClose(
    grad(f)(a).mul(direction).sum(),
    at(1)
      .sub(at(-1))
      .div(2 * STEP),
    1e-6,
    `shape ${a.shape}`,
  );
}

for (const [name, [shapes, op]] of Object.entries(CASES)) {
  test(`${name} has the right first and second derivatives`, () => {
    const weighted = (part, seed) => part.mul(random(part.shape, seed)).sum();
    const loss = (a) =>
      op(a)
        .map(weighted)
        .reduce((total, term) => total.add(term));
    for (const shape of shapes) {
      scope(() => {
        const a = random(shape, 7).add(eye(shape.at(-2), { cols: shape.at(-1) }).mul(2));
        checkSlope(loss, a, random(shape, 8));
        checkSlope((b) => weighted(grad(loss)(b), 9), a, random(shape, 10));
      });
    }
  });
}
