#include "ops/elementwise/random.h"

#include <cmath>
#include <numbers>

#include "autodiff/record.h"
#include "kernels/elementwise/generate.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/math.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "ops/sort/count.h"
#include "ops/sort/order.h"
#include "primitives/map.h"
#include "tensor/checks.h"

namespace smolder::ops {
namespace {

/// In [0, 1), with the digits of `dtype` but in its compute dtype.
Tensor uniform(Stream stream, const Dims& shape, DType dtype) {
  if (!isFloat(dtype))
    fail(Fault::DType, "dtype must be a float dtype, not {}; randint gives integers", dtype);
  Tensor out = Tensor::empty(shape, widened(dtype));
  kernels::uniform(out.data(), dtype, out.size(),
                   {static_cast<uint64_t>(stream[0]), static_cast<uint64_t>(stream[1])});
  return out;
}

Tensor scaledAndMoved(const Tensor& x, double scale, double offset) {
  const Tensor scaled = scale == 1 ? x : mul(x, scale);
  return offset == 0 ? scaled : add(scaled, offset);
}

void requireWithin(const Tensor& x, double most, const char* advice) {
  requireFloat(x);
  if (x.size() == 0) return;
  const double lowest = min(x, {}, false).item();
  const double highest = max(x, {}, false).item();
  if (lowest >= 0 && highest <= most) return;
  fail(Fault::Argument, "{}, but they go from {} to {}", advice, lowest, highest);
}

}  // namespace

Tensor rand(Stream stream, const Dims& shape, double low, double high, DType dtype) {
  if (low > high || !std::isfinite(high - low))
    fail(Fault::Argument, "low {} and high {} must be finite and in order", low, high);
  Tensor out = cast(scaledAndMoved(uniform(stream, shape, dtype), high - low, low), dtype);
  // Rounding can reach the open end.
  return low == 0 && high == 1 ? out : where(lt(out, high), out, low);
}

Tensor randn(Stream stream, const Dims& shape, double mean, double deviation, DType dtype) {
  if (deviation < 0) fail(Fault::Argument, "std must be 0 or more, not {}", deviation);
  // Box and Muller's method: a radius and an angle give two values. Both rows are then written over.
  const int count = elementCount(shape);
  const Tensor pairs = uniform(stream, {2, ceilDiv(count, 2)}, isHalf(dtype) ? DType::Float32 : dtype);
  if (dtype == DType::Float64) {
    kernels::normalPairs(pairs.data<double>(), pairs.size() / 2, deviation);
    return scaledAndMoved(pairs.view(Layout::rowMajor(shape)), 1, mean);
  }
  constexpr int kChunk = 1 << 16;
  for (const Tensor& part : splitEvenly(pairs, kChunk, 1)) {
    const Tensor radius = mul(sqrt(mul(log(sub(1.0, select(part, 0, 0))), -2.0)), deviation);
    const Tensor angle = mul(select(part, 0, 1), 2 * std::numbers::pi);
    fill(select(part, 0, 0), scaledAndMoved(mul(radius, cos(angle)), 1, mean));
    fill(select(part, 0, 1), scaledAndMoved(mul(radius, sin(angle)), 1, mean));
  }
  return cast(pairs.view(Layout::rowMajor(shape)), dtype);
}

Tensor randint(Stream stream, const Dims& shape, double low, double high) {
  if (low >= high) fail(Fault::Argument, "low {} must be less than high {}", low, high);
  if (!holds(DType::Int32, low) || !holds(DType::Int32, high - 1)) {
    fail(Fault::DType, "int32 cannot hold the values from {} up to {}", low, high);
  }
  return cast(add(floor(mul(uniform(stream, shape, DType::Float64), high - low)), low), DType::Int32);
}

Tensor randperm(Stream stream, int count) {
  Tensor out = Tensor::empty({count}, DType::Int32);
  kernels::permutation(out.data<int32_t>(), uniform(stream, {count}, DType::Float64).data<double>(), count);
  return out;
}

Tensor bernoulli(Stream stream, const Tensor& chances) {
  requireWithin(chances, 1, "the probabilities must be from 0 to 1");
  const Tensor wide = cast(chances.detached(), widened(chances.dtype()));
  return record(cast(lt(uniform(stream, chances.shape(), wide.dtype()), wide), chances.dtype()))
      .refusing(chances, "bernoulli draws at random; detach() its probabilities");
}

Tensor multinomial(Stream stream, const Tensor& weights, int count, bool replaces) {
  requireRank(weights, 1, 2, "the weights");
  requireWithin(weights, __DBL_MAX__, "the weights must be finite and 0 or more");
  if (count < 1) fail(Fault::Argument, "count must be 1 or more, not {}", count);
  const Dims shape = weights.shape().with(weights.rank() - 1, count);
  if (elementCount(shape) == 0) return Tensor::empty(shape, DType::Int32);
  const Tensor wide = contiguous(cast(weights.detached(), DType::Float64));
  const double fewest = min(sum(gt(weights, 0.0), Dims{-1}, false), {}, false).item();
  const int needed = replaces ? 1 : count;
  if (fewest < needed)
    fail(Fault::Argument, "a row has {} weights above 0, but this needs {}", fewest, needed);

  if (needed > 1) {  // A race: each class arrives after an exponential time at the rate of its weight.
    const Tensor waits = sub(0x1p-60, log(sub(1.0, uniform(stream, wide.shape(), DType::Float64))));
    return topk(div(wide, waits), count, -1, true)[1];
  }
  const Tensor bounds = cumsum(wide, -1);
  const Tensor draws = mul(uniform(stream, shape, DType::Float64), narrow(bounds, -1, -1, 1));
  return searchSorted(narrow(bounds, -1, 0, wide.shape().back() - 1), draws, true);
}

Tensor dropout(Stream stream, const Tensor& x, double chance) {
  if (chance < 0 || chance > 1) fail(Fault::Argument, "p must be from 0 to 1, not {}", chance);
  requireFloat(x);
  if (chance == 0) return x;
  const Tensor keeps = ge(uniform(stream, x.shape(), DType::Float32), chance);
  return mul(mul(x, keeps), chance == 1 ? 0 : 1 / (1 - chance));
}

}  // namespace smolder::ops
