// A function of one number whose gradient is a single kernel, and can still be differentiated.
#pragma once

#include "primitives/map.h"

namespace smolder::ops {

struct FusedUnary {
  /// What the slope is worked out from, and so what is kept for the backward pass.
  enum Source : uint8_t { Input, Output };

  const MapOp& value;
  /// Of the source and a cotangent: their slope times the cotangent.
  const MapOp& gradient;
  Source source;
  /// The derivative of the slope by the source, in ordinary ops. Missing if it is zero.
  Tensor (*secondDerivative)(const Tensor& source, const MapParams& params) = nullptr;

  /// Integers give float32, unless `value` has kernels for them.
  Tensor operator()(const Tensor& x, const MapParams& params = {}) const;
};

/// The dtype that a function of one number gives: that of `x` if it has kernels for integers, else a float.
DType unaryType(const MapOp& op, const Tensor& x);

}  // namespace smolder::ops
