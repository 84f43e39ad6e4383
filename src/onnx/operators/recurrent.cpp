#include "onnx/operators/recurrent.h"

#include "onnx/operators/activations.h"
#include "onnx/operators/support.h"
#include "ops/elementwise/activations.h"
#include "ops/gemm/matmul.h"

namespace smolder::onnx {
namespace {

enum class Direction : uint8_t { Forward, Reverse, Both };

struct Activation {
  /// Those from `LeakyRelu` on take an alpha, and those from `HardSigmoid` on a beta too.
  enum Kind : uint8_t {
    Sigmoid,
    Tanh,
    Relu,
    Softsign,
    Softplus,
    LeakyRelu,
    ThresholdedRelu,
    Elu,
    HardSigmoid,
    Affine,
    ScaledTanh,
  };

  Tensor operator()(const Tensor& x) const {
    switch (kind) {
      case Sigmoid: return sigmoid(x);
      case Tanh: return ops::tanh(x);
      case Relu: return relu(x);
      case Softsign: return softsign(x);
      case Softplus: return softplus(x, 1);
      case LeakyRelu: return leakyRelu(x, alpha);
      case ThresholdedRelu: return thresholdedRelu(x, alpha);
      case Elu: return elu(x, alpha);
      case HardSigmoid: return hardSigmoidWith(x, alpha, beta);
      case Affine: return add(mul(x, alpha), beta);
      default: return mul(ops::tanh(mul(x, beta)), alpha);
    }
  }

  Kind kind;
  double alpha;
  double beta;
};

/// An LSTM has the most: three for each direction.
using Activations = std::array<Activation, 6>;

/// The lists of alphas and betas have entries only for the activations that take them.
Activations activationsOf(const Call& c, int perDirection, int directions) {
  const Dims named = c.dims("activations");
  const int count = perDirection * directions;
  // An RNN's default names two, whatever its direction.
  if (!named.empty() && !(perDirection == 1 && named.size() == 2))
    requireCount("activations", named.size(), count);
  Numbers alphas = c.numbers("activation_alpha");
  Numbers betas = c.numbers("activation_beta");
  const auto next = [](Numbers& list, double fallback) {
    return list.empty() ? fallback : std::exchange(list, list.subspan(1))[0];
  };
  Activations activations{};
  for (int i = 0; i < count; ++i) {
    auto& [kind, alpha, beta] = activations[i];
    const bool isGate = perDirection > 1 && i % perDirection == 0;
    kind = named.empty() ? isGate ? Activation::Sigmoid : Activation::Tanh
                         : static_cast<Activation::Kind>(named[i]);
    const bool isHard = kind == Activation::HardSigmoid;
    if (kind >= Activation::LeakyRelu)
      alpha = next(alphas, kind == Activation::LeakyRelu ? 0.01 : isHard ? 0.2 : 1);
    if (kind >= Activation::HardSigmoid)
      beta = next(betas, isHard ? 0.5 : kind == Activation::Affine ? 0 : 1);
  }
  return activations;
}

/// A step in ordinary ops, for what the core's cells lack: other activations, clipping, peepholes and
/// coupled gates.
struct CustomCell {
  Tensor activate(int which, const Tensor& x) const {
    return activations[which](clip < INFINITY ? clamp(x, -clip, clip) : x);
  }

  Tensor gate(const Tensor& gates, int index) const { return narrow(gates, -1, index * size, size); }

  void gruStep(const Tensor& input, const Tensor& carried, Tensor& hidden) const {
    const Tensor sums = add(input, carried);
    const Tensor reset = activate(0, gate(sums, 1));
    const Tensor past = layer.linearBeforeReset
                            ? mul(reset, gate(carried, 2))
                            : gate(linear(mul(reset, hidden), layer.hiddenWeight, layer.hiddenBias), 2);
    hidden = lerp(activate(1, add(gate(input, 2), past)), hidden, activate(0, gate(sums, 0)));
  }

  void lstmStep(const Tensor& sums, Tensor& hidden, Tensor& cell) const {
    const auto opening = [&](int index) {
      return activate(
          0, peepholes ? add(gate(sums, index), mul(gate(peepholes, index), cell)) : gate(sums, index));
    };
    const Tensor admitted = opening(0);
    const Tensor kept = isCoupled ? sub(1.0, admitted) : opening(2);
    cell = add(mul(kept, cell), mul(admitted, activate(1, gate(sums, 3))));
    hidden = mul(opening(1), activations[2](cell));
  }

  void operator()(const Tensor& input, Tensors& state) const {
    const Tensor carried = product(state[0], layer.hiddenWeight, layer.hiddenBias);
    if (layer.cell == Cell::Gru) return gruStep(input, carried, state[0]);
    if (layer.cell == Cell::Lstm) return lstmStep(add(input, carried), state[0], state[1]);
    state[0] = activate(0, add(input, carried));
  }

