#include "bind.h"
#include "ops/attention/attention.h"
#include "ops/attention/rope.h"
#include "ops/gemm/matmul.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(products) {
  bind<ops::matmul, Quantized::Kept>("matmul");
  bind<ops::linear, Quantized::Kept>("linear");
  bind<ops::dot>("dot");
  bind<ops::outer>("outer");
  bind<ops::attention, Quantized::Kept>("attention");
  bind<ops::attentionWithDropout>("attentionWithDropout");
  bind<ops::rope>("rope");
}

}  // namespace smolder::binding
