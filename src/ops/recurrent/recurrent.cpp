// The input's share of the gates is one product for all positions. After that, float32 runs a product and a
// fused kernel for each position, as one node of the tape; all else, and higher orders, run in ordinary ops.
#include "ops/recurrent/recurrent.h"

#include <bit>
#include <utility>

#include "autodiff/record.h"
#include "ops/elementwise/activations.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/create.h"
#include "ops/elementwise/math.h"
#include "ops/gemm/matmul.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/join.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "ops/terms.h"
#include "primitives/map.h"
#include "tensor/checks.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

const uint8_t* gatePositions(const RecurrentLayer& layer) {
  static constexpr uint8_t kPositions[][4] = {{0, 1, 2, 3}, {0, 2, 3, 1}, {1, 0, 2}};
  return kPositions[layer.gateOrder == GateOrder::PyTorch ? 0 : layer.cell == Cell::Lstm ? 1 : 2];
}

bool resetsFirst(const RecurrentLayer& layer) { return layer.cell == Cell::Gru && !layer.linearBeforeReset; }

void requireShape(const Tensor& x, const Dims& shape, const char* role) {
  if (x && x.shape() != shape)
    fail(Fault::Shape, "{} must have shape {}, but has shape {}", role, shape, x.shape());
}

/// Which positions of `inputs` lie within their sequence, as `[time, batch, 1]`. Missing without `lengths`.
Tensor activePositions(const Tensor& inputs, const Tensor& lengths) {
  if (!lengths) return {};
  const int time = inputs.shape()[0];
  requireInteger(lengths, "lengths");
  requireShape(lengths, {inputs.shape()[1]}, "lengths");
  const Terms scope;
  for (const auto extreme : {min, max}) {
    const double length = lengths.size() > 0 ? extreme(lengths, {}, false).item() : 0;
    if (length < 0 || length > time)
      fail(Fault::Argument, "each of lengths must be from 0 to the {} positions, not {}", time, length);
  }
  return term(contiguous,
              term(lt, term(reshape, term(iota, time), {time, 1, 1}), term(unsqueeze, lengths, 1)));
}

Tensor masked(const Tensor& x, const Tensor& isActive) { return isActive ? where(isActive, x, 0.0) : x; }

void stepInOps(const RecurrentLayer& layer, const Tensor& fromInput, Tensors& state) {
  const Terms scope;
  const int size = state[0].shape()[1];
  const auto gate = [&](Term gates, int which) {
    return term(narrow, gates, 1, gatePositions(layer)[which] * size, size);
  };
  const auto shareOf = [&](Term hidden) {
    return term(linear, hidden, layer.hiddenWeight, layer.hiddenBias);
  };
  const Term fromHidden = shareOf(state[0]);
  const Term gates = fromInput + fromHidden;
  const auto opened = [&](int which) { return term(sigmoid, gate(gates, which)); };
  if (layer.cell == Cell::Lstm) {
    state[1] = times(opened(1), state[1]) + times(opened(0), term(tanh, gate(gates, 2)));
    state[0] = times(opened(3), term(tanh, state[1]));
  } else if (layer.cell == Cell::Gru) {
    const Term reset = layer.linearBeforeReset ? times(opened(0), gate(fromHidden, 2))
                                               : gate(shareOf(times(opened(0), state[0])), 2);
    state[0] = term(lerp, term(tanh, gate(fromInput, 2) + reset), state[0], opened(1));
  } else {
    state[0] = layer.cell == Cell::RnnTanh ? tanh(gates) : relu(gates);
  }
}

/// The fused loop. `states` holds the hidden state at each of the `time + 1` boundaries between positions,
/// and after those an LSTM's last cell state.
struct FusedLoop {
  Cell cell;
  bool isReverse;
  const uint8_t* positions;
  Tensor weight;
  Tensor isActive;
  Tensor gates;
  Tensor states;
  Tensor saved;

  int time() const { return gates.shape()[0]; }
  /// The position that step number `step` takes, and the boundary before it.
  int positionOf(int step) const { return isReverse ? time() - 1 - step : step; }
  int boundaryOf(int step) const { return isReverse ? time() - step : step; }

  template <class T = float>
  static T* at(const Tensor& x, int index) {
    return x ? x.data<T>() + static_cast<size_t>(index) * x.strides()[0] : nullptr;
  }

