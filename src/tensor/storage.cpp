#include "tensor/storage.h"

#include <new>
#include <utility>

#include "runtime/allocator.h"
#include "tensor/deferred.h"

namespace smolder {

Ref<Storage> Storage::make(uint64_t bytes, Use use) {
  void* block = allocate(sizeof(Storage) + bytes);
  return Ref<Storage>::adopt(::new (block) Storage(static_cast<uint32_t>(bytes), use));
}

Ref<Storage> Storage::deferred(Ref<Pending> pending) {
  Ref<Storage> storage = make(0);
  pending->result = storage.get();
  storage->data_ = nullptr;
  storage->source_ = Ref<Counted>::adopt(pending.leak());
  return storage;
}

Storage::Storage(uint32_t bytes, Use use)
    : data_(reinterpret_cast<char*>(this + 1)), ownBytes_(bytes), use_(use) {
  total() += ownBytes_;
}

Storage::~Storage() { total() -= ownBytes_; }
void Storage::operator delete(void* block, std::size_t /*bytes*/) { deallocate(block); }

uint32_t Storage::bytes() const {
  return data_ != nullptr && source_ ? static_cast<Storage*>(source_.get())->ownBytes_ : ownBytes_;
}

Pending* Storage::pending() const {
  return data_ == nullptr ? static_cast<Pending*>(source_.get()) : nullptr;
}

void Storage::resolve(Storage& source) {
  source.derived = {};
  data_ = source.data_;
  source_ = source.source_ ? source.source_ : Ref<Counted>::share(&source);
}

void Storage::defer(Storage& recipe) {
  recipe.pending()->result = this;
  data_ = nullptr;
  source_ = std::move(recipe.source_);
}

const char* Storage::evaluate() {
  if (data_ != nullptr) return data_;
  // The op that is run now is not the one that deferred it.
  struct Interlude {
    uint32_t outer = std::exchange(Deferral::opSerial, 0);
    ~Interlude() { Deferral::opSerial = outer; }
  } const interlude;
  pending()->work.evaluate(*this);
  return data_;
}

char* Storage::settled() {
  evaluate();
  for (const Pending* reader = Pending::newest();
       reader != nullptr && reader->opSerial == Deferral::opSerial;) {
    const bool reads = reader->reads(*this);
    if (reads) Ref<Storage>::share(reader->result)->evaluate();
    reader = reads ? Pending::newest() : reader->older();
  }
  return data_;
}

uint32_t& Storage::total() const {
  return use_ == Use::Tensor ? memoryUse.tensorBytes : memoryUse.cacheBytes;
}

}  // namespace smolder
