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
  expose(name, +[](Handle handle) -> double { return Question(tensorOf(handle, Quantized::Kept)); });
}

}  // namespace

EMSCRIPTEN_BINDINGS(memory) {
  setReclaimer(Reclaimer::Host, reclaimFromHost);
  describeFields();
  expose("releaseFreeLists", releaseFreeLists);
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
  expose("memoryUseAddress", +[] { return addressOf(&memoryUse); });
#ifdef SMOLDER_CHECKED
  showCoreToTests();
  expose("failAllocationAfter", failAllocationAfter);
#endif
}

}  // namespace smolder::binding
