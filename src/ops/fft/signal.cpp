#include "ops/fft/signal.h"

#include <algorithm>
#include <utility>

#include "autodiff/record.h"
#include "kernels/fft/fft.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/create.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "ops/terms.h"
#include "tensor/checks.h"
#include "tensor/derived.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

using kernels::fft::Plan;
using kernels::fft::Transform;

/// Up to this many numbers a row, a product with the transform's matrix is faster than its passes. Those fill
/// their vectors only if the length is a multiple of 8, and then win from two thirds of that on.
constexpr int kMostForMatrix = 75;
/// Rows that repay making the matrix.
constexpr int kFewestForMatrix = 384;
/// PyTorch's bound, below which overlapping windows count as not covering a sample.
constexpr double kLeastCover = 1e-11;

/// A table is kept as a derived form of one of a few empty tensors, each of which holds its latest, so tables
/// give way when room is short.
Ref<Storage> tableFor(const Plan& plan) {
  constexpr int kHolders = 5;
  [[clang::no_destroy]] static Tensor holders[kHolders];
  Tensor& holder = holders[plan.length % 11 % kHolders];
  if (!holder)
    holder = Tensor({DType::Uint8, false, 0, Layout::rowMajor({0})}, Storage::make(0, Storage::Use::Cache));
  const Recipe recipe = {Form::FftTable, plan.dtype == DType::Float32 ? plan.length : -plan.length};
  return derivedForm(holder, recipe, plan.tableBytes(), [&plan](void* table) { plan.fillTable(table); });
}

/// Row-major. Pairs of float32 that have to move go as single 8-byte elements, which is several times faster.
Tensor denseRows(const Tensor& x) {
  Layout pairs = x.layout().selected(x.rank() - 1, 0);
  int odd = pairs.offset;
  for (int& stride : pairs.strides) odd |= std::exchange(stride, stride / 2);
  pairs.offset /= 2;
  const bool hasPairs =
      x.dtype() == DType::Float32 && x.shape().back() == 2 && x.strides().back() == 1 && odd % 2 == 0;
  return contiguous(hasPairs ? Tensor({DType::Float64, false, x.size() / 2, pairs}, x.body()->storage)
                             : x.detached());
}

/// Over the last dim of the signal, which has `length` numbers. Each direction is the other's adjoint, but
/// that the backward one counts each inner bin of a real signal twice.
Tensor transform(const Tensor& x, int length, const Transform& how) {
  const Terms scope;
  const bool givesReal = how.isBackward && !how.isComplex;
  const int batchRank = x.rank() - (how.isBackward || how.isComplex ? 2 : 1);
  const Dims batch = x.shape().slice(0, batchRank), row = x.shape().slice(batchRank, x.rank());
  const Dims shape = batch + (givesReal ? Dims{length} : Dims{length / 2 + (how.isComplex ? 0 : 1), 2});
  const int rows = elementCount(batch), width = elementCount(row);
  if (width <= (length % 8 == 0 ? kMostForMatrix * 2 / 3 : kMostForMatrix) && rows >= kFewestForMatrix) {
    const Term units = term(eye, width, width, x.dtype()).reshaped(Dims{width} + row);
    const Term matrix = term(transform, units, length, how).reshaped({width, -1});
    return (Term(x).reshaped({rows, width}) * matrix).reshaped(shape);
  }
  const Term out = unwritten(shape, x.dtype());
  if (rows > 0) {
    const Plan plan(length, x.dtype());
    transformRows(plan, tableFor(plan)->data(), how, rows, denseRows(x).data(), out->data());
  }
  Transform adjoint = how;
  adjoint.isBackward = !how.isBackward;
  if (!how.isComplex) adjoint.weights.others *= how.isBackward ? 2 : 0.5;
  return record(out).wrt(x, [=](Grad g) { return transform(g, length, adjoint); });
}

int positive(int64_t value, const char* name) {
  if (value < 1) fail(Fault::Argument, "{} must be at least 1, but is {}", name, value);
  return checkedSize(value);
}

/// `place`, which is -1 or -2, with `before` zeros in front, and cut or padded with zeros to `size`.
Term fitted(Term x, int place, int before, int size) {
  const double amounts[] = {1.0 * before, 1.0 * size - before - x.size(place), 0, 0};
  return term(pad, x, {amounts, place == -1 ? 2U : 4U}, PadMode::Constant, Terms::place());
}

void requireComplex(const Tensor& x, int leastRank) {
  if (x.rank() >= leastRank && x.shape().back() == 2) return;
  fail(Fault::Shape,
       "needs {} dims or more, with real and imaginary parts in a last one of 2, but got shape {}", leastRank,
       x.shape());
}

int hopOf(std::optional<int> hop, int length) {
  return positive(hop.value_or(positive(length, "nFft") / 4), "hopLength");
}

