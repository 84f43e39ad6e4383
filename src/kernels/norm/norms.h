// Normalization of rows, and scaling by channel.
#pragma once

#include "kernels/elementwise/map.h"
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

/// (x - center) * scale + shift + other * otherScale. `x` and `other` have the channels' elements, and the
/// rest one value a channel. `other` may be null.
struct ChannelScaling {
  const void* x;
  const void* center;
  const void* scale;
  const void* shift;
  const void* other = nullptr;
  const void* otherScale = nullptr;
};

void scaleChannels(const Channels& channels, void* out, const ChannelScaling& scaling);

/// The same, of the first four, for the elementwise drivers.
extern const MapOp kScaleAndShift;

/// Sums by channel are made in this many parts, for the caller to add up. It depends on the shape alone.
int channelSumParts(const Channels& channels);

/// With d = x - center, writes [parts, 2, channels]: the sums of `g` and of g d, or without `g`, of d and d
/// d.
void sumChannels(const Channels& channels, void* sums, const void* x, const void* center, const void* g);

}  // namespace smolder::kernels
