// Kernels that make values from nothing but a few numbers.
#pragma once

#include "runtime/dtype.h"

namespace smolder::kernels {

/// `start + (first + i) * step`, worked out in float64.
void ramp(void* out, DType dtype, int count, double start, double step, int first = 0);

/// Names a stream of random bits. Any part of it can be made without the rest, so threads do not change it.
struct RandomKey {
  uint64_t seed;
  uint64_t stream;
};

/// Uniform in [0, 1), with as many random bits as a float dtype has digits. Half dtypes are written as
/// float32.
void uniform(void* out, DType dtype, int count, const RandomKey& key);

/// Box and Muller's method, in place, on `count` uniform numbers for radii and then as many for angles. It
/// uses the C library, whose last bits are part of what a seed gives.
void normalPairs(double* values, int count, double deviation);

/// 0 to `count` - 1 in the order that `count` uniform numbers pick.
void permutation(int32_t* out, const double* uniforms, int count);

}  // namespace smolder::kernels
