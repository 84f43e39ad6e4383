// Connectionist temporal classification: the chance of a label sequence, summed over its alignments.
#pragma once

#include "runtime/dtype.h"

namespace smolder::kernels {

struct CtcSample {
  int steps;
  int labelCount;
  const int64_t* labels;
};

struct CtcBatch {
  DType dtype;
  /// Row-major over [step, sample, class].
  const void* logProbs;
  const CtcSample* samples;
  int count;
  int classes;
  int blank;
};

/// Writes one loss a sample. `gradient`, unless it is null, comes as zeros in the shape of `logProbs`, and
/// gets the gradient of each sample's loss.
void ctcLosses(const CtcBatch& batch, void* losses, void* gradient);

}  // namespace smolder::kernels
