// Linear algebra on the last two dims; any before them are a batch.
#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace smolder::ops {

Tensor cross(const Tensor& a, const Tensor& b, int dim);
Tensor trace(const Tensor& x);
Tensor cov(const Tensor& x, double correction);
Tensor corrcoef(const Tensor& x);
Tensor cosineSimilarity(const Tensor& a, const Tensor& b, int dim);
Tensor normalize(const Tensor& x, int dim, double p, double eps);

/// A vector as a diagonal of a matrix, or the other way.
Tensor diag(const Tensor& x, int offset);
Tensor kron(const Tensor& a, const Tensor& b);
/// Sums the products over the dims `left` of `a` and `right` of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, const Dims& left, const Dims& right);
/// The distance from each row of `a` to each row of `b`.
Tensor cdist(const Tensor& a, const Tensor& b, double p);

Tensor det(const Tensor& a);
/// The sign of the determinant, and the logarithm of its size.
Tensors slogdet(const Tensor& a);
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

/// Singular values up to `rtol` times the largest count as zero.
Tensor pinv(const Tensor& a, std::optional<double> rtol);
Tensor lstsq(const Tensor& a, const Tensor& b, std::optional<double> rtol);
Tensor matrixRank(const Tensor& a, std::optional<double> rtol);
Tensor matrixExp(const Tensor& a);

}  // namespace smolder::ops
