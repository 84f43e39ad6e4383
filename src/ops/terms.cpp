#include "ops/terms.h"

#include <utility>

#include "autodiff/record.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/gemm/matmul.h"
#include "ops/index/index.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"

namespace smolder::ops {

struct Terms::Entry {
  Entry* older;
  Tensor tensor;
};

Terms::Entry* Terms::newest_ = nullptr;

Terms::Terms() : outer_(newest_) {}

Terms::~Terms() {
  while (newest_ != outer_) delete std::exchange(newest_, newest_->older);
}

Tensor& Terms::place() {
  newest_ = new Entry{newest_, {}};
  return newest_->tensor;
}

Term Term::t() const { return term(transpose, *this); }
Term Term::upper(int diagonal) const { return term(triu, *this, diagonal); }
Term Term::lower(int diagonal) const { return term(tril, *this, diagonal); }
Term Term::head(int dim, int count) const { return term(narrow, *this, dim, 0, count); }
Term Term::as(DType dtype) const { return term(cast, *this, dtype); }
Term Term::detached() const { return term(detach, *this); }

Term Term::tail(int dim, int count) const {
  return term(narrow, *this, dim, count, tensor_->shape()[normalizeDim(dim, tensor_->rank())] - count);
}

Term number(double value) {
  Tensor& result = Terms::place();
  return result = value;
}

Term unwritten(const Dims& shape, DType dtype) {
  return term<const Dims&, DType>(Tensor::empty, shape, dtype);
}

Term operator+(Term a, Term b) { return term(add, a, b); }
Term operator-(Term a, Term b) { return term(sub, a, b); }
Term operator-(Term x) { return term(neg, x); }
Term operator*(Term a, Term b) { return term(matmul, a, b); }
Term times(Term a, Term b) { return term(mul, a, b); }
Term over(Term a, Term b) { return term(div, a, b); }

Term recorded(Term output, Term input, Term saved, Formula formula) {
  Tensor& result = Terms::place();
  return result =
             record(output).wrt(input, [saved = Tensor(saved), formula](Grad g, const Tensor& y) -> Tensor {
               const Terms scope;
               return formula(g, y, saved);
             });
}

}  // namespace smolder::ops
