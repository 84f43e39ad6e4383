// Attention in float32, a few queries at a time, so that memory is linear in the length.
#pragma once

#include "kernels/loop_nest.h"

namespace smolder::kernels {

/// Operands have any float dtype, and strides over `[heads..., position, feature]`. No size is 0.
struct Attention {
  /// The leading dims of the query, and of the key and the value, whose last may be a divisor of the query's.
  Dims heads;
  Dims keyHeads;
  int queries;
  int keys;
  int features;
  int valueFeatures;
  Strided query;
  Strided key;
  Strided value;
  /// Over `[heads..., query, key]`: bool, or float32 to add. Keys lie side by side. Its data may be null.
  Strided mask;
  bool isCausal;
  float scale;
};

/// `out` is float32, with contiguous features.
void attend(const Attention& attention, const Strided& out);

/// `cotangent` and the query's gradient are row-major. Those of the key and the value
/// lie as `[heads..., feature, position]`, and are added to.
void attendBackward(const Attention& attention, const float* cotangent, float* toQuery, float* toKey,
                    float* toValue);

}  // namespace smolder::kernels
