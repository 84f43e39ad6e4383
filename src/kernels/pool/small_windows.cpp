#include "kernels/pool/small_windows.h"

#include "kernels/gemm/vectors.h"
#include "simd/integer.h"

namespace smolder::kernels {

using namespace simd;

namespace {

constexpr int kStep = 8;
constexpr int kMostRows = 3;

/// `current`, moved up by `Count` lanes, after the last ones of `previous`.
template <int Count>
SMOLDER_INLINE F32 delayed(F32 previous, F32 current) {
  return shuffle<4 - Count, 5 - Count, 6 - Count, 7 - Count>(previous, current);
}

int originOf(const Axis& width) { return width.kernel - width.padding - width.stride; }

}  // namespace

SMOLDER_SETUP bool SmallWindows::suits(const Window& window, bool isSum) {
  const auto& [depth, height, width] = window.axes;
  const int mostTaps = width.stride > 2 ? 0 : height.kernel > 1 ? 3 : width.stride == 2 ? 8 : 5;
  // Two passes take short lines whose windows do not overlap as one long line.
  if (height.kernel > 1 && width.kernel == width.stride && width.input < 2 * kStep) return false;
  // The only sum that is common enough for a kernel of its own halves an image.
  if (isSum && (window.isPadded() || height.kernel != 2 || width.kernel != 2 || width.stride != 2))
    return false;
  return depth.kernel == 1 && height.kernel > 0 && height.kernel <= kMostRows && width.kernel > 1 &&
         width.kernel <= mostTaps && width.dilation == 1 && width.input >= 4 &&
         Span{0, 5}.contains(originOf(width)) &&
         width.extent(width.output) - width.padding <= width.input + kStep;
}

SMOLDER_SETUP SmallWindows::SmallWindows(const Axis& width, bool isSum, float scale)
    : taps_(width.kernel),
      stride_(width.stride),
      outputs_(width.output),
      isSum_(isSum),
      scale_(scale),
      origin_(originOf(width)),
      innerOutputs_(std::min((width.input - origin_) / stride_, outputs_) & -(kStep / stride_)) {
  for (int k = 0; k < 5; ++k) {
    const int first = origin_ + 4 * (k - 1) + (k > 0 ? innerOutputs_ * stride_ : 0);
    edges_[k].position = std::clamp(first, 0, width.input - 4);
    // Padding repeats the nearest element, which its windows hold anyway.
    const I32 nearest = fastMin(fastMax(I32{0, 1, 2, 3} + first, I32{}), splat(width.input - 1));
    edges_[k].order = as<U8>((nearest - edges_[k].position) * 0x04040404 + 0x03020100);
  }
}

template <bool IsSum, int Rows, int Stride>
bool SmallWindows::walk(float* out, const float* in, const Lines& lines) const {
  constexpr int kOutputs = kStep / Stride;
  const auto fold = [](F32 a, F32 b) { return IsSum ? a + b : fastMax(a, b); };
  const auto secondsOf = [](F32 a, F32 b) { return shuffle<1, 3, 5, 7>(a, b); };
  const auto pairsOf = [&](F32 a, F32 b) { return fold(secondsOf(a, b), shuffle<0, 2, 4, 6>(a, b)); };
  const auto ordered = [](F32 value, const Edge& edge) {
    return as<F32>(pickBytes(as<U8>(value), edge.order));
  };
  const int taps = IsSum ? 2 : taps_, rowPitch = lines.rowPitch;
  const F32 scale = splat(scale_);
  const F32 padding = constant(-kInfinity);
  // Products keep a NaN, and run on units that the maxima leave idle.
  F32 witness{};
  F32 low{}, high{}, previous{}, previousPairs{};
  const auto foldRows = [&] [[gnu::always_inline]] (const float* left, const float* right) {
    F32 products{};
    SMOLDER_EACH(row, Rows) {
      const F32 a = load(left + row * rowPitch), b = load(right + row * rowPitch);
      low = row == 0 ? a : fold(low, a);
      high = row == 0 ? b : fold(high, b);
      products = row == 0 ? a * b : madd(a, b, products);
    }
    witness = Rows < 3 ? witness + products : witness * products;
  };
  // Leaves the results in `low`, and at a stride of 1 also in `high`.
  const auto foldTaps = [&] [[gnu::always_inline]] () {
    if constexpr (Stride == 1) {
      const F32 a = previous, b = low, c = high;
      low = fold(low, delayed<1>(a, b)), high = fold(high, delayed<1>(b, c));
      if (taps > 2) {
        low = fold(low, delayed<2>(a, b)), high = fold(high, delayed<2>(b, c));
        if (Rows == 1 && taps > 3) {
          low = fold(low, delayed<3>(a, b)), high = fold(high, delayed<3>(b, c));
          if (taps > 4) low = fold(low, a), high = fold(high, b);
        }
      }
      previous = c;
    } else {
      // A window is whole pairs, after the second of another pair if its length is odd.
      const F32 seconds = secondsOf(low, high), pairs = pairsOf(low, high);
      low = pairs;
      if (taps == 3) {
        low = fold(low, delayed<1>(previous, seconds));
      } else if (Rows == 1 && taps > 3) {
        low = fold(low, delayed<1>(previousPairs, pairs));
        if (taps > 4) {
          low = fold(low, taps == 5 ? delayed<2>(previous, seconds) : delayed<2>(previousPairs, pairs));
          if (taps > 6)
            low = fold(low, taps == 7 ? delayed<3>(previous, seconds) : delayed<3>(previousPairs, pairs));
        }
      }
      previous = seconds;
      previousPairs = pairs;
    }
    if (IsSum) low *= scale;
  };
  for (int i = 0; i < lines.outer.count; ++i) {
    const float* line = in + i * lines.outer.from;
    float* pooled = out + i * lines.outer.to;
    for (int left = lines.inner.count; left > 0; --left, line += lines.inner.from, pooled += lines.inner.to) {
      previous = previousPairs = padding;
      if (!IsSum && origin_ > 0) {
        foldRows(line, line);
        previous = low = ordered(low, edges_[0]);
        if (Stride == 2) previous = secondsOf(padding, low), previousPairs = pairsOf(padding, low);
      }
      float* to = pooled;
      const float* from = line + origin_;
      for (const float* end = to + innerOutputs_; to != end; to += kOutputs, from += kStep) {
        foldRows(from, from + 4);
        foldTaps();
        store(to, low);
        if (Stride == 1) store(to + 4, high);
      }
      const Edge* edges = edges_ + 1;
      for (int rest = outputs_ - innerOutputs_; rest > 0; rest -= kOutputs, to += kOutputs, edges += 2) {
        foldRows(line + edges[0].position, line + edges[1].position);
        low = ordered(low, edges[0]), high = ordered(high, edges[1]);
        foldTaps();
        const int whole = Stride == 1 && rest > 4 ? 4 : 0;
        if (whole > 0) store(to, low), low = high;
        storeFirst(to + whole, low, rest - whole);
      }
    }
  }
  return !IsSum && any(witness != witness);
}

bool SmallWindows::pool(float* out, const float* in, const Lines& lines) const {
  using Self = SmallWindows;
  if (isSum_) return walk<true, 2, 2>(out, in, lines);
  static constexpr decltype(&Self::walk<false, 1, 1>) kMaxima[kMostRows][2] = {
      {&Self::walk<false, 1, 1>, &Self::walk<false, 1, 2>},
      {&Self::walk<false, 2, 1>, &Self::walk<false, 2, 2>},
      {&Self::walk<false, 3, 1>, &Self::walk<false, 3, 2>}};
  return (this->*kMaxima[lines.rows - 1][stride_ - 1])(out, in, lines);
}

}  // namespace smolder::kernels
