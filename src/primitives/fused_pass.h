// Evaluates a deferred storage together with all that it waits for. Ops use primitives/fusion.h instead.
#pragma once

#include <vector>

#include "primitives/fusion.h"

namespace smolder::ops {

/// The two kinds of `Work::settings`. Each starts with the producer, which an elementwise op has none of.
struct MapSettings {
  Producer run;
  /// Null for a change of dtype.
  const kernels::MapOp* op;
  DType computeType;
  kernels::MapParams params;
};

struct ProductSettings {
  Producer run;
  alignas(8) char bytes[kProductSettingsBytes];
};

static_assert(sizeof(MapSettings) <= sizeof(Work::settings) &&
              sizeof(ProductSettings) <= sizeof(Work::settings));

template <class Settings>
const Settings& settingsOf(const Pending& pending) {
  return *reinterpret_cast<const Settings*>(pending.work.settings);
}

/// A storage that takes part in a pass: a deferred one, or an input that has its values.
struct Member {
  Storage* storage;
  /// How many of its owners are gone once the pass has run.
  int endingUses = 0;
  bool isStored = false;
  /// Whether every op reads it element for element as it writes its own result.
  bool isAligned = true;
  int value = 0;
  /// Takes its values, if they are stored.
  Ref<Storage> target = {};
};

/// A deferred storage, after all that it reads. Each comes once, and after its own inputs.
class Members : public std::vector<Member> {
 public:
  explicit Members(Storage& last);
  Member* find(const Storage* storage);

 private:
  void add(Storage& storage);
};

inline uint64_t bytesOf(const Descriptor& dense) { return uint64_t{1} * dense.size * itemSize(dense.dtype); }

/// Whether the chain that ends in a deferred `result` is short enough, and its inputs hold little enough.
bool isWithinLimits(Storage& result, uint64_t mostPinnedBytes);

/// Whether `input` shows the whole of `storage`, with each element at the place that it has in `result`.
bool isAligned(const Descriptor& input, const Storage& storage, const Descriptor& result);

void runFusedPass(Storage& storage);

/// Counts the unlinked ops that passes run, which have all run before: see primitives/rematerialize.h.
extern uint32_t rerunCount;

}  // namespace smolder::ops
