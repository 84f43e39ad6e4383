#include "ops/norm/norms.h"

#include "autodiff/record.h"
#include "kernels/norm/norms.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/create.h"
#include "ops/elementwise/math.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/join.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "ops/terms.h"
#include "primitives/fusion.h"
#include "primitives/map.h"
#include "primitives/rows.h"
#include "tensor/checks.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

using autodiff::Step;

/// A variance is a difference of moments, which loses a bit for each doubling of this.
constexpr double kMostSquaredDeviations = 4;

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

/// The gradients of normalizing over `dims`, in ordinary ops. That of the weight is still to be summed.
void normGradientsInOps(Grad g, const Tensor& x, const Tensor& weight, const Dims& dims, bool isCentered,
                        double eps, Tensor* gradients) {
  const Terms scope;
  const auto meanOf = [&](Term values) { return term(mean, values, dims, true); };
  const auto centered = [&](Term values) { return isCentered ? values - meanOf(values) : values; };
  const Term distance = centered(x);
  const Term scale = term(rsqrt, meanOf(term(square, distance)) + number(eps));
  const Term y = times(distance, scale);
  const Term h = weight ? times(g, weight) : Term(g);
  gradients[0] = times(centered(h) - times(y, meanOf(times(h, y))), scale);
  gradients[1] = times(g, y);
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
      return normGradientsInOps(step.cotangent, x, weight, {-1}, isCentered, eps, gradients);
    const AsRows as(x, x.rank() - 1);
    const kernels::Rows& rows = as.rows();
    gradients[0] = as.empty();
    if (step.wants(1))
      gradients[1] = zeros({ceilDiv(rows.count, kernels::kRowsPerWeightSum), rows.length}, x.dtype());
    kernels::normalizeRowsGradient({rows, isCentered, eps, as.arranged(x).data(), dataOrNull(weight)},
                                   gradients[0].data(), step.wants(1) ? gradients[1].data() : nullptr,
                                   as.arranged(step.cotangent).data());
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

Dims besideChannels(const Tensor& x) {
  Dims others = Dims::upTo(x.rank());
  others.erase(1);
  return others;
}

Tensor sumByChannel(const Tensor& x) { return sum(x, besideChannels(x), false); }

/// One value a channel, in a shape that broadcasts to that of `x`.
Tensor alongChannels(const Tensor& values, const Tensor& x) {
  return reshape(values, Dims::filled(x.rank() - 1, 1).with(0, x.shape()[1]));
}

/// Of a dense tensor that is not empty.
kernels::Channels channelsOf(const Tensor& x) {
  const int count = x.shape()[1];
  return {x.dtype(), x.size(), count, count > 1 ? x.strides()[1] : x.size()};
}

/// `kernels::scaleChannels`, unrecorded, in the memory order of `x`.
Tensor runScaling(const Tensor& x, const Tensor& center, const Tensor& scale, const Tensor& shift,
                  const Tensor& other = {}, const Tensor& otherScale = {}) {
  const Terms scope;
  // As an elementwise op it joins the convolution before it and the activation after it.
  if (!other && mayDefer(x.size()) && x.dtype() == DType::Float32 && x.strides()[1] == 1) {
    const auto spread = [&](Term values) { return term(alongChannels, values, x).operator->(); };
    const Tensor* const inputs[] = {&x, spread(center), spread(scale), spread(shift)};
    return mapAll(kernels::kScaleAndShift, x.dtype(), inputs, 4);
  }
  const Dims order = x.layout().memoryOrder();
  Tensor out = Tensor::empty(x.shape(), x.dtype(), order);
  if (out.size() == 0) return out;
  kernels::scaleChannels(channelsOf(out), out.data(),
                         {term(inOrder, x, order)->data(), center.data(), scale.data(), shift.data(),
                          other ? term(inOrder, other, order)->data() : nullptr, dataOrNull(otherScale)});
  return out;
}

/// (x - center) * scale + shift, in the memory order of `x`. The three come from `parameter`.
Tensor scaleChannels(const Tensor& x, const Tensor& center, const Tensor& scale, const Tensor& shift) {
  const Tensor none = center && shift ? Tensor() : zeros({x.shape()[1]}, x.dtype());
  Tensor out = runScaling(x, center ? center : none, scale, shift ? shift : none);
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

int valuesPerChannel(const Tensor& x) { return x.size() / x.shape()[1]; }

/// The means of what `kernels::sumChannels` sums, as float64 [2, channels]. `g` lies as the dense `x` does.
Tensor channelMeans(const Tensor& x, const Tensor& center, const Tensor& g) {
  const Terms scope;
  const kernels::Channels channels = channelsOf(x);
  const Term parts = unwritten({kernels::channelSumParts(channels), 2, channels.count}, x.dtype());
  kernels::sumChannels(channels, parts->data(), x.data(), center.data(), dataOrNull(g));
  return over(term(sum, parts.as(DType::Float64), Dims{0}, false), number(valuesPerChannel(x)));
}

/// With y the standardized input, the gradient is scale * (g - mean(g) - y mean(g y)).
struct BatchNormRule {
  Tensor x;
  Tensor weight;
  double eps;
  /// The input's mean is `center + offset`. All but `center` are float64.
  Tensor center;
  Tensor offset;
  Tensor inverseDeviation;
  Tensor scale;

  void operator()(const Step& step, Tensor* gradients) const {
    if (isTracked(step.cotangent) || isTracked(x) || isTracked(weight)) {
      const Tensor spread = weight ? alongChannels(weight, x) : weight;
      normGradientsInOps(step.cotangent, x, spread, besideChannels(x), true, eps, gradients);
      gradients[1] = sumByChannel(gradients[1]);
      gradients[2] = sumByChannel(step.cotangent);
      return;
    }
    const Terms scope;
    const DType dtype = x.dtype();
    const Term g = term(inOrder, step.cotangent, x.layout().memoryOrder());
    const Term means = term(channelMeans, x, center, g);
    const Term meanG = term(select, means, 0, 0);
    const Term meanGY = times(term(select, means, 0, 1) - times(meanG, offset), inverseDeviation);
    const Term count = number(valuesPerChannel(x));
    gradients[1] = times(meanGY, count);
    gradients[2] = times(meanG, count);
    if (!step.wants(0)) return;
    const Term slope = -times(times(meanGY, inverseDeviation), scale);
    const Term shift = -(times(meanG, scale) + times(slope, offset));
    gradients[0] = runScaling(x, center, slope.as(dtype), shift.as(dtype), g, Term(scale).as(dtype));
  }
};

/// Group normalization of one channels-last image, which stays so. A group's moments follow from those of
/// its channels, which have no gradient.
Tensor groupNormByChannels(const Tensor& image, int groups, const Tensor& weight, const Tensor& bias,
                           double eps) {
  const Terms scope;
  const Tensors channels = batchNormByBatch(image, weight, bias, eps);
  if (groups == image.shape()[1]) return channels[0];
  const auto groupMean = [groups](Term values) {
    const Term rows = values.reshaped({groups, -1});
    return term(expand, term(mean, rows, Dims{1}, true), rows->shape()).reshaped({-1});
  };
  const Term center = groupMean(channels[1]);
  const Term offset = Term(channels[1]) - center;
  return batchNorm(image, center, groupMean(Term(channels[2]) + times(offset, offset)), weight, bias, eps);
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
  // Below this many elements an image, moving the channels first costs less than the steps on the moments.
  constexpr int kLeastImage = 1 << 14;
  if (x.strides()[1] == 1 && shape[1] >= 4 && x.size() / kLeastImage >= std::max(shape[0], 1) &&
      (groups == shape[1] || !isTracked(x))) {
    Tensors images = splitEvenly(x, 1, 0);
    for (Tensor& image : images) image = groupNormByChannels(image, groups, weight, bias, eps);
    return cast(images.size() == 1 ? images[0] : cat(images, 0), dtype);
  }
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

Tensors batchNormByBatch(const Tensor& input, const Tensor& anyWeight, const Tensor& anyBias, double eps) {
  requireRank(input, 2, kMaxRank);
  requireEps(eps);
  if (input.size() == 0) fail(Fault::Shape, "a batch of shape {} has no statistics", input.shape());
  const Terms scope;
  const DType dtype = floating(resultType(input, anyWeight, anyBias));
  const Term x = term(inOrder, Term(input).as(widened(dtype)), input.layout().memoryOrder());
  const Term weight = term(parameter, anyWeight, x, 1, "the weight");
  const Term bias = term(parameter, anyBias, x, 1, "the bias");

  // As for a row, the moments are taken about a center, and again if that was not near the mean.
  constexpr int kMostPasses = 3;
  BatchNormRule rule{x, weight, eps, zeros({x->shape()[1]}, x->dtype()), {}, {}, {}};
  Tensor variance;
  Tensor mean;
  for (int pass = 1;; ++pass) {
    const Term means = term(channelMeans, x, rule.center, {});
    rule.offset = select(means, 0, 0);
    const Term squaredOffset = times(rule.offset, rule.offset);
    variance = term(maximum, term(select, means, 0, 1) - squaredOffset, number(0));
    mean = Term(rule.center) + rule.offset;
    const Term excess = term(max, squaredOffset - times(variance, number(kMostSquaredDeviations)), {}, false);
    if (excess->item() <= 0 || pass == kMostPasses) break;
    rule.center = cast(mean, x->dtype());
  }
  rule.inverseDeviation = term(rsqrt, variance + number(eps));
  rule.scale = anyWeight ? times(weight.detached(), rule.inverseDeviation) : Term(rule.inverseDeviation);
  const Term lift = times(rule.offset, rule.scale);
  const Term shift = anyBias ? bias.detached() - lift : -lift;
  autodiff::Recording recording(
      runScaling(x, rule.center, Term(rule.scale).as(x->dtype()), shift.as(x->dtype())));
  Tensors results(3);
  results[0] = cast(recording.wrtAll({x, weight, bias}, std::move(rule)), dtype);
  results[1] = cast(mean, x->dtype());
  results[2] = cast(variance, x->dtype());
  return results;
}

}  // namespace smolder::ops
