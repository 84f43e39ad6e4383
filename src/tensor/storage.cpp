#include "tensor/storage.h"

#include <new>

#include "runtime/allocator.h"

namespace smolder {

Ref<Storage> Storage::make(uint64_t bytes, Use use) {
  void* block = allocate(sizeof(Storage) + bytes);
  return Ref<Storage>::adopt(::new (block) Storage(static_cast<uint32_t>(bytes), use));
}

Storage::Storage(uint32_t bytes, Use use) : bytes_(bytes), use_(use) { total() += bytes_; }
Storage::~Storage() { total() -= bytes_; }
void Storage::operator delete(void* block, std::size_t /*bytes*/) { deallocate(block); }

uint32_t& Storage::total() const {
  return use_ == Use::Tensor ? memoryUse.tensorBytes : memoryUse.cacheBytes;
}

}  // namespace smolder
