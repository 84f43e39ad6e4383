// The kernels of kernels/norm/softmax.h for short float32 rows, which go four at a time, one to a lane.
#pragma once

#include "kernels/norm/softmax.h"

namespace smolder::kernels {

/// Rows up to this long cost less side by side than one at a time.
constexpr int kShortSoftmaxRow = 20;
/// The same for the gradient, which has less work to share.
constexpr int kShortGradientRow = 5;

inline bool hasShortRows(const Rows& rows, int longest = kShortSoftmaxRow) {
  return rows.dtype == DType::Float32 && rows.length <= longest;
}

void shortSoftmax(const Rows& rows, bool isLog, void* out, const void* x);
void shortSoftmaxGradient(const Rows& rows, bool isLog, void* out, const void* y, const void* g);
void shortClassLosses(const Rows& rows, void* losses, const void* x, const int32_t* classes);
void shortClassLossesGradient(const Rows& rows, void* out, const void* x, const int32_t* classes,
                              const void* g);

}  // namespace smolder::kernels
