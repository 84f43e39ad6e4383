// What the factorizations are made of. They are written once, with scalars in double, over a matrix of either
// float dtype; only the loops over rows below exist for each. Nothing in this folder allocates.
#pragma once

#include <cstdint>

namespace smolder::kernels::linalg {

/// A view of float32 or float64 elements. Steps count bytes.
struct Matrix {
  char* data;
  int rows, cols;
  int rowStep, colStep;
  int itemSize;

  bool isWide() const { return itemSize == 8; }
  char* at(int row, int col) const { return data + row * rowStep + col * colStep; }
  double get(int row, int col = 0) const {
    return isWide() ? *reinterpret_cast<double*>(at(row, col)) : *reinterpret_cast<float*>(at(row, col));
  }
  void set(int row, int col, double value) const;

  Matrix block(int row, int col, int rowCount, int colCount) const;
  /// From this element on, to the far corner.
  Matrix from(int row, int col) const { return block(row, col, rows - row, cols - col); }
  Matrix rowsAt(int row, int count = 1) const { return block(row, 0, count, cols); }
  Matrix colsAt(int col, int count = 1) const { return block(0, col, rows, count); }
  Matrix transposed() const { return {data, cols, rows, colStep, rowStep, itemSize}; }
  Matrix upsideDown() const { return {at(rows - 1, 0), rows, cols, -rowStep, colStep, itemSize}; }
};

/// Hands out working memory from the front of a buffer. A copy hands out the same again.
struct Arena {
  char* next;

  /// Row-major zeros of the dtype of `like`.
  Matrix zeros(int rows, int cols, const Matrix& like);
  double* doubles(int count);
};

void copy(const Matrix& to, const Matrix& from);
void divide(const Matrix& matrix, double divisor);
/// The row of the element of a column that is largest in size. NaN wins.
int largestRow(const Matrix& column);

// In the rest, a matrix that is written has contiguous rows.

/// `c += sign * a * b`, where `sign` is 1 or -1, and `b` has contiguous rows too.
void addProduct(const Matrix& c, int sign, const Matrix& a, const Matrix& b);
void swapRows(const Matrix& matrix, int first, int second);
/// `first, second = cosine * first + sine * second, cosine * second - sine * first`.
void rotateRows(const Matrix& matrix, int first, int second, double cosine, double sine);
/// Of a dense matrix.
void setIdentity(const Matrix& matrix);

}  // namespace smolder::kernels::linalg
