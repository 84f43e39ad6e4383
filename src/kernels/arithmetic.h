#pragma once

#include "kernels/map.h"

namespace smolder::kernels {

extern const MapOp kAdd, kSub, kMul, kDiv, kNeg;

}  // namespace smolder::kernels
