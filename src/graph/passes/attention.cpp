// A product, any scales and masks, a softmax and another product become FusedAttention, which never holds all
// the scores. Keys and values whose heads were repeated for it are read in place.
#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "graph/passes/queries.h"
#include "graph/passes/symbolic_shapes.h"
#include "ops/elementwise/create.h"

namespace smolder::graph {
namespace {

constexpr size_t kMostSteps = 8;
/// Adding a score to a number below this changes nothing, so to add the number is to fill with it.
constexpr double kAbsorbing = -1e20;
/// A softmax gives no weight to a score that is filled with this, unless the whole row is.
constexpr double kHiding = -1e4;

/// A node between the first product and the softmax, and which of its inputs has the scores.
struct Step {
  Node* node;
  int input;

  Value* scores() const { return node->input(input); }
  /// The other operand, or for Where the other branch.
  Value* other() const { return node->input((node->is("Where") ? 3 : 1) - input); }
};

/// What a Mul or a Div by a constant multiplies by.
std::optional<double> factorOf(const Step& step) {
  const bool divides = step.node->is("Div") && step.input == 0;
  const std::optional<double> number = scalarOf(step.other(), *step.node);
  if (!number || !(divides || step.node->is("Mul")) || !(*number > 0) || std::isinf(*number))
    return std::nullopt;
  return divides ? 1 / *number : *number;
}

bool isView(const Node* node) { return node != nullptr && (node->is("Reshape") || node->is("Transpose")); }

bool swapsLastTwo(const Node& transpose, int rank) {
  return rank >= 2 && permutationOf(transpose) == Dims::upTo(rank - 2) + Dims{rank - 1, rank - 2};
}

class AttentionFuser {
 public:
  AttentionFuser(Match& match, SymbolicShapes& shapes) : m_(match), shapes_(shapes) {}

  Value* fuse() {
    const Node& softmax = m_.node('p');
    const size_t uses = m_['g'] != nullptr ? 2 : 1;
    if (!isLastAxis(softmax.integer("axis", softmax.version < 13 ? 1 : -1), m_['p'])) return nullptr;
    if (m_['p']->consumers.size() != uses || (uses == 2 && !hasOneUse(m_['g']))) return nullptr;
    if (!findSteps(m_['s']) || !checkSteps()) return nullptr;

    for (size_t i = steps_.size(); i-- > 0;) addStep(steps_[i]);
    m_['q'] = withoutScale(*product_, 0);
    m_['k'] = withoutScale(*product_, 1);
    const int repeats = withoutRepeats();
    Node& fused = m_.buildNode("FusedAttention(q, k, v, m)");
    if (m_['f'] != nullptr) fused.set("fill", kAbsorbing / 2);
    return fused.set("scale", scale_)
        .set("repeats", repeats)
        .set("heads", heads_)
        .set("guarded", uses == 2 ? 1 : 0)
        .output();
  }

 private:
  bool findSteps(const Value* scores) {
    Node* node = scores != nullptr ? scores->producer : nullptr;
    if (node == nullptr || !hasOneUse(scores) || node->graph != m_.root.graph) return false;
    if (node->is("MatMul")) {
      product_ = node;
      return node->input(0) != nullptr && node->input(1) != nullptr;
    }
    for (int input = 0; input < 3 && steps_.size() < kMostSteps; ++input) {
      const Step step{node, input};
      const bool isStep =
          node->is("Where")     ? input > 0 && scalarOf(step.other(), *node) && node->input(0) != nullptr
          : node->is("Reshape") ? input == 0
                                : input < 2 && step.other() != nullptr && (node->is("Add") || factorOf(step));
      if (!isStep) continue;
      steps_.push_back(step);
      if (findSteps(step.scores())) return true;
      steps_.pop_back();
    }
    return false;
  }

  /// Whether the steps come to one scale and one mask.
  bool checkSteps() {
    std::vector<Step> reshapes;
    int masks = 0;
    bool fillsSoftly = false;
    for (const Step& step : steps_) {
      if (step.node->is("Reshape")) {
        reshapes.push_back(step);
      } else if (factorOf(step)) {
        // A scale after a mask would have to scale that too.
        if (std::any_of(&step, std::as_const(steps_).data() + steps_.size(),
                        [](const Step& inner) { return isMask(inner); }))
          return false;
      } else {
        const double fill = step.node->is("Where") ? *scalarOf(step.other()) : kAbsorbing;
        if (!(fill <= kHiding)) return false;
        fillsSoftly = fillsSoftly || fill > kAbsorbing;
        ++masks;
        outerMasks_ += reshapes.size() == 1 ? 0 : 1;
      }
    }
    if (fillsSoftly && masks > 1) return false;
    return reshapes.empty() ||
           (reshapes.size() == 2 && outerMasks_ == 0 && splitsHeads(reshapes[0], reshapes[1]));
  }

  static bool isMask(const Step& step) { return step.node->is("Add") || step.node->is("Where"); }

  /// Some models keep the batch and the heads in one dim, and part them only to apply the mask.
  bool splitsHeads(const Step& join, const Step& split) {
    const Sizes& joined = shapes_[join.node->output()].shape;
    const Sizes& apart = shapes_[split.node->output()].shape;
    if (joined.size() != 3 || apart.size() != 4 || apart[0] * apart[1] != joined[0]) return false;
    heads_ = apart[1].known().value_or(0);
    return heads_ > 0 && apart[2] == joined[1] && apart[3] == joined[2] &&
           shapes_[split.scores()].shape == joined && shapes_[join.scores()].rank() == 4 &&
           m_['v']->rank() == 3;
  }

