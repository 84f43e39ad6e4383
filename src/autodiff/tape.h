// The graph that gradient calls record. Calls nest, and each has a level: one bit of a mask. A node carries
// the levels whose inputs it depends on, and an op is recorded only for levels that are recording. While
// a level's gradients are worked out, only the levels around it record, which gives higher orders.
#pragma once

#include "runtime/linked.h"
#include "tensor/tensor.h"

namespace smolder::autodiff {

/// A set of levels.
using Levels = uint32_t;

/// What a rule is asked. For a joint rule, `wants` says which inputs' gradients are needed.
struct Step {
  const Tensor& cotangent;
  const Tensor& output;
  uint32_t wanted;

  bool wants(int input) const { return (wanted >> input & 1) != 0; }
};

struct Rule : Counted {
  /// Writes one gradient, or for a joint rule one per input. A missing tensor stands for zero.
  virtual void apply(const Step& step, Tensor* gradients) const = 0;
};

/// The rule of a view that shows each element at most once. It is data rather than code so that the many
/// parts of one tensor can add into one gradient in place.
struct Part final : Counted {
  explicit Part(const Layout& region) : region(region) {}
  /// Within a row-major tensor of the input's shape.
  Layout region;
};

struct Node;

/// With neither a rule nor a part, nor a joint rule on its node, an edge passes the cotangent on as it is.
struct Edge {
  Ref<Node> input;
  Ref<Rule> rule;
  Ref<Part> part;
};

constexpr int kMostJointInputs = 8;

struct Node final : Counted, Linked<Node> {
  Node(const Tensor& output, Levels levels);
  /// Lets go of all that a backward pass needed.
  void clear();

  /// Later nodes have larger ones.
  uint64_t serial;
  Levels levels;
  /// The level whose input this is, if any.
  Levels inputOf = 0;
  Dims shape;
  DType dtype;

  std::vector<Edge> edges;
  Ref<Rule> jointRule;
  /// Without its history, which would be a cycle. Kept only if a rule reads it.
  Tensor output;
  /// Names a rule that the host runs, which is handed `saved`.
  int hostRule = 0;
  Tensors saved;

  Tensor cotangent;
};

extern Levels recording;

uint64_t takeSerial();

inline Node* nodeOf(const Tensor& tensor) { return static_cast<Node*>(tensor.body()->history.get()); }

/// The recording levels that a tensor, which may be missing, depends on.
Levels levelsOf(const Tensor& tensor);

inline bool isTracked(const Tensor& tensor) { return recording != 0 && levelsOf(tensor) != 0; }

/// `tensor` with `node` as its history.
Tensor withHistory(Tensor tensor, Ref<Node> node);

/// One running gradient call.
struct Call {
  Levels level;
  uint64_t firstSerial;
  /// Nodes that have a cotangent and have not passed it on: a heap, latest first.
  std::vector<Ref<Node>> pending;
  /// Histories of tensors that are out of the heap.
  std::vector<Ref<Node>> parked;
};

void beginCall();
/// Frees the innermost call's graph, whatever tensors still point to it.
void endCall();
Call& innermostCall();
/// Turns the innermost call's recording on or off.
void setRecording(bool isOn);

/// An input of the innermost call.
Tensor watch(const Tensor& input);

/// Keeps a tensor's history until the outermost call ends, and gives a ticket for it; 0 if it has none.
double parkHistory(const Tensor& tensor);
/// Nothing if that call has ended.
Ref<Node> parkedHistory(double ticket);

}  // namespace smolder::autodiff
