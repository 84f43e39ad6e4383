#include "ops/backward.h"

#include <algorithm>
#include <utility>

#include "autodiff/record.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/create.h"
#include "ops/elementwise/halves.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "primitives/map.h"
#include "tensor/checks.h"
#include "tensor/deferred.h"

namespace smolder::ops {
namespace {

using namespace autodiff;

bool isEarlier(const Ref<Node>& a, const Ref<Node>& b) { return a->serial < b->serial; }

bool isWanted(const Node* node) { return node != nullptr && (node->levels & innermostCall().level) != 0; }

/// The gradient of a half float is rounded only when it is handed out.
DType cotangentType(const Node& node) { return widened(floating(node.dtype)); }

void markPending(Node& node) {
  if (node.cotangent || node.inputOf == innermostCall().level) return;
  auto& pending = innermostCall().pending;
  pending.push_back(Ref<Node>::share(&node));
  std::push_heap(pending.begin(), pending.end(), isEarlier);
}

void accumulate(Node& node, Tensor gradient) {
  if (gradient.shape() != node.shape) {
    const Dims common = broadcastShapes(gradient.shape(), node.shape);
    gradient = sumToShape(expand(widen(gradient), common), node.shape);
  }
  gradient = cast(gradient, cotangentType(node));
  markPending(node);
  node.cotangent = node.cotangent ? add(node.cotangent, gradient) : gradient;
  // A gradient that waited would keep what it is made from alive to the end of the pass.
  if (node.inputOf != 0) node.cotangent.evaluate();
}

/// Adds in place, so that the many parts of one tensor cost no more than their own size.
void accumulatePart(Node& node, const Layout& region, const Tensor& gradient) {
  Tensor& total = node.cotangent;
  if (!total) return accumulate(node, embedRegion(node.shape, region, gradient));
  if (!total.isSoleOwner() || total.layout() != Layout::rowMajor(node.shape)) {
    Tensor copy = Tensor::empty(node.shape, total.dtype());
    fill(copy, total);
    total = record(std::move(copy)).wrt(total);
  }
  const Tensor target = total.view(region);
  fill(target, add(target, gradient.detached()));
  total.storage().derived = {};
  if (!isTracked(gradient)) return;
  total = record(total.detached())
              .wrt(total, [](Grad g) { return contiguous(g); })
              .wrt(gradient, [region](Grad g) { return viewRegion(g, region); });
}

Tensor outputOf(const Ref<Node>& node) { return node->output ? withHistory(node->output, node) : Tensor(); }

void passOn(const Ref<Node>& node, const Tensor& cotangent) {
  const Tensor output = outputOf(node);
  Tensor joint[kMostJointInputs];
  if (node->jointRule) {
    uint32_t wanted = 0;
    for (size_t i = 0; i < node->edges.size(); ++i)
      wanted |= isWanted(node->edges[i].input.get()) ? 1U << i : 0;
    node->jointRule->apply({cotangent, output, wanted}, joint);
  }
  for (size_t i = 0; i < node->edges.size(); ++i) {
    const Edge& edge = node->edges[i];
    if (!isWanted(edge.input.get())) continue;
    Tensor gradient = cotangent;
    if (node->jointRule) gradient = std::move(joint[i]);
    if (edge.rule) edge.rule->apply({cotangent, output, 1}, &gradient);
    if (edge.part) {
      accumulatePart(*edge.input.get(), edge.part->region, gradient);
    } else if (gradient) {
      accumulate(*edge.input.get(), std::move(gradient));
    }
  }
}

}  // namespace

void addCotangent(const Tensor& target, const Tensor& cotangent) {
  requireFloat(target, "what is differentiated");
  if (cotangent.shape() != target.shape()) {
    fail(Fault::Shape, "a gradient of shape {} was given for a tensor of shape {}; they must match",
         cotangent.shape(), target.shape());
  }
  if (isWanted(nodeOf(target))) accumulate(*nodeOf(target), cotangent);
}

Tensors runBackward() {
  Call& call = innermostCall();
  const Deferral deferral(Deferral::mode == Deferral::Off ? Deferral::Off : Deferral::Exact);
  Tensors handed;
  while (handed.empty() && !call.pending.empty()) {
    std::pop_heap(call.pending.begin(), call.pending.end(), isEarlier);
    const Ref<Node> node = std::move(call.pending.back());
    call.pending.pop_back();
    const Tensor cotangent = std::move(node->cotangent);
    Deferral::beginOp();
    if (node->hostRule == 0) {
      passOn(node, cotangent);
    } else {
      handed.push_back(node->hostRule);
      handed.push_back(cotangent);
      if (node->output) handed.push_back(outputOf(node));
      for (const Tensor& saved : node->saved) handed.push_back(saved);
    }
    if (node->levels == call.level) node->clear();
  }
  return handed;
}

Tensor gradientOf(const Tensor& input) {
  const Tensor& cotangent = nodeOf(input)->cotangent;
  return cotangent ? cast(cotangent, input.dtype()) : expand(zeros({}, input.dtype()), input.shape());
}

Tensor withHostRule(const Tensor& output, int rule, const Tensors& saved, bool keepsOutput) {
  Levels levels = levelsOf(output);
  for (const Tensor& input : saved) levels |= levelsOf(input);
  if (levels == 0 || !isFloat(output.dtype())) return output;
  auto node = Ref<Node>::adopt(new Node(output, levels));
  node->hostRule = rule;
  for (const Tensor& input : saved) node->saved.push_back(input);
  if (keepsOutput) node->output = output.detached();
  return withHistory(output.detached(), std::move(node));
}

}  // namespace smolder::ops
