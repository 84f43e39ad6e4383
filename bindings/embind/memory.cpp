// What bindings/js/core needs to read tensors in place, and to move them out of the heap and back.
#include <emscripten/em_js.h>

#include <cstddef>

#include "autodiff/tape.h"
#include "bind.h"
#include "ops/elementwise/cast.h"
#include "primitives/fusion.h"
#include "primitives/rematerialize.h"
#include "runtime/allocator.h"

// clang-format off
EM_JS(void, reclaimFromHost, (), { Module["reclaim"](); });
#ifdef SMOLDER_CHECKED
EM_JS(void, showCoreToTests, (), { globalThis.smolderCheckedCore = Module; });
#endif
// clang-format on

namespace smolder::binding {
namespace {

constexpr int kDescriptorWords = sizeof(Descriptor) / sizeof(int);

/// The byte offsets of the fields that JavaScript reads in place.
void describeFields() {
  describeConstant("DESCRIPTOR_WORDS", kDescriptorWords);
  describeConstant("DTYPE_OFFSET", offsetof(Descriptor, dtype));
  describeConstant("SIZE_OFFSET", offsetof(Descriptor, size));
  describeConstant("RANK_OFFSET", offsetof(Descriptor, layout.shape) + Dims::sizeOffset());
  describeConstant("SHAPE_OFFSET", offsetof(Descriptor, layout.shape) + Dims::valuesOffset());
  describeConstant("BITS_OFFSET", offsetof(Descriptor, scheme.bits));
  describeConstant("CODING_OFFSET", offsetof(Descriptor, scheme.coding));
  describeConstant("GROUP_DIM_OFFSET", offsetof(Descriptor, scheme.dim));
  describeConstant("BLOCK_SIZE_OFFSET", offsetof(Descriptor, scheme.blockSize));
  describeConstant("ALLOCATED_BYTES_OFFSET", offsetof(MemoryUse, allocatedBytes));
  describeConstant("TENSOR_BYTES_OFFSET", offsetof(MemoryUse, tensorBytes));
  describeConstant("CACHE_BYTES_OFFSET", offsetof(MemoryUse, cacheBytes));
}

double addressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

Tensor empty(const Dims& shape, DType dtype) { return Tensor::empty(shape, dtype); }

/// Row-major, and with its values worked out, so that asking for their address cannot fail.
Tensor readable(const Tensor& x, DType dtype) {
  Tensor dense = ops::contiguous(ops::cast(x, dtype));
  dense.data();
  return dense;
}

/// A tensor that stands for a whole storage. It has rank 0, as a storage may have 2^31 bytes or more.
Tensor holderOf(Ref<Storage> storage) { return {{DType::Uint8, false, 0, {}}, std::move(storage)}; }

Tensor holdStorage(const Tensor& x) { return holderOf(x.body()->storage); }
Tensor newStorage(double bytes) { return holderOf(Storage::make(static_cast<uint64_t>(bytes))); }

Tensor unpark(const Tensor& holder, std::span<const double> words, double historyTicket) {
  Descriptor descriptor{};
  for (int i = 0; i < kDescriptorWords; ++i)
    reinterpret_cast<int*>(&descriptor)[i] = static_cast<int>(words[i]);
  return autodiff::withHistory({descriptor, holder.body()->storage}, autodiff::parkedHistory(historyTicket));
}

/// A deferred storage leaves the heap as its `Work`, beside claims on its inputs.
double contentsAddress(const Tensor& x) {
  const Pending* pending = x.storage().pending();
  return pending != nullptr ? addressOf(&pending->work) : addressOf(x.storage().evaluate());
}

double contentsBytes(const Tensor& x) {
  return x.storage().pending() != nullptr ? sizeof(Work) : x.storage().bytes();
}

/// The bytes of a tensor that has values, no history, and no owner but its handle and this call; else 0.
double bytesIfUnshared(const Tensor& x) {
  const autodiff::Node* node = autodiff::nodeOf(x);
  return x.isSoleOwner(2) && (node == nullptr || node->levels == 0) ? x.storage().bytes() : 0;
}

/// How many inputs a deferred storage waits on; else 0.
double pendingInputCount(const Tensor& x) {
  const Pending* pending = x.storage().pending();
  int count = pending != nullptr ? kMaxPendingInputs : 0;
  while (count > 0 && !pending->inputs[count - 1]) --count;
  return count;
}

Tensor holdPendingInput(const Tensor& x, int index) { return holderOf(x.storage().pending()->inputs[index]); }

/// Its `Work` is still to be written.
Tensor newDeferredStorage(const Tensors& holders) {
  auto pending = Ref<Pending>::adopt(new Pending());
  for (size_t k = 0; k < holders.size(); ++k) pending->setInput(static_cast<int>(k), holders[k]);
  return holderOf(Storage::deferred(std::move(pending)));
}

/// Binds a question about a tensor that cannot fail.
template <auto Question>
void bindQuestion(const char* name) {
  expose(name, +[](Handle handle) -> double { return Question(tensorOf(handle, Quantized::Kept)); });
}

}  // namespace

EMSCRIPTEN_BINDINGS(memory) {
  setReclaimer(Reclaimer::Host, [] {
    // The host's calls into the core do not end the op that asked for room.
    const uint32_t serial = Deferral::opSerial;
    ops::forgetRecipes();
    reclaimFromHost();
    Deferral::opSerial = serial;
  });
  describeFields();
  expose("releaseFreeLists", releaseFreeLists);
  bind<empty>("empty");
  bind<holdStorage, Quantized::Kept>("holdStorage");
  bind<newStorage>("newStorage");
  bind<unpark>("unpark");
  bind<autodiff::parkHistory, Quantized::Kept>("parkHistory");
  bindQuestion<[](const Tensor& x) { return addressOf(&x.descriptor()); }>("descriptorAddress");
  bindQuestion<[](const Tensor& x) { return addressOf(x.data()); }>("dataAddress");
  bindQuestion<[](const Tensor& x) { return addressOf(&x.storage()); }>("storageId");
  bindQuestion<contentsAddress>("contentsAddress");
  bindQuestion<contentsBytes>("contentsBytes");
  bindQuestion<bytesIfUnshared>("bytesIfUnshared");
  bindQuestion<pendingInputCount>("pendingInputCount");
  bind<holdPendingInput>("holdPendingInput");
  bind<newDeferredStorage>("newDeferredStorage");
  bind<readable>("readable");
  bind<+[](const Tensor& x) {
    if (ops::pinsMoreThanItSaves(x)) x.evaluate();
  },
       Quantized::Kept>("evaluateIfSmaller");
  bind<evaluateAll>("evaluateAll");
  bind<ops::evaluateKeepingRecipes>("evaluateKeepingRecipes");
  expose("forgetRecipes", ops::forgetRecipes);
  // Gives whether anything is deferred.
  expose(
      "setDeferral", +[](Deferral::DeferralMode mode) -> int {
        Deferral::mode = mode;
        return Pending::newest() != nullptr ? 1 : 0;
      });
  expose("suspendDeferral", +[](int isSuspended) { Deferral::isSuspended = isSuspended != 0; });
  expose("setDeferralBudget", +[](double bytes) { Deferral::budgetBytes = static_cast<uint32_t>(bytes); });
  bindQuestion<[](const Tensor& x) { return x.storage().owners(); }>("storageOwners");
  expose("memoryUseAddress", +[] { return addressOf(&memoryUse); });
#ifdef SMOLDER_CHECKED
  showCoreToTests();
  expose("failAllocationAfter", failAllocationAfter);
#endif
}

}  // namespace smolder::binding
