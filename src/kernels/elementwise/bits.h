#pragma once

#include "kernels/elementwise/map.h"

namespace smolder::kernels {

/// On integers and bool.
extern const MapOp kAnd, kOr, kXor;

/// A count that is negative, or the width or more, shifts every bit out.
extern const MapOp kShiftLeft, kShiftRight;

}  // namespace smolder::kernels
