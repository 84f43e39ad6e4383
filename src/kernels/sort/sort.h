#pragma once

#include "runtime/dtype.h"

namespace smolder::kernels {

/// Which elements of each row are wanted, by their places in sorted order. The order is stable, NaN is the
/// largest value, and the two zeros are equal.
struct Ranks {
  int count;
  /// Without a list, the first `count`. With one, a row that holds NaN gives its first NaN for every rank.
  const int32_t* list;
  bool isDescending;
};

/// Writes `ranks.count` positions for each dense row.
void sortPositions(int32_t* out, const void* in, DType dtype, int rows, int length, const Ranks& ranks);

/// For each of a row's `count` values, how many of its `length` rising `bounds` are smaller, or with
/// `isRight`, no larger. Both are dense rows of a compute dtype.
void searchSorted(int32_t* out, const void* bounds, const void* values, DType computeType, int rows,
                  int length, int count, bool isRight);

}  // namespace smolder::kernels
