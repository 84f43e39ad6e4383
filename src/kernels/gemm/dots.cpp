// The inner-product microkernel: both factors are read along the depth, and lanes are summed at the end.
#include <algorithm>

#include "kernels/gemm/vectors.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int kMostStreamedRows = 48;
constexpr int kLongRun = 128;
constexpr int kColumnBlockBytes = 128 << 10;

template <class T>
struct Plain {
  using Stored = T;
  SMOLDER_INLINE static Vec<T> read(const T* from) { return load(from); }
};

struct Bfloat16 {
  using Stored = uint16_t;
  SMOLDER_INLINE static F32 read(const uint16_t* from) {
    return as<F32>(shuffle<0, 8, 1, 9, 2, 10, 3, 11>(U16{}, load(from)));
  }
};

/// Each lane is the sum of one vector's lanes.
template <class V>
SMOLDER_INLINE V sumEach(const V* sums) {
  if constexpr (sizeof(sums[0][0]) == 8) {
    return shuffle<0, 2>(sums[0], sums[1]) + shuffle<1, 3>(sums[0], sums[1]);
  } else {
    const V first = shuffle<0, 4, 1, 5>(sums[0], sums[1]) + shuffle<2, 6, 3, 7>(sums[0], sums[1]);
    const V second = shuffle<0, 4, 1, 5>(sums[2], sums[3]) + shuffle<2, 6, 3, 7>(sums[2], sums[3]);
    return shuffle<0, 1, 4, 5>(first, second) + shuffle<2, 3, 6, 7>(first, second);
  }
}

/// `rows` is a multiple of `Rows`. They pass a block of columns one after another, since to turn back at
/// each tile would stop the prefetcher.
template <class T, int Rows, class Format = Plain<T>>
[[gnu::noinline]] void dots(const Target& out, const void* aData, int aStride, const Matrix& weights,
                            int rows, int depth, int cols) {
  using Stored = Format::Stored;
  using Bits = decltype(Vec<T>{} < Vec<T>{});
  constexpr int kWidth = kLanes<T>;
  const int last = (depth - 1) & -kWidth;
  Bits isInside;
  SMOLDER_EACH(lane, kWidth) isInside[lane] = lane < depth - last ? -1 : 0;
  const auto inside = [isInside](Vec<T> value) { return as<Vec<T>>(as<Bits>(value) & isInside); };

  // With few rows, memory sets the pace. A tile then takes a column from each quarter of `b`, so that the
  // prefetcher meets four unbroken streams; from main memory that is twice as fast as four neighbours.
  const int tiles = ceilDiv(cols, kDotCols);
  const bool hasLongRuns = depth >= kLongRun || (weights.colStride == depth && depth >= 32 && cols >= 512);
  const int gap = rows <= kMostStreamedRows && hasLongRuns ? tiles : 1;
  const int blockTiles = std::max<int>(kColumnBlockBytes / (kDotCols * depth * sizeof(Stored)), 1);
  for (int block = 0; block < tiles; block += blockTiles) {
    const int blockEnd = std::min(block + blockTiles, tiles);
    for (int first = 0; first < rows; first += Rows) {
      for (int tile = block; tile < blockEnd; ++tile) {
        const int col = gap == 1 ? tile * kDotCols : tile;
        const Addend<T> addend(out, col);
        const T* a[Rows];
        const Stored* b[kDotCols];
        Vec<T> sums[Rows][kDotCols];
        SMOLDER_EACH(row, Rows) a[row] = static_cast<const T*>(aData) + (first + row) * aStride;
        SMOLDER_EACH(j, kDotCols) {
          b[j] = static_cast<const Stored*>(weights.data) +
                 std::min(col + j * gap, cols - 1) * weights.colStride;
          SMOLDER_EACH(row, Rows) sums[row][j] = Vec<T>{};
        }
        for (const T* end = a[0] + last; a[0] != end;) {
          Vec<T> x[Rows];
          SMOLDER_EACH(row, Rows) {
            x[row] = load(a[row]);
            a[row] += kWidth;
          }
          SMOLDER_EACH(j, kDotCols) {
            const Vec<T> w = Format::read(b[j]);
            b[j] += kWidth;
            // With only four sums under way, the wait for a fused multiply-add would set the pace.
            SMOLDER_EACH(row, Rows)
            sums[row][j] = Rows == 1 ? sums[row][j] + x[row] * w : multiplyAdd(x[row], w, sums[row][j]);
          }
        }
        SMOLDER_EACH(row, Rows) {
          const Vec<T> x = inside(load(a[row]));
          SMOLDER_EACH(j, kDotCols) sums[row][j] = multiplyAdd(x, inside(Format::read(b[j])), sums[row][j]);
          const T* from = addend.data + (first + row) * addend.rowStride;
          T* to = static_cast<T*>(out.data) + (first + row) * out.rowStride + col;
          SMOLDER_EACH(part, kDotCols / kWidth) {
            const int j = part * kWidth;
            const Vec<T> totals = sumEach(sums[row] + j);
            if (gap == 1) {
              if (col + j < cols) storeFirst(to + j, totals + load(from + j), cols - col - j);
              continue;
            }
            SMOLDER_EACH(lane, kWidth) {
              const int at = (j + lane) * gap;
              if (col + at < cols) to[at] = totals[lane] + from[at * addend.colStride];
            }
          }
        }
      }
    }
  }
}

}  // namespace

void multiplyDots(const Target& out, const void* a, int aStride, const Matrix& b, int rows, int depth,
                  int cols) {
  switch (b.dtype) {
    case DType::Float64: return dots<double, 1>(out, a, aStride, b, rows, depth, cols);

    case DType::Bfloat16: return dots<float, 1, Bfloat16>(out, a, aStride, b, rows, depth, cols);
    default: break;
  }
  const int paired = rows & -2;
  if (paired > 0) dots<float, 2>(out, a, aStride, b, paired, depth, cols);
  if (paired < rows)
    dots<float, 1>(out.from(paired, 0), static_cast<const float*>(a) + paired * aStride, 0, b, 1, depth,
                   cols);
}

}  // namespace smolder::kernels
