#include "kernels/arithmetic.h"

#include "kernels/map_op.h"

namespace smolder::kernels {

const MapOp kAdd = mapOp<2, kNumbers>([](auto a, auto b) { return a + b; });
const MapOp kSub = mapOp<2, kNumbers>([](auto a, auto b) { return a - b; });
const MapOp kMul = mapOp<2, kNumbers>([](auto a, auto b) { return a * b; });
const MapOp kDiv = mapOp<2, kFloats>([](auto a, auto b) { return a / b; }, 3);
const MapOp kNeg = mapOp<1, kNumbers>([](auto x) { return -x; });

}  // namespace smolder::kernels
