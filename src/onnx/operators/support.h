// What the operators of the default domain share: the ops that most of them use, and a few conversions.
#pragma once

#include <algorithm>
#include <cmath>

#include "autodiff/record.h"
#include "onnx/registry.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/create.h"
#include "ops/elementwise/halves.h"
#include "ops/elementwise/math.h"
#include "ops/index/index.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/join.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "tensor/checks.h"

namespace smolder::onnx {

using namespace ops;  // NOLINT(google-build-using-namespace): operators are formulas of ops.

constexpr uint16_t kSameRank = kKeepsDType | kKeepsRank;
constexpr uint16_t kSameShape = kKeepsDType | kKeepsShape;

/// In the dtype of the first input.
Tensor likeInput(const Call& c, const Tensor& result);
Tensor asInt64(const Tensor& x);

/// A dim of `x`, counted from the front. Unlike in PyTorch, rank 0 has none.
int checkedAxis(const Tensor& x, int axis);
/// The attribute `axis`, as a dim of the first input.
int axisOf(const Call& c, int fallback);

/// The sizes from a dim on, and the number of elements in the dims from `first` up to `last`.
Dims sizesFrom(const Tensor& x, int first);
int countOf(const Tensor& x, int first, int last);
/// The dims before `axis` as rows, and the rest as columns.
Tensor asMatrix(const Tensor& x, int axis);
Dims reversed(Dims dims);

/// The permutation that undoes `order`.
Dims inverted(const Dims& order);

/// A vector that lies along `dim` of a tensor of `rank` dims, and broadcasts over the others.
Tensor along(const Tensor& vector, int dim, int rank);
/// The slices of `dim` at `indices`, which may have any shape. A channels-last tensor stays so.
Tensor takeAlong(const Tensor& x, int dim, const Tensor& indices);
/// Pads one dim with `value`. A negative amount crops.
Tensor padDim(const Tensor& x, int dim, int before, int after, double value = 0);

/// Refuses a list whose length is not `wanted`.
void requireCount(const char* name, size_t count, int wanted);
void requireShape(const Tensor& x, const Dims& shape, const char* role);
/// Gives `value` back, or refuses it.
int atLeast(int least, int value, const char* name);

/// The dtype that an attribute names.
DType dtypeAttribute(const Call& c, Key key, DType fallback);
/// Refuses, at load, a node whose attributes name a dtype that is not supported.
void checkDTypes(const Node& node);

}  // namespace smolder::onnx
