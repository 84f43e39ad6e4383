// The operand of kernels that work a row at a time.
#pragma once

#include "runtime/dtype.h"

namespace smolder::kernels {

/// `count` rows of `length` elements, one after another, in float32 or float64.
struct Rows {
  DType dtype;
  int count;
  int length;
};

}  // namespace smolder::kernels
