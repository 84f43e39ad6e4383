#include "kernels/reduce/fold.h"

#include <algorithm>
#include <type_traits>

#include "kernels/gemm/vectors.h"
#include "kernels/reduce/reducers.h"

namespace smolder::kernels {
namespace {

using namespace simd;

template <class Way>
struct Loops {
  using T = Way::Element;
  using Lane = Way::Lane;
  using Total = Way::Total;
  using V = Vec<Lane>;
  static constexpr int kWidth = kLanes<Lane>;
  /// Steps that a lane takes before it joins the total.
  static constexpr int kRun = 32;
  static constexpr int kWideRow = 32 * kWidth;
  static constexpr bool kIsFloatSum = std::is_same_v<Way, Add<float, float, double>>;
  static constexpr bool kIsFloatPick =
      std::is_same_v<Way, Pick<float, true>> || std::is_same_v<Way, Pick<float, false>>;
  /// float32 rows that are shorter than this are folded four at a time.
  static constexpr int kShortRow = kIsFloatPick ? 32 : kIsFloatSum ? 128 : 0;
  /// Other loops over 64-bit integers are rare, and long in code.
  static constexpr bool kIsUnrolled = !std::is_integral_v<T> || sizeof(T) < 8 ||
                                      std::is_same_v<Way, Pick<int64_t, true>> ||
                                      std::is_same_v<Way, Pick<int64_t, false>>;

  SMOLDER_INLINE static V at(const T* from) { return Way::enter(loadAs<Lane>(from)); }

  static void start(void* totals, int count) {
    for (int i = 0; i < count; ++i) static_cast<Total*>(totals)[i] = Way::kStart;
  }

  /// Joins the first `count` lanes of `folded`, which is in memory, to their totals.
  SMOLDER_INLINE static void joinTotals(Total* totals, const Lane* folded, int count) {
    for (int i = 0; i < count; i += kLanes<Total>)
      storeFirst(totals + i, Way::join(load(totals + i), loadAs<Total>(folded + i)), count - i);
  }

  /// The pick of a row that is not short, without the steps that keep a NaN. Products of the same values run
  /// on other units, and are NaN if any is. Gives false if there may be one.
  SMOLDER_INLINE static bool pickQuickly(Total* total, const T* x, int cols) {
    using Quick = PickNumber<(Way::kStart < 0)>;
    V best[2] = {splat(*total), splat(*total)}, witnesses[2] = {};
    // The last block overlaps the one before.
    for (const T* last = x + cols - 8 * kWidth;; x = std::min(x + 8 * kWidth, last)) {
      SMOLDER_EACH(half, 2) {
        V v[4];
        SMOLDER_EACH(j, 4) v[j] = load(x + (4 * half + j) * kWidth);
        best[half] = Quick::join(best[half], Quick::join(Quick::join(v[0], v[1]), Quick::join(v[2], v[3])));
        witnesses[half] = madd(madd(v[0], v[1], v[2]), v[3], witnesses[half]);
      }
      if (x == last) break;
    }
    if (any(witnesses[0] + witnesses[1] != witnesses[0] + witnesses[1])) return false;
    V all = Quick::join(best[0], best[1]);
    all = Quick::join(all, shuffle<2, 3, 0, 1>(all, all));
    *total = Quick::join(all, shuffle<1, 0, 3, 2>(all, all))[0];
    return true;
  }

  /// Four rows are each folded to a vector, and those to one, so that no lane idles at a row's end.
  static void shortRows(Total* totals, const Plane& data, int rows, int cols) {
    const int last = (cols - 1) & -4;
    const I32 isInside = I32{0, 1, 2, 3} < cols - last;
    const I32 filler = as<I32>(splat(Way::kStart)) & ~isInside;
    const auto halved = [](V a, V b) {
      return Way::join(shuffle<0, 2, 4, 6>(a, b), shuffle<1, 3, 5, 7>(a, b));
    };
    for (int first = 0, stride = data.rowStride; first < rows; first += 4) {
      const T* x[4];
      V v[4];
      SMOLDER_EACH(j, 4) {
        x[j] = reinterpret_cast<const T*>(data.data) + std::min(first + j, rows - 1) * stride;
        v[j] = spoiledIf(filler, keptIf(isInside, load(x[j] + last)));
      }
      for (int i = 0; i < last; i += 4) SMOLDER_EACH(j, 4) v[j] = Way::join(v[j], load(x[j] + i));
      const V folded = halved(halved(v[0], v[1]), halved(v[2], v[3]));
      joinTotals(totals + first, reinterpret_cast<const Lane*>(&folded), std::min(4, rows - first));
    }
  }

