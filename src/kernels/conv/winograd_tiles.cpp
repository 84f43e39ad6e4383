#include "kernels/conv/winograd_tiles.h"

#include "kernels/conv/winograd.h"

namespace smolder::kernels {
namespace winograd {
namespace {

/// Whether transforming an axis is possible, and saves products.
bool repaysTransform(const Axis& axis) {
  if ((axis.stride > 1 && axis.dilation > 1) || std::max(axis.stride, axis.dilation) > axis.output)
    return false;
  const Side side(axis, true);
  return 1.0 * side.tiles * (side.pieces * (kPoints - 1.0) + side.wholePieces) <
         1.0 * axis.output * axis.kernel;
}

}  // namespace

[[gnu::noinline]] Side::Side(const Axis& axis, bool isTransformed)
    : outputs(isTransformed ? kOutputs : 1),
      taps(isTransformed ? kTaps : 1),
      stride(isTransformed ? axis.stride : 1),
      spacing(isTransformed ? axis.dilation : 1),
      tiles(ceilDiv(ceilDiv(axis.output, spacing), outputs) * spacing),
      pieces(piecesBefore(axis.kernel)),
      wholePieces(piecesBefore(std::max(axis.kernel - (taps - 1) * stride, 0))),
      step(spacing * axis.stride),
      reach(checkedSize(int64_t{outputs - 1} * step + int64_t{filledKernel() - 1} * axis.dilation + 1)),
      limit(std::min(axis.input, axis.extent(axis.output) - axis.padding)) {}

SMOLDER_SETUP Tiles::Tiles(const Convolution& conv)
    : conv(conv),
      sides{{conv.window.axes[0], false},
            {conv.window.axes[1], repaysTransform(conv.window.axes[1])},
            {conv.window.axes[2], true}},
      hasHeight(sides[1].isTransformed()),
      points(hasHeight ? kPoints * kPoints : kPoints),
      count(conv.batch * sides[0].tiles * sides[1].tiles * sides[2].tiles),
      pieces(sides[0].pieces * sides[1].pieces * sides[2].pieces),
      depth(pieces * conv.inChannels),
      cell(roundUp(depth - conv.inChannels + roundUp(conv.inChannels, 4), 4)),
      inPitches(densePitches(conv.window.each(&Axis::input), conv.inChannels)) {
  for (int a = 0; a < kAxes && conv.endsInZeros; ++a) sides[a].limit = conv.window.axes[a].input;
}

void Tiles::listPlaces(Place* places) const {
  const auto forTiles = [this](int a, auto visit) {
    const Side& side = sides[a];
    const int size = conv.window.axes[a].output;
    for (int start = 0; start < size; start += side.outputs * side.spacing) {
      for (int first = start; first < start + side.spacing; ++first) {
        const bool isWhole = first + (side.outputs - 1) * side.spacing < size;
        visit(first, isWhole ? side.outputs : ceilDiv(size - first, side.spacing));
      }
    }
  };
  for (int image = 0; image < conv.batch; ++image) {
    for (int plane = 0; plane < sides[0].tiles; ++plane) {
      forTiles(1, [&](int row, int rows) {
        forTiles(2, [&](int col, int cols) { *places++ = {{image, {plane, row, col}}, rows, cols}; });
      });
    }
  }
}

Grid Tiles::outputsAt(const Place& place, int channel) const {
  return {static_cast<float*>(conv.out) + conv.outOffset(place.first) + channel,
          sides[1].spacing * conv.outStrides.of[1], sides[2].spacing * conv.outStrides.of[2]};
}

int Tiles::listPixels(int* pixels, const Place& place) const {
  int first = place.first.image;
  for (int a = 0; a < kAxes; ++a) first = first * conv.window.axes[a].output + place.first.at[a];
  int count = 0;
  for (int row = 0; row < place.rows; ++row, first += sides[1].spacing * conv.window.axes[2].output) {
    for (int col = 0; col < place.cols; ++col) pixels[count++] = first + col * sides[2].spacing;
  }
  return count;
}

SMOLDER_SETUP Dims Tiles::inputExtents() const {
  Dims extents;
  for (int a = 0; a < kAxes; ++a) {
    const Side& side = sides[a];
    const int64_t lastFirst = int64_t{side.tiles} * side.outputs - (side.outputs - 1) * side.spacing - 1;
    extents.push(checkedSize(lastFirst * conv.window.axes[a].stride + side.reach));
  }
  return extents;
}

int Tiles::depthAt(int point) const {
  int used = pieces;
  for (int a = kAxes - 1, inner = 1; a > 0; inner *= sides[a--].pieces, point /= kPoints) {
    if (point % kPoints != kPoints - 1) continue;
    if (sides[a].wholePieces == 0) return 1;
    used -= (sides[a].pieces - sides[a].wholePieces) * inner;
  }
  return used * conv.inChannels;
}

int Tiles::offsetOfTap(int tap, int rowStride, int colStride) const {
  int offset = 0;
  for (int a = kAxes - 1, pitch = conv.inChannels; a >= 0; tap /= conv.window.axes[a--].kernel) {
    const int along = tap % conv.window.axes[a].kernel;
    offset += sides[a].pieceOf(along) * pitch + sides[a].placeOf(along) * (a == 1 ? rowStride : colStride);
    pitch *= sides[a].pieces;
  }
  return offset;
}

}  // namespace winograd

SMOLDER_SETUP double winogradCycles(const Convolution& conv) {
  if (conv.dtype != DType::Float32 || conv.groups > 1 || conv.outChannels < 4 ||
      !winograd::repaysTransform(conv.window.axes[2]))
    return __builtin_inf();
  // For a point of a tile: its product, its share of the two transforms, and the calls. With fewer than four
  // tiles, weights cannot load in time.
  const winograd::Tiles tiles(conv);
  const double panels = ceilDiv(conv.outChannels, kPanelCols);
  double depth = 0;
  for (int point = 0; point < tiles.points; ++point) depth += 1.0 * tiles.depthAt(point) / tiles.points;
  const double point =
      1.1 * panels * depth + tiles.pieces * (0.6 * roundUp(conv.inChannels, 4) + 2) + 9 * panels + 3;
  const double bytes = winogradWeightsBytes(conv);
  // Small weights stay in the L2 cache. Others may have to be worked out for each call, and with many tiles,
  // be written to main memory and read back.
  const double cyclesPerByte = bytes <= (1 << 20) ? 0 : tiles.count <= winograd::kMostBlockTiles ? 0.13 : 0.3;
  return point * tiles.points * std::max(tiles.count, 4) + cyclesPerByte * bytes;
}

double directCycles(const Convolution& conv) {
  // For a pixel: a cycle for each row of a panel, the gathering, and the stores.
  const double panels = ceilDiv(conv.outChannels, kPanelCols);
  return ((panels + 0.3) * conv.rowLength() + 6 * panels) * conv.pixels() * conv.groups;
}

Dims winogradInputExtents(const Convolution& conv) { return winograd::Tiles(conv).inputExtents(); }

int winogradVariant(const Convolution& conv) {
  const winograd::Tiles tiles(conv);
  return (tiles.hasHeight ? tiles.sides[1].stride : 0) * conv.window.axes[2].kernel + tiles.sides[2].stride;
}

uint64_t winogradWeightsBytes(const Convolution& conv) {
  const winograd::Tiles tiles(conv);
  return uint64_t{sizeof(float)} * tiles.points * tiles.depth * roundUp(conv.outChannels, kPanelCols);
}

}  // namespace smolder::kernels
