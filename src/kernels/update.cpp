#include "kernels/update.h"

#include <algorithm>

#include "runtime/dims.h"
#include "runtime/parallel.h"
#include "simd/simd.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int kBlock = 1024;

// The moments of a weight whose gradient stays zero decay into the subnormals and stick there, where some
// CPUs are a hundred times slower. So values are flushed while their products are still normal: moments
// below kTiny, and gradients below its root where they are squared.
template <class T>
constexpr T kTiny = sizeof(T) == 4 ? 0x1p-110 : 0x1p-1000;
template <class T>
constexpr T kTinyRoot = sizeof(T) == 4 ? 0x1p-55 : 0x1p-500;

template <class V>
SMOLDER_INLINE V flushed(V value, V least) {
  using Mask = decltype(value < value);
  return as<V>(as<Mask>(value) & ~(abs(value) < least));
}

template <class T>
void updateRange(UpdateRule rule, int begin, int end, const void* gradient, const void* const* before,
                 void* const* after, const UpdateFactors& factors) {
  using V = Vec<T>;
  const auto spread = [](double factor) { return splat(static_cast<T>(factor)); };
  const V gradientScale = spread(factors.gradientScale), decay = spread(factors.decay);
  const V shrink = spread(factors.shrink), rate = spread(factors.rate);
  const V keepFirst = spread(factors.keepFirst), takeFirst = spread(factors.takeFirst);
  const V keepSecond = spread(factors.keepSecond), takeSecond = spread(factors.takeSecond);
  const V rootScale = spread(factors.rootScale), eps = spread(factors.eps), extra = spread(factors.extra);
  // The engine rebuilds a vector constant at each use, so these come from memory too.
  static volatile T tinies[] = {kTiny<T>, kTinyRoot<T>};
  const V tiny = splat<T>(tinies[0]), tinyRoot = splat<T>(tinies[1]);
  const bool isNesterov = factors.extra != 0;
  const T* in[kUpdateArrays];
  T* out[kUpdateArrays];
  for (int k = 0; k < kUpdateArrays; ++k) {
    in[k] = static_cast<const T*>(before[k]);
    out[k] = static_cast<T*>(after[k]);
  }
  const auto [p, firsts, seconds, thirds] = in;
  const auto [nextP, nextFirsts, nextSeconds, nextThirds] = out;

  for (int i = begin; i < end; i += kLanes<T>) {
    const V parameter = load(p + i);
    const V g = gradientScale * load(static_cast<const T*>(gradient) + i) + decay * parameter;
    V first = g;
    if (firsts != nullptr) {
      first = flushed(keepFirst * load(firsts + i) + takeFirst * g, tiny);
      store(nextFirsts + i, first);
    }
    V step = first;
    if (rule == UpdateRule::Momentum) {
      if (isNesterov) step = g + keepFirst * first;
    } else {
      const V sizable = flushed(g, tinyRoot);
      V second = flushed(keepSecond * load(seconds + i) + takeSecond * sizable * sizable, tiny);
      store(nextSeconds + i, second);
      if (rule == UpdateRule::Adam) {
        if (thirds != nullptr) store(nextThirds + i, second = fastMax(second, load(thirds + i)));
        step = first / (sqrt(second) * rootScale + eps);
      } else {
        if (firsts != nullptr) second -= flushed(first, tinyRoot) * first;
        step = g / (sqrt(second) + eps);
        if (thirds != nullptr) store(nextThirds + i, step = flushed(extra * load(thirds + i) + step, tiny));
      }
    }
    store(nextP + i, shrink * parameter - rate * step);
  }
}

}  // namespace

void update(UpdateRule rule, DType dtype, int count, const void* gradient, const void* const* before,
            void* const* after, const UpdateFactors& factors) {
  const auto run = dtype == DType::Float32 ? updateRange<float> : updateRange<double>;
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
