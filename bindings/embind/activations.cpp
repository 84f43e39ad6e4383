#include "ops/elementwise/activations.h"

#include "bind.h"
#include "ops/loss/losses.h"
#include "ops/norm/norms.h"
#include "ops/norm/softmax.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(activations) {
  bind<ops::relu>("relu");
  bind<ops::leakyRelu>("leakyRelu");
  bind<ops::prelu>("prelu");
  bind<ops::elu>("elu");
  bind<ops::selu>("selu");
  bind<ops::gelu>("gelu");
  bind<ops::silu>("silu");
  bind<ops::mish>("mish");
  bind<ops::sigmoid>("sigmoid");
  bind<ops::logSigmoid>("logSigmoid");
  bind<ops::softplus>("softplus");
  bind<ops::softsign>("softsign");
  bind<ops::hardSigmoid>("hardSigmoid");
  bind<ops::hardSwish>("hardSwish");
  bind<ops::glu>("glu");
  bind<ops::softmax>("softmax");
  bind<ops::logSoftmax>("logSoftmax");
}

EMSCRIPTEN_BINDINGS(norms) {
  bind<ops::layerNorm>("layerNorm");
  bind<ops::rmsNorm>("rmsNorm");
  bind<ops::groupNorm>("groupNorm");
  bind<ops::batchNorm>("batchNorm");
  bind<ops::batchNormByBatch>("batchNormByBatch");
}

EMSCRIPTEN_BINDINGS(losses) {
  bind<ops::crossEntropy>("crossEntropy");
  bind<ops::mseLoss>("mseLoss");
  bind<ops::l1Loss>("l1Loss");
  bind<ops::huberLoss>("huberLoss");
  bind<ops::bceWithLogits>("bceWithLogits");
  bind<ops::klDiv>("klDiv");
  bind<ops::ctcLoss>("ctcLoss");
}

}  // namespace smolder::binding
