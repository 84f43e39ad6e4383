#include "kernels/reduce/along.h"

#include <algorithm>

#include "kernels/reduce/reducers.h"
#include "runtime/parallel.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int kStrip = 256;

/// Calls `body` for strips of the inner dim, with their offsets in the block and in [outer, inner].
void eachStrip(const Along& along, FunctionRef<void(int offset, int lane, int width)> body) {
  if (along.length == 0) return;
  const int strips = ceilDiv(along.inner, kStrip);
  parallelFor(along.outer * strips, int64_t{along.length} * std::min(along.inner, kStrip),
              [&](int begin, int end, int) {
                for (int item = begin; item < end; ++item) {
                  const int outer = strips == 1 ? item : item / strips;
                  const int first = (item - outer * strips) * kStrip;
                  body(outer * along.length * along.inner + first, outer * along.inner + first,
                       std::min(kStrip, along.inner - first));
                }
              });
}

template <class Way>
void scanWith(const Along& along, void* out, const void* in) {
  using T = Way::Element;
  using Total = Way::Total;
  eachStrip(along, [=](int offset, int, int width) {
    const T* from = static_cast<const T*>(in) + offset;
    T* to = static_cast<T*>(out) + offset;
    const auto [_, length, inner] = along;
    if (width == 1) {
      Total total = Way::kStart;
      for (int i = 0; i < length * inner; i += inner) {
        total = Way::join(total, static_cast<Total>(from[i]));
        to[i] = static_cast<T>(total);
      }
      return;
    }
    Total totals[kStrip];
    for (int i = 0; i < width; i += kLanes<T>) std::fill_n(totals + i, kLanes<T>, Way::kStart);
    for (int row = 0; row < length; ++row, from += inner, to += inner) {
      const auto step = [&](int i) {
        const Vec<Total> total = Way::join(load(totals + i), loadAs<Total>(from + i));
        store(totals + i, total);
        return total;
      };
      for (int i = 0; i < width; i += kLanes<T>) {
        if constexpr (sizeof(Total) > sizeof(T)) {
          storeFirst(to + i, narrow(step(i), step(i + 2)), width - i);
        } else {
          storeFirst(to + i, step(i), width - i);
        }
      }
    }
  });
}

template <bool IsMax>
void scanPicks(DType dtype, const Along& along, void* out, const void* in) {
  switch (dtype) {
    case DType::Float32: return scanWith<Pick<float, IsMax>>(along, out, in);
    case DType::Float64: return scanWith<Pick<double, IsMax>>(along, out, in);
    case DType::Int32: return scanWith<Pick<int32_t, IsMax>>(along, out, in);
    case DType::Int64: return scanWith<Pick<int64_t, IsMax>>(along, out, in);
    default: return scanWith<Pick<uint64_t, IsMax>>(along, out, in);
  }
}

/// A target is the largest or smallest value, so where any value is NaN, the target is too.
SMOLDER_INLINE auto matches(auto value, auto target) { return (value == target) | (value != value); }

template <class T>
void findFirstOf(const Along& along, int32_t* out, const void* in, const void* targets) {
  eachStrip(along, [=](int offset, int lane, int width) {
    const T* from = static_cast<const T*>(in) + offset;
    const T* target = static_cast<const T*>(targets) + lane;
    const auto [_, length, inner] = along;
    if (sizeof(T) == 8 || width == 1) {
      for (int i = 0; i < width; ++i) {
        int at = 0;
        const Vec<T> wanted = splat(target[i]);
        while (inner == 1 &&
               !any(matches(load(from + at), wanted) | matches(load(from + at + kLanes<T>), wanted))) {
          at += 2 * kLanes<T>;
        }
        while (!matches(from[at * inner + i], target[i])) ++at;
        out[lane + i] = at;
      }
    } else if constexpr (sizeof(T) == 4) {
      int32_t found[kStrip];
      for (int row = length - 1; row >= 0; --row) {
        for (int i = 0; i < width; i += 4) {
          store(found + i,
                matches(load(from + row * inner + i), load(target + i)) ? splat(row) : load(found + i));
        }
      }
      for (int i = 0; i < width; i += 4) storeFirst(out + lane + i, load(found + i), width - i);
    }
  });
}

}  // namespace

void scan(Reduction reduction, DType dtype, const Along& along, void* out, const void* in) {
  if (reduction == Reduction::Max) return scanPicks<true>(dtype, along, out, in);
  if (reduction == Reduction::Min) return scanPicks<false>(dtype, along, out, in);
  const bool isSum = reduction == Reduction::Sum;
  switch (dtype) {
    case DType::Float32:
      return (isSum ? scanWith<Add<float, double, double>> : scanWith<Multiply<float, double>>)(along, out,
                                                                                                in);
    case DType::Float64:
      return (isSum ? scanWith<Add<double, double, double>> : scanWith<Multiply<double, double>>)(along, out,
                                                                                                  in);
    default:
      return (isSum ? scanWith<Add<int64_t, int64_t, int64_t>>
                    : scanWith<Multiply<int64_t, int64_t>>)(along, out, in);
  }
}

void findFirst(DType computeType, const Along& along, int32_t* out, const void* in, const void* targets) {
  switch (computeType) {
    case DType::Float32: return findFirstOf<float>(along, out, in, targets);
    case DType::Float64: return findFirstOf<double>(along, out, in, targets);
    case DType::Int32: return findFirstOf<int32_t>(along, out, in, targets);
    default: return findFirstOf<int64_t>(along, out, in, targets);
  }
}

}  // namespace smolder::kernels
