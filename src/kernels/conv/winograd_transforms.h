// The transforms of whole tiles.
#pragma once

#include "kernels/conv/winograd_tiles.h"

namespace smolder::kernels::winograd {

/// In the notation of winograd_lines.h: B', G, A', A and G'.
enum class Transform : uint8_t { Inputs, Taps, Outputs, Cotangents, TapGradients };

/// Transforms `count` floats of each cell, rounded up to whole vectors: along the height, if the filter has
/// one, and then along the width. `scratch` has `transformScratchBytes(count)`.
void transformTile(Transform transform, Grid to, Grid from, int count, bool hasHeight, float* scratch);

inline uint64_t transformScratchBytes(int count) {
  return uint64_t{sizeof(float)} * 2 * kPoints * kPoints * (count + 8);
}

/// Writes the points of one tile, `tiles.cell` apart.
void transformInputs(float* to, const Tiles& tiles, const Tiles::Place& place, float* scratch);

/// Copies exactly `count` floats of each cell, which is at least four.
void copyCells(Grid to, Grid from, int rows, int cols, int count);

/// Blocks of channels are never narrower than a vector: the last one starts earlier instead, which can make
/// it wider than the rest.
constexpr int kBlockExcess = 4;

inline Span channelBlock(int index, int width, int channels, int unit) {
  const int begin = index * width;
  const int end = std::min(begin + width, channels);
  return {end - begin < 4 ? begin - unit : begin, end};
}

/// Transformed inputs in a block of tiles: with a block of weights and the products, they fit the L2 cache.
constexpr int kBlockFloats = 48 << 10;
constexpr int kBlockChannels = 64;

}  // namespace smolder::kernels::winograd
