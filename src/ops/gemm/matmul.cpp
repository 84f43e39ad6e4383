#include "ops/gemm/matmul.h"

#include "autodiff/record.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/quant/quantize.h"
#include "ops/shape/layout.h"
#include "primitives/dense_product.h"
#include "primitives/fusion.h"
#include "primitives/quantized_product.h"
#include "tensor/checks.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

DType productType(const Tensor& a, const Tensor& b, const Tensor& bias) {
  const DType dtype = resultType(a, b, bias);
  if (dtype == DType::Bool) fail(Fault::DType, "bool has no matrix product; use cast(\"int32\") first");
  return dtype;
}

/// All leading dims as one.
Tensor asRows(const Tensor& x) { return flatten(x, 0, -2); }

/// The gradient for the right-hand factor. It is made in the factor's own memory order, which keeps an
/// optimizer's elementwise steps contiguous.
Tensor rightGradient(const Tensor& a, Grad g, bool isShared, bool isTransposed) {
  const Tensor left = isShared ? asRows(a) : a;
  const Tensor right = isShared ? asRows(g) : g;
  return isTransposed ? transpose(matmul(transpose(right), left)) : matmul(transpose(left), right);
}

struct Settings {
  DType dtype;
  Grid grid;
};

Tensor produce(const Tensor* inputs, const void* settings, ResultHook* hook) {
  const auto& [dtype, grid] = *static_cast<const Settings*>(settings);
  const Tensor& a = inputs[0];
  const Tensor& b = inputs[1];
  return isQuantized(a.dtype()) || isQuantized(b.dtype()) ? quantizedProduct(a, b, inputs[2], hook, grid)
                                                          : denseProduct(a, b, inputs[2], dtype, hook);
}

/// Unrecorded. A large float32 product may wait for the elementwise ops that follow it.
Tensor multiplyMatrices(const Tensor& a, const Tensor& b, const Tensor& bias, const Grid& grid) {
  const DType dtype = productType(a, b, bias);
  const Settings settings{dtype, grid};
  const Tensor inputs[kMaxPendingInputs] = {a, b, bias};
  const int depth = a.shape().back();
  const int64_t leastSize = int64_t{a.size()} * b.shape().back() / (depth > 0 ? depth : 1);
  if (Deferral::mode == Deferral::Off || leastSize < kLeastDeferredElements || dtype != DType::Float32)
    return produce(inputs, &settings, nullptr);
  const Dims shape = broadcastShapes(a.shape().slice(0, a.rank() - 2), b.shape().slice(0, b.rank() - 2)) +
                     Dims{a.shape().end()[-2], b.shape().back()};
  return deferProduct({produce, shape, Dims::upTo(shape.size()), depth}, inputs, &settings, sizeof settings);
}

/// Both factors have rank 2 or more.
Tensor matrixProduct(const Tensor& a, const Tensor& b, const Tensor& bias, const Grid& grid) {
  const bool isShared = b.rank() == 2;
  const bool isTransposed = b.strides().back() != 1;
  return record(multiplyMatrices(a, b, bias, grid))
      .wrt(a, [b](Grad g) { return matmul(g, transpose(b)); })
      .wrt(b, [a, isShared, isTransposed](Grad g) { return rightGradient(a, g, isShared, isTransposed); })
      .wrt(bias);
}

/// A vector stands for one row on the left and one column on the right, and that dim is dropped again.
Tensor product(const Tensor& a, const Tensor& b, const Tensor& bias, const Grid& grid) {
  if (b.rank() == 1) return squeeze(product(a, unsqueeze(b, 1), bias, grid), Dims{-1});
  if (a.rank() == 1) return squeeze(product(unsqueeze(a, 0), b, bias, grid), Dims{-2});
  return matrixProduct(a, b, bias, grid);
}

void requireVectors(const Tensor& a, const Tensor& b) {
  requireRank(a, 1, 1);
  requireRank(b, 1, 1, "other");
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  requireRank(a, 1, kMaxRank);
  requireRank(b, 1, kMaxRank, "other");
  const int depth = b.shape()[b.rank() == 1 ? 0 : b.rank() - 2];
  if (a.shape().back() != depth) {
    fail(Fault::Shape, "shapes {} and {} do not fit: the inner sizes {} and {} must be equal", a.shape(),
         b.shape(), a.shape().back(), depth);
  }
  return product(a, b, {}, {});
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  return linearOnGrid(x, weight, bias, {});
}

Tensor linearOnGrid(const Tensor& x, const Tensor& weight, const Tensor& bias, const Grid& grid) {
  requireRank(x, 1, kMaxRank);
  requireRank(weight, 1, 2, "weight");
  if (weight.shape().back() != x.shape().back()) {
    fail(Fault::Shape, "weight has shape {}, but for an input of shape {} it must be [outputs, {}]",
         weight.shape(), x.shape(), x.shape().back());
  }
  const Dims outputs = weight.shape().slice(0, weight.rank() - 1);
  const Tensor right = weight.rank() == 2 ? transpose(weight) : weight;
  if (!bias || (bias.rank() == 1 && bias.shape() == outputs))
    return product(x, right, dequantize(bias), grid);
  requireBroadcastsTo(bias, x.shape().slice(0, x.rank() - 1) + outputs, "bias");
  return add(product(x, right, {}, grid), dequantize(bias));
}

Tensor dot(const Tensor& a, const Tensor& b) {
  requireVectors(a, b);
  return matmul(a, b);
}

Tensor outer(const Tensor& a, const Tensor& b) {
  requireVectors(a, b);
  return mul(unsqueeze(a, 1), b);
}

}  // namespace smolder::ops
