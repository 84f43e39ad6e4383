// Fourier transforms of real or complex rows, of any length, in float32 or float64.
#pragma once

#include <cstdint>

#include "runtime/dtype.h"

namespace smolder::kernels::fft {

/// The sizes that follow from the length of a real row. A complex row is planned as the numbers in it.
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

/// Factors on the bins of a real signal: one for the first and, if the length is even, the last; one for all
/// the rest. A complex transform takes `others` for every bin.
struct Weights {
  double ends, others;
};

/// No transform divides by the length.
struct Transform {
  /// Otherwise the signal is `plan.length` numbers and the bins are `plan.length / 2 + 1` pairs, and the
  /// backward transform does not read the imaginary parts of the ends.
  bool isComplex;
  bool isBackward;
  Weights weights;
};

/// Between dense rows.
void transformRows(const Plan& plan, const void* table, const Transform& how, int rows, const void* in,
                   void* out);

}  // namespace smolder::kernels::fft
