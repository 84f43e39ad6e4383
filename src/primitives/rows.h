// Shows tensors of one shape to a row kernel, with one dim as the rows' length.
#pragma once

#include "kernels/rows.h"
#include "tensor/tensor.h"

namespace smolder::ops {

class AsRows {
 public:
  /// `x` is float32 or float64, and `dim` is normalized. The other dims keep their order in memory.
  AsRows(const Tensor& x, int dim);

  const kernels::Rows& rows() const { return rows_; }
  /// A tensor of the same shape, copied only if its rows do not lie as the kernel reads them.
  Tensor arranged(const Tensor& tensor) const;
  /// One for the kernel to write.
  Tensor empty() const;

 private:
  Dims shape_;
  Dims order_;
  kernels::Rows rows_;
};

}  // namespace smolder::ops
