#include "kernels/conv/winograd_transforms.h"

#include "kernels/conv/winograd_lines.h"

namespace smolder::kernels::winograd {
namespace {

using namespace simd;

struct LineKernel {
  void (*run)(Grid to, Grid from, int rows, int count);
  int in;
  int out;
};

template <class Line>
constexpr LineKernel kKernelOf = {transformRows<Line>, Line::kIn, Line::kOut};

/// In the order of `Transform`.
constexpr LineKernel kKernels[] = {kKernelOf<Inputs>, kKernelOf<Taps>, kKernelOf<Outputs>,
                                   kKernelOf<Cotangents>, kKernelOf<TapGradients>};

/// Copies the cells of a piece that lie in `rows` and `cols`, with zeros for the others. Each cell writes
/// over what the one before spilled.
[[gnu::noinline]] void stageCells(float* to, Grid from, int height, Span rows, Span cols, int count) {
  for (int row = 0; row < height; ++row) {
    for (int col = 0; col < kPoints; ++col, to += count) {
      if (rows.contains(row) && cols.contains(col)) {
        const float* cell = from.data + (row * from.rowStride + col * from.colStride);
        for (int i = 0; i < count; i += 4) store(to + i, load(cell + i));
      } else {
        for (int i = 0; i < count; i += 4) store(to + i, constant(0.0F));
      }
    }
  }
}

}  // namespace

void transformTile(Transform transform, Grid to, Grid from, int count, bool hasHeight, float* scratch) {
  const LineKernel& line = kKernels[static_cast<int>(transform)];
  if (hasHeight) {
    const bool isDense = from.colStride == count;
    const int cell = isDense ? count : roundUp(count, 4);
    const Grid middle{scratch, kPoints * cell + 4, cell};
    line.run({scratch, cell, middle.rowStride}, {from.data, from.colStride, from.rowStride},
             isDense ? 1 : line.in, isDense ? line.in * count : count);
    from = middle;
  }
  line.run(to, from, hasHeight ? line.out : 1, count);
}

void transformInputs(float* to, const Tiles& tiles, const Tiles::Place& place, float* scratch) {
  const Convolution& conv = tiles.conv;
  const int channels = conv.inChannels;
  const Pitches& pitches = tiles.inPitches;
  int corner[kAxes];
  int offset = place.first.image * conv.window.axes[0].input * pitches.of[0];
  bool isInside = true;
  for (int a = 0; a < kAxes; ++a) {
    corner[a] = place.first.at[a] * conv.window.axes[a].stride - conv.window.axes[a].padding;
    offset += corner[a] * pitches.of[a];
    isInside &= corner[a] >= 0 && corner[a] + tiles.sides[a].reach <= tiles.sides[a].limit;
  }
  int piece[kAxes] = {};
  int shift[kAxes] = {};
  for (const float* end = to + tiles.depth; to < end; to += channels) {
    const int start = offset + shift[0] * pitches.of[0] + shift[1] * pitches.of[1] + shift[2] * pitches.of[2];
    Grid from{reinterpret_cast<float*>(advance(conv.in, start, sizeof(float))),
              tiles.sides[1].step * pitches.of[1], tiles.sides[2].step * pitches.of[2]};
    if (!isInside) {
      Span inside[kAxes];
      for (int a = 0; a < kAxes; ++a) {
        const Side& side = tiles.sides[a];
        inside[a] = stepsInside(corner[a] + shift[a], side.step, side.points(), side.limit);
      }
      float* staged = scratch + kPoints * kPoints * (channels + 8);
      stageCells(staged, from, tiles.sides[1].points(), inside[0].size() > 0 ? inside[1] : Span{}, inside[2],
                 channels);
      from = {staged, kPoints * channels, channels};
    }
    transformTile(Transform::Inputs, {to, kPoints * tiles.cell, tiles.cell}, from, channels, tiles.hasHeight,
                  scratch);
    // On to the next piece, with the width counting fastest.
    for (int a = kAxes - 1; a >= 0 && tiles.pieces > 1; --a) {
      if (++piece[a] == tiles.sides[a].pieces) piece[a] = 0;
      shift[a] = tiles.sides[a].firstTapOf(piece[a]) * conv.window.axes[a].dilation;
      if (piece[a] > 0) break;
    }
  }
}

void copyCells(Grid to, Grid from, int rows, int cols, int count) {
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) {
      const float* source = from.data + row * from.rowStride + col * from.colStride;
      float* target = to.data + row * to.rowStride + col * to.colStride;
      for (int i = 0; i < count - 4; i += 4) store(target + i, load(source + i));
      store(target + count - 4, load(source + count - 4));
    }
  }
}

}  // namespace smolder::kernels::winograd
