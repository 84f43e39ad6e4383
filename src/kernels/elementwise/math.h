// Functions of one number.
#pragma once

#include "kernels/elementwise/map.h"

namespace smolder::kernels {

extern const MapOp kAbs, kSign, kSquare, kReciprocal, kSqrt, kRsqrt, kFloor, kCeil, kRound, kTrunc;
extern const MapOp kExp, kExpm1, kLog, kLog2, kLog10, kLog1p, kErf;
extern const MapOp kSin, kCos, kTan, kAsin, kAcos, kAtan, kSinh, kCosh, kTanh, kAsinh, kAcosh, kAtanh;

/// Of the value of tanh and a cotangent.
extern const MapOp kTanhGradient;

}  // namespace smolder::kernels
