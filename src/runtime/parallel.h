// The thread pool. The host starts the workers; the calling thread always works too, and never sleeps.
#pragma once

#include <cstdint>

#include "runtime/function_ref.h"

namespace smolder {

/// Bytes of stack that each worker needs.
constexpr int kWorkerStackBytes = 256 << 10;

/// The calling thread and its workers.
int threadCount();
void setThreadCount(int count);

using RangeBody = FunctionRef<void(int begin, int end, int thread)>;

/// Covers [0, count) with calls of `body`, on several threads if that pays. `cycles` is a rough cost of
/// one item, and `thread` is below `threadCount()`, for picking scratch memory.
///
/// `body` may not allocate, throw or copy a Tensor. Where the ranges are cut varies, so an item's result
/// must not depend on it. A call inside a body runs in place, as thread 0.
void parallelFor(int count, int64_t cycles, RangeBody body);

/// A worker's whole life.
[[noreturn]] void serve(int thread);

}  // namespace smolder
