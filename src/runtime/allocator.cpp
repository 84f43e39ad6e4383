// malloc does the work: it merges free neighbours, and hands a warm buffer to the next request of its
// size. In front of it, short lists of small blocks keep its lock off the path of a small op.
#include "runtime/allocator.h"

#include <cstdlib>
#include <initializer_list>
#include <new>
#include <utility>

#include "runtime/error.h"

namespace smolder {

MemoryUse memoryUse;

namespace {

constexpr size_t kAlignment = 16;
constexpr size_t kClassBytes = 64;
constexpr size_t kClassCount = 16;
constexpr uint64_t kLargestBlock = UINT32_MAX - (1U << 20);
constexpr size_t kLargestPiece = 1U << 28;
constexpr size_t kSmallestPiece = 1U << 16;

#ifdef SMOLDER_CHECKED
constexpr int kKeptPerClass = 0;       // Reuse would hide a use after free from the sanitizer.
constexpr bool kGrowsToLimit = false;  // The sanitizer has a malloc of its own.
int allocationsUntilFailure = -1;
#else
constexpr int kKeptPerClass = 64;
constexpr bool kGrowsToLimit = true;
#endif

/// Sits just before each block. malloc aligns to 8 bytes, so there is always room.
struct Header {
  uint32_t bytes;
  void* base;
};

struct FreeList {
  void* first;
  int length;
};

FreeList freeLists[kClassCount];
void (*reclaimers[2])();

Header& headerOf(void* block) { return static_cast<Header*>(block)[-1]; }

void* fromMalloc(size_t bytes) {
  auto* base = static_cast<char*>(std::malloc(bytes + kAlignment + kReadPadding));
  if (base == nullptr) return nullptr;
  void* block = base + kAlignment - reinterpret_cast<uintptr_t>(base) % kAlignment;
  headerOf(block) = {static_cast<uint32_t>(bytes), base};
  return block;
}

/// malloc grows the heap by a whole request even if most of that is free at its top, and so fails early. This
/// takes what is left of the heap in pieces, which merge with the top when they are freed.
void growToLimit() {
  void* chain = nullptr;
  for (size_t bytes = kLargestPiece; bytes >= kSmallestPiece; bytes /= 2) {
    while (void* piece = std::malloc(bytes)) {
      *static_cast<void**>(piece) = chain;
      chain = piece;
    }
  }
  while (chain != nullptr) std::free(std::exchange(chain, *static_cast<void**>(chain)));
}

[[noreturn]] void failToAllocate(uint64_t bytes) {
  fail(Fault::OutOfMemory,
       "no room for {} more bytes with {} in use; use smaller tensors or a larger maxMemory", bytes,
       memoryUse.allocatedBytes);
}

[[gnu::noinline]] void* allocateFresh(uint64_t bytes) {
  if (bytes > kLargestBlock) failToAllocate(bytes);
  void* block = fromMalloc(bytes);
  for (auto* makeRoom : {kGrowsToLimit ? growToLimit : nullptr, reclaimers[0], reclaimers[1]}) {
    if (block != nullptr || makeRoom == nullptr) continue;
    makeRoom();
    releaseFreeLists();
    block = fromMalloc(bytes);
  }
  if (block == nullptr) failToAllocate(bytes);
  return block;
}

}  // namespace

void* allocate(uint64_t bytes) {
#ifdef SMOLDER_CHECKED
  if (allocationsUntilFailure >= 0 && allocationsUntilFailure-- == 0) failToAllocate(bytes);
#endif
  void* block = nullptr;
  if (bytes >= kClassBytes * kClassCount) {
    block = allocateFresh(bytes);
  } else if (FreeList& list = freeLists[bytes / kClassBytes]; list.first == nullptr) {
    block = allocateFresh(bytes | (kClassBytes - 1));
  } else {
    block = list.first;
    list = {*static_cast<void**>(block), list.length - 1};
  }
  memoryUse.allocatedBytes += headerOf(block).bytes;
  return block;
}

void deallocate(void* block) noexcept {
  if (block == nullptr) return;
  const Header header = headerOf(block);
  memoryUse.allocatedBytes -= header.bytes;
  const size_t sizeClass = header.bytes / kClassBytes;
  if (sizeClass >= kClassCount || freeLists[sizeClass].length == kKeptPerClass) return std::free(header.base);
  FreeList& list = freeLists[sizeClass];
  *static_cast<void**>(block) = list.first;
  list = {block, list.length + 1};
}

void releaseFreeLists() {
  for (FreeList& list : freeLists) {
    while (list.first != nullptr)
      std::free(headerOf(std::exchange(list.first, *static_cast<void**>(list.first))).base);
    list.length = 0;
  }
}

void setReclaimer(Reclaimer which, void (*reclaim)()) { reclaimers[static_cast<int>(which)] = reclaim; }

#ifdef SMOLDER_CHECKED
int failAllocationAfter(int count) {
  const int left = allocationsUntilFailure;
  allocationsUntilFailure = count;
  return left;
}
#endif

}  // namespace smolder

void* operator new(size_t bytes) { return smolder::allocate(bytes); }
void* operator new[](size_t bytes) { return smolder::allocate(bytes); }
void operator delete(void* block) noexcept { smolder::deallocate(block); }
void operator delete[](void* block) noexcept { smolder::deallocate(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { smolder::deallocate(block); }
void operator delete[](void* block, size_t /*bytes*/) noexcept { smolder::deallocate(block); }
