// Quantized weights, made ready for the integer kernels.
#pragma once

#include "kernels/quant/grid.h"
#include "kernels/quant/product.h"
#include "tensor/tensor.h"

namespace smolder::ops {

using kernels::Grid;

/// Whether the scales of `[N, K...]` stay the same over stretches of the depth that suit the kernels.
bool hasSegments(const Tensor& matrix);
bool isTransposedInPlace(const Tensor& matrix);

/// The grid that the values of `x` lie on, if it is quantized with one scale.
Grid gridOf(const Tensor& x);
/// The int8 codes of a float32 `x`, dense in `order`, and the values that those stand for.
Tensor codesOnGrid(const Tensor& x, const Grid& grid, const Dims& order);
Tensor valuesOnGrid(const Tensor& x, const Grid& grid);

/// Weights `[N, K...]`. They are read in place if the dims of the depth come in their order in memory, which
/// for a convolution's weight is channels-last.
class QuantizedWeights {
 public:
  /// Whether they are quantized, with scales that the integer kernels can apply, and are not empty.
  static bool accepts(const Tensor& weights);

  /// The time of a product with this many outputs, as a share of that in float32.
  static double cost(const Tensor& weights, int outputs, const Grid& grid);

  /// With a grid, the rows will be its codes. Otherwise they are floats of `kind`. `bias` is missing, or
  /// dense float32.
  QuantizedWeights(const Tensor& weights, const Tensor& bias, const Grid& grid,
                   const kernels::quant::RowKind& kind = {});

  const kernels::quant::IntegerProduct& product() const { return product_; }
  kernels::quant::Rows rows(const void* data, int stride, int count) const;
  kernels::quant::Output output(void* data, int stride) const;

 private:
  kernels::quant::RowKind completed(kernels::quant::RowKind kind, const Tensor& given);

  Tensor weights_;
  Tensor bias_;
  Grid grid_;
  Ref<Storage> sizes_;
  kernels::quant::IntegerProduct product_;
};

}  // namespace smolder::ops