  kernels::CellStep stepAt(int step) const {
    const int position = positionOf(step);
    return {cell,
            states.shape()[1],
            states.shape()[2],
            positions,
            at<uint8_t>(isActive, position),
            at(gates, position),
            at(states, boundaryOf(step)),
            at(states, boundaryOf(step + 1)),
            at(saved, position)};
  }

  void forward(const Tensor& bias) const {
    for (int step = 0; step < time(); ++step) {
      const Tensor fromHidden = linear(select(states, 0, boundaryOf(step)), weight, bias);
      kernels::cellForward(stepAt(step), fromHidden.data<float>(), at(states, time() + 1));
    }
  }

  /// For a GRU that resets its state before the new gate's product.
  void forwardResettingFirst(const Tensor& bias) const {
    const int size = states.shape()[2];
    const auto rows = [](const Tensor& x, int start, int count) {
      return x ? narrow(x, 0, start, count) : x;
    };
    const Tensor weights[] = {rows(weight, 0, 2 * size), rows(weight, 2 * size, size)};
    const Tensor biases[] = {rows(bias, 0, 2 * size), rows(bias, 2 * size, size)};
    for (int step = 0; step < time(); ++step) {
      for (int half = 0; half < 2; ++half) {
        const Tensor share = linear(select(states, 0, boundaryOf(step + half)), weights[half], biases[half]);
        (half == 0 ? kernels::gruBeforeProduct : kernels::gruAfterProduct)(stepAt(step), share.data<float>());
      }
    }
  }

  /// For the input's share of the gates, the weight, the bias, and the two parts of the first state.
  void operator()(const autodiff::Step& asked, Tensor* gradients) const {
    const Terms scope;
    const Term g = term(contiguous, asked.cotangent);
    const Dims shape = states.shape().slice(1, 3);
    const Term fromInput = unwritten(gates.shape(), DType::Float32);
    const Term fromHidden = cell == Cell::Gru ? unwritten(gates.shape(), DType::Float32) : fromInput;
    const Term carried = term(zeros, shape, DType::Float32);
    if (cell == Cell::Lstm) gradients[4] = converted(term(select, g, 0, -1), DType::Float32);
    Tensor product = zeros(shape, DType::Float32);
    for (int step = time() - 1; step >= 0; --step) {
      const int position = positionOf(step);
      kernels::cellBackward(stepAt(step),
                            {at(g, boundaryOf(step + 1)), product.data<float>(), at(carried, 0),
                             at(gradients[4], 0), at(fromInput, position), at(fromHidden, position)});
      if (step > 0 || asked.wants(3)) product = matmul(select(fromHidden, 0, position), weight);
    }
    gradients[0] = fromInput;
    if (asked.wants(1)) {
      const Term previous = term(narrow, states, 0, isReverse ? 1 : 0, time());
      gradients[1] = term(flatten, fromHidden, 0, 1).t() * term(flatten, previous, 0, 1);
    }
    gradients[2] = fromHidden;
    if (asked.wants(3)) gradients[3] = carried + product + term(select, g, 0, boundaryOf(0));
  }
};

/// Writes over `fromInput`.
Tensors runFused(const RecurrentLayer& layer, const Tensor& fromInput, const Tensors& first,
                 const Tensor& isActive) {
  const Terms scope;
  const int time = fromInput.shape()[0];
  const Dims& shape = first[0].shape();
  const Tensor none;
  const Tensor& firstCell = layer.cell == Cell::Lstm ? first[1] : none;
  FusedLoop loop{layer.cell,
                 layer.isReverse,
                 gatePositions(layer),
                 layer.hiddenWeight.detached(),
                 isActive,
                 fromInput.detached(),
                 Tensor::empty(Dims{time + static_cast<int>(first.size())} + shape, DType::Float32),
                 {}};
  if (autodiff::recording != 0)
    loop.saved = Tensor::empty(Dims{time, kernels::savedCount(layer.cell)} + shape, DType::Float32);
  fill(term(select, loop.states, 0, loop.boundaryOf(0)), first[0]);
  if (firstCell) fill(term(select, loop.states, 0, -1), firstCell);
  const Tensor bias = layer.hiddenBias ? layer.hiddenBias.detached() : none;
  if (resetsFirst(layer)) {
    loop.forwardResettingFirst(bias);
  } else {
    loop.forward(bias);
  }

  const int last = loop.boundaryOf(time);
  autodiff::Recording recording(loop.states);
  const Tensor states = recording.wrtAll(
      {fromInput, layer.hiddenWeight, layer.hiddenBias, first[0], firstCell}, std::move(loop));
  Tensors results(first.size() + 1);
  results[0] = masked(term(narrow, states, 0, layer.isReverse ? 0 : 1, time), isActive);
  // Copies, so that a state that is carried on does not keep the whole output alive.
  for (size_t part = 1; part < results.size(); ++part) {
    const Term view = term(select, states, 0, part == 1 ? last : -1);
    results[part] = record(converted(view, DType::Float32)).wrt(view);
  }
  return results;
}

}  // namespace

