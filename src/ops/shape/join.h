// Ops that copy tensors, or parts of one, side by side.
#pragma once

#include <optional>
#include <span>

#include "tensor/tensor.h"

namespace smolder::ops {

Tensor cat(const Tensors& parts, int dim);
/// The same for a program's own calls. A result that keeps growing gets spare room along `dim`, which later
/// calls append into while the shorter tensors stay as they are. So the result may have gaps, and share
/// storage.
Tensor catWithRoom(const Tensors& parts, int dim);
Tensor stack(const Tensors& parts, int dim);
Tensors meshgrid(const Tensors& axes, bool swapsFirstTwo);

Tensor repeat(const Tensor& x, const Dims& counts);
/// Without `dim`, of the flattened tensor.
Tensor repeatInterleave(const Tensor& x, int count, std::optional<int> dim);
/// Without `dims`, of the flattened tensor.
Tensor roll(const Tensor& x, const Dims& shifts, const std::optional<Dims>& dims);

enum class PadMode : uint8_t { Constant, Reflect, Replicate, Circular };

/// `amounts` has one before and one after for each trailing dim. A negative one crops.
Tensor pad(const Tensor& x, std::span<const double> amounts, PadMode mode, const Tensor& value);

}  // namespace smolder::ops
