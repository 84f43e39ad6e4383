// Linear systems, determinants, and the LU and Cholesky factors.
#include <algorithm>

#include "autodiff/record.h"
#include "kernels/linalg/triangular.h"
#include "ops/arithmetic.h"
#include "ops/cast.h"
#include "ops/compare.h"
#include "ops/create.h"
#include "ops/index.h"
#include "ops/join.h"
#include "ops/layout.h"
#include "ops/linalg.h"
#include "ops/matmul.h"
#include "ops/matrix_stack.h"
#include "ops/reduce.h"
#include "ops/slice.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

namespace linalg = kernels::linalg;

/// What `factorLu` gives, with the last two as matrices of one row.
struct Pivoted {
  explicit Pivoted(const Tensor& a)
      : factors(workingCopy(a)),
        order(Tensor::empty(batchOf(a, {1, rowsOf(a)}), DType::Int32)),
        determinants(Tensor::empty(batchOf(a, {1, 1}), a.dtype())) {
    forEachMatrix(a, 0, "", [this](int index, linalg::Arena) {
      matrixAt(determinants, index).set(0, 0, factorLu(matrixAt(factors, index), orderAt(order, index)));
      return true;
    });
  }

  static int* orderAt(const Tensor& order, int index) {
    return reinterpret_cast<int*>(matrixAt(order, index).data);
  }

  Tensor factors, order, determinants;
};

enum class Form : uint8_t { Full, Lower, Upper };

/// Both are matrices of one computing dtype.
Tensor solveSystem(const Tensor& a, const Tensor& b, Form form) {
  const Dims batch = broadcastShapes(batchOf(a), batchOf(b));
  const auto spread = [&batch](const Tensor& x) {
    return x.view(x.layout().expanded(batch + Dims{rowsOf(x), colsOf(x)}));
  };
  const Tensor given = spread(b);
  const Tensor x = form == Form::Full ? Tensor::empty(given.shape(), b.dtype()) : workingCopy(given);
  Tensor left = spread(a), order;
  if (form == Form::Full) {
    const Pivoted pivoted(a);
    left = spread(pivoted.factors);
    order = spread(pivoted.order);
  }
  forEachMatrix(left, 0, "singular, so there is no unique answer; svd() shows its rank",
                [&](int index, linalg::Arena) {
                  const linalg::Matrix matrix = matrixAt(left, index), unknown = matrixAt(x, index);
                  if (order)
                    return solveLu(matrix, Pivoted::orderAt(order, index), matrixAt(given, index), unknown);
                  solveTriangular(matrix, form == Form::Upper, false, unknown);
                  return true;
                });
  return record(x)
      .wrtAll(
          {a, b},
          [a, form](const autodiff::Step& step, Tensor* gradients) {
            const Form flipped = form == Form::Full ? form : form == Form::Lower ? Form::Upper : Form::Lower;
            gradients[1] = solveSystem(transpose(a), step.cotangent, flipped);
            if (!step.wants(0)) return;
            gradients[0] = neg(rowDots(gradients[1], step.output));
            if (form != Form::Full) gradients[0] = (form == Form::Upper ? triu : tril)(gradients[0], 0);
          })
      .keepingOutput();
}

Tensor checkedSolve(const Tensor& a, const Tensor& b, Form form) {
  const Tensor matrices = checkedSquares(a);
  requireFloat(b, "b");
  const bool isVector = b.rank() == 1 || b.shape() == batchOf(a, {rowsOf(a)});
  const Tensor columns = isVector ? unsqueeze(b, -1) : b;
  if (b.rank() == 0 || rowsOf(columns) != rowsOf(a)) {
    fail(Fault::Shape, "b must be a vector of {}, or matrices of that many rows, but its shape is {}",
         rowsOf(a), b.shape());
  }
  const DType dtype = promote(a.dtype(), b.dtype());
  const Tensor x =
      cast(solveSystem(cast(matrices, widened(dtype)), cast(columns, widened(dtype)), form), dtype);
  return isVector ? select(x, x.rank() - 1, 0) : x;
}

Tensor identityLike(const Tensor& a) { return eye(rowsOf(a), colsOf(a), a.dtype()); }

/// The derivative of the determinant where there is no inverse: `u * diag(products of the other s) * vh`,
/// with the sign of `u * vh`. Its own derivative would be lost where singular values repeat.
Tensor singularCofactors(const Tensor& a) {
  const Tensors usv = svd(a.detached());
  const Tensor others = prod(where(ne(identityLike(a), 0), 1, unsqueeze(usv[1], -2)), Dims{-1}, false);
  const Tensor signs = unsqueeze(det(matmul(usv[0], usv[2])), -1);
  return record(matmul(usv[0], mul(unsqueeze(mul(others, signs), -1), usv[2])))
      .refusing(a, "the determinant has no second derivative here, as the matrix is singular");
}

