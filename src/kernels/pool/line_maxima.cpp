// Four windows at a time are each folded to a vector, and those to one. A table says where each window
// starts, so the four may lie in different lines, and short lines are as fast as long ones.
#include "kernels/pool/line_maxima.h"

#include "kernels/gemm/vectors.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Short lines share a table of about this many windows.
constexpr int kTableWindows = 512;

/// `starts` runs on to a multiple of four. Gives products of all that it read, which keep any NaN.
template <bool IsThree>
F32 foldWindows(float* out, const float* in, const int* starts, int count, int length) {
  const int last = IsThree ? 0 : length - 4;
  F32 witnesses[2] = {};
  for (; count > 0; count -= 4, out += 4, starts += 4) {
    const float* from[4];
    F32 v[4];
    SMOLDER_EACH(j, 4) from[j] = in + starts[j];
    SMOLDER_EACH(j, 4) v[j] = load(from[j] + last);
    SMOLDER_EACH(j, 2) witnesses[j] = madd(v[2 * j], v[2 * j + 1], witnesses[j]);
    for (int i = 0; i < last; i += 4) {
      F32 next[4];
      SMOLDER_EACH(j, 4) next[j] = load(from[j] + i);
      SMOLDER_EACH(j, 2) witnesses[j] += next[2 * j] * next[2 * j + 1];
      SMOLDER_EACH(j, 4) v[j] = fastMax(next[j], v[j]);
    }
    transpose4x4(v[0], v[1], v[2], v[3]);
    storeFirst(out, fastMax(fastMax(v[0], v[1]), IsThree ? v[2] : fastMax(v[2], v[3])), count);
  }
  return witnesses[0] + witnesses[1];
}

}  // namespace

bool suitsLineMaxima(const Pooling& pooling) {
  const auto& [depth, height, width] = pooling.window.axes;
  return pooling.channels == 1 && Window{{depth, height}}.isPointwise() && width.dilation == 1 &&
         width.kernel <= width.input && width.stride > 1 && width.kernel >= (width.stride == 2 ? 5 : 3);
}

bool poolLineMaxima(const Pooling& pooling) {
  const Axis& axis = pooling.window.axes[2];
  const int lines = pooling.images * pooling.window.axes[0].input * pooling.window.axes[1].input;
  const int together = std::clamp(kTableWindows / axis.output, 1, lines);
  // A window that meets the padding reads from the start of its line, and is done again afterwards.
  const Span inside = stepsInside(-axis.padding, axis.stride, axis.output, axis.input - axis.kernel + 1);
  const Scratch<int> starts(uint64_t{1} * together * axis.output + 3);
  int* start = starts.data();
  for (int line = 0; line < together; ++line) {
    for (int i = 0; i < axis.output; ++i)
      *start++ = line * axis.input + (inside.contains(i) ? i * axis.stride - axis.padding : 0);
  }
  std::fill_n(start, 3, 0);
  bool isTrusted = true;
  const auto fold = axis.kernel == 3 ? foldWindows<true> : foldWindows<false>;
  parallelFor(ceilDiv(lines, together), int64_t{together} * axis.output * (axis.kernel / 4 + 1),
              [&](int begin, int end, int) {
                for (int block = begin; block < end; ++block) {
                  // The last block takes the end of the table, which names no line past the last.
                  const int first = std::min(block * together, lines - together);
                  const int skipped = block * together - first;
                  const float* in = static_cast<const float*>(pooling.whole) + first * axis.input;
                  float* out = static_cast<float*>(pooling.pooled) + first * axis.output;
                  const int done = skipped * axis.output;
                  F32 witness =
                      fold(out + done, in, starts.data() + done, together * axis.output - done, axis.kernel);
                  for (int i = 0; i < axis.output; ++i) {
                    if (inside.contains(i)) i = inside.end;
                    if (i == axis.output) break;
                    const Axis::Reach reach = axis.reach(i);
                    for (int line = skipped; line < together; ++line) {
                      const float* window = in + line * axis.input + reach.first;
                      F32 best = splat(window[0]);
                      F32 sum = best;
                      for (int k = 1; k < reach.count; ++k) {
                        best = fastMax(best, splat(window[k]));
                        sum += splat(window[k]);
                      }
                      witness += sum;
                      out[line * axis.output + i] = best[0];
                    }
                  }
                  if (any(witness != witness)) isTrusted = false;
                }
              });
  return isTrusted;
}

}  // namespace smolder::kernels
