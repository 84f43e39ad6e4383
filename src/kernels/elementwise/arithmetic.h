#pragma once

#include "kernels/elementwise/map.h"

namespace smolder::kernels {

extern const MapOp kAdd, kSub, kMul, kDiv, kNeg, kCube;
extern const MapOp kMaximum, kMinimum, kPow, kAtan2, kHypot, kLogAddExp;

/// Of a value and its two bounds; of a start, an end and a weight.
extern const MapOp kClamp, kLerp;

/// A float to the power of its parameter, a small whole number.
extern const MapOp kPowWhole;

}  // namespace smolder::kernels
