// The ops that wait while a `Deferral` lasts: elementwise ones, and the products that they may follow. When
// a result is wanted, all that it waits for runs in one pass: on each block of a product's output, if there
// is one, and over an input that nothing else owns, if there is one. Nothing here is recorded for gradients.
#pragma once

#include <type_traits>

#include "kernels/elementwise/map.h"
#include "primitives/result_hook.h"
#include "tensor/deferred.h"

namespace smolder::ops {

#ifdef SMOLDER_CHECKED
constexpr int kLeastDeferredElements = 2;  // Shows lazy evaluation to the sanitizers on every test.
#else
/// Smaller results stay in the L1 cache from one op to the next, and waiting would cost more than it saves.
constexpr int kLeastDeferredElements = 8192;
#endif

inline bool mayDefer(int size) {
  return size >= kLeastDeferredElements && Deferral::mode != Deferral::Off && !Deferral::isSuspended;
}

/// What `kernels::map` would write to a dense `result`. Nothing if that had better run now.
Tensor deferMap(const kernels::MapOp* op, DType computeType, const Descriptor& result,
                const Tensor* const* inputs, int count, const kernels::MapParams& params);

/// Gives a product's result, in a storage of its own. `hook` may be null.
using Producer = Tensor (*)(const Tensor* inputs, const void* settings, ResultHook* hook);

struct Product {
  Producer run;
  /// The shape of the float32 result, and the order of its dims in memory.
  Dims shape;
  Dims order;
  /// Multiply-adds for each element.
  int depth;
};

constexpr int kProductSettingsBytes = sizeof(Work::settings) - 2 * sizeof(void*);

/// The result of `product`, now or later. It must not fail on these inputs, but for lack of memory. Any
/// that are missing come last.
Tensor deferProduct(const Product& product, const Tensor (&inputs)[kMaxPendingInputs], const void* settings,
                    int settingsBytes);

/// Whether waiting keeps more bytes alive than the values of a deferred `x` would take.
bool pinsMoreThanItSaves(const Tensor& x);

}  // namespace smolder::ops
