#include "kernels/conv/conv.h"

#include <cstring>

#include "kernels/gemm/vectors.h"
#include "kernels/thread_scratch.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// A block of gathered rows and a block of weights share the L2 cache.
constexpr int kRowBlockElements = 64 << 10;
constexpr int kWeightBlockElements = 32 << 10;
constexpr int kMostBlockRows = 96;
constexpr int kLeastBlockRows = 24;

/// Gathers the windows of output pixels as rows.
class RowSource {
 public:
  SMOLDER_SETUP explicit RowSource(const Convolution& conv)
      : conv_(conv), size_(itemSize(conv.dtype)), offsets_(conv.window.product(&Axis::kernel)) {
    const Window& window = conv.window;
    const Pitches pitches = densePitches(window.each(&Axis::input), conv.inPitch * size_);
    steps_ = scaled(pitches, window, &Axis::stride);
    imageBytes_ = pitches.of[0] * window.axes[0].input;
    // Neighbouring taps along the width usually lie side by side, and are copied as one run.
    const int joined =
        conv.inChannels == conv.inPitch && window.axes[2].dilation == 1 ? window.axes[2].kernel : 1;
    listOffsets(offsets_.data(), window.each(&Axis::kernel).with(2, window.axes[2].kernel / joined),
                scaled(pitches, window, &Axis::dilation));
    runs_ = window.product(&Axis::kernel) / joined;
    runBytes_ = joined * conv.inChannels * size_;
    isInPlace_ = window.each(&Axis::input) == window.each(&Axis::output);
    // An odd number of vectors keeps the rows from falling on the same cache sets.
    stride_ = (ceilDiv(conv.rowLength(), 4) | 1) * 4;
  }

  uint64_t bytesFor(int rows) const { return isInPlace_ ? 0 : uint64_t{1} * rows * stride_ * size_; }

  /// Where `gather` leaves the rows.
  Matrix rowsAt(const char* room, int first, int group) const {
    if (!isInPlace_) return {room, stride_, 1, conv_.dtype};
    return Matrix{conv_.in, conv_.inPitch, 1, conv_.dtype}.from(first, group * conv_.inChannels);
  }

  [[gnu::noinline]] void gather(char* room, int first, int count, int group) const {
    const auto& [depth, height, width] = conv_.window.axes;
    auto* to = reinterpret_cast<uint8_t*>(room);
    for (int pixel = first; !isInPlace_ && pixel < first + count;) {
      const int line = pixel / width.output;
      const int plane = line / height.output;
      const int column = pixel % width.output;
      const int length = std::min(width.output - column, first + count - pixel);
      const int offset = plane / depth.output * imageBytes_ + plane % depth.output * steps_.of[0] +
                         line % height.output * steps_.of[1] + column * steps_.of[2] +
                         group * conv_.inChannels * size_;
      gatherLine(to, reinterpret_cast<uint8_t*>(advance(conv_.in, offset, 1)), length);
      to += length * stride_ * size_;
      pixel += length;
    }
  }

 private:
  /// Runs are copied in whole vectors; each writes over what the one before spilled.
  void gatherLine(uint8_t* to, const uint8_t* from, int length) const {
    const int runBytes = runBytes_;
    const int step = steps_.of[2];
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

  const Convolution& conv_;
  int size_;
  Scratch<int> offsets_;
  Pitches steps_;
  int imageBytes_;
  int runs_;
  int runBytes_;
  int stride_;
  bool isInPlace_;
};

using BlockProduct =
    FunctionRef<void(const Matrix& rows, int count, const Target& out, int group, int col, int thread)>;

/// Tasks that share rows follow one another, so a thread seldom gathers the same rows twice.
SMOLDER_SETUP void forBlocks(const Convolution& conv, const void* bias, int blockCols,
                             BlockProduct multiply) {
  const RowSource source(conv);
  const int pixels = conv.pixels();
  const int colBlocks = ceilDiv(conv.outChannels, blockCols);
  const int blockRows =
      evenBlock(pixels, std::clamp(kRowBlockElements / conv.rowLength(), kLeastBlockRows, kMostBlockRows),
                kTileRows, conv.groups * colBlocks);
  const ThreadScratch room(source.bytesFor(blockRows));
  const Target out{conv.out, conv.outPitch, bias, false, conv.dtype};
  const int64_t cycles = int64_t{blockRows} * (conv.rowLength() + 8) * (blockCols + 4) / 8;
  parallelFor(ceilDiv(pixels, blockRows) * conv.groups * colBlocks, cycles,
              [&](int begin, int end, int thread) {
                for (int task = begin; task < end; ++task) {
                  const int block = task / colBlocks;
                  const int col = task % colBlocks * blockCols;
                  const int group = block % conv.groups;
                  const int first = block / conv.groups * blockRows;
                  const int count = std::min(blockRows, pixels - first);
                  if (room.relabel(thread, block)) source.gather(room.of(thread), first, count, group);
                  multiply(source.rowsAt(room.of(thread), first, group), count,
                           out.from(first, group * conv.outChannels + col), group, col, thread);
                }
              });
}

}  // namespace

SMOLDER_SETUP void convolve(const Convolution& conv, const void* panels, const void* bias) {
  const int length = conv.rowLength();
  const int size = itemSize(conv.dtype);
  const int width = kPanelBytes / size;
  const int blockCols = evenBlock(conv.outChannels, kWeightBlockElements / length, kPanelCols, conv.pixels());
  forBlocks(conv, bias, blockCols,
            [&](const Matrix& rows, int count, const Target& out, int group, int col, int) {
              const Panels weights{advance(panels, group * conv.panelsSize() + col * length, size),
                                   length * width, width};
              multiplyPanels(out, rows.data, rows.rowStride, weights, count, length,
                             std::min(blockCols, conv.outChannels - col));
            });
}

