#include "kernels/attention_rows.h"

#include "simd/math.h"

namespace smolder::kernels {

using namespace simd;

namespace {

/// Fills the row up to a whole number of vectors.
SMOLDER_INLINE void padRow(float* row, int count, int multiple, float value) {
  for (int i = count; i % multiple != 0; ++i) row[i] = value;
}

}  // namespace

void scaleRow(float* to, const float* from, int count, float factor) {
  for (int i = 0; i < count; i += 4) storeFirst(to + i, load(from + i) * factor, count - i);
}

void maskRow(float* scores, int count, const void* mask, bool isBool) {
  if (isBool) {
    for (int i = 0; i < count; i += 4) {
      const I32 isShown = loadAs<int32_t>(static_cast<const uint8_t*>(mask) + i);
      store(scores + i, isShown == 0 ? splat(-kInfinity) : load(scores + i));
    }
  } else {
    for (int i = 0; i < count; i += 4)
      store(scores + i, load(scores + i) + load(static_cast<const float*>(mask) + i));
  }
}

float exponentiateRow(float* scores, int count, int end) {
  padRow(scores, count, 8, -kInfinity);
  const float* stop = scores + count;
  F32 even = splat(-kInfinity);
  F32 odd = even;
  for (const float* at = scores; at < stop; at += 8) {
    even = fastMax(even, load(at));
    odd = fastMax(odd, load(at + 4));
  }
  F32 largest = fastMax(even, odd);
  largest = fastMax(largest, shuffle<2, 3, 0, 1>(largest, largest));
  largest = fastMax(largest, shuffle<1, 0, 3, 2>(largest, largest));
  // A NaN is passed over above, and comes out of the exponential.
  largest = largest == -kInfinity ? F32{} : largest;

  F32 total{};
  float* at = scores;
  for (; at < stop; at += 4) {
    const F32 weight = expNonPositive(load(at) - largest);
    store(at, weight);
    total += weight;
  }
  for (; at < scores + end; at += 4) store(at, F32{});
  const float sum = sumLanes(total);
  return sum == 0 ? 0 : 1 / sum;
}

void softmaxSlopes(float* slopes, float* weights, int count, float normalizer) {
  padRow(slopes, count, 4, 0);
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
