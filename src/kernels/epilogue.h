// Work that follows a product or a convolution, done on each block of the result while it is in the cache.
#pragma once

#include <cstdint>

namespace smolder::kernels {

/// Part of a dense result, in elements: `rows` runs of `cols` neighbours, the first run at `first`.
struct OutputBlock {
  int first;
  int rowStride;
  int rows;
  int cols;
};

/// Drivers aim for blocks of at most this size, which stay in the L1 cache.
constexpr int kEpilogueBytes = 24 << 10;

class Epilogue {
 public:
  /// Meets each element of the result once, with its final value, and may write over it. It runs inside
  /// `parallelFor`.
  virtual void apply(const OutputBlock& block, int thread) const = 0;

  /// For drivers, which know a block by its address.
  void finish(const void* data, int rowStride, int rows, int cols, int thread) const {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(data) - reinterpret_cast<uintptr_t>(result_);
    apply({static_cast<int>(offset / itemSize_), rowStride, rows, cols}, thread);
  }

 protected:
  ~Epilogue() = default;

  const void* result_ = nullptr;
  uint32_t itemSize_ = 1;
};

}  // namespace smolder::kernels
