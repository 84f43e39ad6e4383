// Layer, RMS and instance normalization, written out in means and roots, become Normalize(x, weight, bias).
#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "graph/passes/queries.h"

namespace smolder::graph {
namespace {

/// Builds a pattern in which `n` is the Normalize. Each letter of `means` names a mean over its axes.
Value* normalize(Match& m, const char* means, bool isCentered, const char* replacement) {
  const std::optional<Dims> axes = keptAxesOf(m.node(*means));
  const std::optional<double> epsilon = scalarOf(m['e'], m.node('v'));
  if (!axes || !epsilon || !(*epsilon >= 0)) return nullptr;
  while (*++means != '\0')
    if (keptAxesOf(m.node(*means)) != axes) return nullptr;
  Value* result = m.build(replacement);
  m.node('n').set("axes", *axes).set("epsilon", *epsilon).set("centered", isCentered ? 1 : 0);
  return result;
}

Value* center(Match& m) {
  if (m.root.integer("centered") != 0 || keptAxesOf(m.node('m')) != m.root.dims("axes")) return nullptr;
  return m.buildNode("Normalize@(x)").set("centered", 1).output();
}

/// Normalize checks when it runs that these fit its rows, so a vector is all that they must be.
Value* ifVector(Match& m, char letter, const char* replacement) {
  return m[letter]->rank() == 1 && hasOneUse(m['n']) ? m.build(replacement) : nullptr;
}

#define INVERSE_ROOT(v) "Div(1, Sqrt(" v ")) | Reciprocal(Sqrt(" v ")) | Pow(" v ", -0.5)"
#define MEAN_SQUARE(x) "s=ReduceMean(Pow(" x ", 2) | Mul(" x ", " x "), _)"

constexpr Rule kRules[] = {
    // TensorFlow scales x and its mean apart.
    {"Add(Mul(x, i=Mul(w, " INVERSE_ROOT(
         "v=Add(e, " MEAN_SQUARE("d=Sub(x, m=ReduceMean(x, _))") ")") ")),"
                                                                      "  Sub(b, Mul(m, i)))",
     [](Match& m) { return normalize(m, "sm", true, "Add(Mul(n=Normalize(x), w), b)"); }},
    // Flax takes the variance as the mean square less the square of the mean.
    {"Mul(Sub(x, m=ReduceMean(x, _)), w, " INVERSE_ROOT(
         "v=Add(e, Max(0, d=Sub(" MEAN_SQUARE("x") ", Pow(m, 2) | Mul(m, m))))") ")",
     [](Match& m) { return normalize(m, "sm", true, "Mul(n=Normalize(x), w)"); }},
    {"Div(x, Sqrt(v=Add(e, " MEAN_SQUARE("x") "))) | Mul(x, " INVERSE_ROOT(
         "v=Add(e, " MEAN_SQUARE("x") ")") ")",
     [](Match& m) { return normalize(m, "s", false, "n=Normalize(x)"); }},
    {"Normalize(Sub(x, m=ReduceMean(x, _)))", center},
    {"Mul(n=Normalize(x), w)", [](Match& m) { return ifVector(m, 'w', "Normalize@n(x, w)"); }},
    {"Add(n=Normalize(x, w?), b)", [](Match& m) { return ifVector(m, 'b', "Normalize@n(x, w, b)"); }},
};

}  // namespace

bool fuseNorms(Model& model) { return applyRules(model, kRules); }

}  // namespace smolder::graph
