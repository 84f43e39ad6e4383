#include "kernels/linalg/bands.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace smolder::kernels::linalg {
namespace {

/// Beside a largest entry of about 1, smaller ones count as zero. This also keeps fourth powers in range.
constexpr double kNothing = 0x1p-200;
/// Two or three are usual.
constexpr int kMostStepsPerValue = 100;

struct Rotation {
  double c, s, length;
};

/// Turns `(x, y)` onto its first axis, and two rows of `basis` alike.
[[gnu::noinline]] Rotation turn(double x, double y, const Matrix& basis, int first, int second) {
  const double scale = std::abs(x) + std::abs(y) < 0x1p-400 ? 0x1p600 : 1;
  x *= scale;
  y *= scale;
  const double length = std::sqrt(x * x + y * y);
  if (length == 0) return {1, 0, 0};
  rotateRows(basis, first, second, x / length, y / length);
  return {x / length, y / length, length / scale};
}

/// The eigenvalue of `[[a, b], [b, c]]` that is nearer to `c`. `b` is not zero.
double wilkinsonShift(double a, double b, double c) {
  const double half = (a - c) / 2;
  return c - b * b / (half + std::copysign(std::sqrt(half * half + b * b), half));
}

void symmetricStep(double* d, double* e, int low, int high, const Matrix& basis) {
  double x = d[low] - wilkinsonShift(d[high - 1], e[high - 1], d[high]);
  double bulge = e[low];
  for (int k = low; k < high; ++k) {
    const auto [c, s, length] = turn(x, bulge, basis, k, k + 1);
    if (k > low) e[k - 1] = length;
    const double mixed = s * (d[k + 1] - d[k]) + 2 * c * e[k];
    d[k] += s * mixed;
    d[k + 1] -= s * mixed;
    x = e[k] = c * mixed - e[k];
    bulge = s * e[k + 1];
    e[k + 1] *= c;
  }
}

/// A zero on the diagonal lets the rest of its row be turned away, which splits the band.
void clearRow(double* d, double* e, int row, int high, const Matrix& left) {
  double stray = std::exchange(e[row], 0);
  d[row] = 0;
  for (int k = row + 1; k <= high; ++k) {
    const auto [c, s, length] = turn(d[k], stray, left, k, row);
    d[k] = length;
    stray = -s * e[k];
    e[k] *= c;
  }
}

void bidiagonalStep(double* d, double* e, int low, int high, const Matrix& left, const Matrix& right) {
  for (int k = high - 1; k >= low; --k)
    if (std::abs(d[k]) <= std::max(0x1p-53 * std::abs(e[k]), kNothing)) return clearRow(d, e, k, high, left);
  const int last = high - 1;
  const double above = last > low ? e[last - 1] : 0;
  double x = d[low] * d[low] - wilkinsonShift(d[last] * d[last] + above * above, d[last] * e[last],
                                              d[high] * d[high] + e[last] * e[last]);
  double bulge = d[low] * e[low];
  for (int k = low; k < high; ++k) {
    const Rotation columns = turn(x, bulge, right, k, k + 1);
    if (k > low) e[k - 1] = columns.length;
    const double beside = columns.c * e[k] - columns.s * d[k];
    const double next = columns.c * d[k + 1];
    const auto [c, s, length] =
        turn(columns.c * d[k] + columns.s * e[k], columns.s * d[k + 1], left, k, k + 1);
    d[k] = length;
    x = e[k] = c * beside + s * next;
    d[k + 1] = c * next - s * beside;
    bulge = s * e[k + 1];
    e[k + 1] *= c;
  }
}

}  // namespace

bool diagonalize(const Band& band, const Matrix& values, const Matrix& right, const Matrix* left) {
  const auto [d, e, n] = band;
  double largest = 0x1p-1000;
  for (int k = 0; k < n; ++k) {
    if (!std::isfinite(d[k]) || !std::isfinite(e[k])) return false;
    largest = std::max(largest, std::max(std::abs(d[k]), std::abs(e[k])));
  }
  // A power of two, so that scaling is exact.
  const auto scale = __builtin_bit_cast(double, __builtin_bit_cast(uint64_t, largest) >> 52 << 52);
  for (int k = 0; k < n; ++k) {
    d[k] /= scale;
    e[k] /= scale;
  }

  const double precision = values.isWide() ? 0x1p-53 : 0x1p-25;
  int stepsLeft = kMostStepsPerValue * n;
  for (int high = n - 1; high > 0;) {
    int low = high;
    while (low > 0 && std::abs(e[low - 1]) > precision * (std::abs(d[low - 1]) + std::abs(d[low])) + kNothing)
      --low;
    if (low > 0) e[low - 1] = 0;
    if (low == high) {
      --high;
    } else if (--stepsLeft < 0) {
      return false;
    } else if (left != nullptr) {
      bidiagonalStep(d, e, low, high, *left, right);
    } else {
      symmetricStep(d, e, low, high, right);
    }
  }

  for (int k = 0; k < n; ++k) {
    int next = k;
    for (int other = k; other < n; ++other)
      if (left != nullptr ? std::abs(d[other]) > std::abs(d[next]) : d[other] < d[next]) next = other;
    std::swap(d[k], d[next]);
    swapRows(right, k, next);
    if (left != nullptr) {
      swapRows(*left, k, next);
      if (d[k] < 0) divide(right.rowsAt(k), -1);
      d[k] = std::abs(d[k]);
    }
    values.set(0, k, d[k] * scale);
  }
  return true;
}

}  // namespace smolder::kernels::linalg
