#include "autodiff/record.h"

namespace smolder::autodiff {

Recording::Recording(Tensor output) : output_(std::move(output)) {}
Recording::~Recording() = default;

bool Recording::tracks(const Tensor& input) const {
  return isTracked(input) && (isFloat(output_.dtype()) || isQuantized(output_.dtype()));
}

Edge& Recording::addEdge(const Tensor& input, Rule* rule, bool readsOutput) {
  Edge edge{Ref<Node>::share(isTracked(input) ? nodeOf(input) : nullptr), Ref<Rule>::adopt(rule), {}};
  if (!node_) node_ = Ref<Node>::adopt(new Node(output_, 0));
  node_->levels |= levelsOf(input);
  if (readsOutput) keepingOutput();
  return node_->edges.emplace_back(std::move(edge));
}

bool Recording::addEdges(std::initializer_list<Tensor> inputs) {
  bool tracksAny = false;
  for (const Tensor& input : inputs) tracksAny |= tracks(input);
  if (!tracksAny) return false;
  for (const Tensor& input : inputs) addEdge(input, nullptr, false);
  return true;
}

Recording& Recording::wrt(const Tensor& input) {
  if (tracks(input)) addEdge(input, nullptr, false);
  return *this;
}

Recording& Recording::partOf(const Tensor& input, const Layout& region) {
  if (tracks(input)) {
    Edge& edge = addEdge(input, nullptr, false);
    edge.part = Ref<Part>::adopt(new Part(region));
  }
  return *this;
}

Recording& Recording::keepingOutput() {
  if (node_ && !node_->output) node_->output = output_.detached();
  return *this;
}

Recording& Recording::refusing(const Tensor& input, const char* reason) {
  return wrt(input, [reason](Grad) -> Tensor { fail(Fault::Argument, "no gradient exists: {}", reason); });
}

Recording::operator Tensor() {
  if (!node_) return std::move(output_);
  // An input may have been made after the node, as in `wrt(a, ...).wrt(f(b), ...)`.
  node_->serial = takeSerial();
  return withHistory(std::move(output_), std::move(node_));
}

}  // namespace smolder::autodiff
