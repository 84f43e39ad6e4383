#include "kernels/attention/score_rows.h"

#include "simd/math.h"

namespace smolder::kernels {

using namespace simd;

namespace {

/// e^x for x <= 0 or NaN, given `beginDecay(x)`, as 2^n 2^r with n whole and |r| <= 1/2; 0 below -87.7. The
/// polynomial is within 1e-7. Rounding x log2(e) adds a relative 6e-8 |x|, which is at most 3e-8 of the
/// largest weight. That saves the exact reduction of `simd::exp`, and Estrin's scheme halves the chain of
/// dependent steps.
SMOLDER_INLINE F32 weightOf(F32 octaves) {
  const auto [r, power] = splitOctaves(octaves);
  const F32 square = r * r;
  const F32 high =
      madd(polynomial(r, 0.00967151281F, 0.00132647272F), square, polynomial(r, 0.240222421F, 0.0555073374F));
  return madd(high, square, polynomial(r, 1.0F, 0.693146978F)) * power;
}

/// A NaN is passed over, and comes out of the exponential later.
SMOLDER_INLINE float largestOf(const float* scores, int count) {
  F32 even = splat(-kInfinity);
  F32 odd = even;
  for (const float* end = scores + count; scores < end; scores += 8) {
    even = fastMax(even, load(scores));
    odd = fastMax(odd, load(scores + 4));
  }
  F32 largest = fastMax(even, odd);
  largest = fastMax(largest, shuffle<2, 3, 0, 1>(largest, largest));
  return fastMax(largest, shuffle<1, 0, 3, 2>(largest, largest))[0];
}

}  // namespace

void scaleRow(float* to, const float* from, int count, float factor) {
  const F32 factors = splat(factor);
  for (; count > 4; count -= 4, to += 4, from += 4) store(to, load(from) * factors);
  storeFirst(to, load(from) * factors, count);
}

void maskRow(float* scores, int count, const void* mask, bool isBool) {
  if (isBool) {
    for (int i = 0; i < count; i += 4) {
      const I32 isShown = loadAs<int32_t>(static_cast<const uint8_t*>(mask) + i);
      store(scores + i, isShown == 0 ? constant(-kInfinity) : load(scores + i));
    }
  } else {
    for (int i = 0; i < count; i += 4)
      store(scores + i, load(scores + i) + load(static_cast<const float*>(mask) + i));
  }
}

void hideRest(float* scores, int count, int end) {
  for (int i = count; i < ((end + 7) & -8); i += 4) store(scores + i, splat(-kInfinity));
}

// Each step runs over all the rows, so that one row's chain of reductions overlaps with the next row's work.
void exponentiateRows(float* scores, int stride, int rows, int count, float* normalizers) {
  for (int row = 0; row < rows; ++row) {
    const float largest = largestOf(scores + row * stride, count);
    normalizers[row] = largest == -kInfinity ? 0 : largest;
  }

  for (int row = 0; row < rows; ++row, scores += stride) {
    const F32 largest = splat(normalizers[row]);
    // Two short loops run faster than one long one: see kernels/elementwise/staged_op.h.
    for (float* at = scores; at < scores + count; at += 4) store(at, beginDecay(load(at) - largest));
    F32 total{};
    for (float* at = scores; at < scores + count; at += 4) {
      const F32 weight = weightOf(load(at));
      store(at, weight);
      total += weight;
    }
    const float sum = sumLanes(total);
    normalizers[row] = sum == 0 ? 0 : 1 / sum;
  }
}

void softmaxSlopes(float* slopes, float* weights, int count, float normalizer) {
  store(slopes + count, F32{});
  F32 total{};
  for (int i = 0; i < count; i += 4) {
    const F32 weight = load(weights + i) * normalizer;
    store(weights + i, weight);
    total += weight * load(slopes + i);
  }
  const float mean = sumLanes(total);
  for (int i = 0; i < count; i += 4) store(slopes + i, load(weights + i) * (load(slopes + i) - mean));
}

}  // namespace smolder::kernels
