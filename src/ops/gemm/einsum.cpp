#include "ops/gemm/einsum.h"

#include <cmath>

#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/quant/quantize.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "ops/terms.h"
#include "runtime/allocator.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

/// A dim's label is its letter. The dims under an ellipsis get numbers that count down to 0.
constexpr int kLabels = 'z' + 1;
/// Up to this many multiplications, a product costs less than gathering matrices that lie interleaved, or
/// than setting up a matrix product for one dot product.
constexpr int kTinyProduct = 64;

/// The labels that are among `others`, or with `isAmong` false, those that are not.
Dims filtered(const Dims& labels, const Dims& others, bool isAmong = true) {
  Dims kept;
  for (const int label : labels)
    if (others.contains(label) == isAmong) kept.push(label);
  return kept;
}

int dimOf(const Dims& labels, int label) {
  int dim = 0;
  while (labels[dim] != label) ++dim;
  return dim;
}

/// Sums over the labels that `order` lacks, and brings the rest into that order.
Term arranged(Term x, const Dims& labels, const Dims& order) {
  Dims summed = filtered(labels, order, false), permutation = filtered(order, labels);
  const Dims kept = filtered(labels, order);
  for (int& label : summed) label = dimOf(labels, label);
  for (int& label : permutation) label = dimOf(kept, label);
  return term(permute, summed.empty() ? x : term(sum, x, summed, false), permutation);
}

class Contraction {
 public:
  explicit Contraction(const char* equation) : equation_(equation), next_(equation) {}

  /// Reads an operand's subscripts, and gives it with repeated labels as diagonals and no dim of size 1.
  Term readOperand(Term x, Dims& labels) {
    labels = readLabels(x->rank(), true);
    if (labels.size() != x->rank())
      fail(Fault::Shape, "\"{}\" must have one letter for each dim of shape {}", equation_, x->shape());
    const Dims given = labels, shape = x->shape();
    for (int dim = 0; dim < given.size(); ++dim) {
      const int label = given[dim], size = shape[dim];
      if (uses_[label]++ == 0 || sizes_[label] == 1) sizes_[label] = size;
      // A size of 1 broadcasts, except within one operand.
      if ((size != 1 && size != sizes_[label]) || size != shape[dimOf(given, label)])
        fail(Fault::Shape, "in \"{}\", dim {} of shape {} must have the size of the others with its letter",
             equation_, dim, shape);
    }
    for (int dim = 0; dim < labels.size();) {
      const int label = labels[dim], first = dimOf(labels, label);
      if (x.size(dim) == 1) {
        x = term(squeeze, x, Dims{dim});
      } else if (first < dim) {
        x = term(diagonal, x, 0, first, dim).moved(-1, first);
      } else {
        ++dim;
        continue;
      }
      labels.erase(dim);
    }
    return x;
  }

  /// Left out, the output is the ellipsis, and then the letters that occur once, in order.
  Dims readOutput() {
    int ellipsisRank = 0;
    while (uses_[ellipsisRank] > 0) ++ellipsisRank;
    Dims labels = ellipsis(ellipsisRank);
    if (skip("->")) {
      labels = readLabels(ellipsisRank, false);
    } else {
      for (int label = 'A'; label < kLabels; ++label)
        if (uses_[label] == 1) labels.push(label);
    }
    require(peek() == 0, "be letters for each tensor, as in \"...ij,jk->...ik\"");
    for (int dim = 0; dim < labels.size(); ++dim)
      require(uses_[labels[dim]] > 0 && dimOf(labels, labels[dim]) == dim,
              "have only the operands' letters in its output, and each once");
    return labels;
  }

  bool skip(const char* token) {
    peek();
    int length = 0;
    for (; token[length] != 0; ++length)
      if (next_[length] != token[length]) return false;
    next_ += length;
    return true;
  }

  void require(bool holds, const char* rule) const {
    if (!holds) fail(Fault::Argument, "\"{}\" must {}", equation_, rule);
  }

  /// The size of each label, or 1 for those that are not `present`.
  Dims shapeOf(const Dims& labels, const Dims& present) const {
    Dims shape = labels;
    for (int& label : shape) label = present.contains(label) ? sizes_[label] : 1;
    return shape;
  }

  double countOf(const Dims& labels) const {
    double count = 1;
    for (const int label : labels) count *= sizes_[label];
    return count;
  }

