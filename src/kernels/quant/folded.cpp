#include "kernels/quant/folded.h"

#include <algorithm>

#include "runtime/allocator.h"
#include "runtime/parallel.h"
#include "simd/simd.h"

namespace smolder::kernels::quant {
namespace {

using namespace simd;

/// The most columns, and rows, that are taken at a time.
constexpr int kChunkCols = 512;
constexpr int kChunkRows = 32;

/// The bare codes of some columns: symmetric, with a scale of 1. What that leaves out may be large and cancel
/// much of the product, so the activations are then kept wide.
IntegerProduct bareProduct(Packed packed, int firstCol, int cols) {
  static constexpr float kOnes[kCellSide] = {1, 1, 1, 1, 1, 1, 1, 1};
  Scheme& scheme = packed.scheme;
  const bool isWide = scheme.coding != Coding::Symmetric;
  scheme.coding = Coding::Symmetric;
  scheme.dim = -1;
  scheme.blockSize = 0;
  packed.scales = const_cast<float*>(kOnes);
  packed.codes += firstCol / kCellSide * scheme.cellBytes();
  return {{packed, cols, scheme.lines, 0, true}, {.isWide = isWide}};
}

/// For each line, its scale in `group`, and what it adds to a code times that scale.
void gatherGroup(const Packed& packed, int group, float* scales, float* addends) {
  const Scheme& scheme = packed.scheme;
  const uint32_t panelStride = scheme.tableIndex(kCellSide, 0);
  for (int line = 0; line < scheme.lines; line += 4) {
    const uint32_t index = line / kCellSide * panelStride + group * kCellSide + line % kCellSide;
    const F32 scale = load(packed.scales + index);
    store(scales + line, scale);
    if (packed.shifts == nullptr) continue;
    const F32 shift = load(packed.shifts + index);
    store(addends + line, scheme.coding == Coding::Affine
                              ? -shift * scale
                              : scale * static_cast<float>(scheme.bias()) + shift);
  }
}

void addDot(float* out, int cols, const float* a, const float* b, int depth) {
  F32 sums = {};
  int k = 0;
  for (; k + 4 <= depth; k += 4) sums = madd(load(a + k), load(b + k), sums);
  float sum = sumLanes(sums);
  for (; k < depth; ++k) sum += a[k] * b[k];
  for (int col = 0; col < cols; col += 4) storeFirst(out + col, load(out + col) + sum, cols - col);
}

}  // namespace

void multiplyFolded(const Packed& weights, const Rows& rows, const Output& out) {
  const Scheme& scheme = weights.scheme;
  const int depth = scheme.lines;
  const int stride = roundUp(depth, 4);
  const int length = scheme.groupLength();
  const int chunksPerGroup = ceilDiv(length, kChunkCols);
  const uint64_t floats = uint64_t{2U + std::min(rows.count, kChunkRows)} * stride;
  const uint64_t perThread = sizeof(float) * floats + bareProduct(weights, 0, 0).scratchBytes();
  const Scratch<char> scratch(perThread * threadCount());
  const int64_t cycles = (int64_t{rows.count} + 2) * depth * std::min(length, kChunkCols) / 16;
  parallelFor(scheme.groupsPerLine() * chunksPerGroup, cycles, [&](int begin, int end, int thread) {
    auto* scales = reinterpret_cast<float*>(scratch.data() + perThread * thread);
    float* addends = scales + stride;
    float* folded = addends + stride;
    for (int chunk = begin; chunk < end; ++chunk) {
      const int group = chunk / chunksPerGroup;
      const int inGroup = chunk % chunksPerGroup * kChunkCols;
      const int col = group * length + inGroup;
      const int cols = std::min({kChunkCols, length - inGroup, scheme.depth - col});
      if (cols <= 0) continue;
      gatherGroup(weights, group, scales, addends);
      const IntegerProduct product = bareProduct(weights, col, cols);
      for (int first = 0; first < rows.count; first += kChunkRows) {
        const int count = std::min(kChunkRows, rows.count - first);
        const auto rowAt = [&](int row) {
          return static_cast<const float*>(rows.data) + (first + row) * rows.stride;
        };
        for (int row = 0; row < count; ++row) {
          for (int k = 0; k < depth; k += 4)
            store(folded + row * stride + k, load(rowAt(row) + k) * load(scales + k));
        }
        float* to = out.data + first * out.stride + col;
        product.multiplyIn(reinterpret_cast<char*>(scales + floats), {folded, stride, count, {}},
                           {to, out.stride, out.bias != nullptr ? out.bias + col : nullptr});
        for (int row = 0; row < count && weights.shifts != nullptr; ++row)
          addDot(to + row * out.stride, cols, rowAt(row), addends, depth);
      }
    }
  });
}

}  // namespace smolder::kernels::quant
