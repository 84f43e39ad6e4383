#include "kernels/linalg/triangular.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace smolder::kernels::linalg {
namespace {

/// Halves a size at a multiple of 8, which keeps the products in whole tiles.
int halfOf(int size) { return size > 8 ? (size / 2 + 7) & ~7 : size > 4 ? 4 : size / 2; }

void solveLower(const Matrix& lower, bool isUnit, const Matrix& b) {
  if (b.rows <= 4) {
    for (int row = 0; row < b.rows; ++row) {
      const Matrix unknown = b.rowsAt(row);
      addProduct(unknown, -1, lower.block(row, 0, 1, row), b);
      if (!isUnit) divide(unknown, lower.get(row, row));
    }
    return;
  }
  const int half = halfOf(b.rows);
  const Matrix rest = b.from(half, 0);
  solveLower(lower, isUnit, b.rowsAt(0, half));
  addProduct(rest, -1, lower.block(half, 0, rest.rows, half), b);
  solveLower(lower.from(half, half), isUnit, rest);
}

/// Factors `count` columns from `first` on, and brings the next `following` up to date.
void factorColumns(const Matrix& a, int first, int count, int following, int* order, double& determinant) {
  const int end = first + count;
  const Matrix below = a.block(end, first, a.rows - end, count);
  if (count == 1) {
    const int pivot = first + largestRow(a.from(first, first));
    swapRows(a, first, pivot);
    std::swap(order[first], order[pivot]);
    const double value = a.get(first, first);
    determinant *= pivot == first ? value : -value;
    if (value != 0) divide(below, value);
  } else {
    const int half = halfOf(count);
    factorColumns(a, first, half, count - half, order, determinant);
    factorColumns(a, first + half, count - half, 0, order, determinant);
  }
  if (following == 0) return;
  const Matrix beside = a.block(first, end, count, following);
  if (count > 1) solveLower(a.from(first, first), true, beside);
  addProduct(a.block(end, end, below.rows, following), -1, below, beside);
}

/// Finishes `count` rows from `first` on, from which all earlier rows' shares have been taken.
bool factorRows(const Matrix& a, int first, int count) {
  if (count == 1) {
    const double square = a.get(first, first);
    divide(a.block(first, first + 1, 1, a.cols - first - 1), std::sqrt(square));
    a.set(first, first, std::sqrt(square));
    std::memset(a.at(first, 0), 0, first * a.itemSize);
    return square > 0;
  }
  const int half = halfOf(count);
  const int next = first + half;
  if (!factorRows(a, first, half)) return false;
  // In bands, so that little below the diagonal is worked out.
  constexpr int kBand = 64;
  for (int row = next; row < first + count; row += kBand) {
    const Matrix done = a.block(first, row, half, a.cols - row);
    const int rows = std::min(kBand, first + count - row);
    addProduct(a.block(row, row, rows, done.cols), -1, done.transposed(), done);
  }
  return factorRows(a, next, count - half);
}

}  // namespace

void solveTriangular(const Matrix& triangle, bool isUpper, bool isUnit, const Matrix& b) {
  if (!isUpper) return solveLower(triangle, isUnit, b);
  solveLower(triangle.upsideDown().transposed().upsideDown().transposed(), isUnit, b.upsideDown());
}

double factorLu(const Matrix& a, int* order) {
  for (int row = 0; row < a.rows; ++row) order[row] = row;
  const int count = std::min(a.rows, a.cols);
  double determinant = 1;
  if (count > 0) factorColumns(a, 0, count, a.cols - count, order, determinant);
  return determinant;
}

bool solveLu(const Matrix& factors, const int* order, const Matrix& b, const Matrix& x) {
  for (int row = 0; row < x.rows; ++row) {
    if (factors.get(row, row) == 0) return false;
    copy(x.rowsAt(row), b.rowsAt(order[row]));
  }
  solveTriangular(factors, false, true, x);
  solveTriangular(factors, true, false, x);
  return true;
}

bool factorCholesky(const Matrix& a) { return a.rows == 0 || factorRows(a, 0, a.rows); }

}  // namespace smolder::kernels::linalg
