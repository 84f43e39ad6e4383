// A job is cut into shares, which threads claim one at a time. The caller waits only for shares that are
// under way, so a worker that is asleep, slow to start or gone holds nothing up. Threads spin between jobs,
// unless the cores are crowded: then they sleep, and only jobs that are worth waking them for are shared.
#include "runtime/parallel.h"

#include <algorithm>
#include <atomic>

#include "runtime/crowding.h"
#include "runtime/error.h"

namespace smolder {
namespace {

#ifdef SMOLDER_CHECKED
/// The sanitizers run on one thread. Acting as three, on every job, shows them each thread's scratch memory.
constexpr bool kActsAsThree = true;
#else
constexpr bool kActsAsThree = false;
#endif

constexpr int64_t kLeastCyclesPerShare = kActsAsThree ? 1 : 30'000;
/// Some hundred times what it costs to wake a thread and to put it to sleep again.
constexpr int64_t kLeastCyclesPerCrowdedShare = 2'000'000;
constexpr int kSharesPerThread = 8;
/// Some 200 microseconds: enough to stay awake between the ops of a model.
constexpr int kSpinsBeforeSleep = 400'000;

/// The caller sleeps in naps, and counts each as no longer than this, so a suspended process is not
/// misjudged.
constexpr double kNapMs = 50;
/// A worker is taken for dead when its share has taken this long, and this many times what it should have.
constexpr double kLeastPatienceMs = 5000;
constexpr double kPatienceInShares = 50;
constexpr double kCyclesPerMs = 1e6;

struct Job {
  const RangeBody* body;
  int count;
  int shares;
};

int threads = kActsAsThree ? 3 : 1;
ThreadHost host = {[] { return 0.0; }, false};
Crowding crowding;
Job job;
alignas(64) std::atomic<int> unclaimed;
alignas(64) std::atomic<int> unfinished;
alignas(64) std::atomic<int> sleepers;
/// 0 until the first job is shared, so that new workers leave the cores to the engine's compilers.
std::atomic<int> spinLimit;
std::atomic<bool> isCallerAsleep;
std::atomic<bool> hasLostShare;

int* addressOf(std::atomic<int>& value) { return reinterpret_cast<int*>(&value); }

void finishShare() {
  if (--unfinished == 0 && isCallerAsleep) __builtin_wasm_memory_atomic_notify(addressOf(unfinished), 1);
}

/// Gives how many it ran.
int runShares(int thread) {
  int done = 0;
  for (int left = unclaimed; left > 0;) {
    if (!unclaimed.compare_exchange_weak(left, left - 1)) continue;
    const int64_t share = job.shares - left;
    (*job.body)(static_cast<int>(share * job.count / job.shares),
                static_cast<int>((share + 1) * job.count / job.shares),
                kActsAsThree ? 2 - share % 3 : thread);
    finishShare();
    ++done;
    left = unclaimed;
  }
  return done;
}

/// Tells whether the workers finished within `patienceMs`.
bool waitForShares(double patienceMs) {
  for (int spins = spinLimit; spins > 0; --spins) {
    if (unfinished == 0) return true;
  }
  isCallerAsleep = host.mayBlock;
  double last = host.now();
  for (int left = unfinished; left > 0 && patienceMs > 0; left = unfinished) {
    if (host.mayBlock) __builtin_wasm_memory_atomic_wait32(addressOf(unfinished), left, kNapMs * 1e6);
    const double now = host.now();
    patienceMs -= std::min(now - last, kNapMs);
    last = now;
  }
  isCallerAsleep = false;
  return unfinished == 0;
}

int sharesFor(int count, int64_t cycles, int64_t leastCycles) {
  int64_t shares = std::min<int64_t>(cycles * count / leastCycles, threads * kSharesPerThread);
  if (shares > threads) shares -= shares % threads;
  return static_cast<int>(std::min<int64_t>(shares, count));
}

}  // namespace

int threadCount() { return threads; }

void useThreads(int count, ThreadHost given) {
  if (kActsAsThree) return;
  threads = count;
  host = given;
}

void parallelFor(int count, int64_t cycles, RangeBody body) {
  if (count <= 0) return;
  int shares = threads > 1 ? sharesFor(count, cycles, kLeastCyclesPerShare) : 1;
  if (shares < 2 || unfinished > 0) return body(0, count, 0);
  const double start = host.now();
  const bool isCrowded = crowding.isCrowded(start);
  if (isCrowded != (spinLimit == 0)) spinLimit = isCrowded ? 0 : kSpinsBeforeSleep;
  if (isCrowded) shares = sharesFor(count, cycles, kLeastCyclesPerCrowdedShare);

  // Even a lone share counts as unfinished, which keeps the calls inside it from sharing.
  job = {&body, count, std::max(shares, 1)};
  unfinished = job.shares;
  unclaimed = job.shares;
  const bool wakes = sleepers > 0 && shares > 1;
  if (wakes) __builtin_wasm_memory_atomic_notify(addressOf(unclaimed), shares - 1);
  const double begun = wakes ? host.now() : start;
  const int own = runShares(0);
  const double shareMs = own > 0 ? (host.now() - begun) / own : 0;
  const double expectedMs =
      std::max(shareMs, static_cast<double>(cycles) * count / job.shares / kCyclesPerMs);
  if (!waitForShares(kLeastPatienceMs + kPatienceInShares * expectedMs) || hasLostShare) {
    threads = 1;
    fail(Fault::Internal, "a worker thread died in the middle of its work; later calls run on one thread");
  }
  if (isCrowded) return;
  const double end = host.now();
  crowding.note(end, end - start, shareMs * shares);
}

void serve(int thread) {
  for (;;) {
    for (int spins = 0; spins <= spinLimit; ++spins) {
      if (unclaimed == 0) continue;
      runShares(thread);
      spins = 0;
    }
    ++sleepers;
    __builtin_wasm_memory_atomic_wait32(addressOf(unclaimed), 0, -1);
    --sleepers;
  }
}

void abandonShare() {
  hasLostShare = true;
  finishShare();
}

}  // namespace smolder
