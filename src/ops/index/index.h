// Reading and writing by index or by mask. Indices are of any integer dtype, and negative ones count from
// the end.
#pragma once

#include "kernels/index/index.h"
#include "ops/shape/slice.h"

namespace smolder::ops {

using kernels::Combine;

/// Indices as row-major int32 in [0, size). One out of range is an IndexError.
Tensor checkedPositions(const Tensor& indices, int size);

/// The slices at checked, row-major `positions` of the dims from `first` up to `last`, whose place they take.
Tensor takeSlices(const Tensor& x, int first, int last, const Tensor& positions);

Tensor indexSelect(const Tensor& x, int dim, const Tensor& indices);
Tensor indexAdd(const Tensor& x, int dim, const Tensor& indices, const Tensor& values);
Tensor embedding(const Tensor& indices, const Tensor& weight);

Tensor gather(const Tensor& x, int dim, const Tensor& indices);
Tensor scatter(const Tensor& x, int dim, const Tensor& indices, const Tensor& values, Combine combine);
Tensor gatherNd(const Tensor& x, const Tensor& indices);
Tensor scatterNd(const Tensor& x, const Tensor& indices, const Tensor& values, Combine combine);
Tensor oneHot(const Tensor& indices, int classes);

Tensor nonzero(const Tensor& x);
Tensor maskedSelect(const Tensor& x, const Tensor& mask);
Tensor triu(const Tensor& x, int diagonal);
Tensor tril(const Tensor& x, int diagonal);

/// As the ops above, in place if `update` says so.
Tensor indexAddAs(const Tensor& x, int dim, const Tensor& indices, const Tensor& values, Update update);
Tensor scatterAs(const Tensor& x, int dim, const Tensor& indices, const Tensor& values, Combine combine,
                 Update update);
Tensor scatterNdAs(const Tensor& x, const Tensor& indices, const Tensor& values, Combine combine,
                   Update update);

}  // namespace smolder::ops
