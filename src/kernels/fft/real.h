// Fourier transforms of real rows, of any length, in float32 or float64.
#pragma once

#include <cstdint>

#include "runtime/dtype.h"

namespace smolder::kernels::fft {

/// The sizes that follow from a length.
struct Plan {
  Plan(int length, DType dtype);

  int length;
  DType dtype;
  /// The length of the complex transform that does the work: half, if `length` is even.
  int inner;
  /// What passes run on: `inner`, or if that has a large prime factor, the length of a convolution.
  int smooth;

  uint64_t tableBytes() const;
  void fillTable(void* table) const;
};

/// Factors on the bins: one for the first and, if the length is even, the last; one for all the rest.
struct Weights {
  double ends, others;
};

/// Between dense rows of `plan.length` numbers, and dense rows of `plan.length / 2 + 1` pairs. Neither
/// direction divides by the length, and the backward one does not read the imaginary parts of the ends.
void transformRows(const Plan& plan, const void* table, bool isBackward, Weights weights, int rows,
                   const void* in, void* out);

}  // namespace smolder::kernels::fft
