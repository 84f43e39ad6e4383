// One layer of an RNN, GRU or LSTM, in one direction, over whole sequences. Time is the first dim.
#pragma once

#include "kernels/recurrent/cells.h"
#include "runtime/function_ref.h"
#include "tensor/tensor.h"

namespace smolder::ops {

using kernels::Cell;

/// PyTorch's gates are (input, forget, cell, output) and (reset, update, new). ONNX's are (input, output,
/// forget, cell) and (update, reset, new).
enum class GateOrder : uint8_t { PyTorch, Onnx };

struct RecurrentLayer {
  Cell cell;
  /// `[gates * hidden, input]` and `[gates * hidden, hidden]`. They may be quantized.
  Tensor inputWeight;
  Tensor hiddenWeight;
  /// `[gates * hidden]`, or missing.
  Tensor inputBias;
  Tensor hiddenBias;
  bool isReverse = false;
  GateOrder gateOrder = GateOrder::PyTorch;
  /// Whether a GRU's reset gate scales the hidden state's product, as in PyTorch, or the state itself.
  bool linearBeforeReset = true;
};

/// `x` is `[time, batch, input]`. `hidden`, and an LSTM's `cell`, are `[batch, hidden]`, or missing for
/// zeros. `lengths` is missing, or has an integer for each sequence: later positions are not read, and give
/// zeros. Gives the output `[time, batch, hidden]`, the last hidden state, and an LSTM's last cell state.
Tensors recurrent(const RecurrentLayer& layer, const Tensor& x, const Tensor& hidden, const Tensor& cell,
                  const Tensor& lengths);

/// The same loop for any other cell, in ordinary ops. `step` takes one position of `inputs` and the state,
/// and replaces each part of the state. The first part is also the output.
Tensors unroll(const Tensor& inputs, Tensors state, const Tensor& lengths, bool isReverse,
               FunctionRef<void(const Tensor& input, Tensors& state)> step);

}  // namespace smolder::ops
