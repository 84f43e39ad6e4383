// All of the core's memory comes from here, `new` included. Only the main thread may allocate.
#pragma once

#include <cstddef>
#include <cstdint>

namespace smolder {

/// Bytes past the end of every allocation that may be read, so that kernels can load whole vectors.
constexpr size_t kReadPadding = 64;

/// Aligned to 16 bytes and not cleared. When the heap is full it asks the reclaimers for room, and then
/// throws an OutOfMemory fault.
void* allocate(uint64_t bytes);
void deallocate(void* block) noexcept;

/// Frees the small blocks that are kept for reuse, any of which may split the free room.
void releaseFreeLists();

/// What is in use. The binding reads these fields in place.
struct MemoryUse {
  uint32_t allocatedBytes;
  uint32_t tensorBytes;
  uint32_t cacheBytes;
};
extern MemoryUse memoryUse;

/// Who can free memory when the heap is full, in the order in which they are asked.
enum class Reclaimer : uint8_t { Caches, Host };
void setReclaimer(Reclaimer which, void (*reclaim)());

#ifdef SMOLDER_CHECKED
/// Makes the allocation after the next `count` fail; -1 turns that off. Gives what was left of the last
/// count.
int failAllocationAfter(int count);
#endif

/// Uncleared working memory that lives as long as this object.
template <class T>
class Scratch {
 public:
  explicit Scratch(uint64_t count) : data_(static_cast<T*>(allocate(count * sizeof(T)))) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { deallocate(data_); }

  T* data() const { return data_; }
  T& operator[](size_t index) const { return data_[index]; }

 private:
  T* data_;
};

}  // namespace smolder
