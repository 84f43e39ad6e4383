// `addProduct`, where nearly all of a factorization's work is done. Unlike kernels/gemm/gemm.h it works in
// place on blocks, needs no memory, and starts fast enough for the thin products of a panel.
#include <algorithm>

#include "kernels/linalg/matrix.h"
#include "runtime/dims.h"
#include "runtime/parallel.h"
#include "simd/simd.h"

namespace smolder::kernels::linalg {
namespace {

using namespace simd;

constexpr int kTileRows = 4;
constexpr int kMostDepth = 256;
constexpr int kColsPerShare = 32;

template <class T>
SMOLDER_INLINE T* elements(char* address) {
  return reinterpret_cast<T*>(address);
}

/// For one contiguous column of `b`.
template <class T>
void addDots(const Matrix& c, T sign, const Matrix& a, const Matrix& b) {
  const T* column = elements<T>(b.data);
  const int depth = a.cols;
  for (int row = 0; row < c.rows; ++row) {
    const T* factors = elements<T>(a.at(row, 0));
    Vec<T> even = {}, odd = {};
    int k = 0;
    for (; k + 2 * kLanes<T> <= depth; k += 2 * kLanes<T>) {
      even = madd(load(factors + k), load(column + k), even);
      odd = madd(load(factors + k + kLanes<T>), load(column + k + kLanes<T>), odd);
    }
    even += odd;
    T total = even[0] + even[1];
    if constexpr (kLanes<T> == 4) total += even[2] + even[3];
    for (; k < depth; ++k) total += factors[k] * column[k];
    *elements<T>(c.at(row, 0)) += sign * total;
  }
}

/// Adds `Depth` rows of `b`, from row `k` on, to a row of `c`.
template <class T, int Depth>
SMOLDER_INLINE void addRows(T* out, int count, T sign, const Matrix& a, int row, const Matrix& b, int k) {
  Vec<T> factors[Depth];
  const T* terms[Depth];
#pragma unroll
  for (int d = 0; d < Depth; ++d) {
    factors[d] = splat(sign * *elements<T>(a.at(row, k + d)));
    terms[d] = elements<T>(b.at(k + d, 0));
  }
  const auto sumAt = [&] [[gnu::always_inline]] (int i) {
    Vec<T> sum = load(out + i);
#pragma unroll
    for (int d = 0; d < Depth; ++d) sum = madd(factors[d], load(terms[d] + i), sum);
    return sum;
  };
  int i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) store(out + i, sumAt(i));
  if (i < count) storeFirst(out + i, sumAt(i), count - i);
}

template <class T>
void addByRows(const Matrix c, T sign, const Matrix a, const Matrix b) {
  for (int row = 0; row < c.rows; ++row) {
    T* out = elements<T>(c.at(row, 0));
    int k = 0;
    for (; k + 2 <= a.cols; k += 2) addRows<T, 2>(out, c.cols, sign, a, row, b, k);
    if (k < a.cols) addRows<T, 1>(out, c.cols, sign, a, row, b, k);
  }
}

/// Tiles of four rows by two vectors. A strip of `b` is copied first, since far-apart rows share cache sets.
template <class T>
void addByTiles(const Matrix c, T sign, const Matrix a, const Matrix b) {
  Vec<T> strip[kMostDepth][2];
  for (int k0 = 0; k0 < a.cols; k0 += kMostDepth) {
    const int depth = std::min(kMostDepth, a.cols - k0);
    for (int col = 0; col < c.cols; col += 2 * kLanes<T>) {
      for (int k = 0; k < depth; ++k) {
        strip[k][0] = sign * load(elements<T>(b.at(k0 + k, col)));
        strip[k][1] = sign * load(elements<T>(b.at(k0 + k, col)) + kLanes<T>);
      }
      for (int row = 0; row < c.rows; row += kTileRows) {
        Vec<T> sums[kTileRows][2] = {};
        char* factors = a.at(row, k0);
        for (auto* terms = strip; terms != strip + depth; ++terms, factors += a.colStep) {
#pragma unroll
          for (int r = 0; r < kTileRows; ++r) {
            const Vec<T> factor = splat(*elements<T>(factors + r * a.rowStep));
            sums[r][0] = madd(factor, (*terms)[0], sums[r][0]);
            sums[r][1] = madd(factor, (*terms)[1], sums[r][1]);
          }
        }
        Vec<T> done[kTileRows][2];
        __builtin_memcpy(done, sums, sizeof done);
        for (int r = 0; r < kTileRows; ++r) {
          T* out = elements<T>(c.at(row + r, col));
          const int left = c.cols - col - kLanes<T>;
          storeFirst(out, load(out) + done[r][0], c.cols - col);
          if (left > 0) storeFirst(out + kLanes<T>, load(out + kLanes<T>) + done[r][1], left);
        }
      }
    }
  }
}

template <class T>
void addProductOf(const Matrix& c, T sign, const Matrix& a, const Matrix& b) {
  if (c.cols == 1 && a.colStep == sizeof(T) && b.rowStep == sizeof(T)) return addDots(c, sign, a, b);
  const int tiled = a.cols < 4 ? 0 : c.rows - c.rows % kTileRows;
  if (tiled > 0) {
    parallelFor(ceilDiv(c.cols, kColsPerShare), int64_t{tiled} * a.cols * sizeof(T),
                [&](int begin, int end, int) {
                  const int col = begin * kColsPerShare;
                  const int count = std::min(end * kColsPerShare, c.cols) - col;
                  addByTiles(c.block(0, col, tiled, count), sign, a, b.colsAt(col, count));
                });
  }
  addByRows(c.from(tiled, 0), sign, a.from(tiled, 0), b);
}

}  // namespace

void addProduct(const Matrix& c, int sign, const Matrix& a, const Matrix& b) {
  if (c.cols == 0 || a.cols == 0) return;
  if (c.isWide()) return addProductOf<double>(c, sign, a, b);
  addProductOf<float>(c, sign, a, b);
}

}  // namespace smolder::kernels::linalg
