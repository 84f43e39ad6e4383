#include "primitives/quantized_product.h"

#include <algorithm>

#include "kernels/quant/folded.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/create.h"
#include "ops/quant/quantize.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "primitives/dense_product.h"
#include "primitives/map.h"
#include "runtime/parallel.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

using kernels::kCellSide;
using kernels::Scheme;

/// Where the integer kernels cannot serve, weights are decoded in slabs of about this many.
constexpr int kSlabSize = 1 << 18;
constexpr int kFewestSlabRows = 32;

int depthOf(const Tensor& matrix) { return matrix.size() / matrix.shape()[0]; }

/// Whether the scales of `[N, K...]` stay the same over stretches of the depth that suit the kernels.
bool hasSegments(const Tensor& matrix) {
  const Scheme& scheme = matrix.scheme();
  if (scheme.blockSize == 0) return scheme.dim <= 0;
  const int depth = depthOf(matrix);
  return scheme.dim > 0 && matrix.shape()[scheme.dim] == depth &&
         kernels::suitsSegments(scheme.blockSize, depth);
}

bool isTransposedInPlace(const Tensor& matrix) {
  const Scheme& scheme = matrix.scheme();
  return scheme.isMatrix && matrix.layout() == Layout{{scheme.depth, scheme.lines}, {1, scheme.depth}};
}

bool isInPlace(const Tensor& matrix) {
  const Scheme& scheme = matrix.scheme();
  return scheme.isMatrix && scheme.depth == depthOf(matrix) && matrix.layout().isRowMajor() &&
         matrix.layout().offset % (int64_t{kCellSide} * scheme.depth) == 0;
}

/// The same weights in a storage that the kernels can read: their own, if that will do.
Tensor readable(const Tensor& matrix) {
  return isInPlace(matrix) || (isPerTensor(matrix) && isTransposedInPlace(matrix)) ? matrix
                                                                                   : asPackedMatrix(matrix);
}

kernels::Weights weightsOf(const Tensor& matrix) {
  return {packedOf(matrix), matrix.shape()[0], depthOf(matrix),
          matrix.layout().offset / matrix.scheme().depth, !isInPlace(matrix)};
}

/// Rows that were quantized hold whole multiples of their scales, unless offsets were added.
bool hasSteps(const Tensor& rows) { return hasSegments(rows) && rows.scheme().coding != Coding::Offset; }

kernels::RowKind kindOf(const Tensor& quantizedRows) {
  const Scheme& scheme = quantizedRows.scheme();
  return {true, scheme.blockSize, scheme.coding == Coding::Affine && scheme.bits == 8};
}

/// The transpose of the last two dims, with no history.
Tensor transposed(const Tensor& x) { return transpose(x.detached()); }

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

void multiplyIntegers(const Tensor& out, const Tensor& x, const Tensor& weights, const Tensor& bias) {
  const Tensor values = withContiguousRows(dequantize(x), DType::Float32);
  const Tensor addend = bias ? withContiguousRows(dequantize(bias), DType::Float32) : bias;
  kernels::Rows rows{values.data<float>(), values.strides()[0], x.shape()[0], {}};
  const kernels::Output to{out.data<float>(), out.strides()[0], addend ? addend.data<float>() : nullptr};
  if (!hasSegments(weights)) return kernels::multiplyFolded(packedOf(weights), rows, to);
  const Tensor source = readable(weights);
  kernels::RowKind kind{};
  Tensor steps;
  if (isQuantized(x.dtype())) {
    kind = kindOf(x);
    steps = contiguous(scales(x));
    rows.steps = {steps.data<float>(), steps.rank() > 0 ? steps.size() / rows.count : 0, kind.blockSize};
  }
  kernels::IntegerProduct(weightsOf(source), kind).multiply(rows, to);
}

