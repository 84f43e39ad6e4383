// Rotary position embedding, written out in slices and products, becomes Rotate.
#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "graph/passes/queries.h"
#include "graph/passes/symbolic_shapes.h"

namespace smolder::graph {
namespace {

/// The value of which `part` is the first or the second member of each pair along the last dim, or null.
Value* wholeOf(const Value* part, int member, bool isInterleaved) {
  const Node* node = part->producer;
  Value* whole = node != nullptr ? node->input(0) : nullptr;
  const int pairs = part->size(-1);
  if (whole == nullptr || pairs < 1 || whole->size(-1) != 2 * pairs) return nullptr;
  if (node->is("Split"))
    return !isInterleaved && node->outputs.size() == 2 && node->outputs[member] == part ? whole : nullptr;
  // With one axis, the sizes show that it is the last, and where the slice ends.
  const std::optional<Dims> steps = listOf(*node, "steps", 4);
  const bool fits = node->is("Slice") &&
                    listOf(*node, "starts", 1) == Dims{isInterleaved ? member : member * pairs} &&
                    (isInterleaved ? steps == Dims{2} : steps == Dims() || steps == Dims{1});
  return fits ? whole : nullptr;
}

/// `a` and `b` must be the members of the pairs of `x`, which `j` joins again, and the tables `width` wide.
bool hasPairs(Match& m, bool isInterleaved, int width) {
  return m['x'] != nullptr && wholeOf(m['a'], 0, isInterleaved) == m['x'] &&
         wholeOf(m['b'], 1, isInterleaved) == m['x'] && isLastAxis(m.node('j').integer("axis", 0), m['j']) &&
         m['c']->size(-1) == width && m['s']->size(-1) == width;
}

/// Tables as wide as `x` have each angle twice, as PairTables checks once for all layers.
Value* byFullTables(Match& m, bool isInterleaved) {
  if (!hasPairs(m, isInterleaved, m['x']->size(-1))) return nullptr;
  return m.build(isInterleaved ? "Rotate{interleaved=1}(x, c, s, PairTables{interleaved=1}(c, s))"
                               : "Rotate(x, c, s, PairTables(c, s))");
}

constexpr Rule kRules[] = {
    {"Add(Mul(x, c), Mul(j=Concat(Neg(b), a), s))", [](Match& m) { return byFullTables(m, false); }},
    {"j=Concat(Sub(Mul(a, c), Mul(b, s)), Add(Mul(b, c), Mul(a, s)))",
     [](Match& m) {
       m['x'] = wholeOf(m['a'], 0, false);
       return hasPairs(m, false, m['a']->size(-1)) ? m.build("Rotate(x, c, s)") : nullptr;
     }},
};

}  // namespace

bool fuseRotary(Model& model) {
  SymbolicShapes shapes;
  const auto interleaved = [&](Match& m) {
    shapes.inferAll(model);
    Sizes stacked = shapes[m['a']].shape;
    stacked.push_back(2);
    const bool isStack = shapes[m['j']].shape == stacked && shapes[m['r']].shape == shapes[m['x']].shape &&
                         m['p']->size(-1) == 1 && m['q']->size(-1) == 1;
    return isStack ? byFullTables(m, true) : nullptr;
  };
  const bool hasFired = applyRule(
      model, "Add(Mul(x, c), Mul(r=Reshape(j=Concat(p=Unsqueeze(Neg(b), _), q=Unsqueeze(a, _)), _), s))",
      interleaved);
  return applyRules(model, kRules) || hasFired;
}

}  // namespace smolder::graph
