// What RNN, GRU and LSTM share with their quantized forms.
#pragma once

#include "graph/call.h"
#include "ops/recurrent/recurrent.h"

/// For a row of the operator table. The activations are in the order of `Activation` in recurrent.cpp.
#define SMOLDER_RECURRENT_ATTRIBUTES                                                                      \
  "activations=Sigmoid|Tanh|Relu|Softsign|Softplus|LeakyRelu|ThresholdedRelu|Elu|HardSigmoid|Affine|"     \
  "ScaledTanh activation_alpha activation_beta clip direction=forward|reverse|bidirectional hidden_size " \
  "layout"

namespace smolder::onnx {

using Product = Tensor (*)(const Tensor& x, const Tensor& weight, const Tensor& bias);

/// Runs a node whose inputs, apart from the second and third, are those of ONNX's operator for `cell`.
/// `weightOf` gives one direction's `[gates * hidden, features]` from one of those two inputs. A `product`
/// takes the place of `linear` in an LSTM.
Tensor runRecurrent(graph::Call& c, ops::Cell cell, FunctionRef<Tensor(int input, int direction)> weightOf,
                    Product product = nullptr);

}  // namespace smolder::onnx
