// A job is cut into shares, which threads claim one at a time. The caller waits only for shares that are
// under way, so a worker that is asleep, slow to start or gone holds nothing up.
#include "runtime/parallel.h"

#include <atomic>

namespace smolder {
namespace {

#ifdef SMOLDER_CHECKED
/// The sanitizers run on one thread. Acting as three, on every job, shows them each thread's scratch memory.
constexpr bool kActsAsThree = true;
#else
constexpr bool kActsAsThree = false;
#endif

constexpr int64_t kLeastCyclesPerShare = kActsAsThree ? 1 : 30'000;
constexpr int kSharesPerThread = 8;
/// Some 200 microseconds: enough to stay awake between the ops of a model.
constexpr int kSpinsBeforeSleep = 400'000;

struct Job {
  const RangeBody* body;
  int count;
  int shares;
};

int threads = kActsAsThree ? 3 : 1;
Job job;
alignas(64) std::atomic<int> unclaimed;
alignas(64) std::atomic<int> unfinished;
alignas(64) std::atomic<int> sleepers;

int* addressOf(std::atomic<int>& value) { return reinterpret_cast<int*>(&value); }

void runShares(int thread) {
  for (int left = unclaimed; left > 0;) {
    if (!unclaimed.compare_exchange_weak(left, left - 1)) continue;
    const int64_t share = job.shares - left;
    (*job.body)(static_cast<int>(share * job.count / job.shares),
                static_cast<int>((share + 1) * job.count / job.shares),
                kActsAsThree ? 2 - share % 3 : thread);
    --unfinished;
    left = unclaimed;
  }
}

}  // namespace

int threadCount() { return threads; }
void setThreadCount(int count) { threads = kActsAsThree ? 3 : count; }

void parallelFor(int count, int64_t cycles, RangeBody body) {
  if (count <= 0) return;
  int64_t shares = threads > 1 ? cycles * count / kLeastCyclesPerShare : 1;
  const int mostShares = threads * kSharesPerThread;
  if (shares > mostShares) shares = mostShares;
  if (shares > threads) shares -= shares % threads;
  if (shares > count) shares = count;
  if (shares < 2 || unfinished > 0) return body(0, count, 0);

  job = {&body, count, static_cast<int>(shares)};
  unfinished = job.shares;
  unclaimed = job.shares;
  if (sleepers > 0) __builtin_wasm_memory_atomic_notify(addressOf(unclaimed), shares - 1);
  runShares(0);
  while (unfinished > 0) {
  }
}

void serve(int thread) {
  for (;;) {
    for (int spins = 0; spins < kSpinsBeforeSleep; ++spins) {
      if (unclaimed == 0) continue;
      runShares(thread);
      spins = 0;
    }
    ++sleepers;
    __builtin_wasm_memory_atomic_wait32(addressOf(unclaimed), 0, -1);
    --sleepers;
  }
}

}  // namespace smolder
