#include "kernels/reduce/fold.h"

#include <type_traits>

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
  /// Rows of a column that are folded before they join the total.
  static constexpr int kRun = 32;
  /// Loops over 64-bit integers are rare, and long in code.
  static constexpr bool kIsUnrolled = !std::is_integral_v<T> || sizeof(T) < 8;

  SMOLDER_INLINE static V at(const T* from) { return Way::enter(loadAs<Lane>(from)); }

  static void start(void* totals, int count) {
    for (int i = 0; i < count; ++i) static_cast<Total*>(totals)[i] = Way::kStart;
  }

  /// The pick of whole blocks of float32, without the steps that keep a NaN. Sums and products of the same
  /// values are cheaper, and are NaN if any is. Gives how many were taken in, which is none if there may be
  /// one.
  static int pickQuickly(Total& total, const T* x, int cols) {
    using Quick = PickNumber<(Way::kStart < 0)>;
    V a = splat(total), b = a, even{}, odd{};
    int i = 0;
    for (; i + 8 * kWidth <= cols; i += 8 * kWidth) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const T* from = x + i + 4 * kWidth * half;
        const V p = load(from), q = load(from + kWidth), r = load(from + 2 * kWidth),
                s = load(from + 3 * kWidth);
        V& best = half == 0 ? a : b;
        V& check = half == 0 ? even : odd;
        best = Quick::join(best, Quick::join(Quick::join(p, q), Quick::join(r, s)));
        check += madd(p, q, r + s);
      }
    }
    if (any(even + odd != even + odd)) return 0;
    a = Quick::join(a, b);
    a = Quick::join(a, shuffle<2, 3, 0, 1>(a, a));
    total = Quick::join(a[0], a[1]);
    return i;
  }

  static void rows(void* totals, int totalStride, const Plane& data, int rows, int cols) {
    for (int row = 0; row < rows; ++row) {
      const T* x = reinterpret_cast<const T*>(data.data) + row * data.rowStride;
      Total total = static_cast<Total*>(totals)[row * totalStride];
      int i = 0;
      if constexpr (std::is_same_v<Way, Pick<float, true>> || std::is_same_v<Way, Pick<float, false>>) {
        if (cols >= 32 * kWidth) i = pickQuickly(total, x, cols);
      }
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

  static void columns(void* totals, const Plane& data, int rows, int cols) {
    constexpr int kBlock = 4 * kWidth;
    for (int first = 0; first < rows; first += kRun) {
      const int count = rows - first < kRun ? rows - first : kRun;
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
        Total* total = static_cast<Total*>(totals) + col;
        const int length = cols - col < kBlock ? cols - col : kBlock;
        for (int i = 0; i < length; i += kLanes<Total>) {
          const Vec<Total> part = loadAs<Total>(reinterpret_cast<const Lane*>(folded) + i);
          storeFirst(total + i, Way::join(load(total + i), part), length - i);
        }
      }
    }
  }
};

template <class Way>
constexpr Folds kFolds{Loops<Way>::start, Loops<Way>::rows, Loops<Way>::columns};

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
