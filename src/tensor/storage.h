// The bytes that a tensor and its views share. They hold no pointers, so they can leave the heap and return.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/ref.h"

namespace smolder {

class alignas(16) Storage final : public Counted {
 public:
  /// Which of the totals of `memoryUse` the bytes count toward.
  enum class Use : uint8_t { Tensor, Cache };

  /// The bytes are not cleared.
  static Ref<Storage> make(uint64_t bytes, Use use = Use::Tensor);
  ~Storage() override;
  static void operator delete(void* block, std::size_t bytes);

  char* data() { return reinterpret_cast<char*>(this + 1); }
  uint32_t bytes() const { return bytes_; }

  /// What tensor/derived.h keeps for these bytes; it goes when they go.
  Ref<Counted> derived;

 private:
  Storage(uint32_t bytes, Use use);
  uint32_t& total() const;

  uint32_t bytes_;
  Use use_;
};

}  // namespace smolder
