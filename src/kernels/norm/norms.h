// Normalization of rows, and scaling by channel.
#pragma once

#include "kernels/rows.h"

namespace smolder::kernels {

/// Layer normalization, or without centering, RMS normalization.
struct RowNorm {
  Rows rows;
  bool isCentered;
  double eps;
  const void* x;
  /// One a column. May be null.
  const void* weight;
};

/// `bias` may be null.
void normalizeRows(const RowNorm& norm, void* out, const void* bias);

/// The weight's gradient is summed over this many rows at a time, so that threads cannot change its order.
constexpr int kRowsPerWeightSum = 16;

/// Writes the gradient of `x` to `out`, and adds that of the weight to `weightSums`, which has a row for each
/// `kRowsPerWeightSum` rows and may be null.
void normalizeRowsGradient(const RowNorm& norm, void* out, void* weightSums, const void* g);

/// Dense elements whose channel changes every `run` elements.
struct Channels {
  DType dtype;
  int size;
  int count;
  int run;
};

/// (x - center) * scale + shift, with one of each per channel.
void scaleChannels(const Channels& channels, void* out, const void* x, const void* center, const void* scale,
                   const void* shift);

}  // namespace smolder::kernels
