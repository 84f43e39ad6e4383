#include "kernels/conv/filter_rows.h"

#include "kernels/gemm/vectors.h"

namespace smolder::kernels {

using namespace simd;

void listPanelRows(int* panelRows, const FilterRows& rows, FunctionRef<int(int tap)> rowOfTap) {
  for (int tap = 0; tap < rows.taps; ++tap) {
    const int first = rowOfTap(tap);
    for (int channel = 0; channel < rows.channels; ++channel)
      panelRows[rows.indexOf(tap, channel)] = first + channel;
  }
}

void packFilterPanel(float* panel, const FilterRows& rows, int first, const int* panelRows) {
  const int length = rows.length();
  const float* from[kPanelCols];
  SMOLDER_EACH(i, kPanelCols) from[i] = rows.data + std::min(first + i, rows.filters - 1) * length;
  for (int k = 0; k < length; k += 4) {
    SMOLDER_EACH(half, 2) {
      F32 v[4];
      SMOLDER_EACH(i, 4) v[i] = load(from[4 * half + i] + k);
      transpose4x4(v[0], v[1], v[2], v[3]);
      SMOLDER_EACH(i, 4) {
        if (k + i < length) store(panel + panelRows[k + i] * kPanelCols + 4 * half, v[i]);
      }
    }
  }
}

}  // namespace smolder::kernels
