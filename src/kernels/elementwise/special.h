#pragma once

#include "kernels/elementwise/map.h"

namespace smolder::kernels {

extern const MapOp kErfc, kErfinv;
/// In float64 only. The parameter is the order: -1 gives the logarithm of the size of the gamma function, and
/// each order is the derivative of the one before.
extern const MapOp kPolygamma;
/// The parameters take the place of NaN, infinity and minus infinity.
extern const MapOp kNanToNum;

}  // namespace smolder::kernels
