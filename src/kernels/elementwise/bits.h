#pragma once

#include "kernels/elementwise/map.h"

namespace smolder::kernels {

/// On integers and bool.
extern const MapOp kAnd, kOr, kXor;

/// A count that is negative, or the width or more, shifts every bit out.
extern const MapOp kShiftLeft, kShiftRight;

/// By their parameter, which is less than the width. SIMD128 shifts all lanes by one count.
extern const MapOp kShiftLeftBy, kShiftRightBy;

}  // namespace smolder::kernels
