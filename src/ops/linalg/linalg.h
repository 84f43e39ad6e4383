// Linear algebra on the last two dims; any before them are a batch.
#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

Tensor cross(const Tensor& a, const Tensor& b, int dim);
Tensor trace(const Tensor& x);
Tensor cov(const Tensor& x, double correction);
Tensor cosineSimilarity(const Tensor& a, const Tensor& b, int dim);
Tensor normalize(const Tensor& x, int dim, double p, double eps);

Tensor det(const Tensor& a);
Tensor inverse(const Tensor& a);
Tensor solve(const Tensor& a, const Tensor& b);
/// Reads only the upper or the lower triangle of `a`.
Tensor solveTriangular(const Tensor& a, const Tensor& b, bool isUpper);
Tensor cholesky(const Tensor& a);

/// `p`, `l` and `u`.
Tensors lu(const Tensor& a);
/// `q` and `r`, reduced.
Tensors qr(const Tensor& a);
/// `u`, `s` and `vh`, reduced.
Tensors svd(const Tensor& a);
/// Values and vectors.
Tensors eigh(const Tensor& a);

}  // namespace smolder::ops
