// Runs are copied in whole vectors; each writes over what the one before spilled.
#include "kernels/conv/window_rows.h"

#include "simd/simd.h"

namespace smolder::kernels {

using namespace simd;

void forEachRun(const Convolution& conv, const int* list, int first, int count,
                FunctionRef<void(const Pixel& start, int row, int length)> visit) {
  Pixel start = conv.pixelAt(first);
  for (int row = 0, length = 0; row < count; row += length) {
    if (list != nullptr) start = conv.pixelAt(list[first + row]);
    const int most = std::min(conv.window.axes[2].output - start.at[2], count - row);
    length = list != nullptr ? 1 : most;
    while (length < most && list[first + row + length] == list[first + row] + length) ++length;
    visit(start, row, length);
    int a = kAxes - 1;
    for (start.at[a] += length; a >= 0 && start.at[a] == conv.window.axes[a].output; --a) {
      start.at[a] = 0;
      ++(a > 0 ? start.at[a - 1] : start.image);
    }
  }
}

SMOLDER_SETUP WindowRows::WindowRows(const Convolution& conv, const int* list)
    : conv_(conv), list_(list), size_(itemSize(conv.inType)), offsets_(conv.window.product(&Axis::kernel)) {
  const Window& window = conv.window;
  pitches_ = densePitches(window.each(&Axis::input), conv.inPitch() * size_);
  // Neighbouring taps along the width usually lie side by side, and are copied as one run.
  const int joined = conv.groups == 1 && window.axes[2].dilation == 1 ? window.axes[2].kernel : 1;
  listOffsets(offsets_.data(), window.each(&Axis::kernel).with(2, window.axes[2].kernel / joined),
              scaled(pitches_, window, &Axis::dilation));
  runs_ = window.product(&Axis::kernel) / joined;
  runBytes_ = joined * conv.inChannels * size_;
  isInPlace_ = list == nullptr && window.isPointwise();
  // An odd number of vectors keeps the rows from falling on the same cache sets.
  const int lanes = size_ == 1 ? 16 : 4;
  stride_ = (ceilDiv(conv.rowLength(), lanes) | 1) * lanes;
}

Matrix WindowRows::rowsAt(const char* scratch, int first, int group) const {
  if (!isInPlace_) return {scratch, stride_, 1, conv_.inType};
  return Matrix{conv_.in, conv_.inPitch(), 1, conv_.inType}.from(first, group * conv_.inChannels);
}

void WindowRows::gather(char* scratch, int first, int count, int group) const {
  if (isInPlace_) return;
  const Axis* axes = conv_.window.axes;
  const bool isPadded = conv_.window.isPadded();
  forEachRun(conv_, list_, first, count, [&](const Pixel& start, int row, int length) {
    int corner[kAxes];
    int offset = start.image * axes[0].input * pitches_.of[0] + group * conv_.inChannels * size_;
    for (int a = 0; a < kAxes; ++a) {
      corner[a] = start.at[a] * axes[a].stride - axes[a].padding;
      offset += corner[a] * pitches_.of[a];
    }
    const auto starts = [&](int a) { return axes[a].input - axes[a].extent(1) + 1; };
    const bool isLineInside =
        Span{0, starts(0)}.contains(corner[0]) && Span{0, starts(1)}.contains(corner[1]);
    const Span inside = !isPadded      ? Span{0, length}
                        : isLineInside ? stepsInside(corner[2], axes[2].stride, length, starts(2))
                                       : Span{};
    for (int i = 0, done = 0; i < length; i += done, corner[2] += done * axes[2].stride) {
      auto* to = reinterpret_cast<uint8_t*>(scratch) + (row + i) * stride_ * size_;
      auto* from =
          reinterpret_cast<uint8_t*>(advance(conv_.in, offset + i * axes[2].stride * pitches_.of[2], 1));
      done = inside.contains(i) ? inside.size() : 1;
      inside.contains(i) ? gatherInside(to, from, done) : gatherAtEdge(to, from, corner);
    }
  });
}

[[gnu::noinline]] void WindowRows::gatherInside(uint8_t* to, const uint8_t* from, int length) const {
  const int runBytes = runBytes_;
  const int step = conv_.window.axes[2].stride * pitches_.of[2];
  const int rowBytes = stride_ * size_;
  const int* offsets = offsets_.data();
  for (const int* end = offsets + runs_; length > 0; --length, from += step, to += rowBytes) {
    uint8_t* target = to;
    for (const int* offset = offsets; offset < end; ++offset, target += runBytes) {
      const uint8_t* source = from + *offset;
      store(target, load(source));
      for (int i = 16; i < runBytes; i += 16) store(target + i, load(source + i));
    }
  }
}

/// One window that meets the padding. `corner` is the position of its first tap.
[[gnu::noinline]] void WindowRows::gatherAtEdge(uint8_t* to, const uint8_t* from, const int* corner) const {
  const auto& [depth, height, width] = conv_.window.axes;
  const int bytes = conv_.inChannels * size_;
  const U8 padding = splat(conv_.paddingCode);
  for (int d = 0; d < depth.extent(1); d += depth.dilation) {
    for (int h = 0; h < height.extent(1); h += height.dilation) {
      const bool isRowInside = depth.holds(corner[0] + d) && height.holds(corner[1] + h);
      for (int w = 0; w < width.extent(1); w += width.dilation, to += bytes) {
        if (isRowInside && width.holds(corner[2] + w)) {
          const auto* source = reinterpret_cast<uint8_t*>(
              advance(from, d * pitches_.of[0] + h * pitches_.of[1] + w * pitches_.of[2], 1));
          for (int i = 0; i < bytes; i += 16) store(to + i, load(source + i));
        } else {
          for (int i = 0; i < bytes; i += 16) store(to + i, padding);
        }
      }
    }
  }
}

}  // namespace smolder::kernels
