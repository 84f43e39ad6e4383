#include "kernels/conv/conv.h"

#include "kernels/conv/window_rows.h"
#include "kernels/copy.h"
#include "kernels/thread_scratch.h"

namespace smolder::kernels {
namespace {

/// A block of gathered rows and a block of weights share the L2 cache.
constexpr int kRowBlockElements = 64 << 10;
constexpr int kWeightBlockElements = 32 << 10;
constexpr int kMostBlockRows = 96;
constexpr int kLeastBlockRows = 24;

using BlockProduct =
    FunctionRef<void(const Matrix& rows, int count, const Target& out, int group, int col, int thread)>;

/// Tasks that share rows follow one another, so a thread seldom gathers the same rows twice.
SMOLDER_SETUP void forBlocks(const Convolution& conv, PixelList pixels, Span groups, const void* bias,
                             int blockCols, BlockProduct multiply) {
  const WindowRows source(conv, pixels.list);
  const int size = itemSize(conv.dtype);
  const int colBlocks = ceilDiv(conv.outChannels, blockCols);
  const int blockRows = evenBlock(
      pixels.count, std::clamp(kRowBlockElements / conv.rowLength(), kLeastBlockRows, kMostBlockRows),
      kTileRows, groups.size() * colBlocks);
  const ThreadScratch gathered(source.bytesFor(blockRows));
  // Pixels that do not lie evenly are worked out as a dense block, and then put in their places.
  const bool scatters = pixels.list != nullptr || !conv.isOutEven;
  const ThreadScratch staged(scatters ? uint64_t{1} * blockRows * blockCols * size : 0);
  const Target whole{conv.out, conv.outPitch(), bias, false, conv.dtype};
  const int64_t cycles = int64_t{blockRows} * (conv.rowLength() + 8) * (blockCols + 4) / 8;
  parallelFor(ceilDiv(pixels.count, blockRows) * groups.size() * colBlocks, cycles,
              [&](int begin, int end, int thread) {
                for (int task = begin; task < end; ++task) {
                  const int block = task / colBlocks;
                  const int col = task % colBlocks * blockCols;
                  const int cols = std::min(blockCols, conv.outChannels - col);
                  const int group = groups.begin + block % groups.size();
                  const int first = block / groups.size() * blockRows;
                  const int count = std::min(blockRows, pixels.count - first);
                  if (gathered.relabel(thread, block))
                    source.gather(gathered.of(thread), first, count, group);
                  const Target out = whole.from(scatters ? 0 : first, group * conv.outChannels + col);
                  multiply(source.rowsAt(gathered.of(thread), first, group), count,
                           scatters ? Target{staged.of(thread), cols, out.bias, false, conv.dtype} : out,
                           group, col, thread);
                  if (scatters) {
                    forEachRun(conv, pixels.list, first, count, [&](const Pixel& start, int row, int length) {
                      copyPlane({advance(out.data, conv.outOffset(start), size), out.rowStride, 1},
                                {advance(staged.of(thread), row * cols, size), cols, 1}, length, cols, size);
                    });
                  }
                }
              });
}

}  // namespace

Pixel Convolution::pixelAt(int index) const {
  Pixel pixel{};
  for (int a = kAxes - 1; a >= 0; index /= window.axes[a--].output)
    pixel.at[a] = index % window.axes[a].output;
  pixel.image = index;
  return pixel;
}

SMOLDER_SETUP void convolve(const Convolution& conv, const void* panels, const void* bias, PixelList pixels) {
  const int length = conv.rowLength();
  const int size = itemSize(conv.dtype);
  const int width = kPanelBytes / size;
  const int blockCols = evenBlock(conv.outChannels, kWeightBlockElements / length, kPanelCols, pixels.count);
  forBlocks(conv, pixels, {0, conv.groups}, bias, blockCols,
            [&](const Matrix& rows, int count, const Target& out, int group, int col, int thread) {
              const Panels weights{advance(panels, group * conv.panelsSize() + col * length, size),
                                   length * width, width};
              multiplyPanels(out, rows.data, rows.rowStride, weights, count, length,
                             std::min(blockCols, conv.outChannels - col), conv.epilogue, thread);
            });
}

void convolveWith(const Convolution& conv, int group, RowProduct multiply) {
  forBlocks(conv, {nullptr, conv.pixels()}, {group, group + 1}, nullptr, conv.outChannels,
            [&](const Matrix& rows, int count, const Target& out, int, int, int thread) {
              multiply(rows, count, out, thread);
              if (conv.epilogue != nullptr)
                conv.epilogue->finish(out.data, out.rowStride, count, conv.outChannels, thread);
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
  const WindowRows source(conv, nullptr);
  const int length = conv.rowLength();
  const int size = itemSize(conv.dtype);
  const int parts = gradientParts(conv);
  const int blockPixels = std::clamp(kRowBlockElements / length, 32, kMostBlockRows);
  const int blockFilters = evenBlock(conv.outChannels, 128, kTileRows, parts * conv.groups);
  const int filterBlocks = ceilDiv(conv.outChannels, blockFilters);
  const ThreadScratch gathered(source.bytesFor(blockPixels));
  const ThreadScratch packedCotangent(blockFilters * blockPixels * size);
  const Matrix cotangent{conv.out, 1, conv.outPitch(), conv.dtype};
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
        source.gather(gathered.of(thread), first, count, group);
        const Matrix rows = source.rowsAt(gathered.of(thread), first, group);
        packRows(packedCotangent.of(thread), cotangent.from(filter, first), filters, count, conv.dtype);
        const Target sums{gradient, length, nullptr, first > pixels.begin, conv.dtype};
        for (int col = 0; col < length; col += kColsAtOnce) {
          multiplyPanels(sums.from(part * conv.outPitch() + filter, col), packedCotangent.of(thread), count,
                         {rows.from(0, col).data, kPanelBytes / size, rows.rowStride}, filters, count,
                         std::min(kColsAtOnce, length - col));
        }
      }
    }
  });
}

}  // namespace smolder::kernels
