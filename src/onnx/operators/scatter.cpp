// Writing by index.
#include "onnx/operators/support.h"

namespace smolder::onnx {
namespace {

/// The first four are those of `Combine`.
enum class Reduction : uint8_t { None, Add, Max, Min, Mul, Mean };

/// For each of `size` places, the product of the values that `positions` sends there.
Tensor productsAt(const Tensor& positions, const Tensor& values, int size) {
  const Tensor factors = contiguous(cast(values, isFloat(values.dtype()) ? DType::Float64 : DType::Int64));
  Tensor products = full({size}, 1.0, factors.dtype());
  const auto multiply = [&](auto* out, const auto* in) {
    const auto* places = positions.data<int32_t>();
    for (int i = 0; i < positions.size(); ++i) out[places[i]] *= in[i];
  };
  if (isFloat(values.dtype())) {
    multiply(products.data<double>(), factors.data<double>());
  } else {
    multiply(products.data<int64_t>(), factors.data<int64_t>());
  }
  return record(std::move(products)).wrt(values, [positions, values, size](Grad g) {
    // The product of a value's fellows, which is found without dividing by zero.
    const Tensor isZero = cast(eq(values, 0.0), DType::Int32);
    const Tensor safe = add(values, isZero);
    const Tensor zeroCounts = indexAdd(zeros({size}, DType::Int32), 0, positions, isZero);
    const Tensor shares = indexSelect(mul(g, productsAt(positions, safe, size)), 0, positions);
    return where(eq(indexSelect(zeroCounts, 0, positions), isZero), ops::div(shares, safe), 0.0);
  });
}

using Writer = FunctionRef<Tensor(const Tensor& x, const Tensor& values, Combine how, Update update)>;

/// `write` scatters the updates, and `read` gathers from the same places.
Tensor scatterReducing(Call& c, Writer write, FunctionRef<Tensor(const Tensor&)> read) {
  const Tensor& x = c[0];
  const auto reduction = c.choice<Reduction>("reduction");
  if (reduction < Reduction::Mul) {
    const Tensor taken = c.take(0).tensor;
    return write(taken, c[2], static_cast<Combine>(reduction),
                 taken.isSoleOwner() ? Update::InPlace : Update::Copy);
  }
  if (reduction == Reduction::Mul) {
    const Tensor positions = read(reshape(iota(x.size()), x.shape()));
    requireShape(c[2], positions.shape(), "the updates");
    const Tensor products = productsAt(contiguous(flatten(positions)), flatten(c[2]), x.size());
    return likeInput(c, mul(cast(x, products.dtype()), reshape(products, x.shape())));
  }
  const bool isReal = isFloat(x.dtype());
  const DType dtype = isReal ? DType::Float64 : x.dtype() == DType::Uint64 ? x.dtype() : DType::Int64;
  const Tensor counts = write(full(x.shape(), 1.0, dtype), 1.0, Combine::Add, Update::Copy);
  return likeInput(
      c, (isReal ? ops::div : divFloor)(write(cast(x, dtype), c[2], Combine::Add, Update::Copy), counts));
}

Tensor scatterElements(Call& c) {
  const int axis = axisOf(c, 0);
  requireShape(c[2], c[1].shape(), "the updates");
  return scatterReducing(
      c,
      [&](const Tensor& x, const Tensor& values, Combine how, Update update) {
        return scatterAs(x, axis, c[1], values, how, update);
      },
      [&](const Tensor& x) { return gather(x, axis, c[1]); });
}

Tensor scatterTuples(Call& c) {
  return scatterReducing(
      c,
      [&](const Tensor& x, const Tensor& values, Combine how, Update update) {
        return scatterNdAs(x, c[1], values, how, update);
      },
      [&](const Tensor& x) { return gatherNd(x, c[1]); });
}

/// Writes new positions into a key-value cache, from a place of its own for each item of the batch.
Tensor tensorScatter(Call& c) {
  const Tensor& cache = c[0];
  const Tensor& update = c[1];
  const int axis = atLeast(1, axisOf(c, -2), "axis");
  requireRank(update, cache.rank(), cache.rank(), "the update");
  const int batch = cache.shape()[0];
  const int capacity = cache.shape()[axis];
  const int length = update.shape()[axis];
  requireShape(update, cache.shape().with(axis, std::min(length, capacity)), "the update");
  const Tensor starts = c.optional(2) ? asInt64(c[2]) : zeros({batch}, DType::Int64);
  requireShape(starts, {batch}, "write_indices");
  if (update.size() == 0) return cache;
  Tensor places = add(along(starts, 0, 3), iota(length));
  places = c.flag("mode") ? ops::remainder(places, capacity) : checkedPositions(places, capacity);
  const Tensor firsts = reshape(mul(iota(countOf(cache, 0, axis)), capacity), {batch, -1, 1});
  const Tensor rows = reshape(add(firsts, places), {-1, 1});
  return reshape(scatterNd(asMatrix(cache, axis + 1), rows, asMatrix(update, axis + 1), Combine::Replace),
                 cache.shape());
}

SMOLDER_OPERATORS(kScatters) = {
    {"Scatter", scatterElements, "axis", kSameShape},
    {"ScatterElements", scatterElements, "axis reduction=none|add|max|min|mul|mean", kSameShape},
    {"ScatterND", scatterTuples, "reduction=none|add|max|min|mul|mean", kSameShape},
    {"TensorScatter", tensorScatter, "axis mode=linear|circular", kSameShape},
};

}  // namespace
}  // namespace smolder::onnx
