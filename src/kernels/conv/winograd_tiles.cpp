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
  return 1.0 * side.tiles * side.pieces * kPoints < 1.0 * axis.output * axis.kernel;
}

}  // namespace

[[gnu::noinline]] Side::Side(const Axis& axis, bool isTransformed)
    : outputs(isTransformed ? kOutputs : 1),
      taps(isTransformed ? kTaps : 1),
      stride(isTransformed ? axis.stride : 1),
      spacing(isTransformed ? axis.dilation : 1),
      tiles(ceilDiv(ceilDiv(axis.output, spacing), outputs) * spacing),
      pieces(axis.kernel / stride / taps * stride +
             (placeOf(axis.kernel) > 0 ? stride : axis.kernel % stride)) {}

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
      cell(roundUp(depth - conv.inChannels + roundUp(conv.inChannels, 4), 4)) {}

Tiles::Place Tiles::placeOf(int tile, bool isOutput) const {
  int pitch = isOutput ? conv.outPitch : conv.inPitch;
  int offset = 0;
  int steps[kAxes];
  int counts[kAxes];
  for (int a = kAxes - 1; a >= 0; --a) {
    const Axis& axis = conv.window.axes[a];
    const Side& side = sides[a];
    const int index = side.tiles > 1 ? tile % side.tiles : 0;
    if (side.tiles > 1) tile /= side.tiles;
    const bool isDense = side.spacing == 1;
    const int first = index * side.outputs - (isDense ? 0 : index % side.spacing * (side.outputs - 1));
    counts[a] =
        std::min(isDense ? axis.output - first : ceilDiv(axis.output - first, side.spacing), side.outputs);
    const int step = isOutput ? pitch : pitch * axis.stride;
    offset += first * step;
    steps[a] = side.spacing * step;
    pitch *= isOutput ? axis.output : axis.input;
  }
  auto* images = static_cast<float*>(isOutput ? conv.out : const_cast<void*>(conv.in));
  return {{images + tile * pitch + offset, steps[1], steps[2]}, counts[1], counts[2]};
}

int Tiles::offsetOf(int piece) const {
  int offset = 0;
  for (int a = kAxes - 1, pitch = conv.inPitch; piece > 0; piece /= sides[a--].pieces) {
    offset += sides[a].firstTapOf(piece % sides[a].pieces) * conv.window.axes[a].dilation * pitch;
    pitch *= conv.window.axes[a].input;
  }
  return offset;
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

SMOLDER_SETUP bool suitsWinograd(const Convolution& conv) {
  if (conv.dtype != DType::Float32 || conv.groups > 1 || conv.outChannels < 4) return false;
  if (!winograd::repaysTransform(conv.window.axes[2])) return false;
  // Rough cycles for a point of a tile, and for a pixel. With fewer than four tiles, weights cannot load in
  // time.
  const winograd::Tiles tiles(conv);
  const double panels = ceilDiv(conv.outChannels, kPanelCols);
  const double point =
      1.1 * panels * tiles.depth + tiles.pieces * (0.6 * roundUp(conv.inChannels, 4) + 2) + 9 * panels + 3;
  const double pixel = (panels + 0.3) * conv.rowLength() + 6 * panels;
  return point * tiles.points * std::max(tiles.count, 4) < pixel * conv.pixels();
}

SMOLDER_SETUP Dims winogradInputSizes(const Convolution& conv) {
  const winograd::Tiles tiles(conv);
  Dims sizes;
  for (int a = 0; a < kAxes; ++a) {
    const winograd::Side& side = tiles.sides[a];
    const Axis& axis = conv.window.axes[a];
    const int64_t lastTap = side.firstTapOf(side.pieces - 1) + int64_t{side.taps - 1} * side.stride;
    sizes.push(
        checkedSize((int64_t{side.tiles} * side.outputs - 1) * axis.stride + lastTap * axis.dilation + 1));
  }
  return sizes;
}

int winogradVariant(const Convolution& conv) {
  const winograd::Tiles tiles(conv);
  return (tiles.hasHeight ? tiles.sides[1].stride : 0) * conv.window.axes[2].kernel + tiles.sides[2].stride;
}

uint64_t winogradWeightsSize(const Convolution& conv) {
  const winograd::Tiles tiles(conv);
  return uint64_t{1} * tiles.points * tiles.depth * roundUp(conv.outChannels, kPanelCols);
}

}  // namespace smolder::kernels