  const RecurrentLayer& layer;
  const Activation* activations;
  int size;
  double clip;
  bool isCoupled;
  Tensor peepholes;
  Product product;
};

/// The output, the last hidden state, and an LSTM's last cell state, with time and batch as leading dims.
Tensors runDirection(const Call& c, RecurrentLayer layer, const Activation* activations, int direction,
                     Product product) {
  const bool isBatchFirst = c.flag("layout");
  const bool isLstm = layer.cell == Cell::Lstm;
  const int gates = isLstm ? 4 : layer.cell == Cell::Gru ? 3 : 1;
  requireRank(c[0], 3, 3, "X");
  requireRank(layer.hiddenWeight, 2, 2, "a direction of R");
  const Tensor x = swapDims(c[0], 0, isBatchFirst ? 1 : 0);
  const int size = c.integer("hidden_size", layer.hiddenWeight.shape()[1]);
  const int width = elementCount({gates, size});
  requireShape(layer.hiddenWeight, {width, size}, "a direction of R");
  requireShape(layer.inputWeight, {width, x.shape()[2]}, "a direction of W");
  const auto part = [&](int input, int dim, const Dims& shape, const char* role) {
    if (!c.optional(input)) return Tensor();
    Tensor picked = select(c[input], dim, direction);
    requireShape(picked, shape, role);
    return picked;
  };
  if (const Tensor bias = part(3, 0, {2 * width}, "a direction of B")) {
    layer.inputBias = narrow(bias, 0, 0, width);
    layer.hiddenBias = narrow(bias, 0, width, width);
  }
  const Dims stateShape{x.shape()[1], size};
  Tensors state(isLstm ? 2 : 1);
  for (size_t i = 0; i < state.size(); ++i)
    state[i] = part(5 + static_cast<int>(i), isBatchFirst ? 1 : 0, stateShape, "a direction of the state");

  const CustomCell custom{layer,
                          activations,
                          size,
                          c.number("clip", INFINITY),
                          c.flag("input_forget"),
                          part(7, 0, {3 * size}, "a direction of P"),
                          product != nullptr ? product : linear};
  bool isUsual = product == nullptr && !c.has("clip") && !custom.isCoupled && !custom.peepholes;
  if (gates == 1 && activations[0].kind == Activation::Relu) layer.cell = Cell::RnnRelu;
  for (int i = 0; i < gates - 1 || (i == 0 && layer.cell == Cell::RnnTanh); ++i)
    isUsual &= activations[i].kind == (i == 0 && gates > 1 ? Activation::Sigmoid : Activation::Tanh);
  if (isUsual) return recurrent(layer, x, state[0], isLstm ? state[1] : Tensor(), c.optional(4));
  const Tensor inputs = custom.product(widen(x), layer.inputWeight, layer.inputBias);
  for (Tensor& value : state) value = value ? widen(value) : zeros(stateShape, inputs.dtype());
  return unroll(inputs, std::move(state), c.optional(4), layer.isReverse, custom);
}

Tensor runFloat(Call& c, Cell cell) {
  return runRecurrent(c, cell, [&](int input, int direction) { return select(c[input], 0, direction); });
}

SMOLDER_OPERATORS(kRecurrent) = {
    {"RNN", [](Call& c) { return runFloat(c, Cell::RnnTanh); }, SMOLDER_RECURRENT_ATTRIBUTES,
     kKeepsDType | kTakesQuantized},
    {"GRU", [](Call& c) { return runFloat(c, Cell::Gru); },
     SMOLDER_RECURRENT_ATTRIBUTES " linear_before_reset", kKeepsDType | kTakesQuantized},
    {"LSTM", [](Call& c) { return runFloat(c, Cell::Lstm); }, SMOLDER_RECURRENT_ATTRIBUTES " input_forget",
     kKeepsDType | kTakesQuantized},
};

}  // namespace

Tensor runRecurrent(Call& c, Cell cell, FunctionRef<Tensor(int input, int direction)> weightOf,
                    Product product) {
  const auto way = c.choice<Direction>("direction");
  const int directions = way == Direction::Both ? 2 : 1;
  const int perDirection = cell == Cell::Lstm ? 3 : cell == Cell::Gru ? 2 : 1;
  const Activations activations = activationsOf(c, perDirection, directions);
  Tensors results[2];
  for (int direction = 0; direction < directions; ++direction) {
    results[direction] = runDirection(c,
                                      {.cell = cell,
                                       .inputWeight = weightOf(1, direction),
                                       .hiddenWeight = weightOf(2, direction),
                                       .isReverse = way == Direction::Reverse || direction == 1,
                                       .gateOrder = GateOrder::Onnx,
                                       .linearBeforeReset = c.flag("linear_before_reset")},
                                      &activations[direction * perDirection], direction, product);
  }
  // The directions lie next to the features in memory, where exporters move them anyway.
  Tensors& outputs = results[0];
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor both =
        likeInput(c, directions == 1 ? unsqueeze(outputs[i], -2) : stack({outputs[i], results[1][i]}, -2));
    outputs[i] = c.flag("layout") ? swapDims(both, 0, i == 0 ? 1 : 0) : swapDims(both, -2, -3);
  }
  return c.outputs(std::move(outputs));
}

}  // namespace smolder::onnx
