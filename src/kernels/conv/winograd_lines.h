// The one-dimensional transforms of F(4, 3), from interpolation at 0, 1, -1, 2, -2 and infinity. With inputs
// d and taps w, the outputs are A'((B'd) * (Gw)). So for a cotangent g, the taps' gradient is G'((B'd) *
// (Ag)).
#pragma once

#include "kernels/conv/winograd_tiles.h"
#include "kernels/gemm/vectors.h"
#include "simd/lanes.h"

namespace smolder::kernels::winograd {

using simd::constant;
using simd::F32;

SMOLDER_INLINE F32 scaleAdd(float factor, F32 a, F32 b) { return simd::madd(constant(factor), a, b); }

/// B'
struct Inputs {
  static constexpr int kIn = 6;
  static constexpr int kOut = 6;
  SMOLDER_INLINE static void apply(F32* y, const F32* d) {
    const F32 odd = d[3] - d[1];
    const F32 even = d[4] - d[2];
    const F32 nearOdd = scaleAdd(-4, d[1], d[3]);
    const F32 nearEven = scaleAdd(-4, d[2], d[4]);
    y[0] = scaleAdd(-4, d[2] - d[0], even);
    y[1] = nearEven + nearOdd;
    y[2] = nearEven - nearOdd;
    y[3] = even + (odd + odd);
    y[4] = even - (odd + odd);
    y[5] = scaleAdd(-4, odd, d[5] - d[3]);
  }
};

/// G
struct Taps {
  static constexpr int kIn = 3;
  static constexpr int kOut = 6;
  SMOLDER_INLINE static void apply(F32* y, const F32* w) {
    const F32 ends = w[0] + w[2];
    const F32 farEnds = scaleAdd(0.25F, w[0], w[2]);
    y[0] = w[0] * constant(0.25F);
    y[1] = (ends + w[1]) * constant(-1.0F / 6);
    y[2] = (ends - w[1]) * constant(-1.0F / 6);
    y[3] = scaleAdd(0.5F, w[1], farEnds) * constant(1.0F / 6);
    y[4] = scaleAdd(-0.5F, w[1], farEnds) * constant(1.0F / 6);
    y[5] = w[2];
  }
};

/// A'
struct Outputs {
  static constexpr int kIn = 6;
  static constexpr int kOut = 4;
  SMOLDER_INLINE static void apply(F32* y, const F32* m) {
    const F32 nearSum = m[1] + m[2];
    const F32 nearGap = m[1] - m[2];
    const F32 farSum = m[3] + m[4];
    const F32 farGap = m[3] - m[4];
    y[0] = m[0] + nearSum + farSum;
    y[1] = nearGap + (farGap + farGap);
    y[2] = scaleAdd(4, farSum, nearSum);
    y[3] = scaleAdd(4, farGap + farGap, nearGap + m[5]);
  }
};

/// A
struct Cotangents {
  static constexpr int kIn = 4;
  static constexpr int kOut = 6;
  SMOLDER_INLINE static void apply(F32* y, const F32* g) {
    const F32 farEven = scaleAdd(4, g[2], g[0]);
    const F32 farOdd = scaleAdd(4, g[3], g[1]);
    y[0] = g[0];
    y[1] = (g[0] + g[2]) + (g[1] + g[3]);
    y[2] = (g[0] + g[2]) - (g[1] + g[3]);
    y[3] = farEven + (farOdd + farOdd);
    y[4] = farEven - (farOdd + farOdd);
    y[5] = g[3];
  }
};

/// G'
struct TapGradients {
  static constexpr int kIn = 6;
  static constexpr int kOut = 3;
  SMOLDER_INLINE static void apply(F32* y, const F32* m) {
    const F32 nearSum = (m[1] + m[2]) * constant(1.0F / 6);
    const F32 farSum = (m[3] + m[4]) * constant(1.0F / 6);
    y[0] = (m[0] + farSum) * constant(0.25F) - nearSum;
    y[1] = scaleAdd(0.5F, m[3] - m[4], m[2] - m[1]) * constant(1.0F / 6);
    y[2] = farSum - nearSum + m[5];
  }
};

/// Transforms each of `rows` rows of cells, for `count` floats of a cell, rounded up to whole vectors.
template <class Line>
[[gnu::noinline]] static void transformRows(Grid to, Grid from, int rows, int count) {
  for (; rows > 0; --rows, to.data += to.rowStride, from.data += from.rowStride) {
    float* target = to.data;
    const float* source = from.data;
    for (const float* end = source + count; source < end; source += 4, target += 4) {
      F32 in[Line::kIn];
      F32 out[Line::kOut];
      SMOLDER_EACH(i, Line::kIn) in[i] = simd::load(source + i * from.colStride);
      Line::apply(out, in);
      SMOLDER_EACH(i, Line::kOut) simd::store(target + i * to.colStride, out[i]);
    }
  }
}

}  // namespace smolder::kernels::winograd
