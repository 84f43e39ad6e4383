// Activations that are rounded with one scale for the whole tensor, as ONNX models ask.
#pragma once

#include <cstdint>

namespace smolder::kernels {

/// The whole multiples of `scale` from `low` to `high` times it. `low` is from -255 to 0, and `high` from 0
/// to `low + 255`.
struct Grid {
  /// 0 if there is no grid.
  float scale;
  int low;
  int high;

  explicit operator bool() const { return scale != 0; }
  /// What a multiple has more than its int8 code.
  int codeOffset() const { return low < INT8_MIN || high > INT8_MAX ? low - INT8_MIN : 0; }
};

/// Writes the code of the nearest multiple, with halves to even. Uses the threads.
void roundToGrid(int8_t* codes, const float* values, int count, const Grid& grid);

}  // namespace smolder::kernels
