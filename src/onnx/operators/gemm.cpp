// Matrix products.
#include "onnx/operators/support.h"
#include "ops/gemm/einsum.h"
#include "ops/gemm/matmul.h"
#include "ops/linalg/linalg.h"
#include "ops/sort/order.h"

namespace smolder::onnx {
namespace {

Tensor gemm(Call& c) {
  requireRank(c[1], 2, 2, "B");
  const Tensor a = c.flag("transA") && c[0].rank() > 1 ? transpose(c[0]) : c[0];
  const Tensor weight = c.flag("transB") ? c[1] : transpose(c[1]);
  const double alpha = c.number("alpha", 1);
  const double beta = c.number("beta", 1);
  Tensor bias = beta == 0 ? Tensor() : c.optional(2);
  if (bias && beta != 1) bias = mul(widen(bias), beta);
  // The product's kernel adds a vector as it goes.
  if (bias && bias.rank() == 2 && bias.shape()[0] == 1) bias = select(bias, 0, 0);
  if (alpha == 1) return likeInput(c, linear(a, weight, bias));
  const Tensor product = mul(linear(widen(a), weight, {}), alpha);
  return likeInput(c, bias ? add(product, expand(bias, product.shape())) : product);
}

/// The rows are sorted by group, so that each group is one product, and its weight is read once.
Tensor groupedMatMul(Call& c) {
  const Tensor& x = c[0];
  requireRank(x, 2, 2);
  requireRank(c[1], 3, 3, "the weights");
  requireRank(c[2], 2, 2, "group_indices");
  const Tensor weights = c.flag("transB") ? c[1] : transpose(c[1]);
  const Dims picks = c[2].shape().with(0, x.shape()[0]);
  requireShape(c[2], picks, "group_indices");
  if (c.optional(3)) requireShape(c[3], weights.shape().slice(0, 2), "the bias");
  const Dims shape = picks + Dims{weights.shape()[1]};
  if (c[2].size() == 0) return zeros(shape, x.dtype());
  const Tensors sorted = sort(checkedPositions(flatten(c[2]), weights.shape()[0]), 0, false);
  const std::vector<double> groups = numbersOf(sorted[0]);
  const Tensor rows = indexSelect(x, 0, divTrunc(sorted[1], picks[1]));
  Tensors products;
  for (int start = 0, end = 0; start < rows.shape()[0]; start = end) {
    while (end < rows.shape()[0] && groups[end] == groups[start]) ++end;
    const auto group = static_cast<int>(groups[start]);
    products.push_back(linear(narrow(rows, 0, start, end - start), select(weights, 0, group),
                              c.optional(3) ? select(c[3], 0, group) : Tensor()));
  }
  return reshape(indexSelect(cat(products, 0), 0, argsort(sorted[1], 0, false)), shape);
}

Tensor einsumOperator(Call& c) {
  return likeInput(c, einsum(c.node.attribute("equation").text.c_str(), c.inputs()));
}

SMOLDER_OPERATORS(kProducts) = {
    {"MatMul", binary<matmul>, "", kKeepsDType | kTakesQuantized},
    {"Gemm", gemm, "alpha beta transA transB", kSameRank | kTakesQuantized},
    {"GroupedMatMul", groupedMatMul, "transB", kKeepsDType},
    {"Einsum", einsumOperator, "equation$", kKeepsDType},
    {"Det", unary<det>, "", kKeepsDType},
};

}  // namespace
}  // namespace smolder::onnx
