// Decides which ops wait. primitives/fused_pass.h runs them.
#include "primitives/fusion.h"

#include <cstring>
#include <new>

#include "autodiff/tape.h"
#include "primitives/fused_pass.h"
#include "primitives/map.h"

namespace smolder::ops {
namespace {

/// What a chain's inputs may hold, for each element of its result: sixteen float32 tensors.
constexpr uint64_t kMostPinnedBytesPerElement = 64;

/// An op that is passed over may have to run again, which only a cheap one is worth: here an elementwise op
/// while the tape, which often keeps its result, records; and a product, against the store that it saves.
constexpr int kMostCyclesToSkipOnTape = 3;
constexpr int kMostDepthToSkip = 64;
/// Beside a deeper product, a pass of its own over the result costs under a hundredth, so it does not wait.
constexpr int kMostDepthToWait = 512;
constexpr uint8_t kMapSkips = 2;

bool mayWait(const Tensor& result) {
  return isWithinLimits(result.storage(), kMostPinnedBytesPerElement * result.size());
}

/// Its settings are still to be written.
Tensor deferred(const Descriptor& result, const Tensor* inputs, bool isWorthSkipping, uint8_t skips) {
  auto pending = Ref<Pending>::adopt(new Pending());
  Work& work = pending->work;
  work.evaluate = runFusedPass;
  work.result = result;
  work.skipsLeft = isWorthSkipping && Deferral::mode == Deferral::Speculative ? skips : 0;
  work.wasSkipped = false;
  for (int k = 0; k < kMaxPendingInputs; ++k) pending->setInput(k, inputs[k]);
  return {result, Storage::deferred(std::move(pending))};
}

void evaluateEach(const Tensor* inputs) {
  for (int k = 0; k < kMaxPendingInputs; ++k) {
    if (inputs[k]) inputs[k].evaluate();
  }
}

/// A pass goes along the result's memory, and so would meet a new cache line at each element.
bool isTransposed(const Tensor& x, const Descriptor& result) {
  const kernels::Strided operands[] = {
      {nullptr, result.dtype, result.layout.strides},
      {nullptr, x.dtype(), x.layout().expanded(result.layout.shape).strides}};
  return kernels::LoopNest(result.layout.shape, operands, 2).bringTransposedDimToRows();
}

}  // namespace

Tensor deferMap(const kernels::MapOp* op, DType computeType, const Descriptor& result,
                const Tensor* const* given, int count, const kernels::MapParams& params) {
  Tensor inputs[kMaxPendingInputs];
  for (int k = 0; k < count; ++k) {
    const Tensor& x = *given[k];
    const bool isSmall = x.size() < kLeastDeferredElements;
    if (!isSmall && isTransposed(x, result)) return {};
    inputs[k] = isSmall && x.dtype() != computeType ? converted(x, computeType) : x;
    Pending* pending = inputs[k].storage().pending();
    if (pending == nullptr) continue;
    if (!isAligned(x.descriptor(), x.storage(), result)) {
      x.evaluate();
    } else if (pending->work.wasSkipped) {
      pending->work.skipsLeft = 0;
    }
  }
  const bool isCheap = autodiff::recording == 0 || op == nullptr || op->cycles <= kMostCyclesToSkipOnTape;
  Tensor out = deferred(result, inputs, isCheap, kMapSkips);
  new (out.storage().pending()->work.settings) MapSettings{nullptr, op, computeType, params};
  if (mayWait(out)) return out;
  evaluateEach(inputs);
  return mayWait(out) ? out : Tensor();
}

Tensor deferProduct(const Product& product, const Tensor (&inputs)[kMaxPendingInputs], const void* settings,
                    int settingsBytes) {
  if (const int size = elementCount(product.shape); product.depth <= kMostDepthToWait && mayDefer(size)) {
    evaluateEach(inputs);
    Tensor out = deferred({DType::Float32, false, size, Layout::dense(product.shape, product.order)}, inputs,
                          autodiff::recording == 0 && product.depth <= kMostDepthToSkip, 1);
    auto* kept = new (out.storage().pending()->work.settings) ProductSettings;
    kept->run = product.run;
    std::memcpy(kept->bytes, settings, settingsBytes);
    if (mayWait(out)) return out;
  }
  return product.run(inputs, settings, nullptr);
}

bool pinsMoreThanItSaves(const Tensor& x) {
  if (x.storage().pending() == nullptr) return false;
  uint64_t pinned = 0;
  for (const Member& member : Members(x.storage())) {
    if (member.storage->owners() == member.storage->pendingReaders) pinned += member.storage->bytes();
  }
  return pinned > bytesOf(x.storage().pending()->work.result);
}

}  // namespace smolder::ops
