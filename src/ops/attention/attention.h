// Scaled dot-product attention.
#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace smolder::ops {

/// `mask` may be missing. `scale` defaults to one over the root of the number of features.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 bool isCausal, std::optional<double> scale);

}  // namespace smolder::ops