void multiplyFloats(const Tensor& out, const Tensor& x, const Tensor& weights, const Tensor& bias) {
  const Tensor values = withContiguousRows(dequantize(x), out.dtype());
  const Tensor addend = dequantize(bias);
  const int cols = weights.shape()[0];
  const int most = std::max(kFewestSlabRows, kSlabSize / std::max(depthOf(weights), 1));
  for (int col = 0; col < cols; col += most) {
    const int count = std::min(most, cols - col);
    const Tensor slab = transposed(dequantize(narrow(weights, 0, col, count)));
    fill(narrow(out, 1, col, count),
         denseProduct(values, slab, addend ? narrow(addend, 0, col, count) : addend, out.dtype()));
  }
}

bool suitsIntegers(const Tensor& x, const Tensor& weights) {
  if (!isQuantized(weights.dtype()) || weights.size() == 0) return false;
  if (isQuantized(x.dtype())) return hasSegments(weights) && hasSteps(x);
  return hasSegments(weights) || (isTransposedInPlace(weights) && kernels::isFoldable(weights.scheme()));
}

/// Writes `x` times the transpose of `weights`. All are matrices, with no history.
void multiplyMatrices(const Tensor& out, const Tensor& x, const Tensor& weights, const Tensor& bias) {
  (out.dtype() == DType::Float32 && suitsIntegers(x, weights) ? multiplyIntegers : multiplyFloats)(
      out, x, weights, bias);
}

/// `weights` are `[..., N, K]`.
Tensor multiplyBatches(const Tensor& x, const Tensor& weights, const Tensor& bias, DType dtype) {
  const int rows = x.shape()[x.rank() - 2];
  const int cols = weights.shape()[weights.rank() - 2];
  const Dims batch =
      broadcastShapes(x.shape().slice(0, x.rank() - 2), weights.shape().slice(0, weights.rank() - 2));
  Tensor out = Tensor::empty(batch + Dims{rows, cols}, dtype);
  if (out.size() == 0) return out;
  if (batch.empty()) {
    multiplyMatrices(out, x, weights, bias);
  } else if (weights.rank() == 2 && !isGrouped(x)) {
    multiplyMatrices(flatten(out, 0, -2), flatten(x, 0, -2), weights, bias);
  } else {
    for (int i = 0; i < out.size() / rows / cols; ++i)
      multiplyMatrices(matrixAt(out, batch, i), matrixAt(x, batch, i), matrixAt(weights, batch, i), bias);
  }
  return out;
}

Tensor withoutHistory(const Tensor& x) { return x && x.body()->history ? x.detached() : x; }

bool isFloat64(const Tensor& x) { return x && x.dtype() == DType::Float64; }

}  // namespace

Tensor quantizedProduct(const Tensor& a, const Tensor& b, const Tensor& bias) {
  const DType dtype = isFloat64(a) || isFloat64(b) || isFloat64(bias) ? DType::Float64 : DType::Float32;
  const Tensor left = withoutHistory(a);
  const Tensor right = transpose(withoutHistory(b));
  const Tensor addend = withoutHistory(bias);
  if (isQuantized(b.dtype())) return multiplyBatches(left, right, addend, dtype);
  const Tensor out = contiguous(transpose(multiplyBatches(right, left, {}, dtype)));
  return bias ? add(out, dequantize(addend)) : out;
}

bool QuantizedWeights::accepts(const Tensor& weights) {
  return isQuantized(weights.dtype()) && weights.size() > 0 && hasSegments(weights);
}

QuantizedWeights::QuantizedWeights(const Tensor& weights, const Tensor& input)
    : weights_(readable(weights)),
      step_(isPerTensor(input) ? scales(input) : Tensor()),
      product_(weightsOf(weights_), step_ ? kindOf(input) : kernels::RowKind{}),
      room_(product_.roomBytes() * threadCount()) {}

void QuantizedWeights::multiply(const float* rows, int rowStride, int rowCount, float* out, int outStride,
                                const float* bias, int thread) const {
  const kernels::Steps steps{step_ ? step_.data<float>() : nullptr, 0, 0};
  product_.multiplyIn(room_.data() + product_.roomBytes() * thread, {rows, rowStride, rowCount, steps},
                      {out, outStride, bias});
}

}  // namespace smolder::ops
