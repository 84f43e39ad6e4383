#include "primitives/result_hook.h"

#include <algorithm>

#include "runtime/parallel.h"

namespace smolder::ops {

void ResultHook::attach(ResultHook* hook, const Tensor& result) {
  if (hook == nullptr) return;
  hook->result_ = result.data();
  hook->itemSize_ = itemSize(result.dtype());
  hook->begin(result);
}

Tensor ResultHook::applyTo(ResultHook* hook, Tensor result) {
  attach(hook, result);
  if (hook == nullptr || result.size() == 0) return result;
  int width = 1;
  for (int dim = 0; dim < result.rank(); ++dim) {
    if (result.strides()[dim] == 1) width = std::max(width, result.shape()[dim]);
  }
  const int most = kernels::kEpilogueBytes / itemSize(result.dtype());
  const int height = result.size() / width;
  const int cols = std::min(width, most);
  const int rows = most / cols;
  const int across = ceilDiv(width, cols);
  parallelFor(ceilDiv(height, rows) * across, most, [&](int begin, int end, int thread) {
    for (int block = begin; block < end; ++block) {
      const int row = block / across * rows;
      const int col = block % across * cols;
      hook->apply({row * width + col, width, std::min(rows, height - row), std::min(cols, width - col)},
                  thread);
    }
  });
  return result;
}

}  // namespace smolder::ops
