#pragma once

#include "kernels/map.h"

namespace smolder::kernels {

extern const MapOp kEqual, kNotEqual, kLess, kLessOrEqual;

/// Of a condition and two values.
extern const MapOp kSelect;

}  // namespace smolder::kernels
