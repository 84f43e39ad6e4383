#include "ops/recurrent/recurrent.h"

#include "bind.h"

namespace smolder::binding {
namespace {

Tensors recurrent(ops::Cell kind, bool isReverse, const Tensor& inputWeight, const Tensor& hiddenWeight,
                  const Tensor& inputBias, const Tensor& hiddenBias, const Tensor& x, const Tensor& hidden,
                  const Tensor& cell, const Tensor& lengths) {
  return ops::recurrent({kind, inputWeight, hiddenWeight, inputBias, hiddenBias, isReverse}, x, hidden, cell,
                        lengths);
}

}  // namespace

EMSCRIPTEN_BINDINGS(recurrent) { bind<recurrent, Quantized::Kept>("recurrent"); }

}  // namespace smolder::binding
