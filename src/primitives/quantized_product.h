// Products with a quantized factor. Nothing here is checked, or recorded for gradients.
#pragma once

#include "kernels/quant/product.h"
#include "primitives/result_hook.h"
#include "runtime/allocator.h"

namespace smolder::ops {

/// As `denseProduct`, where either factor or both are quantized. Gives float32, or float64 beside one.
Tensor quantizedProduct(const Tensor& a, const Tensor& b, const Tensor& bias, ResultHook* hook = nullptr);

/// Weights `[N, K...]`, for rows of floats that come a tile at a time. They are read in place if the dims of
/// the depth come in their order in memory, which for a convolution's weight is channels-last.
class QuantizedWeights {
 public:
  /// Whether they are quantized, with scales that the integer kernels can apply, and are not empty.
  static bool accepts(const Tensor& weights);

  /// The time of a product with this many outputs, as a share of that in float32.
  static double cost(const Tensor& weights, int outputs);

  /// The rows will be values of `input`, and zeros. If that is quantized per tensor, the product is exact.
  QuantizedWeights(const Tensor& weights, const Tensor& input);

  /// Writes `out[row][n]`. It does not allocate, so it may run inside `parallelFor`. `bias` may be null.
  void multiply(const float* rows, int rowStride, int rowCount, float* out, int outStride, const float* bias,
                int thread) const;

 private:
  Tensor weights_;
  Tensor scale_;
  kernels::quant::IntegerProduct product_;
  Scratch<char> scratch_;
};

}  // namespace smolder::ops
