#include "kernels/pool/separable_pool.h"

#include <optional>

#include "kernels/pool/fold_rows.h"
#include "kernels/pool/small_windows.h"
#include "kernels/thread_scratch.h"
#include "simd/simd.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// A band of half-pooled lines stays in the L1 cache.
constexpr int kBandFloats = 4 << 10;
/// Without a band, a task's size only has to repay its set-up.
constexpr int kOnePassFloats = 8 << 10;

/// From here on, a window is better folded along itself than beside its neighbours.
constexpr int kLongRun = 6;

class Pooler {
 public:
  SMOLDER_SETUP Pooler(const Pooling& pooling, bool isSum, float scale)
      : pooling_(pooling), window_(pooling.window), images_(pooling.images), isSum_(isSum), scale_(scale) {
    auto& [depth, height, width] = window_.axes;
    // Where windows run on evenly from one image into the next, all are one tall image.
    if (height.output == 1 && height.kernel == height.input) height.stride = height.input;
    if (depth.input * depth.output == 1 && height.kernel > 0 && !height.isPadded() &&
        int64_t{height.output} * height.stride == height.input) {
      height.input *= images_;
      height.output *= images_;
      images_ = 1;
    }
    if (pooling.channels == 1 && SmallWindows::suits(window_, isSum)) onePass_.emplace(width, isSum, scale);
    wholeLinesEnd_ = (height.input + height.padding - height.extent(1)) / height.stride + 1;
    // Windows of one length are folded many at a time, from lines that hold their padding.
    const bool hasLongRuns = pooling.channels == 1 && width.kernel >= kLongRun && width.output < 4;
    isEven_ = !onePass_ && width.kernel > 0 && width.extent(width.output) / 4 <= width.input && !hasLongRuns;
    margin_ = isEven_ ? width.padding * pooling.channels : 0;
    lineLength_ = width.input * pooling.channels;
    pitch_ = std::max(margin_ + lineLength_, isEven_ ? width.extent(width.output) * pooling.channels : 0);
    if (pitch_ > lineLength_) pitch_ = roundUp(pitch_, 4);
    const int mostLines = (onePass_ ? kOnePassFloats : kBandFloats) / pitch_;
    bandLines_ = evenBlock(height.output, mostLines, 1, images_ * depth.output);
    bandImages_ =
        depth.output == 1 && bandLines_ == height.output ? std::clamp(mostLines / bandLines_, 1, images_) : 1;
    bandSize_ = roundUp(bandImages_ * bandLines_ * pitch_ + 8, 4);
  }

  bool run() const {
    const auto& [depth, height, width] = window_.axes;
    const int bands = ceilDiv(height.output, bandLines_);
    const ThreadScratch scratch(onePass_ ? 0 : uint64_t{4} * sizeof(float) * (bandSize_ + 4));
    const int64_t cycles = int64_t{bandSize_} * (height.input / height.output + 3) / 4 + 100;
    bool isTrusted = true;
    const int planes = images_ * depth.output;
    parallelFor(ceilDiv(planes, bandImages_) * bands, cycles, [&](int begin, int end, int thread) {
      auto* band = scratch.of<float>(thread) + (-margin_ & 3);
      if (scratch.relabel(thread, 0) && pitch_ > lineLength_) {
        for (int i = 0; i < bandSize_; i += 4) store(band + i, splat(isSum_ ? 0 : -__builtin_inff()));
      }
      RowFolder folder(isSum_, scratch.of<float>(thread) + bandSize_ + 4, bandSize_);
      for (int task = begin, plane = begin / bands * bandImages_, first = begin % bands * bandLines_;
           task < end; ++task) {
        const int lines = std::min(bandLines_, height.output - first);
        const int images = std::min(bandImages_, planes - plane);
        float* out = static_cast<float*>(pooling_.pooled) +
                     (plane * height.output + first) * width.output * pooling_.channels;
        const RowBlock to = onePass_ ? RowBlock{out, width.output} : RowBlock{band + margin_, pitch_};
        if (foldLines(folder, to, plane, images, {first, first + lines})) isTrusted = false;
        if (!onePass_) foldColumns(folder, out, band, images * lines);
        folder.takeSuspicion();
        first = first + lines < height.output ? first + lines : 0;
        if (first == 0) plane += images;
      }
    });
    return isTrusted;
  }

