#include "primitives/integer_weights.h"

#include <algorithm>
#include <cmath>

#include "kernels/elementwise/arithmetic.h"
#include "primitives/map.h"
#include "primitives/quantized.h"
#include "primitives/reducing.h"
#include "primitives/views.h"
#include "tensor/derived.h"

namespace smolder::ops {
namespace {

namespace quant = kernels::quant;
using kernels::kCellSide;
using kernels::Scheme;

/// This many rows of the weights, evenly spaced, stand for all.
constexpr int kSampledRows = 32;

int depthOf(const Tensor& matrix) { return matrix.size() / matrix.shape()[0]; }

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

/// The root mean square of the weights at each step of the depth, and then zeros.
Ref<Storage> weightSizes(const Tensor& matrix) {
  const int depth = depthOf(matrix);
  const int padded = roundUp(depth, quant::kDepthStep);
  return derivedForm(matrix, {Form::WeightSizes}, uint64_t{sizeof(float)} * padded, [&](void* to) {
    const int count = std::min(matrix.shape()[0], kSampledRows);
    const Tensor sample = decoded(slicedView(matrix, 0, 0, count, matrix.shape()[0] / count));
    const Tensor squares = rowMajor(totalsOf(Reduction::SumOfSquares, sample, {sample, Dims{0}}));
    const double* sums = squares.data<double>();
    for (int k = 0; k < padded; ++k)
      static_cast<float*>(to)[k] = k < depth ? static_cast<float>(std::sqrt(sums[k] / count)) : 0;
  });
}

/// Whether two neighbouring codes are both -128, which a signed dot product may overflow on.
bool hasLowestPairs(const Tensor& matrix) {
  return derivedForm(matrix, {Form::LowestPairs}, 1, [&](void* to) {
           const Tensor codes = rowMajor(codesOf(matrix));
           const int8_t* first = codes.data<int8_t>();
           const int8_t* end = first + codes.size();
           *static_cast<bool*>(to) =
               std::adjacent_find(first, end, [](int a, int b) { return a + b == 2 * INT8_MIN; }) != end;
         })->data()[0] != 0;
}

}  // namespace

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

Grid gridOf(const Tensor& x) {
  if (!isPerTensor(x) || x.size() == 0 || x.scheme().coding == Coding::Offset) return {};
  const kernels::Packed packed = packedOf(x);
  const float zeroPoint = packed.shifts != nullptr ? packed.shifts[0] : 0;
  const int half = x.scheme().bias();
  if (!(std::abs(zeroPoint + 0.5F) < static_cast<float>(half))) return {};
  return {packed.scales[0], -half - static_cast<int>(zeroPoint), half - 1 - static_cast<int>(zeroPoint)};
}

Tensor codesOnGrid(const Tensor& x, const Grid& grid, const Dims& order) {
  const Tensor values = denseIn(x, order);
  Tensor codes = Tensor::empty(x.shape(), DType::Int8, order);
  kernels::roundToGrid(codes.data<int8_t>(), values.data<float>(), x.size(), grid);
  return codes;
}

Tensor valuesOnGrid(const Tensor& x, const Grid& grid) {
  if (!grid) return x;
  const Tensor codes = codesOnGrid(x, grid, x.layout().memoryOrder());
  return map2(kernels::kMul, DType::Float32, map2(kernels::kAdd, DType::Float32, codes, grid.codeOffset()),
              grid.scale);
}

bool QuantizedWeights::accepts(const Tensor& weights) {
  return isQuantized(weights.dtype()) && weights.size() > 0 && hasSegments(weights);
}

double QuantizedWeights::cost(const Tensor& weights, int outputs, const Grid& grid) {
  // An 8-bit dot product does four times the work of a multiply-add, and a 16-bit one twice. Rounding a row
  // costs what some six more outputs would in float32, and next to nothing on a grid.
  return (quant::takesBytes(weights.scheme()) ? 0.27 : 0.56) + (grid ? -2.0 : 6.0) / outputs;
}

QuantizedWeights::QuantizedWeights(const Tensor& weights, const Tensor& bias, const Grid& grid,
                                   const quant::RowKind& kind)
    : weights_(readable(weights)),
      bias_(bias),
      grid_(grid),
      product_(weightsOf(weights_), completed(kind, weights)) {
  if (!grid || grid.codeOffset() == 0 || product_.isWide()) return;
  // Narrow codes leave their offset out. Its product with the sum of each row of weights joins the bias.
  const int cols = weights.shape()[0];
  const Ref<Storage> sums =
      derivedForm(weights, {Form::WeightSums}, uint64_t{sizeof(float)} * cols, [&](void* to) {
        constexpr float kOne = 1;
        const Tensor ones = Tensor::empty({depthOf(weights)}, DType::Int8);
        fill(ones, 1);
        product_.multiply({ones.data(), 0, 1, {&kOne, 0, 0}}, {static_cast<float*>(to), cols, nullptr},
                          nullptr);
      });
  const Tensor share = map2(kernels::kMul, DType::Float32,
                            Tensor({DType::Float32, false, cols, Layout::rowMajor({cols})}, sums),
                            double{grid.scale} * grid.codeOffset());
  bias_ = bias ? map2(kernels::kAdd, DType::Float32, share, bias) : share;
}

quant::RowKind QuantizedWeights::completed(quant::RowKind kind, const Tensor& given) {
  if (grid_) kind = {.hasScales = true, .hasCodes = true, .codeOffset = grid_.codeOffset()};
  if (!kind.hasScales) {
    sizes_ = weightSizes(given);
    kind.weightSizes = reinterpret_cast<float*>(sizes_->data());
  } else if (!kind.isWide && given.scheme().bits == 8 && quant::exactSignFlip() > 0) {
    // Rounded floats stop at -127, but given codes need not.
    kind.isWide = hasLowestPairs(given);
  }
  return kind;
}

quant::Rows QuantizedWeights::rows(const void* data, int stride, int count) const {
  return {data, stride, count, {grid_ ? &grid_.scale : nullptr, 0, 0}};
}

quant::Output QuantizedWeights::output(void* data, int stride) const {
  return {static_cast<float*>(data), stride, bias_ ? bias_.data<float>() : nullptr};
}

}  // namespace smolder::ops
