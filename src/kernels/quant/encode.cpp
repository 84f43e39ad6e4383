// Quantizing: one pass finds each group's scale and zero point, and a second rounds the values.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "kernels/quant/codes.h"
#include "runtime/parallel.h"
#include "simd/integer.h"

namespace smolder::kernels::quant {
namespace {

using namespace simd;
using Limits = std::numeric_limits<float>;

/// The values that are rounded at a time; a whole number of cells.
constexpr int kSpan = 2048;

/// The sizes of the lowest and the highest value, with zero counted among them.
struct Range {
  float below;
  float above;
};

/// As integers, the bits of floats of one sign rise with their size, and a NaN is largest.
Range rangeOf(const float* values, int count) {
  I32 below = {};
  I32 above = {};
  const auto take = [&](I32 bits) {
    above = integerMax(above, bits);
    below = integerMax(below, bits ^ INT32_MIN);
  };
  int i = 0;
  for (; i + 4 <= count; i += 4) take(as<I32>(load(values + i)));
  for (; i < count; ++i) take(loadWord(values + i));
  return {as<F32>(maxOfLanes(below))[0], as<F32>(maxOfLanes(above))[0]};
}

struct Group {
  float scale;
  float zeroPoint;
};

Group groupFor(Range range, const Scheme& scheme) {
  const float top = scheme.bias() - 1;
  const bool isAffine = scheme.coding == Coding::Affine;
  const float given = isAffine ? 2 * top + 1 : top;
  const float width = isAffine ? range.above + range.below : std::max(range.above, range.below);
  float scale = std::isinf(width) ? range.above / given + range.below / given : width / given;
  scale = width == 0 ? 0.1F : std::max(scale, Limits::denorm_min());
  const float stepsBelow = isAffine ? roundAway(splat(range.below / scale))[0] : 0;
  // Near the largest float, the outermost code could stand for infinity.
  const float reach = std::max(stepsBelow, given - stepsBelow);
  if (std::isinf(reach * scale)) scale = Limits::max() / reach * (1 - Limits::epsilon());
  return {scale, stepsBelow - top - 1};
}

bool measure(const Packed& to, const float* values) {
  const Scheme& scheme = to.scheme;
  const int length = scheme.isPerTensor() ? scheme.lines * scheme.depth : scheme.depth;
  std::atomic<bool> isFinite = true;
  parallelFor(scheme.isPerTensor() ? 1 : scheme.lines, length, [&](int begin, int end, int /*thread*/) {
    const float* first = values + begin * length;
    forEachGroup(scheme, begin * length, (end - begin) * length, [&](int done, int count, uint32_t index) {
      const Range range = rangeOf(first + done, count);
      if (!std::isfinite(range.below) || !std::isfinite(range.above)) isFinite = false;
      const Group group = groupFor(range, scheme);
      if (scheme.isPerTensor()) return writeGroups(to, 0, 1, &group.scale, &group.zeroPoint);
      to.scales[index] = group.scale;
      if (to.shifts != nullptr) to.shifts[index] = group.zeroPoint;
    });
  });
  return isFinite;
}

void encodeSpan(const Packed& to, const float* values, int first, int count) {
  const F32 highest = splat<float>(to.scheme.bias() - 1);
  const F32 lowest = to.shifts != nullptr ? -highest - 1 : -highest;
  int8_t codes[kSpan + 16];
  forEachGroup(to.scheme, first, count, [&](int done, int length, uint32_t index) {
    const float scale = to.scales[index];
    const float zeroPoint = to.shifts != nullptr ? to.shifts[index] : 0;
    const auto rounded = [&](int at) {
      const F32 given = load(values + first + at) / scale + zeroPoint;
      return roundSmall(roundAway(fastMin(fastMax(given, lowest), highest)));
    };
    for (int i = done; i < done + length; i += 16)
      store(codes + i, narrow(narrow(rounded(i), rounded(i + 4)), narrow(rounded(i + 8), rounded(i + 12))));
  });
  writeCodes(to, first, count, codes);
}

}  // namespace

bool encode(const Packed& to, const float* values) {
  const int size = to.scheme.lines * to.scheme.depth;
  if (size == 0) return true;
  if (!measure(to, values)) return false;
  const int pitch = to.scheme.pitch;
  const int spansPerRow = ceilDiv(pitch, kSpan);
  const int spans = ceilDiv(size, pitch) * spansPerRow;
  parallelFor(spans, 2 * std::min(pitch, kSpan), [&](int begin, int end, int /*thread*/) {
    for (int span = begin; span < end; ++span) {
      const int column = span % spansPerRow * kSpan;
      const int first = span / spansPerRow * pitch + column;
      encodeSpan(to, values, first, std::min({kSpan, pitch - column, size - first}));
    }
  });
  return true;
}

}  // namespace smolder::kernels::quant
