// A convolution's float32 filters, read in the order in which they lie.
#pragma once

#include "kernels/conv/conv.h"

namespace smolder::kernels {

/// Dense, with a row for each filter: as [taps, channels], or if `isPlanar` as [channels, taps].
struct FilterRows {
  const float* data;
  int filters;
  int channels;
  int taps;
  bool isPlanar;

  int length() const { return channels * taps; }
  int indexOf(int tap, int channel) const {
    return isPlanar ? channel * taps + tap : tap * channels + channel;
  }
};

/// For each element of a row, its row in a panel: its channel, plus what `rowOfTap` gives.
void listPanelRows(int* panelRows, const FilterRows& rows, FunctionRef<int(int tap)> rowOfTap);

/// Writes one panel, of the filters from `first` on. Past the last filter, that one is repeated.
void packFilterPanel(float* panel, const FilterRows& rows, int first, const int* panelRows);

}  // namespace smolder::kernels