  /// The product of two operands, summed over every label that is not `needed` later.
  Tensor contract(Term a, const Dims& left, Term b, const Dims& right, const Dims& needed,
                  Dims& labels) const {
    const Terms scope;
    const Dims shared = filtered(left, right);
    const Dims batch = filtered(shared, needed), inner = filtered(shared, needed, false);
    const Dims rows = filtered(filtered(left, needed), shared, false);
    const Dims cols = filtered(filtered(right, needed), shared, false);
    const Dims result = batch + rows + cols;
    const auto count = [this](const Dims& group) { return elementCount(shapeOf(group, group)); };
    const int batches = count(batch), height = count(rows), depth = count(inner), width = count(cols);
    const bool isAwkward =
        !batch.empty() && (height * width == 1 || a->strides()[dimOf(left, batch.back())] == 1);
    const bool isElementwise = inner.empty() || (isAwkward && 1.0 * height * depth * width <= kTinyProduct &&
                                                 result.size() + inner.size() <= kMaxRank);
    if (isElementwise) {
      const Dims all = result + inner;
      a = arranged(a, left, all).reshaped(shapeOf(all, left));
      b = arranged(b, right, all).reshaped(shapeOf(all, right));
      const DType dtype = resultType(a, b);
      a = arranged(times(a, b), all, result).as(dtype);
    } else {
      a = arranged(a, left, batch + rows + inner).reshaped({batches, height, depth});
      b = arranged(b, right, batch + inner + cols).reshaped({batches, depth, width});
      a = (a * b).reshaped(shapeOf(result, result));
    }
    labels = result;
    return a;
  }

 private:
  static Dims ellipsis(int rank) {
    Dims labels;
    while (rank-- > 0) labels.push(rank);
    return labels;
  }

  char peek() {
    while (*next_ == ' ' || (*next_ >= '\t' && *next_ <= '\r')) ++next_;
    return *next_;
  }

  Dims readLetters() {
    Dims letters;
    while ((peek() | 32) >= 'a' && (peek() | 32) <= 'z') letters.push(*next_++);
    return letters;
  }

  /// An ellipsis stands for `rank` dims, less the letters if `rank` counts those.
  Dims readLabels(int rank, bool countsLetters) {
    Dims labels = readLetters();
    if (skip("...")) {
      const Dims after = readLetters();
      labels = labels + ellipsis(countsLetters ? rank - labels.size() - after.size() : rank) + after;
    }
    require(peek() == 0 || peek() == ',' || peek() == '-',
            "be letters with at most one \"...\" for each tensor");
    return labels;
  }

  const char* equation_;
  const char* next_;
  /// For each label, its size, and the number of dims that have it.
  int sizes_[kLabels] = {};
  int uses_[kLabels] = {};
};

}  // namespace

Tensor einsum(const char* equation, const Tensors& operands) {
  const Terms scope;
  Contraction plan(equation);
  int count = static_cast<int>(operands.size());
  Tensors tensors(count);
  const Scratch<Dims> labels(count);
  Promotion promotion;
  for (const Tensor& operand : operands) promotion.with(operand);
  const bool widens = count > 1 && isHalf(promotion.result());
  for (int i = 0; i < count || i == 0; ++i) {
    plan.require(count > 0 && (i == 0 || plan.skip(",")), "have subscripts for each tensor, and some tensor");
    tensors[i] =
        plan.readOperand(widens ? Term(operands[i]).as(DType::Float32) : Term(operands[i]), labels[i]);
  }
  const Dims output = plan.readOutput();

  for (; count > 1; --count) {
    int first = 0, second = 1;
    double least = INFINITY;
    for (int j = 1; j < count; ++j) {
      for (int i = 0; i < j; ++i) {
        const Dims added = filtered(labels[j], labels[i], false);
        // Outer products come last.
        const double cost = plan.countOf(labels[i]) * plan.countOf(added) * (added == labels[j] ? 0x1p64 : 1);
        if (cost < least) least = cost, first = i, second = j;
      }
    }
    Dims needed;
    for (int k = -1; k < count; ++k) {
      if (k == first || k == second) continue;
      for (const int label : k < 0 ? output : labels[k])
        if (!needed.contains(label) && (labels[first].contains(label) || labels[second].contains(label)))
          needed.push(label);
    }
    tensors[first] =
        plan.contract(tensors[first], labels[first], tensors[second], labels[second], needed, labels[first]);
    tensors[second] = tensors[count - 1];
    labels[second] = labels[count - 1];
  }
  const Term last = widens ? Term(tensors[0]).as(promotion.result()) : Term(tensors[0]);
  return arranged(term(dequantize, last), labels[0], output).reshaped(plan.shapeOf(output, output));
}

}  // namespace smolder::ops
