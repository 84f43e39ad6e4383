// Moving elements between layouts, whatever their dtype.
#pragma once

#include "kernels/loop_nest.h"

namespace smolder::kernels {

void copyPlane(const Plane& to, const Plane& from, int rows, int cols, int itemSize);

/// A plane as dense rows of `toType` in `buffer`. `spare` is working room; each holds a whole plane.
Plane gatherPlane(char* buffer, DType toType, const Plane& from, DType fromType, int rows, int cols,
                  char* spare);

/// Fills `to` with `count` copies of one element, converted.
void repeatElement(char* to, DType toType, const void* from, DType fromType, int count);

/// Both sides have the same dtype. No two elements of `to` may share an address.
void copy(const Dims& shape, const Strided& to, const Strided& from);

}  // namespace smolder::kernels