 private:
  /// Folds the depth and the height, for the same lines of `images` planes; in one pass, the width too. Tells
  /// whether a maximum may have dropped a NaN.
  SMOLDER_SETUP bool foldLines(RowFolder& folder, RowBlock to, int plane, int images, Span lines) const {
    const auto& [depth, height, width] = window_.axes;
    const int image = depth.output > 1 ? plane / depth.output : plane;
    const Axis::Reach planes = depth.reach(plane - image * depth.output);
    const int planeSize = height.input * lineLength_;
    float* in = static_cast<float*>(pooling_.whole) + (image * depth.input + planes.first) * planeSize;
    bool isSuspect = false;
    for (int line = lines.begin, count = 1; line < lines.end; line += count, to.data += count * to.pitch) {
      const Axis::Reach rows = height.reach(line);
      count = rows.count == height.kernel ? std::min(wholeLinesEnd_, lines.end) - line : 1;
      // A block runs down the lines or across the images, whichever are more.
      Progression along{count, height.stride * lineLength_, to.pitch};
      Progression across{images, depth.input * planeSize, height.output * to.pitch};
      if (images > count) std::swap(along, across);
      float* top = in + rows.first * lineLength_;
      if (onePass_) {
        isSuspect |= onePass_->pool(to.data, top, {across, along, rows.count, height.dilation * lineLength_});
        continue;
      }
      for (int i = 0; i < across.count; ++i) {
        float* first = top + i * across.from;
        folder.begin({along.count, lineLength_});
        for (int d = 0; d < planes.count; ++d) {
          for (int h = 0; h < rows.count; ++h)
            folder.add(
                {first + d * depth.dilation * planeSize + h * height.dilation * lineLength_, along.from});
        }
        folder.finish({to.data + i * across.to, along.to}, 1);
      }
    }
    return isSuspect || folder.takeSuspicion();
  }

  SMOLDER_SETUP void foldColumns(RowFolder& folder, float* out, float* band, int lines) const {
    const Axis& width = window_.axes[2];
    const int channels = pooling_.channels;
    const int outPitch = width.output * channels;
    const auto foldTaps = [&](RowFolder::Shape shape, RowBlock to, RowBlock from, int taps) {
      folder.begin(shape);
      for (int k = 0; k < taps; ++k) folder.add({from.data + k * width.dilation * channels, from.pitch});
      folder.finish(to, scale_);
    };
    if (!isEven_) {
      for (int column = 0; column < width.output; ++column) {
        const Axis::Reach reach = width.reach(column);
        if (channels == 1 && width.dilation == 1 && reach.count >= kLongRun) {
          for (int line = 0; line < lines; ++line)
            out[line * outPitch + column] =
                foldRun(isSum_, band + line * pitch_ + reach.first, reach.count) * scale_;
          continue;
        }
        foldTaps({lines, channels}, {out + column * channels, outPitch},
                 {band + reach.first * channels, pitch_}, reach.count);
      }
    } else if (!isSum_ && width.stride == 1 && width.dilation == 1 && width.kernel > kLongRun) {
      // Maxima may overlap, so those of four neighbours are found once, and a window takes every fourth.
      constexpr int kFour = RowFolder::kMostBlocks;
      const RowBlock fours{band + 3 * (bandSize_ + 4), pitch_};
      foldTaps({lines, (width.extent(width.output) - kFour + 1) * channels}, fours, {band, pitch_}, kFour);
      folder.begin({lines, outPitch});
      for (int k = 0; k < width.kernel; k += kFour)
        folder.add({fours.data + std::min(k, width.kernel - kFour) * channels, pitch_});
      folder.finish({out, outPitch}, 1);
    } else if (width.stride == 1 || (width.stride == 2 && channels == 1 && width.dilation == 1 &&
                                     width.kernel > 1 && width.kernel <= RowFolder::kMostBlocks)) {
      const bool isOneRun = pitch_ == outPitch * width.stride;
      foldTaps({isOneRun ? 1 : lines, isOneRun ? lines * outPitch : outPitch, width.stride == 2},
               {out, outPitch}, {band, pitch_}, width.kernel);
    } else if (channels == 1 && width.dilation == 1) {
      const bool isOneLine = pitch_ == outPitch * width.stride;
      for (int line = 0; line < (isOneLine ? 1 : lines); ++line) {
        foldRuns(isSum_, out + line * outPitch, band + line * pitch_, isOneLine ? lines * outPitch : outPitch,
                 width.kernel, width.stride, scale_);
      }
    } else {
      for (int line = 0; line < lines; ++line) {
        foldTaps({width.output, channels}, {out + line * outPitch, channels},
                 {band + line * pitch_, width.stride * channels}, width.kernel);
      }
    }
  }

  const Pooling& pooling_;
  Window window_;
  int images_;
  bool isSum_;
  float scale_;
  std::optional<SmallWindows> onePass_;
  bool isEven_;
  /// Up to here, windows that miss the padding follow one another evenly.
  int wholeLinesEnd_;
  /// In floats: the padding before a line, the line, and both with the padding after.
  int margin_;
  int lineLength_;
  int pitch_;
  int bandLines_;
  /// Small images share a band.
  int bandImages_;
  int bandSize_;
};

[[gnu::noinline]] bool pool(const Pooling& pooling, bool isSum, float scale) {
  return Pooler(pooling, isSum, scale).run();
}

}  // namespace

bool poolMaxima(const Pooling& pooling) { return pool(pooling, false, 1); }
void poolSums(const Pooling& pooling, float scale) { pool(pooling, true, scale); }

}  // namespace smolder::kernels