Term centeredWindow(const Tensor& window, int length) {
  if (window.rank() != 1 || window.size() < 1 || window.size() > length)
    fail(Fault::Shape, "the window must be a vector of 1 to {} values, but has shape {}", length,
         window.shape());
  return fitted(window, -1, (length - window.size()) / 2, length);
}

}  // namespace

Tensor fourier(const Tensor& x, std::optional<int> length, int dim, bool isComplex, bool isBackward) {
  const Terms scope;
  const bool takesPairs = isComplex || isBackward, givesReal = isBackward && !isComplex;
  takesPairs ? requireComplex(x, 2) : requireRank(x, 1, kMaxRank - 1);
  dim = normalizeDim(dim, x.rank() - (takesPairs ? 1 : 0));
  const int64_t given = x.shape()[dim];
  const int size = positive(length ? *length : givesReal ? 2 * (given - 1) : given, "the length n");
  const int place = takesPairs ? -2 : -1;
  const Term rows = fitted(Term(x).widened().moved(dim, place), place, 0, givesReal ? size / 2 + 1 : size);
  const double scale = isBackward ? 1.0 / size : 1;
  const Term out =
      term(transform, rows, isComplex ? 2 * size : size, {isComplex, isBackward, {scale, scale}});
  return out.moved(givesReal ? -1 : -2, dim).as(floating(x.dtype()));
}

Tensor fourier2(const Tensor& x, const std::optional<Dims>& size, bool isComplex, bool isBackward) {
  const Terms scope;
  if (size && size->size() != 2) fail(Fault::Argument, "s must be a height and a width, but is {}", *size);
  isComplex || isBackward ? requireComplex(x, 3) : requireRank(x, 2, kMaxRank - 1);
  Term out = Term(x).widened();
  for (const int dim : {isBackward ? -2 : -1, isBackward ? -1 : -2}) {
    const std::optional<int> length = size ? std::optional((*size)[dim + 2]) : std::nullopt;
    out = term(fourier, out, length, dim, isComplex || dim == -2, isBackward);
  }
  return out.as(floating(x.dtype()));
}

Tensor fftShift(const Tensor& x, const std::optional<Dims>& dims, bool isInverse) {
  if (!dims && x.rank() > 1 && x.shape().back() == 2)
    fail(Fault::Argument, "name the dims, since the last of shape {} may hold complex numbers", x.shape());
  const Dims chosen = dimsOrAll(x, dims);
  Dims shifts = x.shape().pick(chosen);
  for (int& shift : shifts) shift /= isInverse ? -2 : 2;
  return chosen.empty() ? x : roll(x, shifts, chosen);
}

Tensor stft(const Tensor& x, int length, std::optional<int> hop, const Tensor& window, bool isCentered,
            PadMode padMode) {
  const Terms scope;
  requireRank(x, 1, kMaxRank - 2);
  const int step = hopOf(hop, length);
  const DType dtype = floating(resultType(x, window));
  const double margin = isCentered ? length >> 1 : 0;
  const double amounts[] = {margin, margin};
  const Term padded = term(pad, Term(x).as(widened(dtype)), amounts, padMode, Terms::place());
  Term frames = term(unfold, padded, -1, length, step);
  if (window) frames = times(frames, centeredWindow(window, length));
  return term(transform, frames, length, {false, false, {1, 1}}).moved(-2, -3).as(dtype);
}

Tensor istft(const Tensor& bins, int length, std::optional<int> hop, const Tensor& window, bool isCentered,
             std::optional<int> samples) {
  const Terms scope;
  requireComplex(bins, 3);
  const int step = hopOf(hop, length), count = Term(bins).size(-2);
  if (Term(bins).size(-3) != length / 2 + 1 || count == 0)
    fail(Fault::Shape, "needs [..., {}, frames, 2], as stft gives it, but got shape {}", length / 2 + 1,
         bins.shape());
  const DType dtype = floating(resultType(bins, window));
  const Term taper =
      (window ? centeredWindow(window, length) : term(expand, number(1), {length})).as(widened(dtype));
  const Term frames = term(irfft, Term(bins).as(widened(dtype)).moved(-3, -2), length, -1);

  const int margin = isCentered ? length / 2 : 0;
  const int whole = checkedSize(length + int64_t{step} * (count - 1));
  const int wanted = positive(samples.value_or(whole - 2 * margin), "the length");
  const auto added = [&](Term parts) {
    const int dim = parts->rank() - 2;
    return term(fold, parts, parts->shape().slice(0, dim) + Dims{whole}, dim, step)
        .tail(-1, margin)
        .head(-1, std::min(wanted, whole - margin));
  };
  const Term cover = added(term(expand, times(taper, taper), {count, length}));
  if (term(min, cover.detached(), {}, false)->item() < kLeastCover)
    fail(Fault::Argument, "no window covers some samples; use a shorter hopLength, or center");
  return fitted(over(added(times(frames, taper)), cover), -1, 0, wanted).as(dtype);
}

}  // namespace smolder::ops
