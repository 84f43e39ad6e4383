// What bindings/js/core needs to read tensors in place, and to move them out of the heap and back.
#include <emscripten/em_js.h>

#include <cstddef>

#include "autodiff/tape.h"
#include "bind.h"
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

// bindings/js/core/slot.ts reads these fields.
static_assert(offsetof(Descriptor, dtype) == 0 && offsetof(Descriptor, size) == 4 &&
              offsetof(Descriptor, layout) == 8);

double addressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

Tensor empty(const Dims& shape, DType dtype) { return Tensor::empty(shape, dtype); }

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

/// Binds a question about a tensor that cannot fail.
template <auto Question>
void bindQuestion(const char* name) {
  emscripten::function(
      name, +[](Handle handle) -> double { return Question(tensorOf(handle, Quantized::Kept)); });
}

}  // namespace

EMSCRIPTEN_BINDINGS(memory) {
  setReclaimer(Reclaimer::Host, reclaimFromHost);
  bind<empty>("empty");
  bind<holdStorage, Quantized::Kept>("holdStorage");
  bind<newStorage>("newStorage");
  bind<unpark>("unpark");
  bind<autodiff::parkHistory, Quantized::Kept>("parkHistory");
  bindQuestion<[](const Tensor& x) { return addressOf(&x.descriptor()); }>("descriptorAddress");
  bindQuestion<[](const Tensor& x) { return addressOf(x.data()); }>("dataAddress");
  bindQuestion<[](const Tensor& x) { return addressOf(x.storage().data()); }>("storageAddress");
  bindQuestion<[](const Tensor& x) { return x.storage().bytes(); }>("storageBytes");
  bindQuestion<[](const Tensor& x) { return x.storage().owners(); }>("storageOwners");
  expose("descriptorWords", +[] { return kDescriptorWords; });
  emscripten::function("memoryUseAddress", +[] { return addressOf(&memoryUse); });
#ifdef SMOLDER_CHECKED
  showCoreToTests();
  expose("failAllocationAfter", failAllocationAfter);
#endif
}

}  // namespace smolder::binding
