#include "ops/fft/signal.h"

#include "autodiff/record.h"
#include "kernels/fft/real.h"
#include "ops/elementwise/cast.h"
#include "ops/shape/join.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "ops/terms.h"
#include "tensor/checks.h"
#include "tensor/derived.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

using kernels::fft::Plan;
using kernels::fft::Weights;

/// A table is kept as a derived form of one of a few empty tensors, each of which holds its latest, so tables
/// give way when room is short.
Ref<Storage> tableFor(const Plan& plan) {
  constexpr int kHolders = 5;
  [[clang::no_destroy]] static Tensor holders[kHolders];
  Tensor& holder = holders[plan.length % 11 % kHolders];
  if (!holder)
    holder = Tensor({DType::Uint8, false, 0, Layout::rowMajor({0})}, Storage::make(0, Storage::Use::Cache));
  const Recipe recipe = {holders, plan.dtype == DType::Float32 ? plan.length : -plan.length};
  return derivedForm(holder, recipe, plan.tableBytes(), [&plan](void* table) { plan.fillTable(table); });
}

/// Over the last dim of the signal. Each direction is the other's adjoint, but that the backward one counts
/// each inner bin twice.
Tensor transform(const Tensor& x, int length, bool isBackward, Weights weights) {
  const Dims batch = x.shape().slice(0, x.rank() - (isBackward ? 2 : 1));
  const Tensor out = Tensor::empty(batch + (isBackward ? Dims{length} : Dims{length / 2 + 1, 2}), x.dtype());
  if (out.size() > 0) {
    const Plan plan(length, x.dtype());
    transformRows(plan, tableFor(plan)->data(), isBackward, weights, elementCount(batch),
                  contiguous(x.detached()).data(), out.data());
  }
  weights.others *= isBackward ? 2 : 0.5;
  return record(out).wrt(x, [=](Grad g) { return transform(g, length, !isBackward, weights); });
}

int positive(int64_t value, const char* name) {
  if (value < 1) fail(Fault::Argument, "{} must be at least 1, but is {}", name, value);
  return checkedSize(value);
}

/// `dim` moved to `place`, which is -1 or -2, and cut or padded to `size`, in the dtype that it is computed
/// in.
Term linedUp(Term x, int dim, int place, int size) {
  const Term moved = term(moveDim, x.as(widened(floating(x->dtype()))), dim, place);
  const double amounts[] = {0, static_cast<double>(size) - x->shape()[dim], 0, 0};
  return amounts[1] == 0 ? moved
                         : term(pad, moved, {amounts, place == -1 ? 2U : 4U}, PadMode::Constant, number(0));
}

}  // namespace

Tensor rfft(const Tensor& x, std::optional<int> length, int dim) {
  const Terms scope;
  requireRank(x, 1, kMaxRank - 1);
  dim = normalizeDim(dim, x.rank());
  const int size = positive(length.value_or(x.shape()[dim]), "the length n");
  const Term bins = term(transform, linedUp(x, dim, -1, size), size, false, {1, 1});
  return term(moveDim, bins, -2, dim).as(floating(x.dtype()));
}

Tensor irfft(const Tensor& bins, std::optional<int> length, int dim) {
  const Terms scope;
  if (bins.rank() < 2 || bins.shape().back() != 2)
    fail(Fault::Shape, "needs [..., bins, 2], as rfft gives it, but the shape is {}", bins.shape());
  dim = normalizeDim(dim, bins.rank() - 1);
  const int size = positive(length ? *length : int64_t{2} * (bins.shape()[dim] - 1), "the length n");
  const Term signal =
      term(transform, linedUp(bins, dim, -2, size / 2 + 1), size, true, {1.0 / size, 1.0 / size});
  return term(moveDim, signal, -1, dim).as(floating(bins.dtype()));
}

Tensor stft(const Tensor& x, int length, std::optional<int> hop, const Tensor& window, bool isCentered) {
  const Terms scope;
  requireRank(x, 1, kMaxRank - 2);
  positive(length, "nFft");
  const int step = positive(hop.value_or(length / 4), "hopLength");
  if (window && window.shape() != Dims{length})
    fail(Fault::Shape, "the window must have shape [{}], but has {}", length, window.shape());
  const int margin = isCentered ? length / 2 : 0;
  const int least = isCentered ? margin + 1 : length;
  if (x.shape().back() < least)
    fail(Fault::Shape, "an nFft of {} needs {} samples or more, but the shape is {}", length, least,
         x.shape());

  const DType dtype = floating(window ? resultType(x, window) : x.dtype());
  const double amounts[] = {static_cast<double>(margin), static_cast<double>(margin)};
  Term frames = Term(x).as(widened(dtype));
  if (isCentered) frames = term(pad, frames, amounts, PadMode::Reflect, Terms::place());
  frames = term(unfold, frames, -1, length, step);
  if (window) frames = times(frames, window);
  return term(moveDim, term(transform, frames, length, false, {1, 1}), -2, -3).as(dtype);
}

}  // namespace smolder::ops