/// For square factors, `inverse(l') * (tril(l' gl, -1) + triu(gu u')) * inverse(u')`.
Tensor squareLuGradient(const Tensor& l, const Tensor& u, const Tensor& gl, const Tensor& gu) {
  const Tensor middle = add(tril(columnDots(l, gl), -1), triu(rowDots(gu, u), 0));
  return solveFromRight(u, solveTriangular(transpose(l), middle, true));
}

Tensor unitLower(const Tensor& x) { return add(tril(x, -1), identityLike(x)); }

/// What lies past the leading square is `b * inverse(u)` below it, or `inverse(l) * b` beside it.
Tensor luGradient(const Tensor& factors, const Tensor& g) {
  const int size = std::min(rowsOf(g), colsOf(g));
  const bool isTall = rowsOf(g) > size;
  const int dim = isTall ? -2 : -1;
  const int extra = std::max(rowsOf(g), colsOf(g)) - size;
  const Tensor square = narrow(factors, dim, 0, size), rest = narrow(factors, dim, size, extra);
  const Tensor l = unitLower(square), u = triu(square, 0);
  const Tensor gSquare = narrow(g, dim, 0, size), gRest = narrow(g, dim, size, extra);
  const Tensor past = isTall ? solveFromRight(u, gRest) : solveTriangular(transpose(l), gRest, true);
  const Tensor gl = isTall ? gSquare : sub(gSquare, rowDots(past, rest));
  const Tensor gu = isTall ? sub(gSquare, columnDots(rest, past)) : gSquare;
  return cat({squareLuGradient(l, u, gl, gu), past}, dim);
}

}  // namespace

Tensor solve(const Tensor& a, const Tensor& b) { return checkedSolve(a, b, Form::Full); }

Tensor solveTriangular(const Tensor& a, const Tensor& b, bool isUpper) {
  checkedSquares(a);
  // Only rank 1 is a vector here, so that a batch of matrices is never taken for vectors.
  const bool needsBatch = b.rank() > 1 && b.rank() < a.rank();
  return checkedSolve(a, needsBatch ? unsqueeze(b, 0) : b, isUpper ? Form::Upper : Form::Lower);
}

Tensor inverse(const Tensor& a) {
  const Tensor matrices = checkedSquares(a);
  const Tensor inverted =
      record(solveSystem(matrices.detached(), identityLike(matrices), Form::Full))
          .wrt(matrices, [](Grad g, const Tensor& y) { return neg(rowDots(columnDots(y, g), y)); });
  return cast(inverted, a.dtype());
}

Tensor det(const Tensor& a) {
  const Tensor matrices = checkedSquares(a);
  const Pivoted pivoted(matrices);
  const bool isSingular =
      isTracked(a) && any(eq(diagonal(pivoted.factors, 0, -2, -1), 0), {}, false).item() != 0;
  const Tensor values =
      record(pivoted.determinants).wrt(matrices, [matrices, isSingular](Grad g, const Tensor& y) {
        return mul(g, isSingular ? singularCofactors(matrices) : mul(y, transpose(inverse(matrices))));
      });
  return cast(reshape(values, batchOf(a)), a.dtype());
}

Tensor cholesky(const Tensor& a) {
  const Tensor matrices = transpose(checkedSquares(a));
  const Tensor upper = workingCopy(matrices);
  forEachMatrix(upper, 0, "not positive definite; add a little to its diagonal if it nearly is",
                [&](int index, linalg::Arena) { return factorCholesky(matrixAt(upper, index)); });
  const Tensor factor = record(upper).wrt(matrices, [](Grad g, const Tensor& u) {
    return solveFromRight(u, solveTriangular(u, mul(mirrored(rowDots(g, u)), 0.5), true));
  });
  return cast(transpose(factor), a.dtype());
}

Tensors lu(const Tensor& a) {
  const Tensor matrices = checkedMatrices(a);
  const Pivoted pivoted(matrices);
  const Tensor isOne = eq(unsqueeze(iota(rowsOf(a)), -1), pivoted.order);
  const Tensor factors = record(pivoted.factors).wrt(matrices, [isOne](Grad g, const Tensor& y) {
    return matmul(cast(isOne, y.dtype()), luGradient(y, g));
  });
  const int size = std::min(rowsOf(a), colsOf(a));
  Tensors parts = {isOne, unitLower(narrow(factors, -1, 0, size)), triu(narrow(factors, -2, 0, size), 0)};
  for (Tensor& part : parts) part = cast(part, a.dtype());
  return parts;
}

}  // namespace smolder::ops
