#include "kernels/reduce/along.h"

#include <algorithm>

#include "kernels/reduce/reducers.h"
#include "runtime/parallel.h"
#include "simd/lanes.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int kStrip = 256;

/// Columns of the inner dim, in `count` outer positions that follow each other.
struct Strip {
  /// Where it starts in the block, and in [outer, inner].
  int offset, lane;
  int width, count;
};

void eachStrip(const Along& along, FunctionRef<void(Strip)> body) {
  if (along.length == 0) return;
  const int strips = ceilDiv(along.inner, kStrip);
  parallelFor(along.outer * strips, int64_t{along.length} * std::min(along.inner, kStrip),
              [&](int begin, int end, int) {
                const int count = strips == 1 ? end - begin : 1;
                for (int item = begin; item < end; item += count) {
                  const int outer = item / strips, first = item % strips * kStrip;
                  body({outer * along.length * along.inner + first, outer * along.inner + first,
                        std::min(kStrip, along.inner - first), count});
                }
              });
}

/// The running totals of four neighbours, which then meet `total` in one step rather than in four.
template <class Way, class V>
SMOLDER_INLINE V scanVector(const typename Way::Element* from, V& total) {
  const V start = constant(Way::kStart);
  V x = loadAs<typename Way::Total>(from);
  if constexpr (sizeof(x[0]) == 4) {
    x = Way::join(shuffle<0, 4, 5, 6>(start, x), x);
    x = Way::join(total, Way::join(shuffle<0, 1, 4, 5>(start, x), x));
    total = shuffle<3, 3, 3, 3>(x, x);
    return x;
  } else {
    V y = loadAs<double>(from + 2);
    x = Way::join(shuffle<0, 2>(start, x), x);
    y = Way::join(total, Way::join(shuffle<1, 1>(x, x), Way::join(shuffle<0, 2>(start, y), y)));
    x = Way::join(total, x);
    total = shuffle<1, 1>(y, y);
    return as<V>(narrow(x, y));
  }
}

template <class Way>
void scanWith(const Along& along, void* out, const void* in) {
  using T = Way::Element;
  using Total = Way::Total;
  eachStrip(along, [=](Strip strip) {
    const T* from = static_cast<const T*>(in) + strip.offset;
    T* to = static_cast<T*>(out) + strip.offset;
    const auto [_, length, inner] = along;
    const int width = strip.width, size = length * inner;
    if (width < 4 && (width == 1 || length < 16)) {
      for (int left = strip.count; left > 0; --left, from += size, to += size) {
        for (int col = 0; col < width; ++col) {
          Total total = Way::kStart;
          int i = col;
          // A product of float32 could leave the range of its total in one order and not in another.
          if constexpr (sizeof(T) == 4 && !std::is_same_v<Way, Multiply<float, double>>) {
            if (inner == 1 && length >= 8) {
              Vec<Total> totals = splat(total);
              for (; i + 4 <= size; i += 4) store(to + i, as<Vec<T>>(scanVector<Way>(from + i, totals)));
              total = totals[0];
            }
          }
          for (; i < size; i += inner)
            to[i] = static_cast<T>(total = Way::join(total, static_cast<Total>(from[i])));
        }
      }
      return;
    }
    Total totals[kStrip];
    for (int left = strip.count; left > 0; --left) {
      for (int i = 0; i < ((width + 3) & ~3); i += kLanes<Total>) store(totals + i, splat(Way::kStart));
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

template <class T>
void findFirstOf(DType dtype, const Along& along, int32_t* out, const void* in, const void* targets) {
  // Half floats are told by their bits: zeros have none but the sign, and NaN lies above infinity.
  const uint16_t magnitude = isHalf(dtype) ? 0x7fff : 0xffff;
  const uint16_t infinity = dtype == DType::Float16 ? 0x7c00 : dtype == DType::Bfloat16 ? 0x7f80 : 0xffff;
  // A target is the largest or smallest value, so where any value is NaN, the target is too.
  const auto matches = [=] [[gnu::always_inline]] (auto value, auto target) {
    if constexpr (sizeof(T) == 2) {
      return (value == target) | (((value | target) & magnitude) == 0) | ((value & magnitude) > infinity);
    } else {
      return (value == target) | (value != value);
    }
  };
  eachStrip(along, [=](Strip strip) {
    const T* from = static_cast<const T*>(in) + strip.offset;
    const T* target = static_cast<const T*>(targets) + strip.lane;
    int32_t* to = out + strip.lane;
    const auto [_, length, inner] = along;
    for (int left = strip.count; left > 0; --left, from += length * inner, target += inner, to += inner) {
      if (inner == 1) {
        const Vec<T> wanted = splat(*target);
        const auto hitsAt = [&](int at) { return laneBits(as<I8>(matches(load(from + at), wanted))); };
        int at = 0;
        // The row holds the target, so this reads less than 64 bytes past its end.
        for (; sizeof(T) == 4 && *target == *target; at += 4 * kLanes<T>) {
          const auto isAt = [&](int vector) { return load(from + at + vector * kLanes<T>) == wanted; };
          if (any(isAt(0) | isAt(1) | isAt(2) | isAt(3))) break;
        }
        uint32_t hits;
        while ((hits = hitsAt(at) | hitsAt(at + kLanes<T>) << 16) == 0) at += 2 * kLanes<T>;
        *to = at + __builtin_ctz(hits) / sizeof(T);
        continue;
      }
      // Positions are kept in lanes as wide as the values', and of 32 bits at least.
      using Lane = std::conditional_t<sizeof(T) < 4, int32_t, T>;
      using Position = std::conditional_t<sizeof(T) == 8, int64_t, int32_t>;
      Position found[kStrip];
      for (int row = length - 1; row >= 0; --row) {
        for (int i = 0; i < strip.width; i += kLanes<Lane>) {
          const auto isHit = matches(loadAs<Lane>(from + row * inner + i), loadAs<Lane>(target + i));
          store(found + i, isHit ? splat<Position>(row) : load(found + i));
        }
      }
      for (int i = 0; i < strip.width; i += 4)
        storeFirst(to + i, loadAs<int32_t>(found + i), strip.width - i);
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

void findFirst(DType dtype, const Along& along, int32_t* out, const void* in, const void* targets) {
  // Integers are equal when their bits are.
  constexpr decltype(&findFirstOf<float>) kBySize[] = {findFirstOf<uint8_t>, findFirstOf<uint16_t>,
                                                       findFirstOf<int32_t>, findFirstOf<int64_t>};
  const auto run = dtype == DType::Float32   ? findFirstOf<float>
                   : dtype == DType::Float64 ? findFirstOf<double>
                                             : kBySize[__builtin_ctz(itemSize(dtype))];
  run(dtype, along, out, in, targets);
}

}  // namespace smolder::kernels
