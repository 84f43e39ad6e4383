// Patterns: small expressions that find a group of nodes, or build one.
//
//   Add(a, b)          a node and all its inputs. Those of Add and Mul match in either order, and a Mul of
//                      three matches however it is grouped
//   x                  any value, and the same one wherever the letter appears; `x?` may be left out
//   _                  any value, or none
//   n=Neg(x)           names a node's output
//   2, 0.5             a constant of one element. With a point it must be of a float dtype
//   Exp(x) | Log(x)    either
//   Split#1(x, _)      the node's second output
//   Softmax{axis=1}(x) an attribute, which must be there
//
// When building, `Conv@c(x, w)` takes the attributes that it knows from the node that made `c`, and `Conv@(x,
// w)` from the root. `Transpose?transB(w)` is just `w` unless the root has that flag. A node whose first
// input is missing is missing too, and an Add or a QuantizeLinear whose second is missing is its first.
#pragma once

#include "graph/graph.h"

namespace smolder::graph {

/// The values that a pattern's letters stand for.
class Match {
 public:
  explicit Match(Node& root) : root(root) {}

  Value*& operator[](char letter) { return values_[letter - 'a']; }
  Node& node(char letter) { return *(*this)[letter]->producer; }
  Model& model() const { return *root.graph->model; }

  /// Adds the nodes of a pattern just before the root.
  Value* build(const char* pattern);
  /// The same, for the last node.
  Node& buildNode(const char* pattern) { return *build(pattern)->producer; }
  /// A new constant, with the name of the weight that it was made from, if any.
  Value* constant(Tensor tensor, const Value* source = nullptr) const;

  Node& root;

 private:
  Value* values_[26] = {};
};

struct Rule {
  /// Gives the value to put in place of the root's output, or null to refuse this way of matching.
  using Rewrite = Value* (*)(Match & match);

  constexpr Rule(const char* pattern, const char* replacement) : pattern(pattern), replacement(replacement) {}
  constexpr Rule(const char* pattern, Rewrite rewrite) : pattern(pattern), rewrite(rewrite) {}

  const char* pattern;
  const char* replacement = nullptr;
  Rewrite rewrite = nullptr;
};

/// Rewrites each place that matches. Gives whether there was any.
bool applyRule(Model& model, const char* pattern, FunctionRef<Value*(Match&)> rewrite);
/// The same for one rule after another.
bool applyRules(Model& model, std::span<const Rule> rules);

}  // namespace smolder::graph
