#include "onnx/load/optimize.h"

#include <cmath>
#include <utility>

#include "graph/passes/passes.h"
#include "graph/simplify.h"
#include "onnx/load/types.h"

namespace smolder::onnx {
namespace {

/// What may be made at load from a few numbers.
constexpr double kMostGeneratedElements = 1 << 21;

/// The one element of a constant input.
std::optional<double> constantScalar(const Node& node, int index) {
  const Value* input = node.input(index);
  if (input == nullptr || !input->constant || input->constant.size() != 1) return std::nullopt;
  return input->constant.item();
}

/// A cast to a type of under 8 bits changes values, though its dtype may be that of its input.
bool castsToOwnDType(const Node& node) {
  constexpr int kLastWholeByteType = 16;
  const std::optional<DType> dtype = node.input(0)->dtype;
  if (node.is("CastLike"))
    return dtype && isFloat(*dtype) && node.input(1) != nullptr && dtype == node.input(1)->dtype;
  return node.is("Cast") && dtype && node.integer("to", 0) <= kLastWholeByteType &&
         dtype == findDType(node.integer("to", 0));
}

bool removeNoOp(Node& node) {
  if (node.input(0) == nullptr || node.output() == nullptr) return false;
  const bool isIdleDropout = node.is("Dropout") &&
                             (node.input(2) == nullptr || constantScalar(node, 2) == 0.0) &&
                             (node.output(1) == nullptr || node.output(1)->consumers.empty());
  if (node.is("Identity") || isIdleDropout || castsToOwnDType(node)) {
    replace(node.output(), node.input(0));
    return true;
  }
  return false;
}

/// A CastLike needs only the dtype of its second input. As a Cast, it can be folded.
bool resolveCastLike(Node& node) {
  const Value* like = node.input(1);
  if (!node.is("CastLike") || like == nullptr || !like->dtype || itemSize(*like->dtype) == 1) return false;
  if (node.input(0) == nullptr || node.output() == nullptr) return false;
  replace(node.output(), castBefore(node, node.input(0), *like->dtype));
  return true;
}

bool inlineBranch(Node& node) {
  const std::optional<double> condition = node.is("If") ? constantScalar(node, 0) : std::nullopt;
  if (condition)
    inlineSubgraph(node, *node.attribute(*condition != 0 ? Key("then_branch") : Key("else_branch")).graph);
  return condition.has_value();
}

/// Whether a node would make a large tensor out of small ones. Others are measured after they have run.
bool generatesMuch(const Node& node) {
  if (node.is("Range")) {
    const double span = constantScalar(node, 1).value_or(0) - constantScalar(node, 0).value_or(0);
    return std::abs(span / constantScalar(node, 2).value_or(1)) > kMostGeneratedElements;
  }
  const Value* sizes = node.is("ConstantOfShape") ? node.input(0) : node.is("Tile") ? node.input(1) : nullptr;
  if (sizes == nullptr || !sizes->constant || sizes->constant.size() > kMaxRank) return false;
  double elements = 1;
  for (const double size : numbersOf(sizes->constant)) elements *= size;
  return elements > kMostGeneratedElements;
}

class Optimizer {
 public:
  Optimizer(Model& model, PassFilter filter, const Node*& current)
      : model_(model), filter_(filter), current_(current), folder_(model) {}

  void simplify() {
    const bool removes = wants("removeNoOps"), inlines = wants("inlineBranches");
    const bool folds = wants("foldConstants"), merges = wants("mergeDuplicates");
    for (bool isStale = true; std::exchange(isStale, false);) {
      NodeMerger merger(model_);
      forEachNode(model_.main(), [&](Node& node) {
        current_ = &node;
        eraseIfUnused(node);
        if (node.isErased) return;
        inferTypes(node);
        if (removes && removeNoOp(node)) return report("removeNoOps");
        if (removes && resolveCastLike(node)) {
          isStale = true;
        } else if (inlines && inlineBranch(node)) {
          report("inlineBranches");
        } else if (folds && !generatesMuch(node) && folder_.fold(node)) {
          report("foldConstants");
        } else if (merges && merger.merge(node)) {
          report("mergeDuplicates");
        }
      });
    }
    current_ = nullptr;
  }

  void run(const Pass& pass) {
    if (!wants(pass.name) || !pass.run(model_)) return;
    report(pass.name);
    simplify();
  }

 private:
  bool wants(const char* name) const { return filter_(name, false); }
  void report(const char* name) const { filter_(name, true); }

  Model& model_;
  PassFilter filter_;
  const Node*& current_;
  ConstantFolder folder_;
};

}  // namespace

void optimize(Model& model, PassFilter filter, const Node*& current) {
  model.operatorNamed = newestOperator;
  forEachNode(model.main(), [&current](Node& node) {
    current = &node;
    if (node.op->check != nullptr) node.op->check(node);
  });
  Optimizer optimizer(model, filter, current);
  expandBodies(model);
  optimizer.simplify();
  optimizer.run({"widenHalves", widenHalves});
  for (const Pass& pass : patternPasses()) optimizer.run(pass);
}

}  // namespace smolder::onnx
