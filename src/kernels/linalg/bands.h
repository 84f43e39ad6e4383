// The iterative half of the eigenvalue and singular value problems: implicit QR steps with Wilkinson's shift.
#pragma once

#include "kernels/linalg/matrix.h"

namespace smolder::kernels::linalg {

/// A diagonal, and the one above it, whose last entry is zero.
struct Band {
  double* diagonal;
  double* beside;
  int size;
};

/// Writes the sorted values, and turns the rows of the bases into their vectors. Without `left`, the band is
/// symmetric and values rise; with it, the band is bidiagonal and they fall. False if it is not finite.
bool diagonalize(const Band& band, const Matrix& values, const Matrix& right, const Matrix* left);

}  // namespace smolder::kernels::linalg
