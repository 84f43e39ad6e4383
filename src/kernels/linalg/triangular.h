// Triangular factors, and solving with them. Each works in place, on a matrix with contiguous rows.
#pragma once

#include "kernels/linalg/matrix.h"

namespace smolder::kernels::linalg {

/// Replaces `b` by the `x` of `triangle * x = b`. Reads only the triangle, and with `isUnit`, not its
/// diagonal.
void solveTriangular(const Matrix& triangle, bool isUpper, bool isUnit, const Matrix& b);

/// LU with partial pivoting: a unit `l` below the diagonal, and `u`. Row `i` of their product is row
/// `order[i]` of what `a` was. Gives the product of the pivots, with the sign of the permutation.
double factorLu(const Matrix& a, int* order);

/// Solves with the factors of a square matrix. False if it is singular.
bool solveLu(const Matrix& factors, const int* order, const Matrix& b, const Matrix& x);

/// From the upper triangle of `a` to the `u` of `a = transpose(u) * u`. False unless it is positive definite.
bool factorCholesky(const Matrix& a);

}  // namespace smolder::kernels::linalg
