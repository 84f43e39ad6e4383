// Softmax along rows, and the cross entropy of rows with their classes.
#pragma once

#include "kernels/rows.h"

namespace smolder::kernels {

/// `out` may be `x`.
void softmax(const Rows& rows, bool isLog, void* out, const void* x);

/// `y` is the output of `softmax`, and `g` its cotangent.
void softmaxGradient(const Rows& rows, bool isLog, void* out, const void* y, const void* g);

/// The class of a row that does not count.
constexpr int kIgnoredClass = -1;

/// Narrows targets to classes. Gives the position of the first that is neither `ignored` nor below
/// `classCount`, or -1.
int readClasses(int32_t* classes, const int64_t* targets, int count, int classCount, int ignored);

/// One loss a row: minus the log-softmax at its class.
void classLosses(const Rows& rows, void* losses, const void* x, const int32_t* classes);

/// `g` has one cotangent a row.
void classLossesGradient(const Rows& rows, void* out, const void* x, const int32_t* classes, const void* g);

}  // namespace smolder::kernels
