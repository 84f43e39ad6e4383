// The thread pool. The host starts the workers; the calling thread always works too.
#pragma once

#include <cstdint>

#include "runtime/function_ref.h"

namespace smolder {

/// Bytes of stack that each worker needs.
constexpr int kWorkerStackBytes = 256 << 10;

/// The calling thread and its workers.
int threadCount();

/// What the pool needs from the calling thread's host.
struct ThreadHost {
  /// A clock, in milliseconds.
  double (*now)();
  /// A page's main thread may not sleep.
  bool mayBlock;
};
void useThreads(int count, ThreadHost host);

using RangeBody = FunctionRef<void(int begin, int end, int thread)>;

/// Covers [0, count) with calls of `body`, on several threads if that pays. `cycles` is a rough cost of
/// one item, and `thread` is below `threadCount()`, for picking scratch memory.
///
/// `body` may not allocate, throw or copy a Tensor. Where the ranges are cut varies, so an item's result
/// must not depend on it. A call inside a body runs in place, as thread 0. If a worker dies in a
/// body, this throws.
void parallelFor(int count, int64_t cycles, RangeBody body);

/// A worker's whole life.
[[noreturn]] void serve(int thread);
/// A worker's last act, after `serve` has trapped.
void abandonShare();

}  // namespace smolder
