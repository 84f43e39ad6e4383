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

/// Rounding may move a row's outputs by this share of their size, in the mean square. One segment of 8 bits
/// that meets weights of even sizes stays within it, whatever it holds.
constexpr float kMostError = 0.014F;

struct Measures {
  /// Compared as integers, so that a NaN is largest. It then spoils the scale, and through it the outputs.
  F32 largest;
  /// The sums of squares of the values times their weights' sizes, and of those sizes alone.
  F32 signal;
  float weightEnergy;
};

SMOLDER_INLINE Measures measure(const RowStarts& rows, int count, const float* weightSizes) {
  static constexpr float kNoSizes[4] = {};
  const int step = weightSizes != nullptr ? 4 : 0;
  const float* sizes = weightSizes != nullptr ? weightSizes : kNoSizes;
  const I32 magnitude = constant(INT32_MAX);
  I32 most[kTileSlots] = {};
  F32 signals[kTileSlots] = {};
  F32 energy{};
  for (int i = 0; i < count; i += 4, sizes += step) {
    const F32 size = load(sizes);
    energy = madd(size, size, energy);
    SMOLDER_EACH(row, kTileSlots) {
      const F32 value = load(rows[row] + i);
      most[row] = integerMax(most[row], as<I32>(value) & magnitude);
      signals[row] = madd(value * size, value * size, signals[row]);
    }
  }
  transpose4x4(most[0], most[1], most[2], most[3]);
  transpose4x4(signals[0], signals[1], signals[2], signals[3]);
  return {as<F32>(integerMax(integerMax(most[0], most[1]), integerMax(most[2], most[3]))),
          (signals[0] + signals[1]) + (signals[2] + signals[3]), sumLanes(energy)};
}

