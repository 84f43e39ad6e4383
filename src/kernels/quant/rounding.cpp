// Rounds float activations to integers, with one scale for each segment of a row.
#include <algorithm>
#include <cstring>
#include <limits>

#include "kernels/gemm_vectors.h"
#include "kernels/quant/tiles.h"
#include "simd/integer.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr float kWideTop = 16383;
/// 17 times this fits in 16 bits.
constexpr float kTelescopedTop = 1927;
constexpr float kNarrowTop = 127;

/// Compared as integers, so that a NaN is largest. It then spoils the scale, and through it the outputs.
SMOLDER_INLINE float largestSize(const float* values, int count) {
  const auto sizeAt = [&](int i) { return as<I32>(abs(load(values + i))); };
  I32 most = {};
  for (int i = 0; i < count; i += kDepthStep) {
    most = integerMax(
        most, integerMax(integerMax(sizeAt(i), sizeAt(i + 4)), integerMax(sizeAt(i + 8), sizeAt(i + 12))));
  }
  return as<F32>(maxOfLanes(most))[0];
}

SMOLDER_INLINE void put(int32_t* to, int32_t word, int height) {
  if (height == 1) return store(to, splat(word));
  *to = word;
}

SMOLDER_INLINE void scatter(int32_t*& to, I32 words, int height) {
  SMOLDER_EACH(lane, 4) put(to + lane * wordStride(height), words[lane], height);
  to += 4 * wordStride(height);
}

/// A word of codes splits most cheaply into its even and its odd bytes, so the pairs are made to match.
SMOLDER_INLINE I32 paired(I16 values, bool isTelescoped) {
  if (isTelescoped) values -= shuffle<8, 4, 8, 6, 8, 1, 8, 3>(values, I16{}) << 4;
  return as<I32>(shuffle<0, 2, 1, 3, 4, 6, 5, 7>(values, values));
}

}  // namespace

void roundRow(const Rounding& rounding, const float* row, const Steps& steps, int32_t* words, int height) {
  const float top = rounding.isTelescoped ? kTelescopedTop : rounding.isWide ? kWideTop : kNarrowTop;
  float spare[kLongestSegment];
  for (int first = 0; first < rounding.depth; first += rounding.segment) {
    const float* values = row + first;
    const int count = std::min(rounding.segment, rounding.depth - first);
    if (count % kDepthStep != 0) {
      for (int i = 0; i < roundUp(count, kDepthStep); ++i) spare[i] = i < count ? values[i] : 0;
      values = spare;
    }
    const float reach = steps.data == nullptr ? largestSize(values, count) : 0;
    float scale = reach * (1 / top);
    if (steps.data != nullptr) scale = steps.data[steps.blockSize > 0 ? first / steps.blockSize : 0];
    float inverse = 1 / scale;
    if (std::abs(scale) < std::numeric_limits<float>::min()) [[unlikely]] {
      // Such a scale has few digits, and may have no inverse: round it up, and divide.
      if (reach > 0) scale += std::numeric_limits<float>::denorm_min();
      for (int i = 0; i < roundUp(count, kDepthStep); ++i) spare[i] = scale != 0 ? values[i] / scale : 0;
      values = spare;
      inverse = 1;
    }

    int32_t* header = words;
    words += kHeaderWords * wordStride(height);
    I32 sums = {};
    for (int i = 0; i < count; i += kDepthStep) {
      const auto rounded = [&](int at) { return roundSmall(load(values + i + at) * inverse); };
      const I32 parts[] = {rounded(0), rounded(4), rounded(8), rounded(12)};
      sums += (parts[0] + parts[1]) + (parts[2] + parts[3]);
      const I16 low = narrow(parts[0], parts[1]);
      const I16 high = narrow(parts[2], parts[3]);
      if (rounding.isWide) {
        scatter(words, paired(low, rounding.isTelescoped), height);
        scatter(words, paired(high, rounding.isTelescoped), height);
      } else {
        scatter(words, as<I32>(narrow(low, high)), height);
      }
    }
    sums += shuffle<2, 3, 0, 1>(sums, sums);
    const int sum = sums[0] + sums[1];
    put(header + kScaleWord * wordStride(height), as<int32_t>(scale), height);
    put(header + kStartWord * wordStride(height), -rounding.bias * sum, height);
    put(header + kSumWord * wordStride(height), sum, height);
  }
}

}  // namespace smolder::kernels
