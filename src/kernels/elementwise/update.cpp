#include "kernels/elementwise/update.h"

#include <algorithm>

#include "runtime/dims.h"
#include "runtime/parallel.h"
#include "simd/lanes.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int kBlock = 1024;

// The moments of a weight whose gradient stays zero would decay into the subnormals and stick there, where
// some CPUs are a hundred times slower. So a moment below kTiny is flushed to zero, and a gradient counts as
// at least the root of kTiny where it is squared. That root is 3e-17 in float32, far below any eps in use.
template <class T>
constexpr T kTiny = sizeof(T) == 4 ? 0x1p-110 : 0x1p-1000;
template <class T>
constexpr T kTinyRoot = sizeof(T) == 4 ? 0x1p-55 : 0x1p-500;

template <class V>
SMOLDER_INLINE V flushed(V value, V least) {
  using Mask = decltype(value < least);
  return as<V>(as<Mask>(value) & ~(abs(value) < least));
}

/// `IsAdam` is for the usual case, plain Adam, which has a loop with no branches.
template <class T, bool IsAdam>
void updateRange(UpdateRule rule, int begin, int end, const void* gradient, const void* const* before,
                 void* const* after, UpdateFactors factors) {
  using V = Vec<T>;
  using enum UpdateFactor;
  const auto factor = [&](UpdateFactor name) {
    return splat(static_cast<T>(factors[static_cast<int>(name)]));
  };
  const V gradientScale = factor(GradientScale), weightDecay = factor(WeightDecay);
  const V beta1 = factor(Beta1), gradientWeight1 = factor(GradientWeight1);
  const V beta2 = factor(Beta2), gradientWeight2 = factor(GradientWeight2);
  const V shrink = factor(Shrink), learningRate = factor(LearningRate);
  const V eps = factor(Eps), momentum = factor(Momentum);
  const V tiny = constant(kTiny<T>), tinyRoot = constant(kTinyRoot<T>);
  const bool isNesterov = factors[static_cast<int>(Nesterov)] != 0;
  const T* in[kUpdateArrays];
  T* out[kUpdateArrays];
  for (int k = 0; k < kUpdateArrays; ++k) {
    in[k] = static_cast<const T*>(before[k]);
    out[k] = static_cast<T*>(after[k]);
  }
  const auto [p, firsts, seconds, thirds] = in;
  const auto [nextP, nextFirsts, nextSeconds, nextThirds] = out;
  if (IsAdam) rule = UpdateRule::Adam;
  const bool hasFirst = IsAdam || firsts != nullptr;
  const bool hasThird = !IsAdam && thirds != nullptr;

  for (int i = begin; i < end; i += kLanes<T>) {
    const V parameter = load(p + i);
    const V g = madd(weightDecay, parameter, gradientScale * load(static_cast<const T*>(gradient) + i));
    const V first = hasFirst ? flushed(madd(beta1, load(firsts + i), gradientWeight1 * g), tiny) : g;
    V step = first;
    if (rule == UpdateRule::Momentum) {
      if (isNesterov) step = g + beta1 * first;
    } else {
      const V size = fastMax(abs(g), tinyRoot);
      V second = madd(beta2, load(seconds + i), gradientWeight2 * size * size);
      store(nextSeconds + i, second);
      if (rule == UpdateRule::Adam) {
        if (hasThird) store(nextThirds + i, second = fastMax(second, load(thirds + i)));
        step = first / (sqrt(second) + eps);
      } else {
        if (hasFirst) second -= flushed(first, tinyRoot) * first;
        step = g / (sqrt(second) + eps);
        if (hasThird) store(nextThirds + i, step = flushed(momentum * load(thirds + i) + step, tiny));
      }
    }
    if (hasFirst) store(nextFirsts + i, first);
    store(nextP + i, shrink * parameter - learningRate * step);
  }
}

}  // namespace

void update(UpdateRule rule, DType dtype, int count, const void* gradient, const void* const* before,
            void* const* after, UpdateFactors factors) {
  const bool isAdam = rule == UpdateRule::Adam && before[static_cast<int>(UpdateArray::Third)] == nullptr;
  const auto run = dtype == DType::Float64 ? updateRange<double, false>
                   : isAdam                ? updateRange<float, true>
                                           : updateRange<float, false>;
  const int size = itemSize(dtype);
  const int whole = count - count % (16 / size);
  parallelFor(ceilDiv(whole, kBlock), 3 * kBlock, [&](int first, int last, int /*thread*/) {
    const auto end = static_cast<int>(std::min<int64_t>(int64_t{last} * kBlock, whole));
    run(rule, first * kBlock, end, gradient, before, after, factors);
  });
  if (whole == count) return;

  // The last, partial vector is written elsewhere first, which keeps a count out of the loop's stores.
  const size_t done = static_cast<size_t>(whole) * size;
  U8 spare[kUpdateArrays];
  const void* restBefore[kUpdateArrays];
  void* restAfter[kUpdateArrays];
  for (int k = 0; k < kUpdateArrays; ++k) {
    restBefore[k] = before[k] == nullptr ? nullptr : static_cast<const char*>(before[k]) + done;
    restAfter[k] = spare + k;
  }
  run(rule, 0, 1, static_cast<const char*>(gradient) + done, restBefore, restAfter, factors);
  for (int k = 0; k < kUpdateArrays; ++k)
    if (after[k] != nullptr)
      storeBytes(static_cast<char*>(after[k]) + done, spare[k], (count - whole) * size);
}

}  // namespace smolder::kernels
