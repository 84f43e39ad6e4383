// Factorizations by reflections and rotations. All matrices have contiguous rows, and `a` is used up.
#pragma once

#include "kernels/linalg/matrix.h"

namespace smolder::kernels::linalg {

/// The most bytes that any of these takes from its arena.
uint64_t arenaBytes(int rows, int cols, int itemSize);

/// The reduced factors, with LAPACK's signs.
void factorQr(const Matrix& a, const Matrix& q, const Matrix& r, Arena arena);

/// Of the symmetric matrix with the lower triangle of `a`: a row of rising values, and a vector in each row.
/// False if `a` is not finite.
bool factorEigen(const Matrix& a, const Matrix& values, const Matrix& vectors, Arena arena);

/// Of a square matrix: a row of falling values, and a vector in each row of `left` and `right`. False if `a`
/// is not finite. If those two have no columns, only values are found, and `a` may have more rows.
bool factorSingular(const Matrix& a, const Matrix& left, const Matrix& values, const Matrix& right,
                    Arena arena);

}  // namespace smolder::kernels::linalg
