// Products with a constant weight that is stored once, in the order that the kernels read. Its panels have
// the shape [rows, columns / 8, 8], which only gives their sizes: the elements lie as `kernels::storePanels`
// has them.
#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

/// `matrix` is of float32 or half floats, and is not empty. Gives nothing if `dtype` does not hold each
/// element times `scale`, exactly and as a finite number.
Tensor panelsOf(const Tensor& matrix, DType dtype, double scale);
Tensor matrixOfPanels(const Tensor& panels, int columns);

/// `x` times that matrix, plus `bias`, which is missing or has one value for each column.
Tensor linearByPanels(const Tensor& x, const Tensor& panels, int columns, const Tensor& bias);

}  // namespace smolder::ops
