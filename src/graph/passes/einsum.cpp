// An Einsum that is one batched product becomes a MatMul, in which attention can be recognized. Keras and JAX
// write it so.
#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"

namespace smolder::graph {
namespace {

/// Two operands with the same batch dims, one dim each of their own, and one that is summed over.
Value* productOfEinsum(Match& m) {
  const std::string_view equation = m.root.attribute("equation").text;
  const size_t rank = equation.find(',');
  if (rank < 2 || rank > kMaxRank || equation.size() != 3 * rank + 3 ||
      equation.substr(2 * rank + 1, 2) != "->")
    return nullptr;
  std::string_view terms[] = {equation.substr(0, rank), equation.substr(rank + 1, rank)};
  const std::string_view result = equation.substr(2 * rank + 3);
  const auto place = [](std::string_view term, char letter) { return static_cast<int>(term.find(letter)); };
  // The product's dims, as places in each operand and in the result.
  Dims orders[2];
  Dims made;
  Dims own;
  for (int i = 0; i < static_cast<int>(rank); ++i) {
    if (result[i] < 'A' || place(result, result[i]) != i) return nullptr;
    const bool isBatch = place(terms[0], result[i]) >= 0 && place(terms[1], result[i]) >= 0;
    (isBatch ? made : own).push(i);
  }
  const size_t summed = terms[0].find_first_not_of(result);
  if (own.size() != 2 || summed == std::string_view::npos || terms[0][summed] < 'A') return nullptr;
  const char depth = terms[0][summed];
  if (place(terms[0], result[own[0]]) < 0) {
    std::swap(terms[0], terms[1]);
    std::swap(m['a'], m['b']);
  }
  for (int side = 0; side < 2; ++side) {
    for (const int i : made) orders[side].push(place(terms[side], result[i]));
    orders[side].push(place(terms[side], result[own[side]]));
    orders[side].insert(made.size() + 1 - side, place(terms[side], depth));
  }
  if (orders[0].contains(-1) || orders[1].contains(-1)) return nullptr;
  made = made + own;
  Dims back = made;
  for (int i = 0; i < made.size(); ++i) back[made[i]] = i;
  const auto transposed = [&](Value* x, const Dims& order) {
    return order == Dims::upTo(order.size())
               ? x
               : insertBefore(m.root, "Transpose", {x}).set("perm", order).output();
  };
  m['a'] = transposed(m['a'], orders[0]);
  m['b'] = transposed(m['b'], orders[1]);
  return transposed(m.build("MatMul(a, b)"), back);
}

}  // namespace

bool lowerEinsum(Model& model) { return applyRule(model, "Einsum(a, b)", &productOfEinsum); }

}  // namespace smolder::graph
