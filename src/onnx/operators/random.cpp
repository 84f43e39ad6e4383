// Random tensors. The specification leaves the generator open, so the numbers differ from other runtimes'.
#include "ops/elementwise/random.h"

#include <bit>
#include <random>

#include "onnx/load/session.h"
#include "onnx/operators/support.h"
#include "ops/norm/softmax.h"

namespace smolder::onnx {
namespace {

struct Draws final : Counted {
  uint32_t serial = 0;
  uint32_t count = 0;
};

/// How often a node has drawn in this run. A count across runs would be lost when the graph leaves the heap.
uint32_t nextDraw(Call& c) {
  Draws& draws = c.state<Draws>();
  if (draws.serial != currentRun().serial) draws.count = 0;
  draws.serial = currentRun().serial;
  return draws.count++;
}

/// An odd step keeps the runs of nearby seeds apart.
uint32_t seedOfRun(uint32_t seed) { return seed + currentRun().number * 0x9E3779B9U; }

/// A node with a seed has a sequence of its own, which starts anew with each loaded model.
std::array<double, 2> streamOf(Call& c) {
  if (!c.has("seed")) return c.nextStream();
  const auto bits = std::bit_cast<uint64_t>(c.number("seed"));
  return {static_cast<double>(seedOfRun(static_cast<uint32_t>(bits ^ (bits >> 32)))),
          static_cast<double>(nextDraw(c))};
}

/// In the shape of the input, if there is one.
Tensor draw(Call& c, decltype(randn) distribution, double first, double second) {
  const Tensor& like = c.optional(0);
  return distribution(streamOf(c), like ? like.shape() : c.dims("shape"), first, second,
                      dtypeAttribute(c, "dtype", like ? like.dtype() : DType::Float32));
}

Tensor uniform(Call& c) { return draw(c, ops::rand, c.number("low", 0), c.number("high", 1)); }
Tensor normal(Call& c) { return draw(c, randn, c.number("mean", 0), c.number("scale", 1)); }

Tensor drawBits(Call& c) {
  return cast(bernoulli(streamOf(c), c[0].detached()), dtypeAttribute(c, "dtype", c[0].dtype()));
}

Tensor drawClasses(Call& c) {
  requireRank(c[0], 2, 2);
  return cast(multinomial(streamOf(c), softmax(widen(c[0]), 1), c.integer("sample_size", 1), true),
              dtypeAttribute(c, "dtype", DType::Int32));
}

/// With a seed, the first mask is that of ONNX's reference implementation, which draws as NumPy does.
Tensor dropoutDraws(Call& c) {
  if (!c.has("seed")) return ops::rand(c.nextStream(), c[0].shape(), 0, 1, DType::Float32);
  std::mt19937 generator(seedOfRun(c.integer("seed")) + nextDraw(c) * 0x85EBCA6BU);
  Tensor draws = Tensor::empty(c[0].shape(), DType::Float64);
  for (double& draw : std::span(draws.data<double>(), draws.size())) {
    const auto high = static_cast<double>(generator() >> 5);
    draw = high * 0x1p-27 + static_cast<double>(generator() >> 6) * 0x1p-53;
  }
  return draws;
}

Tensor dropoutOperator(Call& c) {
  const Tensor& x = c[0];
  if (c.scalar(2, 0) == 0) {
    if (c.wants(1))
      c.setOutput(1, expand(full({}, 1.0, c.version() < 10 ? x.dtype() : DType::Bool), x.shape()));
    return x;
  }
  const double ratio = c.scalar(1, 0.5);
  if (!(ratio >= 0 && ratio < 1)) fail(Fault::Argument, "the ratio must be from 0 up to 1, but is {}", ratio);
  const Tensor mask = ge(dropoutDraws(c), ratio);
  c.setOutput(1, mask);
  return mul(mul(x, mask), 1 / (1 - ratio));
}

SMOLDER_OPERATORS(kRandoms) = {
    {"RandomUniform", uniform, "dtype high low seed shape", kRandom, 1, checkDTypes},
    {"RandomUniformLike", uniform, "dtype high low seed", kRandom | kKeepsShape, 1, checkDTypes},
    {"RandomNormal", normal, "dtype mean scale seed shape", kRandom, 1, checkDTypes},
    {"RandomNormalLike", normal, "dtype mean scale seed", kRandom | kKeepsShape, 1, checkDTypes},
    {"Bernoulli", drawBits, "dtype seed", kRandom | kKeepsShape, 1, checkDTypes},
    {"Multinomial", drawClasses, "dtype sample_size seed", kRandom | kKeepsRank, 1, checkDTypes},
    // Before version 12 it has no training mode, and so `ratio` has no effect.
    {"Dropout", dropoutOperator, "ratio", kSameShape},
    {"Dropout", dropoutOperator, "seed", kRandom | kSameShape, 12},
};

}  // namespace
}  // namespace smolder::onnx
