#include "autodiff/tape.h"

#include <utility>

#include "tensor/checks.h"

namespace smolder::autodiff {

Levels recording = 0;

namespace {

constexpr int kMostCalls = 32;

uint64_t nextSerial = 0;
/// Tickets up to this one belong to calls that have ended.
double lastExpiredTicket = 0;
int depth = 0;
[[clang::no_destroy]] Call calls[kMostCalls];

}  // namespace

uint64_t takeSerial() { return nextSerial++; }

Node::Node(const Tensor& output, Levels levels)
    : serial(takeSerial()), levels(levels), shape(output.shape()), dtype(output.dtype()) {}

void Node::clear() {
  edges = std::vector<Edge>();
  saved = Tensors();
  jointRule = {};
  output = {};
}

Levels levelsOf(const Tensor& tensor) {
  return tensor && nodeOf(tensor) != nullptr ? nodeOf(tensor)->levels & recording : 0;
}

Tensor withHistory(Tensor tensor, Ref<Node> node) {
  if (tensor.body()->owners() > 1) tensor = tensor.detached();
  tensor.body()->history = Ref<Counted>::adopt(node.leak());
  return tensor;
}

void beginCall() {
  if (depth == kMostCalls) fail(Fault::Argument, "gradient calls nest at most {} deep", kMostCalls);
  calls[depth].level = Levels{1} << depth;
  calls[depth++].firstSerial = nextSerial;
  setRecording(true);
}

void endCall() {
  setRecording(false);
  Call& call = calls[--depth];
  // Clearing a node can destroy older ones, so the walk owns the node that it stands on.
  auto node = Ref<Node>::share(Node::newest());
  while (node && node->serial >= call.firstSerial) {
    node->levels &= ~call.level;
    node->inputOf &= ~call.level;
    node->cotangent = {};
    if (node->levels == 0) node->clear();
    node = Ref<Node>::share(node->older());
  }
  lastExpiredTicket += static_cast<double>(call.parked.size());
  call = {};
}

Call& innermostCall() { return calls[depth - 1]; }

void setRecording(bool isOn) {
  const Levels level = innermostCall().level;
  recording = isOn ? recording | level : recording & ~level;
}

Tensor watch(const Tensor& input) {
  if (isQuantized(input.dtype()))
    fail(Fault::DType, "a quantized tensor has no gradient; dequantize() it first");
  requireFloat(input, "a tensor to differentiate by");
  const Levels level = innermostCall().level;
  auto node = Ref<Node>::adopt(new Node(input, levelsOf(input) | level));
  node->inputOf = level;
  if (isTracked(input)) node->edges.push_back({Ref<Node>::share(nodeOf(input)), {}, {}});
  return withHistory(input.detached(), std::move(node));
}

double parkHistory(const Tensor& tensor) {
  if (nodeOf(tensor) == nullptr || nodeOf(tensor)->levels == 0) return 0;
  calls[0].parked.push_back(Ref<Node>::share(nodeOf(tensor)));
  return lastExpiredTicket + static_cast<double>(calls[0].parked.size());
}

Ref<Node> parkedHistory(double ticket) {
  return ticket > lastExpiredTicket ? calls[0].parked[static_cast<size_t>(ticket - lastExpiredTicket) - 1]
                                    : Ref<Node>();
}

}  // namespace smolder::autodiff
