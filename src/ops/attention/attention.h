// Scaled dot-product attention.
#pragma once

#include <optional>

#include "ops/elementwise/random.h"
#include "tensor/tensor.h"

namespace smolder::ops {

/// `mask` may be missing. `scale` defaults to one over the root of the number of features.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 bool isCausal, std::optional<double> scale);

/// The same, with each weight dropped at `chance`. It holds all the weights at once.
Tensor attentionWithDropout(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                            bool isCausal, std::optional<double> scale, double chance, Stream stream);

}  // namespace smolder::ops
