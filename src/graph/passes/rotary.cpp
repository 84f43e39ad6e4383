// Rotary position embedding, written out in slices and products, becomes Rotate(x, cosines, sines).
#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "graph/passes/queries.h"
#include "ops/elementwise/compare.h"
#include "ops/shape/slice.h"

namespace smolder::graph {
namespace {

/// The value of which `part` is one half along the last dim, or null.
Value* wholeOf(const Value* part, int half) {
  const Node* node = part->producer;
  Value* whole = node != nullptr ? node->input(0) : nullptr;
  if (whole == nullptr || part->size(-1) < 1 || whole->size(-1) != 2 * part->size(-1)) return nullptr;
  if (node->is("Split")) return node->outputs.size() == 2 && node->outputs[half] == part ? whole : nullptr;
  const std::optional<Dims> starts = listOf(*node, "starts", 1);
  const std::optional<Dims> steps = listOf(*node, "steps", 4);
  // With one axis and a step of 1, the sizes show that it is the last axis, and where the slice ends.
  const bool isHalf =
      node->is("Slice") && starts == Dims{half * part->size(-1)} && (steps == Dims() || steps == Dims{1});
  return isHalf ? whole : nullptr;
}

/// Whether the two halves of a table's last dim are the same.
bool repeatsItself(const Value* table) {
  constexpr int kMostSteps = 12;
  for (int step = 0; step < kMostSteps && table != nullptr; ++step) {
    const int size = table->size(-1);
    if (size < 2 || size % 2 != 0) return false;
    if (const Tensor& values = table->constant)
      return ops::allClose(ops::narrow(values, -1, 0, size / 2), ops::narrow(values, -1, size / 2, size / 2),
                           0, 0) != 0;
    const Node* node = table->producer;
    if (node == nullptr || node->input(0) == nullptr) return false;
    table = node->input(0);
    if (node->is("Concat"))
      return node->inputs.size() == 2 && node->input(1) == table &&
             isLastAxis(node->integer("axis", 0), table);
    const std::optional<Dims> axes = listOf(*node, "axes", 3);
    const bool keepsRows = node->is("Cos") || node->is("Sin") || node->is("Cast") || node->is("Unsqueeze") ||
                           node->is("Squeeze") || node->is("Reshape") || node->is("Expand") ||
                           (node->is("Mul") && scalarOf(node->input(1))) ||
                           (node->is("Gather") && node->integer("axis", 0) == 0 && table->rank() > 1) ||
                           (node->is("Slice") && axes && axes->size() == 1 && table->rank() > 1 &&
                            !isLastAxis((*axes)[0], table));
    if (!keepsRows || table->size(-1) != size) return false;
  }
  return false;
}

/// `a` and `b` must be the halves of `x`, which `j` joins again.
bool joinsHalves(Match& m) {
  return m['x'] != nullptr && wholeOf(m['a'], 0) == m['x'] && wholeOf(m['b'], 1) == m['x'] &&
         isLastAxis(m.node('j').integer("axis", 0), m['j']);
}

constexpr Rule kRules[] = {
    {"Add(Mul(x, c), Mul(j=Concat(Neg(b), a), s))",
     [](Match& m) {
       const int size = m['x']->size(-1);
       const bool fits = joinsHalves(m) && m['c']->size(-1) == size && m['s']->size(-1) == size &&
                         repeatsItself(m['c']) && repeatsItself(m['s']);
       return fits ? m.build("Rotate(x, c, s)") : nullptr;
     }},
    {"j=Concat(Sub(Mul(a, c), Mul(b, s)), Add(Mul(b, c), Mul(a, s)))",
     [](Match& m) {
       m['x'] = wholeOf(m['a'], 0);
       const int size = m['a']->size(-1);
       const bool fits = joinsHalves(m) && m['c']->size(-1) == size && m['s']->size(-1) == size;
       return fits ? m.build("Rotate(x, c, s)") : nullptr;
     }},
};

}  // namespace

bool fuseRotary(Model& model) { return applyRules(model, kRules); }

}  // namespace smolder::graph
