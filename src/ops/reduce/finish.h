#pragma once

#include "ops/shape/layout.h"
#include "primitives/reducing.h"

namespace smolder::ops {

/// A reduction's result that still has the reduced dims, as the caller wants it.
inline Tensor finish(const Reducing& over, const Tensor& result, bool keepDim) {
  return keepDim ? result : reshape(result, over.dropped);
}

}  // namespace smolder::ops
