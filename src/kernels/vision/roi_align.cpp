// Sampling is separable, so each axis of a box becomes a list of weighted pixels for each bin. Neighbouring
// samples share pixels, whose weights are added up first.
#include "kernels/vision/roi_align.h"

#include <algorithm>
#include <cmath>

#include "kernels/thread_scratch.h"
#include "kernels/window.h"
#include "simd/simd.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// `to += weight * from`, or the larger of the two. With `isFirst`, `to` holds nothing yet.
template <class T>
void addWeighted(void* to, const void* from, double weight, int count, bool isMax, bool isFirst) {
  T* totals = static_cast<T*>(to);
  const Vec<T> factor = splat<T>(weight);
  for (int i = 0; i < count; i += kLanes<T>) {
    Vec<T> share = factor * load(static_cast<const T*>(from) + i);
    if (!isFirst) share = isMax ? fastMax(load(totals + i), share) : load(totals + i) + share;
    storeFirst(totals + i, share, count - i);
  }
}

struct Tap {
  double weight;
  int pixel;
  bool endsBin;
};

/// Samples are over half a pixel apart, unless their number is given.
uint64_t mostTaps(const RoiFilter& filter, int axis) {
  return uint64_t{4} * filter.sizes[axis] +
         (uint64_t{2} * std::max(filter.samples, 0) + 12) * filter.bins[axis];
}

/// A bin that reaches outside the image also gets a tap of weight zero, so none is empty.
SMOLDER_SETUP void listTaps(Tap* taps, const RoiPooling& pooling, const char* box, int axis) {
  const RoiFilter& filter = pooling.filter;
  const bool isWide = pooling.dtype == DType::Float64;
  // The number of samples jumps at whole pixels, so lengths are rounded as torchvision's are.
  const auto rounded = [isWide](double value) { return isWide ? value : static_cast<float>(value); };
  const auto edge = [&](int at) {
    const double value =
        isWide ? reinterpret_cast<const double*>(box)[at] : reinterpret_cast<const float*>(box)[at];
    return rounded(rounded(value * rounded(filter.scale)) - (filter.isAligned ? 0.5 : 0));
  };
  const int size = filter.sizes[axis], bins = filter.bins[axis];
  const double start = edge(1 - axis), length = rounded(edge(3 - axis) - start);
  const double binLength = rounded((filter.isAligned || length > 1 ? length : 1) / bins);
  const double count = filter.samples > 0 ? filter.samples : std::ceil(binLength);
  const double step = binLength / count;
  const Tap* const last = taps + mostTaps(filter, axis) - bins - 2;
  for (int bin = 0; bin < bins; ++bin) {
    const double origin = start + bin * binLength + step / 2;
    const double skipped = filter.samples > 0 ? 0 : std::max(0.0, std::floor((-1 - origin) / step));
    const double most = std::min(count - skipped, filter.samples > 0 ? count : 2.0 * size + 6);
    Tap* const first = taps;
    int inside = 0;
    for (int i = 0; i < most && taps <= last; ++i) {
      const double position = origin + (skipped + i) * step;
      if (!(position >= -1 && position <= size)) continue;
      ++inside;
      const double clamped = std::clamp(position, 0.0, size - 1.0);
      const int below = static_cast<int>(clamped);
      for (int side = 0; side < 2; ++side) {
        const int pixel = std::min(below + side, size - 1);
        const double weight = std::abs(1 - side - (clamped - below)) / (filter.isMax ? 1 : count);
        Tap* same = filter.isMax ? taps : std::max(first, taps - 2);
        while (same < taps && same->pixel != pixel) ++same;
        if (same == taps) *taps++ = {0, pixel, false};
        same->weight += weight;
      }
    }
    if (inside == 0 || (filter.isMax && inside < count)) *taps++ = {0, 0, false};
    taps[-1].endsBin = true;
  }
}

}  // namespace

SMOLDER_SETUP void alignRois(const RoiPooling& pooling, bool isTransposed) {
  const RoiFilter& filter = pooling.filter;
  const int size = itemSize(pooling.dtype), pixelBytes = pooling.channels * size;
  const int bins = filter.bins[0] * filter.bins[1];
  const auto add = size == 4 ? addWeighted<float> : addWeighted<double>;
  const ThreadScratch scratch((mostTaps(filter, 0) + mostTaps(filter, 1)) * sizeof(Tap));
  // Boxes may add to the same pixel, so the transpose keeps them on one thread.
  const int64_t cycles = isTransposed ? 0 : int64_t{bins} * (200 + 4 * pooling.channels);
  parallelFor(isTransposed ? 1 : pooling.count, cycles, [&](int begin, int end, int thread) {
    Tap* const rows = scratch.of<Tap>(thread);
    Tap* const cols = rows + mostTaps(filter, 0);
    for (int index = begin; index < (isTransposed ? pooling.count : end); ++index) {
      const char* box = advance(pooling.boxes, 4 * index, size);
      listTaps(rows, pooling, box, 0);
      listTaps(cols, pooling, box, 1);
      const int imageRow = pooling.imageNumbers[index] * filter.sizes[0];
      bool isFirstRow = true;
      for (int binRow = 0, r = 0; binRow < filter.bins[0]; ++r) {
        const Tap row = rows[r];
        char* bin = advance(pooling.pooled, index * bins + binRow * filter.bins[1], pixelBytes);
        bool isFirstCol = true;
        for (int binCol = 0, c = 0; binCol < filter.bins[1]; ++c) {
          const Tap col = cols[c];
          char* pixel =
              advance(pooling.images, (imageRow + row.pixel) * filter.sizes[1] + col.pixel, pixelBytes);
          add(isTransposed ? pixel : bin, isTransposed ? bin : pixel, row.weight * col.weight,
              pooling.channels, filter.isMax, !isTransposed && isFirstRow && isFirstCol);
          isFirstCol = col.endsBin;
          if (col.endsBin) ++binCol, bin += pixelBytes;
        }
        isFirstRow = row.endsBin;
        if (row.endsBin) ++binRow;
      }
    }
  });
}

}  // namespace smolder::kernels
