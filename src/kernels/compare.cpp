#include "kernels/compare.h"

#include "kernels/map_op.h"

namespace smolder::kernels {

const MapOp kEqual = mapOp<2, kNumbers | kGivesBool>([](auto a, auto b) { return a == b; });
const MapOp kNotEqual = mapOp<2, kNumbers | kGivesBool>([](auto a, auto b) { return a != b; });
const MapOp kLess = mapOp<2, kNumbers | kUint64 | kGivesBool>([](auto a, auto b) { return a < b; });
const MapOp kLessOrEqual = mapOp<2, kNumbers | kUint64 | kGivesBool>([](auto a, auto b) { return a <= b; });
const MapOp kSelect =
    mapOp<3, kNumbers>([](auto condition, auto a, auto b) { return condition != 0 ? a : b; });

}  // namespace smolder::kernels
