// Work that follows a product or a convolution, done on each block of the result while it is in the cache.
#pragma once

#include <cstdint>
#include <optional>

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

/// What float32 values are clamped to. Neither is NaN, and a NaN among the values stays.
struct Bounds {
  float low;
  float high;
};

class Epilogue {
 public:
  /// Null unless all that it does is to clamp in place. A kernel may then do that itself, in place of
  /// `apply`.
  const Bounds* bounds() const { return bounds_ ? &*bounds_ : nullptr; }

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
  std::optional<Bounds> bounds_;
};

}  // namespace smolder::kernels
