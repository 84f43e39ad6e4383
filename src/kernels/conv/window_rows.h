// Gathers the windows of a convolution's output pixels as the rows of a matrix: im2col, a block at a time.
#pragma once

#include "kernels/conv/conv.h"
#include "runtime/allocator.h"

namespace smolder::kernels {

/// Cuts `count` pixels from `first` on into runs of neighbours along the width. `row` counts from `first`.
void forEachRun(const Convolution& conv, const int* list, int first, int count,
                FunctionRef<void(const Pixel& start, int row, int length)> visit);

class WindowRows {
 public:
  /// `list` may be null, as in a `PixelList`.
  WindowRows(const Convolution& conv, const int* list);

  uint64_t bytesFor(int rows) const { return isInPlace_ ? 0 : uint64_t{1} * rows * stride_ * size_; }

  void gather(char* scratch, int first, int count, int group) const;
  /// Where `gather` leaves the rows.
  Matrix rowsAt(const char* scratch, int first, int group) const;

 private:
  void gatherInside(uint8_t* to, const uint8_t* from, int length) const;
  void gatherAtEdge(uint8_t* to, const uint8_t* from, const int* corner) const;

  const Convolution& conv_;
  const int* list_;
  int size_;
  /// In bytes, of the runs of a window.
  Scratch<int> offsets_;
  Pitches pitches_;
  int runs_;
  int runBytes_;
  int stride_;
  bool isInPlace_;
};

}  // namespace smolder::kernels
