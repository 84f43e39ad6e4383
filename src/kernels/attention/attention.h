// Attention in float32, a few queries at a time, so that memory is linear in the length.
#pragma once

#include <algorithm>

#include "kernels/loop_nest.h"
#include "kernels/quant/scheme.h"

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
  /// The storage of a quantized key or value, or null. Its operand then counts elements as bytes from address
  /// 0, and has contiguous features. Only `attend` takes these, and only if `hasFewRows`.
  const Packed* keyCodes = nullptr;
  const Packed* valueCodes = nullptr;

  /// The query heads that share a key head.
  int group() const { return heads.back() / keyHeads.back(); }
  int keysSeenBy(int position) const { return isCausal ? std::max(keys - queries + position + 1, 0) : keys; }
};

/// With so few queries to a key head, keys and values are read where they lie, and not packed.
constexpr bool hasFewRows(int64_t rows) { return rows < 12; }

/// `out` is float32, with contiguous features.
void attend(const Attention& attention, const Strided& out);

/// `cotangent` and the query's gradient are row-major. Those of the key and the value
/// lie as `[heads..., feature, position]`, and are added to.
void attendBackward(const Attention& attention, const float* cotangent, float* toQuery, float* toKey,
                    float* toValue);

}  // namespace smolder::kernels
