// Rounds float activations to integers, with one scale for each segment of a row. The rows of a tile go
// together, one to a lane.
#include <algorithm>
#include <limits>

#include "kernels/gemm/vectors.h"
#include "kernels/quant/splitter.h"

namespace smolder::kernels::quant {
namespace {

using namespace simd;
using Limits = std::numeric_limits<float>;
using RowStarts = const float* [kTileSlots];

constexpr float kWideTop = 16383;
/// 17 times this fits in 16 bits.
constexpr float kTelescopedTop = 1927;
constexpr float kNarrowTop = 127;

/// Compared as integers, so that a NaN is largest. It then spoils the scale, and through it the outputs.
SMOLDER_INLINE F32 largestSizes(const RowStarts& rows, int count) {
  const I32 magnitude = constant(INT32_MAX);
  I32 most[kTileSlots] = {};
  for (int i = 0; i < count; i += 8) {
    SMOLDER_EACH(row, kTileSlots) {
      const auto sizesAt = [&](int at) { return as<I32>(load(rows[row] + at)) & magnitude; };
      most[row] = integerMax(most[row], integerMax(sizesAt(i), sizesAt(i + 4)));
    }
  }
  transpose4x4(most[0], most[1], most[2], most[3]);
  return as<F32>(integerMax(integerMax(most[0], most[1]), integerMax(most[2], most[3])));
}

/// Copies of the rows, over their divisors, with zeros up to a whole step.
[[gnu::noinline]] void copyRows(float* to, const RowStarts& rows, int count, F32 divisors) {
  for (int row = 0; row < kTileSlots; ++row, to += kLongestSegment) {
    const F32 divisor = splat(divisors[row]);
    for (int i = 0; i < roundUp(count, kDepthStep); i += 4) {
      const I32 isKept = I32{0, 1, 2, 3} < count - i;
      store(to + i, as<F32>(as<I32>(load(rows[row] + i) / divisor) & isKept));
    }
  }
}

/// Writes the words of a segment, and gives the sum of each row.
template <bool IsWide>
SMOLDER_INLINE I32 roundSegment(int32_t*& to, const RowStarts& rows, int count, F32 inverses,
                                bool isTelescoped) {
  const F32 factors[] = {splat(inverses[0]), splat(inverses[1]), splat(inverses[2]), splat(inverses[3])};
  const U16 ones = repeated(IsWide ? 1 : 0x101);
  I32 sums = {};
  for (int i = 0; i < count; i += IsWide ? 8 : 16) {
    I32 words[4];
    SMOLDER_EACH(row, kTileSlots) {
      const auto rounded = [&](int at) { return roundSmall(load(rows[row] + i + at) * factors[row]); };
      const I16 first = narrow(rounded(0), rounded(4));
      // A word of codes splits most cheaply into its even and its odd bytes, so the pairs are made to match.
      words[row] = IsWide ? as<I32>(shuffle<0, 2, 1, 3, 4, 6, 5, 7>(first, first))
                          : as<I32>(narrow(first, narrow(rounded(8), rounded(12))));
      pin(words[row]);
    }
    transpose4x4(words[0], words[1], words[2], words[3]);
    SMOLDER_EACH(word, 4) sums = addDot<IsWide>(sums, words[word], ones);
    if (IsWide && isTelescoped) {
      words[3] = as<I32>(as<I16>(words[3]) - (as<I16>(words[1]) << 4));
      words[1] = as<I32>(as<I16>(words[1]) - (as<I16>(words[2]) << 4));
    }
    SMOLDER_EACH(word, 4) store(to + word * kTileSlots, words[word]);
    to += 4 * kTileSlots;
  }
  return sums;
}

}  // namespace

void roundTile(const Rounding& rounding, const Rows& rows, int32_t* words) {
  const F32 inverseTop = splat(1 / (rounding.isTelescoped ? kTelescopedTop
                                    : rounding.isWide     ? kWideTop
                                                          : kNarrowTop));
  const RowScales& given = rows.scales;
  const auto rowIn = [&](int slot) { return std::min(slot, rows.count - 1); };
  float spare[kTileSlots * kLongestSegment];
  for (int first = 0; first < rounding.depth; first += rounding.segment) {
    RowStarts starts;
    SMOLDER_EACH(slot, kTileSlots) starts[slot] = rows.data + rowIn(slot) * rows.stride + first;
    int count = std::min(rounding.segment, rounding.depth - first);
    const auto useSpare = [&](F32 divisors) {
      const RowStarts from = {starts[0], starts[1], starts[2], starts[3]};
      copyRows(spare, from, count, divisors);
      SMOLDER_EACH(slot, kTileSlots) starts[slot] = spare + slot * kLongestSegment;
      count = roundUp(count, kDepthStep);
    };
    if (count % kDepthStep != 0) useSpare(splat(1.0F));

    F32 reach = {};
    F32 scales = {};
    if (given.data == nullptr) {
      reach = largestSizes(starts, count);
      scales = reach * inverseTop;
    } else {
      const float* step = given.data + (given.blockSize > 0 ? first / given.blockSize : 0);
      SMOLDER_EACH(slot, kTileSlots) scales[slot] = step[rowIn(slot) * given.rowStride];
      reach = abs(scales);
    }
    F32 inverses = reach == 0 ? F32{} : 1 / scales;
    if (const I32 isTiny = (abs(scales) < Limits::min()) & (reach != 0); any(isTiny)) [[unlikely]] {
      // Such a scale has few digits, and may have no inverse: round it up, and divide.
      if (given.data == nullptr) scales = isTiny ? scales + Limits::denorm_min() : scales;
      useSpare(isTiny ? scales : splat(1.0F));
      inverses = isTiny ? splat(1.0F) : inverses;
    }

    int32_t* header = words;
    words += kHeaderWords * kTileSlots;
    const I32 sums = !kRelaxed || rounding.isWide
                         ? roundSegment<true>(words, starts, count, inverses, rounding.isTelescoped)
                         : roundSegment<!kRelaxed>(words, starts, count, inverses, false);
    store(header + kScaleWord * kTileSlots, as<I32>(scales));
    store(header + kStartWord * kTileSlots, sums * -rounding.bias);
    store(header + kSumWord * kTileSlots, sums);
  }
}

}  // namespace smolder::kernels::quant
