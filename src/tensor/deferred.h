// Lazy evaluation. While a `Deferral` lasts, an op on large tensors may check its arguments and give a
// result whose storage only says how to work the values out. Shapes, dtypes and views need no values;
// `data()` and `strided()` evaluate. primitives/fusion.h has the ops that wait, and runs them together.
//
// An op may go on writing to a tensor that it has passed to another op, if it asks for `data()` again first.
#pragma once

#include "runtime/linked.h"
#include "tensor/tensor.h"

namespace smolder {

/// Sets the mode for as long as it lives.
class Deferral {
 public:
  enum DeferralMode : uint8_t {
    Off,
    /// A tensor that still has an owner may be garbage, as in a host's scope. A cheap one is passed over,
    /// and worked out again if it is wanted after all.
    Speculative,
    /// Each tensor is let go of after its last use, so one that has an owner will be read, and is stored.
    Exact,
  };

  explicit Deferral(DeferralMode inner) : outer_(mode) { mode = inner; }
  Deferral(const Deferral&) = delete;
  Deferral& operator=(const Deferral&) = delete;
  ~Deferral() { mode = outer_; }

  static DeferralMode mode;
  /// While ops are being timed, none waits, so that each is charged its own time.
  static bool isSuspended;
  /// Whoever runs ops one after another calls this before each. What an earlier op has read is complete, so
  /// `data()` need not evaluate its readers.
  static void beginOp() { opSerial += 2; }
  /// Odd, or 0 during an evaluation.
  static uint32_t opSerial;
  /// The most that one evaluation may need in the heap at once.
  static uint32_t budgetBytes;

 private:
  DeferralMode outer_;
};

constexpr int kMaxPendingInputs = kernels::kMaxOperands - 1;

/// A deferred op, apart from its inputs' storages. It owns nothing, so it can leave the heap as bytes do.
struct Work {
  /// Resolves the storage, or throws and leaves it as it was.
  void (*evaluate)(Storage& storage);
  /// Dense, over the whole storage.
  Descriptor result;
  Descriptor inputs[kMaxPendingInputs];
  /// How many more evaluations may pass over the result, and not store it, while it has other owners.
  uint8_t skipsLeft;
  bool wasSkipped;
  /// What only `evaluate` understands.
  alignas(8) char settings[144];
};

/// Those that are linked are worked out by `evaluateAll`; the others only when they are read.
struct Pending final : Counted, Linked<Pending> {
  Pending() {}
  ~Pending() override;

  /// A missing tensor stays missing. Only its storage is kept here.
  void setInput(int index, const Tensor& input);
  Tensor input(int index) const;
  bool reads(const Storage& storage) const;

  Work work;
  Ref<Storage> inputs[kMaxPendingInputs];
  /// Its only owner.
  Storage* result = nullptr;
  /// The op that deferred it.
  uint32_t opSerial = Deferral::opSerial;
};

/// Evaluates every deferred storage. Whatever has an owner is taken to be needed.
void evaluateAll();

}  // namespace smolder
