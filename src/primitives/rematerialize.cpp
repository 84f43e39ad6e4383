#include "primitives/rematerialize.h"

#include <algorithm>
#include <utility>

#include "primitives/fused_pass.h"

namespace smolder::ops {
namespace {

/// How many results keep their bytes. A formula's terms are mostly read within the fewest, and more would
/// push each other out of the caches. So the count grows for each op that had to run again, and else shrinks
/// slowly.
constexpr float kFewestKept = 4;
constexpr int kMostKept = 2047;
constexpr float kGrowthPerRerun = 4;
constexpr float kShrinkagePerResult = 0.125;
constexpr uint32_t kMostBytesWithRecipes = 64 << 20;
/// What the inputs of a result that has given up its bytes may hold, for each of those bytes.
constexpr uint64_t kMostPinnedPerByte = 4;
/// Copying a vector out of the heap takes about this long, so no slower op is worth running twice.
constexpr int kMostCycles = 14;

struct Entry {
  /// This owner also keeps ops from writing to it in place, which would leave the recipe stale.
  Ref<Storage> result;
  /// A deferred storage of the same values.
  Ref<Storage> recipe;
};

/// A ring.
[[clang::no_destroy]] Entry entries[kMostKept + 1];
int firstEntry = 0;
int entryCount = 0;
float keptCount = kFewestKept;
uint32_t entryBytes = 0;

Entry& entryAt(int index) { return entries[(firstEntry + index) % std::size(entries)]; }

uint32_t mostBytes() { return std::min(kMostBytesWithRecipes, Deferral::budgetBytes); }

bool isCheap(const Member& member) {
  const Pending* pending = member.storage->pending();
  if (pending == nullptr) return true;
  const auto& settings = settingsOf<MapSettings>(*pending);
  return settings.run == nullptr && (settings.op == nullptr || settings.op->cycles <= kMostCycles);
}

Ref<Storage> recipeOf(Storage& result) {
  const Pending& original = *result.pending();
  if (bytesOf(original.work.result) > mostBytes() / 2 || !std::ranges::all_of(Members(result), isCheap))
    return {};
  auto copy = Ref<Pending>::adopt(new Pending());
  copy->unlink();
  copy->work = original.work;
  for (int k = 0; k < kMaxPendingInputs; ++k) copy->setInput(k, original.input(k));
  return Storage::deferred(std::move(copy));
}

Entry takeOldest() {
  Entry oldest = std::move(entryAt(0));
  firstEntry = static_cast<int>(&entryAt(1) - entries);
  --entryCount;
  entryBytes -= oldest.result->bytes();
  return oldest;
}

/// Its inputs are older, so it is settled by now which of them wait too. A chain that has reached its limits
/// ends in a result that keeps its bytes. So does one that a kernel has made a derived form of, as of a
/// weight.
void giveUpBytes(const Entry& entry) {
  Storage& result = *entry.result.get();
  if (!result.derived && isWithinLimits(*entry.recipe.get(), kMostPinnedPerByte * result.bytes()))
    result.defer(*entry.recipe.get());
}

}  // namespace

void evaluateKeepingRecipes() {
  // An op is newer than its inputs, so each chain is met at its end.
  while (Pending* pending = Pending::newest()) {
    if (pending->result->owners() == pending->result->pendingReaders) {
      pending->unlink();  // Only recipes need it.
      continue;
    }
    Entry entry{Ref<Storage>::share(pending->result), {}};
    entry.recipe = recipeOf(*entry.result.get());
    entry.result->evaluate();
    if (!entry.recipe) continue;
    entryBytes += entry.result->bytes();
    entryAt(entryCount++) = std::move(entry);
    const float growth =
        kGrowthPerRerun * static_cast<float>(std::exchange(rerunCount, 0)) - kShrinkagePerResult;
    keptCount = std::clamp<float>(keptCount + growth, kFewestKept, kMostKept);
    while (entryCount > static_cast<int>(keptCount) || entryBytes > mostBytes()) giveUpBytes(takeOldest());
  }
}

void forgetRecipes() {
  while (entryCount > 0) takeOldest();
  keptCount = kFewestKept;
  rerunCount = 0;
}

}  // namespace smolder::ops
