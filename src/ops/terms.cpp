#include "ops/terms.h"

#include <utility>

#include "autodiff/record.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/gemm/matmul.h"
#include "ops/index/index.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/join.h"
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
Term Term::tail(int dim, int count) const { return term(narrow, *this, dim, count, size(dim) - count); }
Term Term::widened() const { return as(smolder::widened(floating(tensor_->dtype()))); }
Term Term::reshaped(const Dims& shape) const { return term(reshape, *this, shape); }
Term Term::unsqueezed(int dim) const { return term(unsqueeze, *this, dim); }
Term Term::moved(int from, int to) const { return term(moveDim, *this, from, to); }
Term Term::at(int dim, int position) const { return term(select, *this, dim, position); }
Term Term::summed(int dim) const { return term(sum, *this, Dims{dim}, false); }
int Term::size(int dim) const { return tensor_->shape()[normalizeDim(dim, tensor_->rank())]; }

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
Term either(Term condition, Term a, Term b) { return term(where, condition, a, b); }
Term joined(Term first, Term second, int dim) { return term(cat, listOf({first, second}), dim); }

Tensors listOf(std::initializer_list<Term> terms) {
  Tensors tensors(terms.size());
  Tensor* next = tensors.data();
  for (const Term each : terms) *next++ = each;
  return tensors;
}

Term recorded(Term output, Term input, Term saved, Formula formula) {
  Tensor& result = Terms::place();
  return result =
             record(output).wrt(input, [saved = Tensor(saved), formula](Grad g, const Tensor& y) -> Tensor {
               const Terms scope;
               return formula(g, y, saved);
             });
}

}  // namespace smolder::ops