  Value* number(double value) const { return m_.constant(ops::full({}, value, DType::Float32)); }

  /// `m` gathers what is added to the scores.
  void addStep(const Step& step) {
    if (step.node->is("Add")) {
      m_['a'] = step.other();
      m_['m'] = m_['m'] == nullptr ? m_['a'] : m_.build("Add(m, a)");
    } else if (step.node->is("Where")) {
      m_['c'] = step.node->input(0);
      m_['f'] = number(std::min(*scalarOf(step.other()), kAbsorbing));
      if (m_['m'] == nullptr) m_['m'] = number(0);
      m_['m'] = m_.build(step.input == 1 ? "Where(c, m, f)" : "Where(c, f, m)");
    } else if (!step.node->is("Reshape")) {
      scale_ *= *factorOf(step);
    }
  }

  /// An input of a node, less any constant factors that come before it or before its views.
  Value* withoutScale(Node& user, int index) {
    Node* node = user.input(index)->producer;
    if (node == nullptr || !hasOneUse(user.input(index)) || node->input(0) == nullptr)
      return user.input(index);
    if (isView(node) && ++viewCount_ <= kMostSteps) withoutScale(*node, 0);
    for (int input = 0; input < 2; ++input) {
      const Step step{node, input};
      const std::optional<double> factor = factorOf(step);
      if (!factor || step.scores() == nullptr || step.scores()->rank() < step.other()->rank()) continue;
      scale_ *= *factor;
      user.setInput(index, step.scores());
      return ++viewCount_ <= kMostSteps ? withoutScale(user, index) : user.input(index);
    }
    return user.input(index);
  }

  /// How often `value` repeats each head of `source`, which this sets; or 1.
  int repeatsOf(Value* value, Value*& source) {
    const Node* join = producerOf(value, "Reshape");
    const Node* copy = join != nullptr && join->input(0) != nullptr ? join->input(0)->producer : nullptr;
    if (copy == nullptr || !(copy->is("Expand") || copy->is("Tile")) || copy->input(0) == nullptr) return 1;
    const Node* open = copy->input(0)->producer;
    if (open == nullptr || !(open->is("Unsqueeze") || open->is("Reshape"))) return 1;
    source = open->input(0);
    const Sizes& x = shapes_[source].shape;
    const Sizes& copies = shapes_[copy->output()].shape;
    if (x.size() != 4 || copies.size() != 5) return 1;
    const Size count = copies[2];
    const bool repeats = shapes_[open->output()].shape == Sizes{x[0], x[1], 1, x[2], x[3]} &&
                         copies == Sizes{x[0], x[1], count, x[2], x[3]} &&
                         shapes_[value].shape == Sizes{x[0], x[1] * count, x[2], x[3]};
    return repeats ? std::max(count.known().value_or(1), 1) : 1;
  }

  int withoutRepeats() {
    const Node* transpose = producerOf(m_['k'], "Transpose");
    if (transpose == nullptr || !swapsLastTwo(*transpose, 4)) return 1;
    const int repeats = repeatsOf(transpose->input(0), m_['a']);
    if (repeats == 1 || repeatsOf(m_['v'], m_['b']) != repeats) return 1;
    m_['k'] = m_.build("Transpose@k(a)");
    m_['v'] = m_['b'];
    return repeats;
  }

  Match& m_;
  SymbolicShapes& shapes_;
  /// From the softmax down.
  std::vector<Step> steps_;
  Node* product_ = nullptr;
  double scale_ = 1;
  int heads_ = 0;
  int outerMasks_ = 0;
  size_t viewCount_ = 0;
};

/// PyTorch's newer exporter flattens the keys' batch to transpose them.
Value* transposeInPlace(Match& m, SymbolicShapes& shapes) {
  Sizes shape = shapes[m['x']].shape;
  const Sizes& flat = shapes[m['f']].shape;
  const int rank = static_cast<int>(shape.size());
  if (rank < 3 || flat.size() != 3 || !swapsLastTwo(m.node('t'), 3)) return nullptr;
  if (flat[1] != shape[rank - 2] || flat[2] != shape[rank - 1]) return nullptr;
  std::swap(shape[rank - 2], shape[rank - 1]);
  if (shapes[m.root.output()].shape != shape) return nullptr;
  Node& transpose = m.buildNode("Transpose(x)").set("perm", Dims::upTo(rank - 2) + Dims{rank - 1, rank - 2});
  shapes.infer(transpose);
  return transpose.output();
}

}  // namespace

bool fuseAttention(Model& model) {
  SymbolicShapes shapes;
  // Shapes are worth working out only in a model that has such a product.
  const auto known = [&]() -> SymbolicShapes& {
    shapes.inferAll(model);
    return shapes;
  };
  const bool hasMoved = applyRule(model, "Reshape(t=Transpose(f=Reshape(x, _)), _)",
                                  [&](Match& m) { return transposeInPlace(m, known()); });
  // The guard `g` gives zeros for a row that sees no key, as the fused operator does.
  return applyRule(model, "MatMul(p=Softmax(s) | g=Where(IsNaN(p=Softmax(s)), 0, p), v)",
                   [&](Match& m) { return AttentionFuser(m, known()).fuse(); }) ||
         hasMoved;
}

}  // namespace smolder::graph
