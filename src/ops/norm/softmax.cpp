#include "ops/norm/softmax.h"

#include "autodiff/record.h"
#include "kernels/norm/softmax.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/math.h"
#include "ops/reduce/reduce.h"
#include "primitives/rows.h"

namespace smolder::ops {
namespace {

Tensor gradientAlong(Grad g, const Tensor& y, int dim, bool isLog) {
  if (isTracked(g) || isTracked(y)) {
    if (isLog) return sub(g, mul(exp(y), sum(g, Dims{dim}, true)));
    return mul(y, sub(g, sum(mul(g, y), Dims{dim}, true)));
  }
  const AsRows as(y, dim);
  Tensor out = as.empty();
  kernels::softmaxGradient(as.rows(), isLog, out.data(), as.arranged(y).data(), as.arranged(g).data());
  return out;
}

Tensor softmaxAlong(const Tensor& x, int asked, bool isLog) {
  const int dim = normalizeDim(asked, x.rank());
  const DType dtype = floating(x.dtype());
  const Tensor wide = cast(x, widened(dtype));
  const AsRows as(wide, dim);
  Tensor out = as.empty();
  kernels::softmax(as.rows(), isLog, out.data(), as.arranged(wide).data());
  const auto rule = [dim, isLog](Grad g, const Tensor& y) { return gradientAlong(g, y, dim, isLog); };
  return cast(record(std::move(out)).wrt(wide, rule), dtype);
}

}  // namespace

Tensor softmax(const Tensor& x, int dim) { return softmaxAlong(x, dim, false); }
Tensor logSoftmax(const Tensor& x, int dim) { return softmaxAlong(x, dim, true); }

}  // namespace smolder::ops
