// Four windows at a time are each folded to a vector, and those to one. A table says where each window
// starts, so the four may lie in different lines, and short lines are as fast as long ones.
#include "kernels/pool/line_maxima.h"

#include "kernels/copy.h"
#include "kernels/gemm/vectors.h"
#include "kernels/pool/fold_rows.h"
#include "kernels/pool/small_windows.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Short lines share a table of about this many windows.
constexpr int kTableWindows = 512;
constexpr int kShortLine = 32;

/// `starts` runs on to a multiple of four. Windows have `Length` elements, or for 8 from 5 to 8, or for 0
/// more. Tells whether it may have met a NaN.
template <int Length>
bool foldWindows(float* out, const float* in, const int* starts, int count, int length) {
  constexpr bool kIsOneVector = Length > 0 && Length <= 4;
  const int last = length - 4;
  // Products keep a NaN, and run on units that the maxima leave idle.
  F32 witness{};
  for (; count > 0; count -= 4, out += 4, starts += 4) {
    const float* from[4];
    F32 v[4];
    F32 products{};
    SMOLDER_EACH(j, 4) {
      from[j] = in + starts[j];
      v[j] = load(from[j]);
      const F32 other = kIsOneVector ? v[j] : load(from[j] + last);
      products = j == 0 ? v[j] * other : madd(v[j], other, products);
      if (!kIsOneVector) v[j] = fastMax(v[j], other);
    }
    for (int i = 4; Length == 0; i += 4) {
      F32 next[4];
      SMOLDER_EACH(j, 4) next[j] = load(from[j] + i);
      SMOLDER_EACH(j, 2) witness += next[j] * next[j + 2];
      SMOLDER_EACH(j, 4) v[j] = fastMax(v[j], next[j]);
      if (i + 4 >= last) break;
    }
    witness *= products;
    const auto halved = [](F32 a, F32 b) {
      if (Length == 2) return shuffle<0, 1, 4, 5>(a, b);
      return fastMax(shuffle<0, 2, 4, 6>(a, b),
                     Length == 3 ? shuffle<1, 1, 5, 5>(a, b) : shuffle<1, 3, 5, 7>(a, b));
    };
    const F32 left = halved(v[0], v[1]), right = halved(v[2], v[3]);
    storeFirst(out, fastMax(shuffle<0, 2, 4, 6>(left, right), shuffle<1, 3, 5, 7>(left, right)), count);
  }
  return any(witness != witness);
}

}  // namespace

bool suitsLineMaxima(const Pooling& pooling) {
  const auto& [depth, height, width] = pooling.window.axes;
  if (pooling.channels > 1 || !Window{{depth, height}}.isPointwise() || width.dilation > 1 ||
      width.kernel < 2 || width.kernel > width.input)
    return false;
  // The other methods would spend a short line's time on starting and ending it.
  if (width.output < (width.isPadded() ? 3 : 8) && width.input <= kShortLine) return true;
  return width.stride > (width.kernel < 5 ? 2 : 1) && !SmallWindows::suits(pooling.window, false);
}

bool poolLineMaxima(const Pooling& pooling) {
  const Axis& axis = pooling.window.axes[2];
  const int lines = pooling.images * pooling.window.axes[0].input * pooling.window.axes[1].input;
  const int together = std::clamp(kTableWindows / axis.output, 1, lines);
  // A window that meets the padding is moved inside its line, and is done again afterwards.
  const Span inside = stepsInside(-axis.padding, axis.stride, axis.output, axis.input - axis.kernel + 1);
  const Scratch<int> starts(uint64_t{1} * together * axis.output + 3);
  int* start = starts.data();
  for (int line = 0; line < together; ++line) {
    for (int i = 0; i < axis.output; ++i)
      *start++ = line * axis.input + std::clamp(i * axis.stride - axis.padding, 0, axis.input - axis.kernel);
  }
  std::fill_n(start, 3, 0);
  bool isTrusted = true;
  const auto fold = axis.kernel == 2   ? foldWindows<2>
                    : axis.kernel == 3 ? foldWindows<3>
                    : axis.kernel == 4 ? foldWindows<4>
                    : axis.kernel <= 8 ? foldWindows<8>
                                       : foldWindows<0>;
  const auto run = [&](int begin, int end, int /*thread*/) {
    for (int block = begin; block < end; ++block) {
      // The last block takes the end of the table, which names no line past the last.
      const int first = std::min(block * together, lines - together);
      const int skipped = block * together - first;
      const float* in = static_cast<const float*>(pooling.whole) + first * axis.input;
      float* out = static_cast<float*>(pooling.pooled) + first * axis.output;
      const int done = skipped * axis.output;
      if (fold(out + done, in, starts.data() + done, together * axis.output - done, axis.kernel))
        isTrusted = false;
      for (int i = 0; i < axis.output; ++i) {
        if (inside.contains(i)) i = inside.end;
        if (i == axis.output) break;
        const Axis::Reach reach = axis.reach(i);
        const int count = together - skipped;
        float maxima[kTableWindows];
        foldRuns(false, maxima, in + skipped * axis.input + reach.first, count, reach.count, axis.input, 1);
        copyPlane({reinterpret_cast<char*>(out + done + i), 0, axis.output},
                  {reinterpret_cast<char*>(maxima), 0, 1}, 1, count, sizeof(float));
      }
    }
  };
  parallelFor(ceilDiv(lines, together), int64_t{together} * axis.output * (axis.kernel / 4 + 1), run);
  return isTrusted;
}

}  // namespace smolder::kernels