Tensors unroll(const Tensor& inputs, Tensors state, const Tensor& lengths, bool isReverse,
               FunctionRef<void(const Tensor& input, Tensors& state)> step) {
  const Tensor isActive = activePositions(inputs, lengths);
  const int time = inputs.shape()[0];
  Tensors outputs(time);
  for (int count = 0; count < time; ++count) {
    const int position = isReverse ? time - 1 - count : count;
    const Tensors previous = state;
    step(select(inputs, 0, position), state);
    for (size_t part = 0; isActive && part < state.size(); ++part)
      state[part] = where(select(isActive, 0, position), state[part], previous[part]);
    outputs[position] = state[0];
  }
  Tensors results(state.size() + 1);
  results[0] =
      time > 0 ? masked(stack(outputs, 0), isActive) : zeros(Dims{0} + state[0].shape(), state[0].dtype());
  for (size_t part = 0; part < state.size(); ++part) results[part + 1] = state[part];
  return results;
}

Tensors recurrent(const RecurrentLayer& given, const Tensor& x, const Tensor& hidden, const Tensor& cell,
                  const Tensor& lengths) {
  RecurrentLayer layer = given;
  requireRank(x, 3, 3, "the input");
  requireRank(layer.hiddenWeight, 2, 2, "the hidden weight");
  const int size = layer.hiddenWeight.shape()[1];
  const int width = checkedSize(int64_t{kernels::gateCount(layer.cell)} * size);
  const Dims stateShape{x.shape()[1], size};
  requireShape(layer.hiddenWeight, {width, size}, "the hidden weight");
  requireShape(layer.inputWeight, {width, x.shape()[2]}, "for this input, the input weight");
  Promotion promotion;
  for (const Tensor* bias : {&layer.inputBias, &layer.hiddenBias}) {
    requireShape(*bias, {width}, "a bias");
    promotion.with(*bias);
  }
  for (const Tensor* part : {&hidden, &cell}) {
    requireShape(*part, stateShape, "the state");
    promotion.with(*part);
  }
  const DType dtype = floating(promotion.with(x).with(layer.inputWeight).with(layer.hiddenWeight).result());
  const DType computeType = widened(dtype);
  const Tensor isActive = activePositions(x, lengths);

  Tensors state(layer.cell == Cell::Lstm ? 2 : 1);
  for (size_t part = 0; part < state.size(); ++part) {
    const Tensor& first = part == 0 ? hidden : cell;
    state[part] = first ? cast(first, computeType) : zeros(stateShape, computeType);
  }
  layer.inputBias = cast(layer.inputBias, computeType);
  layer.hiddenBias = cast(layer.hiddenBias, computeType);
  if (layer.cell != Cell::Gru && layer.inputBias && layer.hiddenBias)
    layer.inputBias = add(layer.inputBias, std::exchange(layer.hiddenBias, {}));
  if (x.shape()[0] > 1 && !isQuantized(layer.hiddenWeight.dtype()))
    layer.hiddenWeight = cast(layer.hiddenWeight, computeType);
  // Padding may hold anything, and a NaN there would reach the weight's gradient.
  const Tensor fromInput =
      linear(contiguous(masked(cast(x, computeType), isActive)), layer.inputWeight, layer.inputBias);

  const bool hasKernels = resetsFirst(layer)
                              ? autodiff::recording == 0 && !isQuantized(layer.hiddenWeight.dtype())
                              : std::popcount(autodiff::recording) <= 1;
  const bool isFused = computeType == DType::Float32 && hasKernels && fromInput.size() > 0;
  Tensors results = isFused
                        ? runFused(layer, contiguous(fromInput), state, isActive)
                        : unroll(fromInput, state, lengths, layer.isReverse,
                                 [&](const Tensor& input, Tensors& now) { stepInOps(layer, input, now); });
  for (Tensor& result : results) result = cast(result, dtype);
  return results;
}

}  // namespace smolder::ops
