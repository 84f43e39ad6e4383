// Matrix formulas as they are written on paper:
//
//   const Terms scope;
//   return -(y.t() * g * y.t());
//
// A term's tensor is owned by the innermost scope, so a long formula needs no clean-up code for each of its
// steps, which halves its size. In return, the steps' results all live until the scope ends.
#pragma once

#include <type_traits>

#include "tensor/tensor.h"

namespace smolder::ops {

class Terms {
 public:
  Terms();
  Terms(const Terms&) = delete;
  Terms& operator=(const Terms&) = delete;
  ~Terms();

  /// A missing tensor that the innermost scope owns.
  static Tensor& place();

 private:
  struct Entry;
  static Entry* newest_;
  Entry* outer_;
};

class Term {
 public:
  /// `tensor` must outlive the term.
  Term(const Tensor& tensor) : tensor_(&tensor) {}
  Term(Tensor&&) = delete;

  operator const Tensor&() const { return *tensor_; }
  const Tensor* operator->() const { return tensor_; }

  /// The transpose.
  Term t() const;
  Term upper(int diagonal = 0) const;
  Term lower(int diagonal = 0) const;
  /// The first `count` positions of a dim, and those after them.
  Term head(int dim, int count) const;
  Term tail(int dim, int count) const;
  Term as(DType dtype) const;
  /// In the float dtype that a function of real numbers is computed in.
  Term widened() const;
  Term detached() const;
  Term reshaped(const Dims& shape) const;
  Term unsqueezed(int dim) const;
  Term moved(int from, int to) const;
  /// One position of a dim, which is dropped.
  Term at(int dim, int position) const;
  /// Over one dim, which is dropped.
  Term summed(int dim) const;
  /// The size of a dim, which may count from the end.
  int size(int dim) const;

 private:
  const Tensor* tensor_;
};

/// `op(args...)`.
template <class... Params>
[[gnu::noinline]] Term term(Tensor (*op)(Params...), std::type_identity_t<Params>... args) {
  Tensor& result = Terms::place();
  return result = op(args...);
}

/// A weak scalar.
Term number(double value);
/// Row-major, and not yet written.
Term unwritten(const Dims& shape, DType dtype);

Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator-(Term x);
/// The matrix product.
Term operator*(Term a, Term b);
/// Element by element.
Term times(Term a, Term b);
Term over(Term a, Term b);
/// `a` where `condition` holds, and `b` elsewhere.
Term either(Term condition, Term a, Term b);
Term joined(Term first, Term second, int dim);

/// The results of an op that has several.
Tensors listOf(std::initializer_list<Term> terms);

/// A gradient, from the cotangent, the op's output, and one more tensor that was saved for it.
using Formula = Term (*)(Term g, Term output, Term saved);

/// `output`, with `formula` as its gradient for `input`.
Term recorded(Term output, Term input, Term saved, Formula formula);

}  // namespace smolder::ops