/// What rounding left out of the rows that `repeat`, and zeros for the others.
[[gnu::noinline]] void keepRemainders(float* to, const RowStarts& rows, int count, F32 scales, F32 inverses,
                                      I32 repeats) {
  for (int row = 0; row < kTileSlots; ++row, to += kLongestSegment) {
    for (int i = 0; i < count; i += 4) {
      const F32 value = load(rows[row] + i);
      store(to + i, keptIf(splat(repeats[row]), value - nearest(value * inverses[row]) * scales[row]));
    }
  }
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

/// Writes the words of a segment, and gives the sum of each row. `integersAt(row, i)` gives a vector of them.
template <bool IsWide, class Source>
SMOLDER_INLINE I32 writeWords(int32_t*& to, int count, bool isTelescoped, Source integersAt) {
  const U16 ones = repeated(IsWide ? 1 : 0x101);
  I32 sums = {};
  for (int i = 0; i < count; i += IsWide ? 8 : 16) {
    I32 words[4];
    SMOLDER_EACH(row, kTileSlots) {
      const auto integers = as<I16>(integersAt(row, i));
      // A word of codes splits most cheaply into its even and its odd bytes, so the pairs are made to match.
      words[row] = as<I32>(IsWide ? shuffle<0, 2, 1, 3, 4, 6, 5, 7>(integers, integers) : integers);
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

template <bool IsWide>
SMOLDER_INLINE I32 roundSegment(int32_t*& to, const RowStarts& rows, int count, F32 inverses,
                                bool isTelescoped) {
  const F32 factors[] = {splat(inverses[0]), splat(inverses[1]), splat(inverses[2]), splat(inverses[3])};
  return writeWords<IsWide>(to, count, isTelescoped, [&] [[gnu::always_inline]] (int row, int i) {
    const auto rounded = [&](int at) { return roundSmall(load(rows[row] + i + at) * factors[row]); };
    const I16 first = narrow(rounded(0), rounded(4));
    return IsWide ? first : as<I16>(narrow(first, narrow(rounded(8), rounded(12))));
  });
}

void writeHeader(int32_t* header, const Rounding& rounding, F32 scales, I32 sums, bool repeats) {
  store(header + kScaleWord * kTileSlots, as<I32>(scales));
  store(header + kStartWord * kTileSlots, sums * -rounding.bias);
  store(header + kSumWord * kTileSlots, sums);
  header[kRepeatWord * kTileSlots] = repeats ? 1 : 0;
}

/// Rows of codes have one scale, and need only be put in order.
template <bool IsWide>
void arrangeCodes(const Rounding& rounding, const Rows& rows, int32_t* words) {
  const I16 offset = splat<int16_t>(rounding.codeOffset);
  const I16 wideLanes = I16{0, 1, 2, 3, 4, 5, 6, 7} ^ as<I16>(repeated(0));
  const I8 lanes = narrow(wideLanes, wideLanes + 8);
  for (int first = 0; first < rounding.depth; first += rounding.segment) {
    const int8_t* starts[kTileSlots];
    SMOLDER_EACH(slot, kTileSlots)
    starts[slot] =
        static_cast<const int8_t*>(rows.data) + std::min(slot, rows.count - 1) * rows.stride + first;
    const int count = std::min(rounding.segment, rounding.depth - first);
    int32_t* header = words;
    words += kHeaderWords * kTileSlots;
    const I32 sums = writeWords<IsWide>(words, roundUp(count, kDepthStep), rounding.isTelescoped,
                                        [&] [[gnu::always_inline]] (int row, int i) {
                                          const auto left = static_cast<int8_t>(std::min(count - i, 16));
                                          if constexpr (IsWide) {
                                            return keptIf(wideLanes < splat<int16_t>(left),
                                                          loadAs<int16_t>(starts[row] + i) + offset);
                                          } else {
                                            return keptIf(lanes < splat(left), load(starts[row] + i));
                                          }
                                        });
    writeHeader(header, rounding, splat(rows.scales.data[0]), sums, false);
  }
}

}  // namespace

void roundTile(const Rounding& rounding, const Rows& rows, int32_t* words) {
  if (rounding.hasCodes)
    return (rounding.isWide ? arrangeCodes<true> : arrangeCodes<!kRelaxed>)(rounding, rows, words);
  const F32 inverseTop = splat(1 / (rounding.isTelescoped ? kTelescopedTop
                                    : rounding.isWide     ? kWideTop
                                                          : kNarrowTop));
  const RowScales& given = rows.scales;
  const auto rowIn = [&](int slot) { return std::min(slot, rows.count - 1); };
  float copies[kTileSlots * kLongestSegment];
  const RowStarts copiedRows = {copies, copies + kLongestSegment, copies + 2 * kLongestSegment,
                                copies + 3 * kLongestSegment};
  // For each row, how much more squared error its outputs may take, given the segments so far.
  F32 allowance{};
  for (int first = 0; first < rounding.depth; first += rounding.segment) {
    RowStarts starts;
    SMOLDER_EACH(slot, kTileSlots)
    starts[slot] = static_cast<const float*>(rows.data) + rowIn(slot) * rows.stride + first;
    int count = std::min(rounding.segment, rounding.depth - first);
    const auto useCopies = [&](F32 divisors) {
      const RowStarts from = {starts[0], starts[1], starts[2], starts[3]};
      copyRows(copies, from, count, divisors);
      SMOLDER_EACH(slot, kTileSlots) starts[slot] = copiedRows[slot];
      count = roundUp(count, kDepthStep);
    };
    if (count % kDepthStep != 0) useCopies(splat(1.0F));

    for (int pass = 0;; ++pass) {
      F32 reach = {};
      F32 scales = {};
      I32 repeats = {};
      if (given.data == nullptr) {
        const Measures measures =
            measure(starts, count, rounding.weightSizes != nullptr ? rounding.weightSizes + first : nullptr);
        reach = measures.largest;
        scales = reach * inverseTop;
        // Rounding errors are spread evenly over one step, which gives them a mean square of a twelfth of it.
        const F32 noise = scales * scales * (measures.weightEnergy / 12);
        if (pass == 0) allowance += measures.signal * constant(kMostError * kMostError);
        if (pass < kMostRepeats) repeats = (noise > allowance) & (noise > F32{});
        allowance -= keptIf(~repeats, noise);
      } else {
        const float* scale = given.data + (given.blockSize > 0 ? first / given.blockSize : 0);
        SMOLDER_EACH(slot, kTileSlots) scales[slot] = scale[rowIn(slot) * given.rowStride];
        reach = abs(scales);
      }
      F32 inverses = reach == 0 ? F32{} : 1 / scales;
      if (const I32 isTiny = (abs(scales) < Limits::min()) & (reach != 0); any(isTiny)) [[unlikely]] {
        // Such a scale has few digits, and may have no inverse: round it up, and divide.
        if (given.data == nullptr) scales = isTiny ? scales + Limits::denorm_min() : scales;
        useCopies(isTiny ? scales : splat(1.0F));
        inverses = isTiny ? splat(1.0F) : inverses;
      }

      int32_t* header = words;
      words += kHeaderWords * kTileSlots;
      const I32 sums = !kRelaxed || rounding.isWide
                           ? roundSegment<true>(words, starts, count, inverses, rounding.isTelescoped)
                           : roundSegment<!kRelaxed>(words, starts, count, inverses, false);
      writeHeader(header, rounding, scales, sums, any(repeats));
      if (!any(repeats)) break;
      const RowStarts from = {starts[0], starts[1], starts[2], starts[3]};
      keepRemainders(copies, from, count, scales, inverses, repeats);
      SMOLDER_EACH(slot, kTileSlots) starts[slot] = copiedRows[slot];
    }
  }
}

}  // namespace smolder::kernels::quant
