#pragma once

#include "kernels/loop_nest.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"

namespace smolder::kernels {

/// Uncleared working memory for each thread, with a label that says what it holds.
class ThreadScratch {
 public:
  [[gnu::noinline]] explicit ThreadScratch(uint64_t bytes)
      : share_((bytes + 2 * kGap - 1) / kGap * kGap), bytes_(share_ * threadCount()) {
    for (int thread = 0; thread < threadCount(); ++thread) label(thread) = -1;
  }

  template <class T = char>
  T* of(int thread) const {
    return reinterpret_cast<T*>(advance(bytes_.data(), thread, static_cast<int>(share_)));
  }

  /// Sets the label, and tells whether it was another.
  bool relabel(int thread, int contents) const {
    const bool isNew = label(thread) != contents;
    label(thread) = contents;
    return isNew;
  }

 private:
  /// A cache line. It also takes the stores that run past the end.
  static constexpr int kGap = 64;

  int& label(int thread) const { return of<int>(thread + 1)[-1]; }

  uint64_t share_;
  Scratch<char> bytes_;
};

}  // namespace smolder::kernels
