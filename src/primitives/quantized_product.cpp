#include "primitives/quantized_product.h"

#include <algorithm>

#include "kernels/elementwise/arithmetic.h"
#include "kernels/quant/folded.h"
#include "primitives/dense_product.h"
#include "primitives/map.h"
#include "primitives/quantized.h"
#include "primitives/views.h"

namespace smolder::ops {
namespace {

namespace quant = kernels::quant;
using kernels::Scheme;

/// Where the integer kernels cannot serve, weights are decoded in slabs of about this many.
constexpr int kSlabSize = 1 << 18;
constexpr int kFewestSlabRows = 32;

/// Rows that were quantized hold whole multiples of their scales, unless offsets were added.
bool hasExactCodes(const Tensor& rows) { return hasSegments(rows) && rows.scheme().coding != Coding::Offset; }

quant::RowKind kindOf(const Tensor& quantizedRows) {
  const Scheme& scheme = quantizedRows.scheme();
  return {.hasScales = true,
          .blockSize = scheme.blockSize,
          .isWide = scheme.coding == Coding::Affine && scheme.bits == 8};
}

/// One matrix of a batch, which `x` broadcasts to.
Tensor matrixAt(const Tensor& x, const Dims& batch, int index) {
  const int outer = x.rank() - 2;
  Layout layout = x.layout();
  for (int dim = outer - 1; dim >= 0; --dim) {
    const int size = batch[dim + batch.size() - outer];
    layout = layout.selected(dim, index % size % layout.shape[dim]);
    index /= size;
  }
  // Groups along the batch are as good, or as bad, for the kernels as the same groups along the rows.
  return isGrouped(x) ? x.view(layout, std::max(x.scheme().dim - outer, 0)) : x.view(layout);
}

/// `out` is dense. There is an epilogue or a grid only if the weights have segments.
void multiplyIntegers(const Tensor& out, const Tensor& x, const Tensor& weights, const Tensor& bias,
                      const kernels::Epilogue* epilogue = nullptr, const Grid& grid = {}) {
  const Tensor values = grid ? codesOnGrid(x, grid, {0, 1}) : withContiguousRows(decoded(x), DType::Float32);
  const Tensor addend = bias ? withContiguousRows(decoded(bias), DType::Float32) : bias;
  const int cols = weights.shape()[0];
  if (!hasSegments(weights)) {
    return quant::multiplyFolded(packedOf(weights), {values.data(), values.strides()[0], x.shape()[0], {}},
                                 {out.data<float>(), cols, addend ? addend.data<float>() : nullptr});
  }
  const bool hasScales = isQuantized(x.dtype());
  const QuantizedWeights prepared(weights, addend, grid, hasScales ? kindOf(x) : quant::RowKind{});
  quant::Rows rows = prepared.rows(values.data(), values.strides()[0], x.shape()[0]);
  const Tensor scales = hasScales ? rowMajor(scalesOf(x)) : Tensor();
  if (scales)
    rows.scales = {scales.data<float>(), scales.rank() > 0 ? scales.size() / rows.count : 0,
                   x.scheme().blockSize};
  prepared.product().multiply(rows, prepared.output(out.data(), cols), epilogue);
}

void multiplyFloats(const Tensor& out, const Tensor& x, const Tensor& weights, const Tensor& bias) {
  const Tensor values = withContiguousRows(decoded(x), out.dtype());
  const Tensor addend = decoded(bias);
  const int cols = weights.shape()[0];
  const int most = std::max(kFewestSlabRows, kSlabSize / std::max(weights.shape()[1], 1));
  for (int col = 0; col < cols; col += most) {
    const int count = std::min(most, cols - col);
    const Tensor slab = transposedView(decoded(slicedView(weights, 0, col, count)));
    fill(slicedView(out, 1, col, count),
         denseProduct(values, slab, addend ? slicedView(addend, 0, col, count) : addend, out.dtype()));
  }
}

bool suitsIntegers(const Tensor& x, const Tensor& weights) {
  if (!isQuantized(weights.dtype()) || weights.size() == 0) return false;
  if (isQuantized(x.dtype())) return hasSegments(weights) && hasExactCodes(x);
  return hasSegments(weights) || (isTransposedInPlace(weights) && quant::isFoldable(weights.scheme()));
}

/// Writes `x` times the transpose of `weights`. All are matrices, with no history.
void multiplyMatrices(const Tensor& out, const Tensor& x, const Tensor& weights, const Tensor& bias) {
  if (out.dtype() == DType::Float32 && suitsIntegers(x, weights))
    return multiplyIntegers(out, x, weights, bias);
  multiplyFloats(out, x, weights, bias);
}

/// `weights` are `[..., N, K]`.
Tensor multiplyBatches(const Tensor& x, const Tensor& weights, const Tensor& bias, DType dtype,
                       ResultHook* hook, const Grid& grid = {}) {
  const int rows = x.shape()[x.rank() - 2];
  const int cols = weights.shape()[weights.rank() - 2];
  const Dims batch =
      broadcastShapes(x.shape().slice(0, x.rank() - 2), weights.shape().slice(0, weights.rank() - 2));
  Tensor out = Tensor::empty(batch + Dims{rows, cols}, dtype);
  if (out.size() == 0) return ResultHook::applyTo(hook, out);
  if (weights.rank() == 2 && (batch.empty() || !isGrouped(x))) {
    const int height = out.size() / cols;
    Tensor left = x;
    if (!batch.empty()) {
      const Dims shape{height, x.shape().back()};
      const bool mustMove = isPerTensor(x) && !x.layout().reshaped(shape);
      left = reshaped(mustMove ? withCodes(x, codesOf(x)) : x, shape);
    }
    const bool hasBlocks = dtype == DType::Float32 && suitsIntegers(left, weights) && hasSegments(weights);
    if (hasBlocks) {
      ResultHook::attach(hook, out);
      multiplyIntegers(out, left, weights, bias, hook, grid);
      return out;
    }
    multiplyMatrices(reshaped(out, {height, cols}), left, weights, bias);
  } else {
    for (int i = 0; i < out.size() / rows / cols; ++i)
      multiplyMatrices(matrixAt(out, batch, i), matrixAt(x, batch, i), matrixAt(weights, batch, i), bias);
  }
  return ResultHook::applyTo(hook, out);
}

bool isFloat64(const Tensor& x) { return x && x.dtype() == DType::Float64; }

}  // namespace

Tensor quantizedProduct(const Tensor& a, const Tensor& b, const Tensor& bias, ResultHook* hook,
                        const Grid& grid) {
  const DType dtype = isFloat64(a) || isFloat64(b) || isFloat64(bias) ? DType::Float64 : DType::Float32;
  if (isQuantized(b.dtype())) {
    const Tensor weights = transposedView(b);
    const bool takesCodes = dtype == DType::Float32 && b.rank() == 2 && QuantizedWeights::accepts(weights);
    return multiplyBatches(takesCodes ? a : valuesOnGrid(a, grid), weights, bias, dtype, hook,
                           takesCodes ? grid : Grid{});
  }
  const Tensor out = rowMajor(transposedView(multiplyBatches(transposedView(b), a, {}, dtype, nullptr)));
  return ResultHook::applyTo(hook, bias ? map2(kernels::kAdd, dtype, out, decoded(bias)) : out);
}

}  // namespace smolder::ops
