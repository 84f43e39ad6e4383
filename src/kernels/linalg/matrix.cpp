#include "kernels/linalg/matrix.h"

#include <cmath>
#include <cstring>

#include "simd/simd.h"

namespace smolder::kernels::linalg {
namespace {

using namespace simd;

template <class T>
void divideRun(char* start, int step, int count, T divisor) {
  if (step == sizeof(T)) {
    T* run = reinterpret_cast<T*>(start);
    for (int i = 0; i < count; i += kLanes<T>) storeFirst(run + i, load(run + i) / divisor, count - i);
  } else {
    for (int i = 0; i < count; ++i) *reinterpret_cast<T*>(start + i * step) /= divisor;
  }
}

template <class T>
void rotate(T* first, T* second, int count, T cosine, T sine) {
  const Vec<T> c = splat(cosine), s = splat(sine), minusS = -s;
  int i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    const Vec<T> x = load(first + i), y = load(second + i);
    store(first + i, madd(s, y, c * x));
    store(second + i, madd(minusS, x, c * y));
  }
  for (; i < count; ++i) {
    const T x = first[i], y = second[i];
    first[i] = cosine * x + sine * y;
    second[i] = cosine * y - sine * x;
  }
}

}  // namespace

void Matrix::set(int row, int col, double value) const {
  if (isWide()) {
    *reinterpret_cast<double*>(at(row, col)) = value;
  } else {
    *reinterpret_cast<float*>(at(row, col)) = static_cast<float>(value);
  }
}

Matrix Matrix::block(int row, int col, int rowCount, int colCount) const {
  return {at(row, col), rowCount, colCount, rowStep, colStep, itemSize};
}

Matrix Arena::zeros(int rows, int cols, const Matrix& like) {
  const Matrix matrix = {next, rows, cols, cols * like.itemSize, like.itemSize, like.itemSize};
  const size_t bytes = (static_cast<size_t>(rows) * matrix.rowStep + 7) & ~size_t{7};
  std::memset(next, 0, bytes);
  next += bytes;
  return matrix;
}

double* Arena::doubles(int count) { return reinterpret_cast<double*>(zeros(1, count, {.itemSize = 8}).data); }

void copy(const Matrix& to, const Matrix& from) {
  for (int row = 0; row < to.rows; ++row)
    for (int col = 0; col < to.cols; ++col) to.set(row, col, from.get(row, col));
}

void divide(const Matrix& matrix, double divisor) {
  const Matrix run = matrix.cols == 1 ? matrix.transposed() : matrix;
  for (int row = 0; row < run.rows; ++row) {
    if (run.isWide()) {
      divideRun(run.at(row, 0), run.colStep, run.cols, divisor);
    } else {
      divideRun(run.at(row, 0), run.colStep, run.cols, static_cast<float>(divisor));
    }
  }
}

int largestRow(const Matrix& column) {
  int best = 0;
  double largest = 0;
  for (int row = 0; row < column.rows; ++row) {
    const double size = std::abs(column.get(row));
    if (size <= largest) continue;
    if (size != size) return row;
    largest = size;
    best = row;
  }
  return best;
}

void swapRows(const Matrix& matrix, int first, int second) {
  if (first == second) return;
  auto* a = reinterpret_cast<uint32_t*>(matrix.at(first, 0));
  auto* b = reinterpret_cast<uint32_t*>(matrix.at(second, 0));
  for (int left = matrix.cols * (matrix.itemSize / 4); left > 0; left -= 4, a += 4, b += 4) {
    const U32 x = load(a), y = load(b);
    storeFirst(a, y, left);
    storeFirst(b, x, left);
  }
}

void rotateRows(const Matrix& matrix, int first, int second, double cosine, double sine) {
  char* a = matrix.at(first, 0);
  char* b = matrix.at(second, 0);
  if (matrix.isWide())
    return rotate(reinterpret_cast<double*>(a), reinterpret_cast<double*>(b), matrix.cols, cosine, sine);
  rotate<float>(reinterpret_cast<float*>(a), reinterpret_cast<float*>(b), matrix.cols, cosine, sine);
}

void setIdentity(const Matrix& matrix) {
  std::memset(matrix.data, 0, static_cast<size_t>(matrix.rows) * matrix.cols * matrix.itemSize);
  for (int k = 0; k < matrix.rows && k < matrix.cols; ++k) matrix.set(k, k, 1);
}

}  // namespace smolder::kernels::linalg
