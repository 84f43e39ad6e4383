// The checks of rank, shape and dtype that ops make on their arguments.
#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace smolder {

/// Checked dims of `x`, counted from the front. Left out, they mean every dim.
Dims dimsOrAll(const Tensor& x, const std::optional<Dims>& dims);

/// Refuses `x` unless it broadcasts to exactly `shape`. `role` names it in the message.
void requireBroadcastsTo(const Tensor& x, const Dims& shape, const char* role);
void requireRank(const Tensor& x, int least, int most, const char* role = "the tensor");

/// Refuses an operand that is not of a float dtype. `role` names it in the message.
void requireFloat(const Tensor& operand, const char* role = "the tensor");
void requireInteger(const Tensor& operand, const char* role);

}  // namespace smolder
