// Each gradient takes the input, or the output where it says so, and then the cotangent.
#pragma once

#include "kernels/elementwise/map.h"

namespace smolder::kernels {

/// These gradients take the output.
extern const MapOp kRelu, kReluGradient, kSigmoid, kSigmoidGradient;

extern const MapOp kGelu, kGeluGradient, kGeluTanh, kGeluTanhGradient, kSilu, kSiluGradient;
extern const MapOp kHardSigmoid, kHardSigmoidGradient, kHardSwish, kHardSwishGradient;
extern const MapOp kMish, kSoftsign;

/// The parameter is the slope below zero.
extern const MapOp kLeakyRelu, kLeakyReluGradient;
/// Of a value and its slope below zero.
extern const MapOp kPrelu;
/// The parameters are the factors below zero and above.
extern const MapOp kElu, kEluGradient;
/// The parameters are beta, and the value of beta x beyond which the result is x.
extern const MapOp kSoftplus;

/// The tanh form of GELU is x sigmoid(u), with u = linear x + cubic x^3.
constexpr double kGeluLinear = 1.5957691216057308;  // 2 sqrt(2 / pi)
constexpr double kGeluCubic = 0.044715 * kGeluLinear;
/// The normal density at 0.
constexpr double kNormalPeak = 0.3989422804014327;

}  // namespace smolder::kernels
