#include "kernels/quant/scheme.h"

#include <algorithm>

namespace smolder::kernels {
namespace {

constexpr int kMostSmallWaste = 16384;
constexpr int kLongestPitch = 1024;

uint64_t padded(int count) { return uint64_t{kCellSide} * ceilDiv(count, kCellSide); }

}  // namespace

void Scheme::arrange(bool isForced) {
  const uint64_t size = static_cast<uint64_t>(lines) * depth;
  const uint64_t waste = padded(lines) * padded(depth) - size;
  const uint64_t allowed = std::max(size / 8, std::min<uint64_t>(2 * size + 64, kMostSmallWaste));
  isMatrix = isForced || waste <= allowed;
  pitch = isMatrix ? depth : std::min(roundUp(static_cast<int>(size / 128) + 1, kCellSide), kLongestPitch);
}

uint64_t Scheme::codeBytes() const {
  if (depth == 0) return 0;
  const int rows = isMatrix ? lines : ceilDiv(lines * depth, pitch);
  return padded(rows) * padded(pitch) / 8 * bits;
}

uint32_t Scheme::tableSize() const {
  if (isPerTensor()) return kCellSide;
  return static_cast<uint32_t>(isMatrix ? padded(lines) : lines) * groupsPerLine();
}

uint32_t Scheme::tableIndex(int line, int group) const {
  if (isPerTensor()) return 0;
  if (!isMatrix) return line * groupsPerLine() + group;
  return (line / kCellSide * groupsPerLine() + group) * kCellSide + line % kCellSide;
}

uint64_t Scheme::storageBytes() const {
  return codeBytes() + uint64_t{sizeof(float)} * tableSize() * (coding == Coding::Symmetric ? 1 : 2);
}

Packed::Packed(const Scheme& scheme, void* storage)
    : scheme(scheme),
      codes(static_cast<uint8_t*>(storage)),
      scales(reinterpret_cast<float*>(reinterpret_cast<uintptr_t>(storage) + scheme.codeBytes())),
      shifts(scheme.coding == Coding::Symmetric ? nullptr : scales + scheme.tableSize()) {}

}  // namespace smolder::kernels
