// ONNX's linear quantization: `code = saturate(round(x / scale) + zeroPoint)`. A zero point may be missing.
#pragma once

#include "graph/call.h"
#include "kernels/quant/grid.h"

namespace smolder::onnx {

/// `scale` and `zeroPoint` broadcast to `x`. The node may have the attribute `output_dtype`.
Tensor quantized(const graph::Node& node, const Tensor& x, const Tensor& scale, const Tensor& zeroPoint);
/// In float32.
Tensor dequantized(const Tensor& codes, const Tensor& scale, const Tensor& zeroPoint);

/// Scales or zero points in a shape that broadcasts to `x`: from one number, one for each position of `axis`,
/// or with a `blockSize`, one for each block along it.
Tensor spread(const Tensor& table, const Tensor& x, int axis, int blockSize = 0);

/// The grid of DynamicQuantizeLinear: float32 [scale, lowest step, highest step].
Tensor dynamicGrid(const Tensor& x);
/// `x` rounded to a grid. Its gradient passes straight through, within the grid's range.
Tensor fakeQuantized(const Tensor& x, const Tensor& grid);

/// The input of a quantized product. Either it has been rounded, or the kernel is to round it to `grid`.
struct GridInput {
  /// `gridTensor` may be missing.
  GridInput(const Tensor& input, const Tensor& gridTensor);

  Tensor x;
  kernels::Grid grid = {};
};

}  // namespace smolder::onnx
