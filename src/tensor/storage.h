// The bytes that a tensor and its views share. They hold no pointers, so they can leave the heap and return.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/ref.h"

namespace smolder {

struct Pending;

class alignas(16) Storage final : public Counted {
 public:
  /// Which of the totals of `memoryUse` the bytes count toward.
  enum class Use : uint8_t { Tensor, Cache };

  /// The bytes are not cleared.
  static Ref<Storage> make(uint64_t bytes, Use use = Use::Tensor);
  /// One that has no bytes until they are asked for: see tensor/deferred.h.
  static Ref<Storage> deferred(Ref<Pending> pending);
  ~Storage() override;
  static void operator delete(void* block, std::size_t bytes);

  /// May allocate and throw: it evaluates a deferred storage, and since the caller may be about to write,
  /// what the running op has deferred on these bytes.
  char* data() { return data_ != nullptr && pendingReaders == 0 ? data_ : settled(); }
  /// The first of those two alone, for a caller that only reads.
  const char* evaluate();
  /// 0 while it is deferred.
  uint32_t bytes() const;

  /// What is still to be worked out, if anything.
  Pending* pending() const;
  /// Ends the wait: from here on its bytes are those of `source`, which nothing else may read.
  void resolve(Storage& source);
  /// The reverse: lets go of its bytes, and takes over the work of a deferred `recipe`, which may not be used
  /// again.
  void defer(Storage& recipe);

  /// What tensor/derived.h keeps for these bytes; it goes when they go.
  Ref<Counted> derived;
  /// How many of its owners are the inputs of deferred storages.
  int pendingReaders = 0;

  /// What `cat` wrote here last: how many elements, along which dim, and how far. Past that there may be
  /// spare room.
  struct Joined {
    int size = 0;
    int length = 0;
    int8_t dim = -1;
    /// How many results in a row, up to this one, grew from the one before by a little.
    uint8_t appends = 0;
  };
  Joined joined;

 private:
  Storage(uint32_t bytes, Use use);
  uint32_t& total() const;
  char* settled();

  char* data_;
  /// A `Pending` while `data_` is null. After that, the storage whose bytes these are, unless they are its
  /// own.
  Ref<Counted> source_;
  uint32_t ownBytes_;
  Use use_;
};

}  // namespace smolder