  static void rows(void* totals, int totalStride, const Plane& data, int rows, int cols) {
    if constexpr (kShortRow > 0) {
      if (cols < kShortRow && totalStride == 1)
        return shortRows(static_cast<Total*>(totals), data, rows, cols);
    }
    for (int row = 0; row < rows; ++row) {
      const T* x = reinterpret_cast<const T*>(data.data) + row * data.rowStride;
      if constexpr (kIsFloatPick) {
        if (cols >= kShortRow && pickQuickly(static_cast<Total*>(totals) + row * totalStride, x, cols))
          continue;
      }
      Total total = static_cast<Total*>(totals)[row * totalStride];
      int i = 0;
      while (i + kWidth <= cols) {
        const int end = cols - i > 8 * kRun * kWidth ? i + 8 * kRun * kWidth : cols;
        V a = splat(Way::kStart), b = a, c = a, d = a;
        for (; kIsUnrolled && i + 8 * kWidth <= end; i += 8 * kWidth) {
          a = Way::join(a, Way::join(at(x + i), at(x + i + kWidth)));
          b = Way::join(b, Way::join(at(x + i + 2 * kWidth), at(x + i + 3 * kWidth)));
          c = Way::join(c, Way::join(at(x + i + 4 * kWidth), at(x + i + 5 * kWidth)));
          d = Way::join(d, Way::join(at(x + i + 6 * kWidth), at(x + i + 7 * kWidth)));
        }
        for (; i + kWidth <= end; i += kWidth) a = Way::join(a, at(x + i));
        if (kIsUnrolled) a = Way::join(Way::join(a, b), Way::join(c, d));
        if constexpr (kWidth >= 8) {
          for (int lane = 2; lane < kWidth; ++lane) total = Way::join(total, a[lane]);
        }
        if constexpr (kWidth == 4) a = Way::join(a, shuffle<2, 3, 0, 1>(a, a));
        total = Way::join(total, static_cast<Total>(Way::join(a[0], a[1])));
      }
      for (; i < cols; ++i) total = Way::join(total, Way::enter(static_cast<Total>(x[i])));
      static_cast<Total*>(totals)[row * totalStride] = total;
    }
  }

  /// Reads four whole rows side by side, which the prefetcher follows better than a walk down many.
  static void wideColumns(Total* totals, const Plane& data, int rows, int cols) {
    constexpr int kMostCols = 8192 / sizeof(Lane);
    alignas(16) Lane folded[kMostCols];
    const int stride = data.rowStride;
    for (int col = 0; col < cols; col += kMostCols) {
      const int length = std::min(cols - col, kMostCols);
      const T* x = reinterpret_cast<const T*>(data.data) + col;
      for (int first = 0; first < rows; first += 4 * kRun) {
        for (int i = 0; i < length; i += kWidth) store(folded + i, splat(Way::kStart));
        for (int left = std::min(rows - first, 4 * kRun); left > 0; left -= 4, x += 4 * stride) {
          for (int i = 0; i < length; i += kWidth) {
            const V four = Way::join(Way::join(at(x + i), at(x + stride + i)),
                                     Way::join(at(x + 2 * stride + i), at(x + 3 * stride + i)));
            store(folded + i, Way::join(load(folded + i), four));
          }
        }
        joinTotals(totals + col, folded, length);
      }
    }
  }

  static void columns(void* totals, const Plane& data, int rows, int cols) {
    constexpr int kBlock = 4 * kWidth;
    int first = 0;
    if constexpr (std::is_same_v<Way, Add<T, T, double>>) {
      if (cols >= kWideRow) {
        first = rows & -4;
        wideColumns(static_cast<Total*>(totals), data, first, cols);
      }
    }
    // Wide rows are streams of their own, and only so many can be followed.
    for (const int run = cols >= kWideRow ? kRun / 2 : kRun; first < rows; first += run) {
      const int count = std::min(rows - first, run);
      for (int col = 0; col < cols; col += kBlock) {
        const T* x = reinterpret_cast<const T*>(data.data) + first * data.rowStride + col;
        V a = splat(Way::kStart), b = a, c = a, d = a;
        for (int row = 0; row < count; ++row, x += data.rowStride) {
          a = Way::join(a, at(x));
          b = Way::join(b, at(x + kWidth));
          c = Way::join(c, at(x + 2 * kWidth));
          d = Way::join(d, at(x + 3 * kWidth));
        }
        const V folded[] = {a, b, c, d};
        joinTotals(static_cast<Total*>(totals) + col, reinterpret_cast<const Lane*>(folded),
                   std::min(cols - col, kBlock));
      }
    }
  }
};

template <class Way>
constexpr Folds kFolds{Loops<Way>::start, Loops<Way>::rows, Loops<Way>::columns, Loops<Way>::kShortRow > 0};

template <bool IsMax>
Folds picks(DType computeType) {
  switch (computeType) {
    case DType::Uint8: return kFolds<Pick<uint8_t, IsMax>>;
    case DType::Int8: return kFolds<Pick<int8_t, IsMax>>;
    case DType::Int16: return kFolds<Pick<int16_t, IsMax>>;
    case DType::Float32: return kFolds<Pick<float, IsMax>>;
    case DType::Float64: return kFolds<Pick<double, IsMax>>;
    case DType::Int32: return kFolds<Pick<int32_t, IsMax>>;
    case DType::Int64: return kFolds<Pick<int64_t, IsMax>>;
    default: return kFolds<Pick<uint64_t, IsMax>>;
  }
}

}  // namespace

Folds foldsFor(Reduction reduction, DType computeType) {
  const bool isFloat32 = computeType == DType::Float32;
  switch (reduction) {
    case Reduction::Max: return picks<true>(computeType);
    case Reduction::Min: return picks<false>(computeType);
    case Reduction::NanMax: return kFolds<PickNumber<true>>;
    case Reduction::NanMin: return kFolds<PickNumber<false>>;
    case Reduction::Any: return picks<true>(DType::Uint8);
    case Reduction::All: return picks<false>(DType::Uint8);
    case Reduction::SumOfSquares:
      return isFloat32 ? kFolds<Add<float, double, double, true>> : kFolds<Add<double, double, double, true>>;
    case Reduction::Product:
      return isFloat(computeType) ? kFolds<Multiply<double, double>> : kFolds<Multiply<int64_t, int64_t>>;
    case Reduction::Sum: break;
  }
  if (isFloat(computeType))
    return isFloat32 ? kFolds<Add<float, float, double>> : kFolds<Add<double, double, double>>;
  return computeType == DType::Int32 ? kFolds<Add<int32_t, int64_t, int64_t>>
                                     : kFolds<Add<int64_t, int64_t, int64_t>>;
}

}  // namespace smolder::kernels
