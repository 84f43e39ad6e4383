// Division with a whole quotient, and what it leaves. An integer divisor of 0 gives any value, but no trap.
#pragma once

#include "kernels/elementwise/map.h"

namespace smolder::kernels {

/// The quotient is rounded toward zero, so the rest has the sign of the dividend.
extern const MapOp kDivTrunc, kFmod;

/// The quotient is rounded down, so the rest has the sign of the divisor.
extern const MapOp kDivFloor, kRemainder;

}  // namespace smolder::kernels
