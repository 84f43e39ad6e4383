#include "primitives/quantized_product.h"

#include <algorithm>

#include "kernels/elementwise/arithmetic.h"
#include "kernels/quant/folded.h"
#include "primitives/dense_product.h"
#include "primitives/map.h"
#include "primitives/quantized.h"
#include "primitives/views.h"
#include "runtime/parallel.h"

namespace smolder::ops {
namespace {

namespace quant = kernels::quant;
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
         quant::suitsSegments(scheme.blockSize, depth);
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

quant::Weights weightsOf(const Tensor& matrix) {
  return {packedOf(matrix), matrix.shape()[0], depthOf(matrix),
          matrix.layout().offset / matrix.scheme().depth, !isInPlace(matrix)};
}

/// Rows that were quantized hold whole multiples of their scales, unless offsets were added.
bool hasExactCodes(const Tensor& rows) { return hasSegments(rows) && rows.scheme().coding != Coding::Offset; }

quant::RowKind kindOf(const Tensor& quantizedRows) {
  const Scheme& scheme = quantizedRows.scheme();
  return {true, scheme.blockSize, scheme.coding == Coding::Affine && scheme.bits == 8};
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

/// `out` is dense. There is an epilogue only if the weights have segments.
void multiplyIntegers(const Tensor& out, const Tensor& x, const Tensor& weights, const Tensor& bias,
                      const kernels::Epilogue* epilogue) {
  const Tensor values = withContiguousRows(decoded(x), DType::Float32);
  const Tensor addend = bias ? withContiguousRows(decoded(bias), DType::Float32) : bias;
  quant::Rows rows{values.data<float>(), values.strides()[0], x.shape()[0], {}};
  const quant::Output to{out.data<float>(), weights.shape()[0], addend ? addend.data<float>() : nullptr};
  if (!hasSegments(weights)) return quant::multiplyFolded(packedOf(weights), rows, to);
  const Tensor source = readable(weights);
  quant::RowKind kind{};
  Tensor scales;
  if (isQuantized(x.dtype())) {
    kind = kindOf(x);
    scales = rowMajor(scalesOf(x));
    rows.scales = {scales.data<float>(), scales.rank() > 0 ? scales.size() / rows.count : 0, kind.blockSize};
  }
  quant::IntegerProduct(weightsOf(source), kind).multiply(rows, to, epilogue);
}

void multiplyFloats(const Tensor& out, const Tensor& x, const Tensor& weights, const Tensor& bias) {
  const Tensor values = withContiguousRows(decoded(x), out.dtype());
  const Tensor addend = decoded(bias);
  const int cols = weights.shape()[0];
  const int most = std::max(kFewestSlabRows, kSlabSize / std::max(depthOf(weights), 1));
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
    return multiplyIntegers(out, x, weights, bias, nullptr);
  multiplyFloats(out, x, weights, bias);
}

/// `weights` are `[..., N, K]`.
Tensor multiplyBatches(const Tensor& x, const Tensor& weights, const Tensor& bias, DType dtype,
                       ResultHook* hook) {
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
      multiplyIntegers(out, left, weights, bias, hook);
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

Tensor quantizedProduct(const Tensor& a, const Tensor& b, const Tensor& bias, ResultHook* hook) {
  const DType dtype = isFloat64(a) || isFloat64(b) || isFloat64(bias) ? DType::Float64 : DType::Float32;
  if (isQuantized(b.dtype())) return multiplyBatches(a, transposedView(b), bias, dtype, hook);
  const Tensor out = rowMajor(transposedView(multiplyBatches(transposedView(b), a, {}, dtype, nullptr)));
  return ResultHook::applyTo(hook, bias ? map2(kernels::kAdd, dtype, out, decoded(bias)) : out);
}

bool QuantizedWeights::accepts(const Tensor& weights) {
  return isQuantized(weights.dtype()) && weights.size() > 0 && hasSegments(weights);
}

double QuantizedWeights::cost(const Tensor& weights, int outputs) {
  // An 8-bit dot product does four times the work of a multiply-add, and a 16-bit one twice. Rounding a row
  // costs what some five more outputs would in float32.
  return (quant::takesBytes(weights.scheme()) ? 0.29 : 0.58) + 5.0 / outputs;
}

QuantizedWeights::QuantizedWeights(const Tensor& weights, const Tensor& input)
    : weights_(readable(weights)),
      scale_(isPerTensor(input) ? scalesOf(input) : Tensor()),
      product_(weightsOf(weights_), scale_ ? kindOf(input) : quant::RowKind{}),
      scratch_(product_.scratchBytes() * threadCount()) {}

void QuantizedWeights::multiply(const float* rows, int rowStride, int rowCount, float* out, int outStride,
                                const float* bias, int thread) const {
  const quant::RowScales scales{scale_ ? scale_.data<float>() : nullptr, 0, 0};
  product_.multiplyIn(scratch_.data() + product_.scratchBytes() * thread, {rows, rowStride, rowCount, scales},
                      {out, outStride, bias});
}

}  // namespace smolder::ops
