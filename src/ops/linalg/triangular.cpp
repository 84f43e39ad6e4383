// Linear systems, determinants, and the LU and Cholesky factors.
#include "kernels/linalg/triangular.h"

#include <algorithm>
#include <cmath>

#include "autodiff/record.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/create.h"
#include "ops/elementwise/math.h"
#include "ops/linalg/linalg.h"
#include "ops/linalg/matrix_stack.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "tensor/checks.h"

namespace smolder::ops {
namespace {

namespace linalg = kernels::linalg;

/// What `factorLu` gives, with the last two as matrices of one row.
struct Pivoted {
  Term factors, order, determinants;

  int* orderAt(int index) const { return reinterpret_cast<int*>(matrixAt(order, index).data); }
};

Pivoted pivot(Term a) {
  const Pivoted lu = {workingCopy(a), unwritten(batchOf(a, {1, rowsOf(a)}), DType::Int32),
                      unwritten(batchOf(a, {1, 1}), a->dtype())};
  forEachMatrix(a, 0, "", [&lu](int index, linalg::Arena) {
    matrixAt(lu.determinants, index).set(0, 0, factorLu(matrixAt(lu.factors, index), lu.orderAt(index)));
    return true;
  });
  return lu;
}

enum class Form : int8_t { Lower = -1, Full, Upper };

Form transposed(Form form) { return static_cast<Form>(-static_cast<int>(form)); }

Term spread(Term x, const Dims& batch) {
  return term(expand, x.detached(), batch + Dims{rowsOf(x), colsOf(x)});
}

/// Both are matrices of one computing dtype.
Tensor solveSystem(const Tensor& a, const Tensor& b, Form form) {
  const Terms scope;
  const Dims batch = broadcastShapes(batchOf(a), batchOf(b));
  const Term given = spread(b, batch);
  const bool isFull = form == Form::Full;
  const Term x = isFull ? unwritten(given->shape(), b.dtype()) : workingCopy(given);
  Pivoted left = isFull ? pivot(a) : Pivoted{a, a, a};
  left = {spread(left.factors, batch), spread(left.order, batch), a};
  const auto solveOne = [&](int index, linalg::Arena) {
    const linalg::Matrix matrix = matrixAt(left.factors, index), unknown = matrixAt(x, index);
    if (isFull) return solveLu(matrix, left.orderAt(index), matrixAt(given, index), unknown);
    solveTriangular(matrix, form == Form::Upper, false, unknown);
    return true;
  };
  forEachMatrix(left.factors, 0, "singular, so there is no unique answer; svd() shows its rank", solveOne);

  const auto rule = [a, form](const autodiff::Step& step, Tensor* gradients) {
    const Terms scope;
    const Term gb = term(solveSystem, Term(a).t(), step.cotangent, transposed(form));
    gradients[1] = gb;
    if (!step.wants(0)) return;
    const Term ga = -gb * Term(step.output).t();
    gradients[0] = form == Form::Full ? ga : form == Form::Upper ? ga.upper() : ga.lower();
  };
  return record(x).wrtAll({a, b}, rule).keepingOutput();
}

Tensor checkedSolve(Term a, Term b, Form form, bool takesBatchOfVectors = false) {
  const Terms scope;
  const Term matrices = checkedSquares(a);
  const RightSide right(a, b, takesBatchOfVectors);
  return right.finish(term(solveSystem, matrices.as(right.columns->dtype()), right.columns, form));
}

Term identityLike(Term a) { return identity(rowsOf(a), colsOf(a), a); }
Term unitLower(Term x) { return x.lower(-1) + identityLike(x); }

/// The derivative of the determinant where there is no inverse: `u * diag(products of the other s) * vh`,
/// with the sign of `u * vh`. Its own derivative would be lost where singular values repeat.
Tensor singularCofactors(const Tensor& a) {
  const Tensors usv = svd(Term(a).detached());
  const Term u = usv[0], vh = usv[2], one = identityLike(a);
  const Term others = term(prod, times(term(unsqueeze, usv[1], -2), number(1) - one) + one, Dims{-1}, true);
  const Term signs = term(reshape, term(det, u * vh), batchOf(a, {1, 1}));
  return record(u * times(times(others, signs), vh))
      .refusing(a, "the determinant has no second derivative here, as the matrix is singular");
}

/// What lies past the leading square of the factors is `b * inverse(u)` below it, or `inverse(l) * b` beside
/// it.
Term luGradient(Term factors, Term g) {
  const int size = std::min(rowsOf(g), colsOf(g));
  const bool isTall = rowsOf(g) > size;
  const int dim = isTall ? -2 : -1;
  const Term square = factors.head(dim, size), rest = factors.tail(dim, size);
  const Term lt = unitLower(square).t(), u = square.upper();
  const Term gSquare = g.head(dim, size), gRest = g.tail(dim, size);
  const Term past = isTall ? solveFromRight(u, gRest) : solveUpper(lt, gRest);
  const Term gl = isTall ? gSquare : gSquare - past * rest.t();
  const Term gu = isTall ? gSquare - rest.t() * past : gSquare;
  return joined(solveFromRight(u, solveUpper(lt, (lt * gl).lower(-1) + (gu * u.t()).upper())), past, dim);
}

}  // namespace

Tensor solve(const Tensor& a, const Tensor& b) { return checkedSolve(a, b, Form::Full, true); }

Tensor solveTriangular(const Tensor& a, const Tensor& b, bool isUpper) {
  return checkedSolve(a, b, isUpper ? Form::Upper : Form::Lower);
}

Tensor inverse(const Tensor& a) {
  const Terms scope;
  return checkedSolve(a, identityLike(checkedSquares(a)).as(a.dtype()), Form::Full);
}

Tensor det(const Tensor& a) {
  const Terms scope;
  const Term matrices = checkedSquares(a);
  const Pivoted lu = pivot(matrices);
  const bool isRegular =
      !isTracked(a) || term(all, term(diagonal, lu.factors, 0, -2, -1), {}, false)->item() != 0;
  const Formula regular = [](Term g, Term y, Term x) { return times(times(g, y), term(inverse, x).t()); };
  const Formula singular = [](Term g, Term, Term x) { return times(g, term(singularCofactors, x)); };
  const Term values = recorded(lu.determinants, matrices, matrices, isRegular ? regular : singular);
  return term(reshape, values, batchOf(a)).as(a.dtype());
}

Tensors slogdet(const Tensor& a) {
  const Terms scope;
  const Term matrices = checkedSquares(a);
  const Pivoted lu = pivot(matrices);
  const Term logs = term(log, term(abs, term(diagonal, lu.factors, 0, -2, -1))).summed(-1);
  // A determinant that has left the dtype's range still has its sign, which the reciprocal of a zero shows.
  const Term product = lu.determinants.reshaped(batchOf(a));
  const Term signs = term(sign, product + over(number(1), product));
  const auto gradient = [](Term g, Term, Term x) {
    return times(g.unsqueezed(-1).unsqueezed(-1), term(inverse, x).t());
  };
  return resultsLike(a, {either(term(eq, logs, number(-INFINITY)), number(0), signs),
                         recorded(logs, matrices, matrices, gradient)});
}

Tensor cholesky(const Tensor& a) {
  const Terms scope;
  const Term matrices = checkedSquares(a).t();
  const Term upper = workingCopy(matrices);
  forEachMatrix(upper, 0, "not positive definite; add a little to its diagonal if it nearly is",
                [&](int index, linalg::Arena) { return factorCholesky(matrixAt(upper, index)); });
  const auto gradient = [](Term g, Term u, Term) {
    return solveFromRight(u, solveUpper(u, times(mirrored(g * u.t()), number(0.5))));
  };
  return recorded(upper, matrices, upper.detached(), gradient).t().as(a.dtype());
}

Tensors lu(const Tensor& a) {
  const Terms scope;
  const Term matrices = checkedMatrices(a);
  const Pivoted lu = pivot(matrices);
  const Term p = term(eq, term(unsqueeze, term(iota, rowsOf(a)), -1), lu.order).as(matrices->dtype());
  const Term factors =
      recorded(lu.factors, matrices, p, [](Term g, Term y, Term p) { return p * luGradient(y, g); });
  const int size = std::min(rowsOf(a), colsOf(a));
  return resultsLike(a, {p, unitLower(factors.head(-1, size)), factors.head(-2, size).upper()});
}

}  // namespace smolder::ops