void convolveWith(const Convolution& conv, RowProduct multiply) {
  forBlocks(conv, nullptr, conv.outChannels,
            [&](const Matrix& rows, int count, const Target& out, int, int, int thread) {
              multiply(rows, count, out, thread);
            });
}

int gradientParts(const Convolution& conv) {
  constexpr int kLeastPixelsPerPart = 768;
  int parts = 8;
  while (parts > 1 && conv.pixels() < parts * kLeastPixelsPerPart) parts /= 2;
  return parts;
}

SMOLDER_SETUP void weightGradient(const Convolution& conv, void* gradient) {
  constexpr int kColsAtOnce = 64;
  const RowSource source(conv);
  const int length = conv.rowLength();
  const int size = itemSize(conv.dtype);
  const int parts = gradientParts(conv);
  const int blockPixels = std::clamp(kRowBlockElements / length, 32, kMostBlockRows);
  const int blockFilters = evenBlock(conv.outChannels, 128, kTileRows, parts * conv.groups);
  const int filterBlocks = ceilDiv(conv.outChannels, blockFilters);
  const ThreadScratch rowRoom(source.bytesFor(blockPixels));
  const ThreadScratch cotangentRoom(blockFilters * blockPixels * size);
  const Matrix cotangent{conv.out, 1, conv.outPitch, conv.dtype};
  const int64_t cycles = int64_t{conv.pixels()} / parts * length * (blockFilters + 4) / 8;
  parallelFor(parts * conv.groups * filterBlocks, cycles, [&](int begin, int end, int thread) {
    for (int task = begin; task < end; ++task) {
      const int part = task / filterBlocks / conv.groups;
      const int group = task / filterBlocks % conv.groups;
      const int filters = std::min(blockFilters, conv.outChannels - task % filterBlocks * blockFilters);
      const int filter = group * conv.outChannels + task % filterBlocks * blockFilters;
      const Span pixels = partOf(conv.pixels(), part, parts);
      for (int first = pixels.begin; first < pixels.end; first += blockPixels) {
        const int count = std::min(blockPixels, pixels.end - first);
        source.gather(rowRoom.of(thread), first, count, group);
        const Matrix rows = source.rowsAt(rowRoom.of(thread), first, group);
        packRows(cotangentRoom.of(thread), cotangent.from(filter, first), filters, count, conv.dtype);
        const Target sums{gradient, length, nullptr, first > pixels.begin, conv.dtype};
        for (int col = 0; col < length; col += kColsAtOnce) {
          multiplyPanels(sums.from(part * conv.outPitch + filter, col), cotangentRoom.of(thread), count,
                         {rows.from(0, col).data, kPanelBytes / size, rows.rowStride}, filters, count,
                         std::min(kColsAtOnce, length - col));
        }
      }
    }
  });
}

SMOLDER_SETUP void depthwiseWeightGradient(const Convolution& conv, float* gradient) {
  constexpr int kTapsAtOnce = 3;
  const Window& window = conv.window;
  const int channels = conv.groups;
  const int taps = window.product(&Axis::kernel);
  const int width = window.axes[2].output;
  const int lines = window.axes[0].output * window.axes[1].output;
  const Pitches pitches = densePitches(window.each(&Axis::input), channels);
  const Pitches steps = scaled(pitches, window, &Axis::stride);
  const Scratch<int> offsets(uint64_t{1} * taps + lines);
  listOffsets(offsets.data(), window.each(&Axis::kernel), scaled(pitches, window, &Axis::dilation));
  listOffsets(&offsets[taps], window.each(&Axis::output).with(2, 1), steps);
  const int parts = gradientParts(conv);
  parallelFor(parts, int64_t{conv.pixels()} / parts * taps * channels / 4, [&](int begin, int end, int) {
    for (int part = begin; part < end; ++part) {
      float* sums = gradient + part * taps * channels;
      std::memset(sums, 0, sizeof(float) * taps * channels);
      const Span mine = partOf(conv.batch * lines, part, parts);
      for (int line = mine.begin; line < mine.end; ++line) {
        const float* in = static_cast<const float*>(conv.in) +
                          line / lines * window.axes[0].input * pitches.of[0] + offsets[taps + line % lines];
        const float* cotangent = static_cast<float*>(conv.out) + line * width * channels;
        for (int c = 0; c < channels; c += 4) {
          for (int tap = 0; tap < taps; tap += kTapsAtOnce) {
            const float* from[kTapsAtOnce];
            F32 totals[kTapsAtOnce] = {};
            SMOLDER_EACH(j, kTapsAtOnce) from[j] = in + c + offsets[std::min(tap + j, taps - 1)];
            for (int w = 0, step = steps.of[2]; w < width; ++w) {
              const F32 g = load(cotangent + w * channels + c);
              SMOLDER_EACH(j, kTapsAtOnce) totals[j] = madd(load(from[j] + w * step), g, totals[j]);
            }
            SMOLDER_EACH(j, kTapsAtOnce) {
              float* sum = sums + (tap + j) * channels + c;
              if (tap + j < taps) storeFirst(sum, load(sum) + totals[j], channels - c);
            }
          }
        }
      }
    }
  });
}

}  // namespace smolder::kernels
