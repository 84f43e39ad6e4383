#include "ops/norm/norms.h"

#include "autodiff/record.h"
#include "kernels/norm/norms.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/create.h"
#include "ops/elementwise/math.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/layout.h"
#include "primitives/rows.h"
#include "tensor/checks.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

using autodiff::Step;

const void* dataOrNull(const Tensor& tensor) { return tensor ? tensor.data() : nullptr; }

void requireEps(double eps) {
  if (eps < 0) fail(Fault::Argument, "eps must be at least 0, but is {}", eps);
}

/// One value for each position of a dim of `x`, made dense and of its dtype. A missing one stays missing.
Tensor parameter(const Tensor& values, const Tensor& x, int dim, const char* role) {
  if (!values) return values;
  if (values.shape() != Dims{x.shape()[dim]}) {
    fail(Fault::Shape, "{} must have shape [{}], to match dim {} of shape {}, but has shape {}", role,
         x.shape()[dim], dim, x.shape(), values.shape());
  }
  return contiguous(cast(values, x.dtype()));
}

/// The rule of layer and RMS normalization, for the input and the weight.
struct RowNormRule {
  Tensor x;
  Tensor weight;
  bool isCentered;
  double eps;

  void operator()(const Step& step, Tensor* gradients) const {
    gradients[2] = step.cotangent;
    if (isTracked(step.cotangent) || isTracked(x) || isTracked(weight))
      return inOps(step.cotangent, gradients);
    const AsRows as(x, x.rank() - 1);
    const kernels::Rows& rows = as.rows();
    gradients[0] = as.empty();
    if (step.wants(1))
      gradients[1] = zeros({ceilDiv(rows.count, kernels::kRowsPerWeightSum), rows.length}, x.dtype());
    kernels::normalizeRowsGradient({rows, isCentered, eps, as.arranged(x).data(), dataOrNull(weight)},
                                   gradients[0].data(), step.wants(1) ? gradients[1].data() : nullptr,
                                   as.arranged(step.cotangent).data());
  }

  void inOps(Grad g, Tensor* gradients) const {
    const auto rowMean = [](const Tensor& values) { return mean(values, Dims{-1}, true); };
    const auto centered = [&](const Tensor& values) {
      return isCentered ? sub(values, rowMean(values)) : values;
    };
    const Tensor distance = centered(x);
    const Tensor scale = rsqrt(add(rowMean(square(distance)), eps));
    const Tensor y = mul(distance, scale);
    const Tensor h = weight ? mul(g, weight) : g;
    gradients[0] = mul(sub(centered(h), mul(y, rowMean(mul(h, y)))), scale);
    gradients[1] = mul(g, y);
  }
};

Tensor normalizeRows(const Tensor& input, const Tensor& anyWeight, const Tensor& anyBias, bool isCentered,
                     double eps) {
  requireRank(input, 1, kMaxRank);
  requireEps(eps);
  const DType dtype = floating(resultType(input, anyWeight, anyBias));
  const Tensor x = cast(input, widened(dtype));
  const int last = x.rank() - 1;
  const Tensor weight = parameter(anyWeight, x, last, "the weight");
  const Tensor bias = parameter(anyBias, x, last, "the bias");
  const AsRows as(x, last);
  Tensor out = as.empty();
  kernels::normalizeRows({as.rows(), isCentered, eps, as.arranged(x).data(), dataOrNull(weight)}, out.data(),
                         dataOrNull(bias));
  return cast(record(std::move(out)).wrtAll({x, weight, bias}, RowNormRule{x, weight, isCentered, eps}),
              dtype);
}

Tensor sumByChannel(const Tensor& x) {
  Dims others = Dims::upTo(x.rank());
  others.erase(1);
  return sum(x, others, false);
}

/// (x - center) * scale + shift, in the memory order of `x`. The three come from `parameter`.
Tensor scaleChannels(const Tensor& x, const Tensor& center, const Tensor& scale, const Tensor& shift) {
  const int count = x.shape()[1];
  const Tensor none = center && shift ? Tensor() : zeros({count}, x.dtype());
  const Dims order = x.layout().memoryOrder();
  Tensor out = Tensor::empty(x.shape(), x.dtype(), order);
  if (out.size() > 0) {
    kernels::scaleChannels({x.dtype(), x.size(), count, out.strides()[1]}, out.data(),
                           inOrder(x, order).data(), (center ? center : none).data(), scale.data(),
                           (shift ? shift : none).data());
  }
  const Tensor kept = isTracked(scale) ? x : Tensor();
  return record(std::move(out))
      .wrtAll({x, center, scale, shift}, [kept, center, scale](const Step& step, Tensor* gradients) {
        Grad g = step.cotangent;
        if (step.wants(0)) gradients[0] = scaleChannels(g, {}, scale, {});
        if (step.wants(1) || step.wants(3)) gradients[3] = sumByChannel(g);
        if (step.wants(1)) gradients[1] = neg(mul(gradients[3], scale));
        if (step.wants(2))
          gradients[2] =
              sumByChannel(mul(g, scaleChannels(kept, center, full(scale.shape(), 1.0, g.dtype()), {})));
      });
}

}  // namespace

Tensor layerNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps) {
  return normalizeRows(x, weight, bias, true, eps);
}

Tensor rmsNorm(const Tensor& x, const Tensor& weight, double eps) {
  return normalizeRows(x, weight, {}, false, eps);
}

Tensor groupNorm(const Tensor& input, int groups, const Tensor& weight, const Tensor& bias, double eps) {
  requireRank(input, 2, kMaxRank);
  const Dims& shape = input.shape();
  if (groups < 1) fail(Fault::Argument, "groups must be at least 1, but is {}", groups);
  if (shape[1] % groups != 0)
    fail(Fault::Shape, "{} groups must divide the {} channels of shape {}", groups, shape[1], shape);
  const DType dtype = floating(resultType(input, weight, bias));
  const Tensor x = cast(input, widened(dtype));
  const Tensor scale = weight ? parameter(weight, x, 1, "the weight") : full({shape[1]}, 1.0, x.dtype());
  const Tensor shift = parameter(bias, x, 1, "the bias");
  const Tensor grouped = x.size() == 0 ? x : reshape(x, {shape[0] * groups, -1});
  const Tensor standard = reshape(layerNorm(grouped, {}, {}, eps), shape);
  return cast(weight || bias ? scaleChannels(standard, {}, scale, shift) : standard, dtype);
}

Tensor batchNorm(const Tensor& input, const Tensor& mean, const Tensor& variance, const Tensor& weight,
                 const Tensor& bias, double eps) {
  requireRank(input, 2, kMaxRank);
  requireEps(eps);
  const DType dtype =
      floating(Promotion().with(input).with(mean).with(variance).with(weight).with(bias).result());
  const Tensor x = cast(input, widened(dtype));
  const Tensor center = parameter(mean, x, 1, "the mean");
  const Tensor deviation = sqrt(add(parameter(variance, x, 1, "the variance"), eps));
  const Tensor scale = weight ? div(parameter(weight, x, 1, "the weight"), deviation) : reciprocal(deviation);
  return cast(scaleChannels(x, center, scale, parameter(bias, x, 1, "the bias")), dtype);
}

}  // namespace smolder::ops
