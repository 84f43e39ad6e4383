#pragma once

#include "kernels/elementwise/map.h"

namespace smolder::kernels {

extern const MapOp kEqual, kNotEqual, kLess, kLessOrEqual;

extern const MapOp kIsNan, kIsInf, kIsFinite;

/// Its parameters are the relative and the absolute tolerance.
extern const MapOp kIsClose;

/// Of a condition and two values.
extern const MapOp kSelect;

}  // namespace smolder::kernels
